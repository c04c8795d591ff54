//! Parses CSV and TSV into a header and whole rows.

use gistr_text::{Span, Structure, Syntax};

use crate::lines::{NONE, push};
use crate::{Notice, detect, records};

/// The commonest delimiter of the first line.
fn delimiter_of(text: &str) -> u8 {
    let header = text.trim_start().lines().next().unwrap_or_default();
    [b'|', b';', b',', b'\t']
        .into_iter()
        .max_by_key(|&byte| memchr::memchr_iter(byte, header.as_bytes()).count())
        .unwrap_or(b',')
}

/// Calls `found` with each cell of the row that `text` starts with. Returns the row's length, or `None` if a quote is never
/// closed. A quote has a meaning only at the start of a cell.
pub(crate) fn scan_row<'a>(text: &'a str, delimiter: u8, found: &mut dyn FnMut(&'a str)) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    loop {
        let start = at;
        while bytes.get(at) == Some(&b'"') {
            at += 2 + memchr::memchr(b'"', &bytes[at + 1..])?;
        }
        at = memchr::memchr2(delimiter, b'\n', &bytes[at..]).map_or(bytes.len(), |length| at + length);
        found(text[start..at].trim_matches(['"', ' ', '\r']));
        if bytes.get(at) != Some(&delimiter) {
            return Some(at);
        }
        at += 1;
    }
}

/// Whether the first rows all have the same number of cells, under a header of short names.
pub(crate) fn is_likely(head: &str) -> bool {
    let (delimiter, mut rest, mut rows) = (delimiter_of(head), head, Vec::new());
    while rows.len() < 12 && !rest.trim().is_empty() {
        let mut cells = Vec::new();
        let Some(length) = scan_row(rest, delimiter, &mut |cell| cells.push(cell)) else { break };
        rest = rest.get(length + 1..).unwrap_or_default();
        rows.push(cells);
    }
    let is_name =
        |cell: &&str| (1..=40).contains(&cell.len()) && !cell.ends_with(['.', ':', '?', '!', '{', '}']);
    let is_spaced = head.lines().next().is_some_and(|header| header.contains(", ") || header.contains("; "));
    rows.len() >= 3
        && delimiter != b'|'
        && !is_spaced
        && rows[0].len() >= 2
        && rows[0].iter().all(is_name)
        && rows.iter().all(|row| row.len() == rows[0].len())
}

pub(crate) fn parse(text: &str, name: &str) -> Result<(Structure, Option<Notice>), String> {
    let delimiter = if detect::file_name(name).ends_with(".tsv") { b'\t' } else { delimiter_of(text) };
    let (mut nodes, mut at) = (Vec::new(), text.len() - text.trim_start_matches('\u{FEFF}').len());
    while at < text.len() {
        let length = scan_row(&text[at..], delimiter, &mut |_| {})
            .ok_or_else(|| format!("a quote in row {} is never closed", nodes.len() + 1))?;
        let (row, position) = (text[at..at + length].trim_end_matches('\r'), nodes.len() as u32);
        if !row.trim_start().is_empty() {
            push(
                &mut nodes,
                Span::new(at..at + row.len()),
                if position == 0 { NONE } else { 0 },
                position,
                1.0,
            );
        }
        at += length + 1;
    }
    let mut header = Vec::new();
    if let Some((first, rows)) = nodes.split_first_mut() {
        scan_row(&text[first.span.range()], delimiter, &mut |cell| header.push(cell));
        let priors = records::priors(rows.len(), |row, found| {
            let mut keys = header.iter();
            scan_row(&text[rows[row].span.range()], delimiter, &mut |cell| {
                found(keys.next().unwrap_or(&""), cell)
            });
        });
        rows.iter_mut().zip(priors).for_each(|(row, prior)| row.prior = prior);
    }
    let notice = records::are_articles(nodes.iter().skip(1).map(|row| row.span.range().len()))
        .then_some(Notice::Articles);
    Ok((
        Structure {
            is_generated: false,
            syntax: Syntax::Table,
            length: nodes.len() as u32,
            nodes,
            links: Vec::new(),
        },
        notice,
    ))
}
