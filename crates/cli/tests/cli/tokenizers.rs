//! Tokenizers from a file or the Hub. Tests named `downloads_…` need the network, and run with `--include-ignored`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::support::*;

/// One token for each word and each run of punctuation, with padding and truncation left on.
const TOKENIZER: &str = r#"{"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"},
    "truncation": {"max_length": 2, "strategy": "LongestFirst", "stride": 0},
    "padding": {"strategy": {"Fixed": 128}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "?"},
    "model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}}"#;
const TEXT: &str = "The dam held all night. Roads shut.";

#[test]
fn a_tokenizer_file_counts_without_padding_or_truncation() {
    let scratch = Scratch::new();
    scratch.write("a.txt", TEXT).write("model/tokenizer.json", TOKENIZER);
    for tokenizer in ["model", "model/tokenizer.json"] {
        let summary = scratch.run(&format!("a.txt -t 5 --tokenizer {tokenizer} -f json")).json();
        assert_eq!(
            (summary["text"].as_str(), summary["input"]["tokens"].as_u64()),
            (Some("Roads shut."), Some(9))
        );
    }
    scratch.run("a.txt -t 5 --tokenizer missing.json").fails(1, "missing.json");
}

#[test]
fn a_hub_id_is_fetched_once_into_the_shared_cache() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let answer = |body: &str| {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let fields = "Connection: close\r\nX-Repo-Commit: abc123\r\nETag: \"def456\"";
            write!(
                stream,
                "HTTP/1.1 200 OK\r\n{fields}\r\nContent-Length: {}\r\n\r\n{body}",
                TOKENIZER.len()
            )
            .unwrap();
            head.join("\n").to_lowercase()
        };
        ["", TOKENIZER].map(answer)
    });
    let scratch = Scratch::new();
    let run = |offline: &str| {
        let mut command = scratch.command("-t 5 --tokenizer harbour/words");
        command
            .env("HF_ENDPOINT", &endpoint)
            .env("HF_HUB_CACHE", scratch.path("cache"))
            .env("HF_TOKEN", "sesame")
            .env("HF_HUB_OFFLINE", offline);
        finish(command.env("NO_PROXY", "127.0.0.1"), TEXT.as_bytes())
    };
    run("1").fails(1, "HF_HUB_OFFLINE");
    assert_eq!((run("0").ok(), run("1").ok()), ("Roads shut.\n".to_owned(), "Roads shut.\n".to_owned()));
    let [request, _] = server.join().unwrap();
    assert!(
        request.starts_with("head /harbour/words/resolve/main/tokenizer.json")
            && request.contains("bearer sesame"),
        "{request}"
    );
    assert_eq!(scratch.read("cache/models--harbour--words/snapshots/abc123/tokenizer.json"), TOKENIZER);
}

#[test]
#[ignore = "needs the network"]
fn downloads_real_tokenizers_and_keeps_to_their_counts() {
    let scratch = Scratch::new();
    for id in ["distilbert/distilgpt2", "sentence-transformers/all-MiniLM-L6-v2", "google-t5/t5-small"] {
        let run = |line: &str, text: &str| {
            finish(
                scratch
                    .command(&format!("{line} --tokenizer {id} -f json"))
                    .env("HF_HUB_CACHE", scratch.path("cache")),
                text.as_bytes(),
            )
            .json()
        };
        assert_eq!(run("-r 1", "The dam held.")["input"]["tokens"], 4, "{id}");
        let kept = run("-u word -t 60", SAMPLE)["output"]["tokens"].as_u64().unwrap();
        // Room is left where no whole phrase fits.
        assert!((54..=60).contains(&kept), "{id}: {kept}");
    }
}
