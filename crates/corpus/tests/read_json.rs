//! JSONL and JSON arrays.

mod common;

use common::*;
use gistr_corpus::{MAX_DEPTH, ReadOptions, RowDocument};

#[test]
fn every_layout_gives_the_same_rows() {
    let (a, b) = (r#"{"id": "a", "document": "Kite ]}, \"red\" \\"}"#, r#"{"Text": "Café"}"#);
    for file in [
        format!("{a}\n{b}"),
        format!("\u{feff}{a}\r\n\r\n \r\n\u{feff}{b}\r\n\u{1a}"),
        format!("{a}\r{b}\r"),
        format!("```json\n# Exported\n{a}\n// second\n{b}\n```\n"),
        format!("[{a},{b}]"),
        format!(" [\n  {a},\n  {b},\n]\n"),
        format!("{a}\n{b}\n").replace("{\"", "{\n  \""),
    ] {
        let utf16 = |to_bytes: fn(u16) -> [u8; 2]| file.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>();
        for bytes in
            [file.clone().into(), gzip(file.as_bytes()), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
        {
            assert_eq!(read(bytes), [r#"a=Kite ]}, "red" \"#, "2=Café"], "{file}");
        }
    }
}

#[test]
fn an_empty_file_has_no_rows() {
    for file in ["", "\u{feff}", "\n \n", "[]", " [\n]\n"] {
        assert_eq!(read(file), [""; 0], "{file:?}");
    }
}

#[test]
fn every_field_of_a_row_is_read() {
    let file = r#"{"documents": ["One.", {"text": "Two.", "id": 7, "title": "T"}], "title": "Dam", "query": "Why?",
                   "lang": "en", "summaries": ["S", "U"], "answers": ["rain", 1987]}"#;
    let row = parse(file).remove(0).unwrap();
    let second =
        RowDocument::Text { text: "Two.".into(), id: Some(7.into()), title: Some("T".into()), corpus: None };
    assert_eq!(row.documents[1], second);
    assert_eq!([row.title, row.query, row.lang].map(Option::unwrap), ["Dam", "Why?", "en"]);
    assert_eq!([row.summaries, row.answers], [["S", "U"], ["rain", "1987"]]);
}

#[test]
fn ids_keep_their_type_and_every_digit() {
    for id in ["7", r#""7""#, "-0", "1.10", "123456789012345678901234567890", "[1,\"a\"]", "false"] {
        let row = parse(format!(r#"{{"id": {id}, "text": ""}}"#)).remove(0).unwrap();
        assert_eq!(serde_json::to_string(&row.id).unwrap(), id);
    }
}

#[test]
fn a_bad_row_is_an_error_in_its_place() {
    let file = b"not json\n{\"id\": \"cut\", \"text\": \"Ha\n\n[1]\n{\"id\": \"x\", \"text\": 5}\n\
                 {\"id\": \"u\", \"text\": \"\xc3\xa9\xc3\xa9\xff\"}\n{\"note\": \"\"}\n{\"text\": \"Fine.\"}\n{\"id\": 12";
    let rows = parse(file);
    assert_eq!(outline(&rows), ["1!", "cut!", "3!", "x!", "u!", "6!", "7=Fine.", "8!"]);
    assert!(message(&rows[2]).starts_with("the input, line 4: the row is not a JSON object"));
    assert_eq!(read(r#"[{"text": "A"}, 5, {"text": }, {"text": "B"}]"#), ["1=A", "2!", "3!", "4=B"]);
}

#[test]
fn a_row_over_a_limit_names_it_and_the_next_is_read() {
    let long = format!(r#"{{"id": "long", "text": "{}"}}"#, "x\\\"".repeat(100_000));
    let nested =
        |depth| format!(r#"{{"id": "deep", "text": "A", "x": {}{}}}"#, "[".repeat(depth), "]".repeat(depth));
    let rows = [long, nested(MAX_DEPTH), nested(40_000), nested(MAX_DEPTH - 1)];
    for file in [rows.join("\n"), format!("[{}]", rows.join(","))] {
        let rows = parse_with(file, &ReadOptions { max_row_bytes: 100_000, ..ReadOptions::default() });
        assert_eq!(outline(&rows), ["long!", "deep!", "deep!", "deep=A"]);
        assert!(message(&rows[0]).contains("100000 bytes; raise it with --max-row-size"));
        assert!(message(&rows[1]).contains("128 levels"));
    }
}

#[test]
fn a_truncated_file_ends_in_an_error_after_its_complete_rows() {
    let lines: String = (0..500).map(|row| format!("{{\"text\": \"Row {}.\"}}\n", row * 7919)).collect();
    let gzipped = gzip(lines.as_bytes());
    for file in [&gzipped[..gzipped.len() / 2], br#"[{"text": "A"}, {"text": "B"},"#] {
        let mut records: Vec<_> = open(file, &ReadOptions::default()).unwrap().collect();
        assert!(records.pop().unwrap().unwrap_err().to_string().contains("cut short"));
        assert!(records.len() >= 2 && records.into_iter().all(|record| record.unwrap().parse().is_ok()));
    }
}

#[test]
fn a_wrong_choice_of_field_is_one_usage_error() {
    let file = r#"{"text": "A", "body": "B"}"#;
    let error = open(file, &ReadOptions::default()).err().unwrap();
    assert!(error.is_usage() && error.to_string().contains(r#""text", "body" could each be the text"#));

    let named = |name: &str| ReadOptions { text_field: Some(name.into()), ..ReadOptions::default() };
    assert!(open(file, &named("txet")).err().unwrap().is_usage());
    assert_eq!(outline(&parse_with(file, &named("BODY"))), ["1=B"]);
    assert_eq!(read(r#"{"text": null, "body": "B"}"#), ["1=B"]);
}

#[test]
fn ambiguous_references_are_an_error_only_when_required() {
    let file = r#"{"text": "A", "abstract": "B", "highlights": "C", "title": "T"}"#;
    assert!(parse(file).remove(0).unwrap().summaries.is_empty());
    let mut options = ReadOptions { needs_references: true, ..ReadOptions::default() };
    assert!(open(file, &options).err().unwrap().to_string().contains("--summary-field"));

    options.summary_field = Some("title".into());
    let row = parse_with(file, &options).remove(0).unwrap();
    assert_eq!((row.summaries, row.title), (vec!["T".to_owned()], None));
}

#[test]
fn progress_counts_the_bytes_as_stored() {
    let file = gzip("{\"text\": \"A\"}\n".repeat(100).as_bytes());
    let mut reader = open(&file, &ReadOptions::default()).unwrap();
    assert_eq!(reader.by_ref().count(), 100);
    assert_eq!(reader.progress(), Some((file.len() as u64, file.len() as u64)));
}

#[test]
fn the_error_for_a_non_text_document_names_its_type() {
    for (value, found) in [("null", "null"), ("12", "a number"), ("true", "a boolean")] {
        let rows = parse(format!(r#"{{"document": {value}}}"#));
        let message = message(&rows[0]);
        assert!(message.contains(&format!(r#""document" is {found}; it must be text"#)), "{message}");
    }
}
