//! Finds a table's delimiter and header, skipping any titles and notes above the header.

use std::cmp::Reverse;

use super::buffer::{FindRowEnd, Line};
use super::cells::{self, NO_DELIMITER, Scanner};
use super::fields::Columns;
use super::record::Context;
use crate::Error;

const DELIMITERS: [u8; 4] = *b",\t;|";
const MAX_HEADER_ROWS: usize = 50;

#[derive(Debug)]
pub(super) struct Header {
    pub delimiter: u8,
    pub names: Vec<String>,
    pub columns: Columns,
    /// The header as written. Files joined end to end repeat it.
    pub row: Vec<u8>,
    /// Whether a space follows each delimiter, as in a table typed by hand.
    pub padded: bool,
}

/// A possible header: one row near the start of the file, split at one delimiter.
struct Candidate<'a> {
    delimiter: u8,
    row: &'a [u8],
    end: usize,
    names: Vec<String>,
}

impl Header {
    /// Returns the header and the offset in `head` where it ends, or `None` if `head` is blank.
    pub fn find(head: &[u8], context: &Context) -> Result<Option<(Self, usize)>, Error> {
        let first_line = &head[..Line.row_end(head).unwrap_or(head.len())];
        let (delimiters, start) = match declared_delimiter(first_line) {
            Some(delimiter) => (vec![delimiter], first_line.len()),
            None => (DELIMITERS.to_vec(), 0),
        };
        // The widest row wins, because a title has fewer cells than the header. Ties go to the earlier row,
        // because data comes after the header.
        let candidates = delimiters.into_iter().flat_map(|delimiter| candidates(head, start, delimiter));
        let best = candidates.min_by_key(|candidate| {
            let score = context.fields.header_score(&candidate.names);
            let width = candidate.names.iter().filter(|name| !name.trim().is_empty()).count();
            (score == 0, Reverse(width), Reverse(score), candidate.end)
        });
        let Some(Candidate { delimiter, row, end, names }) = best else { return Ok(None) };
        let padded = names.len() > 1 && names[1..].iter().all(|name| name.starts_with(' '));
        let names: Vec<String> = names.iter().map(|name| name.trim().to_owned()).collect();
        let columns = context.fields.choose_for_file(&names).map_err(|problem| {
            if head.contains(&0) {
                return context.malformed(
                    "this is a binary file; give JSONL, JSON, CSV, TSV, XLSX, Parquet or a folder",
                );
            }
            context.field_error(&problem)
        })?;
        let delimiter = if names.len() == 1 { NO_DELIMITER } else { delimiter };
        Ok(Some((Self { delimiter, names, columns, row: row.to_vec(), padded }, end)))
    }
}

/// Reads the delimiter from Excel's `sep=;` line.
fn declared_delimiter(line: &[u8]) -> Option<u8> {
    match *line.strip_prefix(b"\"").unwrap_or(line) {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, ..] => {
            Some(delimiter).filter(|&byte| byte.is_ascii() && byte != b'"')
        }
        _ => None,
    }
}

fn candidates(head: &[u8], mut start: usize, delimiter: u8) -> impl Iterator<Item = Candidate<'_>> {
    let rows = std::iter::from_fn(move || {
        let rest = head.get(start..)?;
        let mut scanner = Scanner::new(delimiter);
        let mut length = scanner.row_end(rest).unwrap_or(rest.len());
        if !scanner.is_well_quoted() {
            length = Line.row_end(rest).unwrap_or(rest.len());
        }
        start += length + 1;
        Some((&rest[..length], start - 1))
    });
    rows.filter(move |(row, _)| !is_blank(row, delimiter)).take(MAX_HEADER_ROWS).map(move |(row, end)| {
        let names = cells::split(&String::from_utf8_lossy(row), delimiter).map(String::from).collect();
        Candidate { delimiter, row, end, names }
    })
}

/// Whether a row has no content. Spreadsheets save an empty row as bare delimiters, sometimes with `""`
/// between.
pub(super) fn is_blank(row: &[u8], delimiter: u8) -> bool {
    row.iter().all(|&byte| byte == delimiter || byte == b'"' || byte.is_ascii_whitespace())
}
