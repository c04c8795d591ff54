//! `gistr write --endpoint` and `gistr batch --write`, against a scripted server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::*;

const KEY: &str = "sk-not-for-printing";
const REPLY: &str = "The ferry returns in May. Lorries cannot board until June. Fares rise by 73 percent.";

struct Server {
    url: String,
    /// The head and the body of each request so far.
    requests: Arc<Mutex<Vec<(String, Value)>>>,
}

/// Answers each request with the next of `replies`, and then repeats the last.
fn serve(replies: &[String]) -> Server {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server =
        Server { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
    let (replies, requests) = (replies.to_vec(), server.requests.clone());
    std::thread::spawn(move || {
        for (number, stream) in listener.incoming().enumerate() {
            let (mut stream, mut head) = (BufReader::new(stream.unwrap()), String::new());
            while stream.read_line(&mut head).unwrap() > 2 {}
            let head = head.to_lowercase();
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
            let body = serde_json::from_reader(stream.by_ref().take(length.parse().unwrap())).unwrap();
            requests.lock().unwrap().push((head, body));
            _ = stream.get_mut().write_all(replies[number.min(replies.len() - 1)].as_bytes());
        }
    });
    server
}

fn response(status: &str, headers: &str, body: impl std::fmt::Display) -> String {
    format!("HTTP/1.1 {status}\r\nconnection: close\r\n{headers}\r\n{body}")
}

fn failure(status: &str, message: &str) -> String {
    response(
        status,
        "content-type: application/json\r\nretry-after: 0\r\n",
        json!({ "error": { "message": message } }),
    )
}

/// Streams `text` a word at a time under `field`, and then the reason that it ended, if there is one.
fn events(field: &str, text: &str, reason: Option<&str>) -> String {
    let words = text.split_inclusive(' ').map(|word| json!({ "delta": { field: word } }));
    let choices = words.chain(reason.map(|reason| json!({ "delta": {}, "finish_reason": reason })));
    let body: String =
        choices.map(|choice| format!("data: {}\n\n", json!({ "choices": [choice] }))).collect();
    response("200 OK", "content-type: text/event-stream\r\n", body)
}

fn reply() -> String {
    events("content", REPLY, Some("stop"))
}

impl Server {
    fn run(&self, scratch: &Scratch, line: &str, input: &str) -> RunOutput {
        let mut command = scratch.command(&format!("{line} --endpoint {} --model small", self.url));
        let output = finish(command.env("GISTR_API_KEY", KEY), input.as_bytes());
        assert!(!output.out.contains(KEY) && !output.err.contains(KEY), "{output:?}");
        output
    }

    fn write(&self, flags: &str) -> RunOutput {
        self.run(&Scratch::new(), &format!("write {flags}"), SAMPLE)
    }

    fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}

#[test]
fn the_server_reads_the_extract_and_its_text_is_held_to_the_budget_and_linked_to_the_source() {
    let server = serve(&[reply()]);
    assert_eq!(server.write("-w 12").ok(), "The ferry returns in May.\nLorries cannot board until June.\n");
    let written = server.write("-w 40 -q lorries --input-tokens 60 -f json").json();
    let support = &written["sentences"][1]["support"][0];
    let range = support["start"].as_u64().unwrap() as usize..support["end"].as_u64().unwrap() as usize;
    assert!(
        SAMPLE[range].contains("Lorries")
            && written["sentences"][2]["unsupported"].to_string().contains("73")
    );
    let (head, body) = server.requests.lock().unwrap().pop().unwrap();
    assert!(head.starts_with("post /v1/chat/completions ") && head.contains(&format!("bearer {KEY}")));
    let prompt = body["messages"][0]["content"].as_str().unwrap();
    assert!(
        body["model"] == "small" && prompt.contains("Lorries") && prompt.len() < SAMPLE.len() / 2,
        "{body}"
    );
}

#[test]
fn a_reply_that_is_not_streamed_or_that_starts_with_reasoning_gives_the_same_text() {
    let whole = json!({ "choices": [{ "message": { "content": REPLY }, "finish_reason": "stop" }] });
    let thinking =
        events("content", &format!("<think>It is short. So be brief.</think>\n\n{REPLY}"), Some("stop"));
    let untagged = events(
        "content",
        &format!("Okay, it is short. So be brief. Be very brief.</think>{REPLY}"),
        Some("stop"),
    );
    for reply in [response("200 OK", "content-type: application/json\r\n", whole), thinking, untagged] {
        assert_eq!(serve(&[reply]).write("-n 1").ok(), "The ferry returns in May.\n");
    }
    let no_thoughts = events("content", "We are late. The ferry is in dock.", Some("stop"));
    assert_eq!(serve(&[no_thoughts]).write("-n 1").ok(), "We are late.\n");
}

#[test]
fn a_busy_server_is_asked_again_up_to_a_cap() {
    let server = serve(&[
        failure("429 Too Many Requests", "slow down"),
        failure("503 Unavailable", "loading"),
        reply(),
    ]);
    assert_eq!((server.write("-n 1").ok().as_str(), server.count()), ("The ferry returns in May.\n", 3));
    let server = serve(&[failure("500 Internal Server Error", "out of memory")]);
    server.write("").fails(1, "out of memory");
    assert_eq!(server.count(), 5);
    let server = serve(&[response("429 Too Many Requests", "retry-after: 3600\r\n", "")]);
    server.write("").fails(1, "3600 seconds");
    assert_eq!(server.count(), 1);
}

#[test]
fn each_failure_names_its_cause_at_once() {
    for (reply, message) in [
        (
            failure("400 Bad Request", "the request exceeds the available context size"),
            "lower --input-tokens",
        ),
        (failure("401 Unauthorized", &format!("{KEY} is wrong")), "GISTR_API_KEY"),
        (failure("404 Not Found", "no model small"), "no model small"),
        (response("307 Temporary Redirect", "location: /elsewhere\r\n", ""), "check --endpoint"),
        (response("200 OK", "content-type: text/html\r\n", "<p>Welcome"), "not an OpenAI-compatible"),
        (events("refusal", "I cannot help with that.", Some("stop")), "refused to write (I cannot help"),
        (events("content", "The ferry", Some("content_filter")), "content filter"),
        (events("content", "The ferry returns", None), "broke off"),
        (events("content", "Well </think> It is.", Some("stop")), "reasoning parser"),
        (events("content", " ", Some("stop")), "wrote nothing"),
        (events("reasoning_content", "Let me think", Some("length")), "limit on length"),
    ] {
        let server = serve(&[reply]);
        assert_eq!((server.write("").fails(1, message).out.as_str(), server.count()), ("", 1));
    }
    pipe("write --endpoint http://127.0.0.1:1", SAMPLE).fails(2, "needs --model");
    pipe("write --endpoint localhost --model small", SAMPLE).fails(2, "not an http or https address");
}

#[test]
fn a_batch_stops_when_the_server_fails_and_resumes_without_asking_twice() {
    let (scratch, overflow) = (Scratch::new(), failure("400 Bad Request", "over the context length"));
    scratch.write(
        "rows.jsonl",
        String::from_iter((1..=4).map(|id| format!("{}\n", json!({ "id": id, "text": SAMPLE })))),
    );
    let expired = failure("401 Unauthorized", "expired");
    let server = serve(&[reply(), overflow, expired.clone(), expired.clone(), expired, reply()]);
    let line = "batch rows.jsonl --write -n 1 -o out.jsonl --threads 1";
    server.run(&scratch, line, "").fails(1, "--resume");
    assert!(!scratch.path("out.jsonl").exists());
    let asked = server.count();
    server.run(&scratch, &format!("{line} --resume"), "");
    let rows = json_lines(&scratch.read("out.jsonl"));
    assert!(rows[1]["error"].as_str().unwrap().contains("too long"), "{rows:?}");
    assert!(
        [0, 2, 3]
            .iter()
            .all(|&at| rows[at]["text"] == "The ferry returns in May." && rows[at]["id"] == at + 1)
    );
    assert_eq!(server.count() - asked, 2);
}

#[test]
fn a_row_on_which_a_working_server_keeps_failing_is_an_error_row() {
    let (row, cut) = (json!({ "text": SAMPLE }), events("content", "The ferry", None));
    let server = serve(&[cut.clone(), reply(), cut, reply()]);
    let rows = json_lines(
        &server.run(&Scratch::new(), "batch - --write -n 1 --threads 1", &format!("{row}\n{row}\n")).out,
    );
    assert!(
        rows[0]["error"].as_str().unwrap().contains("broke off") && rows[1]["text"].is_string(),
        "{rows:?}"
    );
}

#[test]
fn a_rate_limit_or_a_failure_of_every_request_stops_a_batch_and_is_not_a_rows_fault() {
    let limited = response("429 Too Many Requests", "retry-after: 90\r\n", "");
    let no_credit = failure("400 Bad Request", "your credit is too low");
    let cut = events("content", "The ferry", None);
    for replies in [[limited, reply()], [no_credit.clone(), no_credit], [cut.clone(), cut]] {
        let scratch = Scratch::new();
        scratch.write("rows.jsonl", format!("{}\n", json!({ "text": SAMPLE })));
        serve(&replies).run(&scratch, "batch rows.jsonl --write -o out.jsonl", "").fails(1, "--resume");
        assert!(!scratch.path("out.jsonl").exists());
    }
}

#[test]
fn a_section_that_matches_nothing_is_reported_and_does_not_make_a_server_seem_down() {
    assert!(serve(&[reply()]).write("--section Tides").err.contains("matches no heading"));
    let (row, cut) = (json!({ "text": "# Tides\n\nThey are high." }), events("content", "The ferry", None));
    let line = "batch - --write --from markdown --section Tides";
    let output = serve(&[cut.clone(), reply(), cut, reply()]).run(&Scratch::new(), line, &format!("{row}\n"));
    assert!(json_lines(&output.out)[0]["error"].as_str().unwrap().contains("broke off"));
}

#[test]
fn a_key_in_the_address_is_not_printed_either() {
    let mut server = serve(&[failure("404 Not Found", &format!("no route /x?token={KEY}=="))]);
    server.url += &format!("/x?token={KEY}==");
    let refused =
        pipe(&format!("write --endpoint {} --model small", server.url), SAMPLE).fails(1, "no route");
    assert!(!refused.err.contains(KEY));
}
