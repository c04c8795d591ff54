//! Parquet files that pyarrow wrote; see `fixtures/make_parquet.py`.

#![cfg(feature = "parquet")]

mod common;

use std::fs;

use common::*;
use gistr_corpus::{ReadOptions, Reader, RowDocument};

const FLAT: [&str; 3] = ["9007199254740993=The ferry leaves at noon.", "2!", "3=The café is shut."];

#[test]
fn every_common_codec_is_read() {
    for codec in ["snappy", "gzip", "zstd", "lz4", "brotli"] {
        let mut reader =
            Reader::open(&fixture(&format!("{codec}.parquet")), &ReadOptions::default()).unwrap();
        let rows: Vec<_> = reader.by_ref().map(|record| record.unwrap().parse()).collect();
        assert_eq!(outline(&rows), FLAT);
        assert_eq!(rows[0].as_ref().unwrap().summaries, ["Ferry at noon."]);
        assert!(message(&rows[1]).contains(r#".parquet, row 2: the field "Article""#));
        assert_eq!(reader.progress(), Some((3, 3)));
    }
}

#[test]
fn a_gzipped_stream_is_read() {
    assert_eq!(read(gzip(&fs::read(fixture("snappy.parquet")).unwrap())), FLAT);
}

#[test]
fn lists_and_structs_are_read() {
    let rows = parse(fs::read(fixture("nested.parquet")).unwrap());
    assert_eq!(outline(&rows), ["a=The dam held.|Rain fell.", "b=Roads shut."]);
    let row = rows[0].as_ref().unwrap();
    assert!(matches!(&row.documents[0], RowDocument::Text { title: Some(title), .. } if title == "Dam"));
    assert_eq!(row.summaries, ["Dam held.", "It rained."]);
    assert_eq!(row.answers, ["the dam"]);
}

#[test]
fn a_damaged_file_is_an_error_and_never_a_panic() {
    let file = fs::read(fixture("nested.parquet")).unwrap();
    assert!(
        open(&file[..file.len() / 2], &ReadOptions::default())
            .err()
            .unwrap()
            .to_string()
            .contains("export it again")
    );
    for at in (5..file.len()).step_by(7) {
        let mut damaged = file.clone();
        damaged[at] ^= 0x15;
        for record in open(damaged, &ReadOptions::default()).into_iter().flatten().flatten() {
            record.parse().ok();
        }
    }
}
