//! Short ways to read a corpus in a test.

#![allow(dead_code, reason = "each test file uses some of these")]

use std::io::Write;
use std::path::{Path, PathBuf};

use gistr_corpus::{Error, ReadOptions, Reader, Row, RowDocument, RowError};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn open(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Reader, Error> {
    Reader::from_bytes(bytes.as_ref().to_vec(), options)
}

pub fn parse_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Vec<Result<Row, RowError>> {
    open(bytes, options).unwrap().map(|record| record.unwrap().parse()).collect()
}

pub fn parse(bytes: impl AsRef<[u8]>) -> Vec<Result<Row, RowError>> {
    parse_with(bytes, &ReadOptions::default())
}

/// Each row as `id=text|text`, or `id!` for an error row.
pub fn outline(rows: &[Result<Row, RowError>]) -> Vec<String> {
    let text = |document: &RowDocument| match document {
        RowDocument::Text { text, .. } => text.clone(),
        RowDocument::File(path) => std::fs::read_to_string(path).unwrap(),
    };
    let line = |row: &Result<Row, RowError>| match row {
        Ok(row) => format!("{}={}", row.id, row.documents.iter().map(text).collect::<Vec<_>>().join("|")),
        Err(error) => format!("{}!", error.id),
    };
    rows.iter().map(line).collect()
}

pub fn read(bytes: impl AsRef<[u8]>) -> Vec<String> {
    outline(&parse(bytes))
}

pub fn message(row: &Result<Row, RowError>) -> String {
    row.as_ref().unwrap_err().to_string()
}
