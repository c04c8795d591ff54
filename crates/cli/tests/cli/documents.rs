//! The same text gives the same summary, however it was saved.

use crate::support::*;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(repository().join("crates/formats/tests/fixtures").join(name)).unwrap()
}

#[test]
fn a_report_has_one_summary_in_every_format() {
    let scratch = Scratch::new();
    let summary = |name: &str| scratch.write("file", fixture(name)).run("file -n 4").ok();
    let expected = summary("report.docx");
    assert_eq!(expected.lines().count(), 4);
    for name in ["source/report.html", "report.odt", "report.pdf", "report-chromium.pdf"] {
        assert_eq!(summary(name), expected, "{name}");
    }
}

#[test]
fn encodings_line_ends_and_accents_do_not_change_a_summary() {
    let text = SAMPLE.replace("Skerry", "Skérry");
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<u8> = text.chars().map(|c| c as u8).collect();
    let scratch = Scratch::new();
    let summary = |bytes: &[u8]| scratch.write("a.md", bytes).run("a.md -w 70").ok().replace("e\u{301}", "é");
    let expected = summary(text.as_bytes());
    let others = [
        format!("\u{FEFF}{text}"),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace('é', "e\u{301}"),
    ];
    for bytes in others.into_iter().map(String::into_bytes).chain([utf16, latin1]) {
        assert_eq!(summary(&bytes), expected);
    }
}

#[test]
fn a_papers_spans_have_pages_and_its_apparatus_stays_out() {
    let scratch = Scratch::new();
    let text = scratch.write("paper.pdf", fixture("paper.pdf")).run("text paper.pdf").ok();
    let units = scratch.run("split paper.pdf -f json").json();
    let kind_at = |start: &serde_json::Value| {
        units["spans"].as_array().unwrap().iter().find(|unit| unit["start"] == *start).unwrap()["kind"]
            .clone()
    };
    assert!(
        ["caption", "footnote", "reference"].iter().all(|kind| units["spans"]
            .as_array()
            .unwrap()
            .iter()
            .any(|unit| unit["kind"] == *kind))
    );
    let summary = scratch.run("paper.pdf -r 0.7 -f json").json();
    for span in summary["spans"].as_array().unwrap() {
        assert_eq!(
            span["text"],
            text[span["start"].as_u64().unwrap() as usize..span["end"].as_u64().unwrap() as usize]
        );
        assert!(
            span["page"].is_u64()
                && ["prose", "list_item", "table_row"].contains(&kind_at(&span["start"]).as_str().unwrap())
        );
    }
    assert!(
        scratch
            .run("paper.pdf -n 2 --pages 2 --cite")
            .ok()
            .lines()
            .all(|line| line.contains(" [paper.pdf p. 2"))
    );
}

#[test]
fn subtitles_are_cited_by_time() {
    let cues = "1\n00:00:01,000 --> 00:00:03,000\nGood morning.\n\n2\n00:01:05,500 --> 00:01:07,000\nThe ferry leaves\n\n3\n00:01:07,000 --> 00:01:09,000\nat noon.\n";
    let scratch = Scratch::new();
    assert_eq!(
        scratch.write("talk.srt", cues).run("talk.srt -n 1 --keep ferry --cite").ok(),
        "The ferry leaves at noon. [talk.srt 1:05]\n"
    );
    assert_eq!(scratch.run("talk.srt -n 1 --keep ferry -f json").json()["spans"][0]["time"], 65.5);
}

#[test]
fn a_scan_or_a_locked_file_says_so() {
    Scratch::new().write("a.pdf", fixture("scan.pdf")).run("a.pdf").fails(1, "OCR");
    Scratch::new().write("a.pdf", fixture("locked.pdf")).run("a.pdf").fails(1, "password");
}

#[test]
fn an_address_is_fetched() {
    use std::io::{BufRead, BufReader, Write};

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/notice", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream)
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .for_each(drop);
        let response = b"HTTP/1.0 200 OK\r\nContent-Type: text/html; charset=windows-1252\r\n\r\n<nav>Home</nav><p>The caf\xe9 opens at noon.</p>";
        stream.write_all(response).unwrap();
    });
    assert_eq!(
        finish(Scratch::new().command(&address).env("NO_PROXY", "127.0.0.1"), b"").ok(),
        "The café opens at noon.\n"
    );
}
