//! Splits delimited text into rows and cells.
//!
//! The `csv` and `csv-core` crates accept any quoting and never report it as wrong. With them, one unclosed
//! quote silently swallows the rows after it, and a TSV text that starts with a quotation loses its marks.
//! Checking the quotes around `csv-core` takes as much code as this scanner, and is slower.

use std::borrow::Cow;

use memchr::{memchr, memchr3};

use super::buffer::FindRowEnd;

/// The delimiter of a table with one column.
pub(super) const NO_DELIMITER: u8 = b'\n';

#[derive(Clone, Copy, PartialEq)]
enum State {
    CellStart,
    Plain,
    Quoted,
    /// After a quote that either closes the cell or is the first of a pair.
    AfterQuote,
    /// In the spaces after a closing quote.
    Closed,
    /// At text that follows a closing quote.
    Misquoted,
}

/// Finds the end of a row, or the place where its quoting goes wrong.
pub(super) struct Scanner {
    delimiter: u8,
    state: State,
}

impl Scanner {
    pub fn new(delimiter: u8) -> Self {
        Self { delimiter, state: State::CellStart }
    }

    /// Whether all quotes scanned so far are closed and followed by a delimiter or a line end.
    pub fn is_well_quoted(&self) -> bool {
        !matches!(self.state, State::Quoted | State::Misquoted)
    }

    /// Returns the offset of the byte that ends or breaks the current cell, or `None` if more input is
    /// needed.
    fn cell_end(&mut self, chunk: &[u8]) -> Option<usize> {
        let mut at = 0;
        loop {
            at += match self.state {
                State::Plain => memchr3(self.delimiter, b'\n', b'\r', &chunk[at..])?,
                State::Quoted => memchr(b'"', &chunk[at..])?,
                _ => 0,
            };
            let byte = *chunk.get(at)?;
            if byte == self.delimiter || byte == b'\n' || byte == b'\r' {
                self.state = State::CellStart;
                return Some(at);
            }
            self.state = match (self.state, byte) {
                (State::CellStart | State::AfterQuote, b'"') => State::Quoted,
                (State::CellStart, b' ') => State::CellStart,
                (State::CellStart, _) => State::Plain,
                (State::Quoted, _) => State::AfterQuote,
                (_, b' ') => State::Closed,
                _ => {
                    self.state = State::Misquoted;
                    return Some(at);
                }
            };
            at += 1;
        }
    }
}

impl FindRowEnd for Scanner {
    fn row_end(&mut self, chunk: &[u8]) -> Option<usize> {
        let mut at = 0;
        loop {
            at += self.cell_end(&chunk[at..])?;
            if chunk[at] != self.delimiter || self.delimiter == NO_DELIMITER {
                return Some(at);
            }
            at += 1;
        }
    }
}

/// The cells of one row. A cell that is not well quoted is taken as it stands, up to the next delimiter.
pub(super) fn split(row: &str, delimiter: u8) -> impl Iterator<Item = Cow<'_, str>> {
    let mut rest = Some(row);
    std::iter::from_fn(move || {
        let text = rest?;
        let mut scanner = Scanner::new(delimiter);
        let mut end = scanner.cell_end(text.as_bytes()).unwrap_or(text.len());
        let mut quoted = None;
        if scanner.is_well_quoted() {
            quoted = text[..end].trim_matches(' ').strip_prefix('"').and_then(|cell| cell.strip_suffix('"'));
        } else {
            end = memchr(delimiter, text.as_bytes()).unwrap_or(text.len());
        }
        rest = text.get(end + 1..);
        Some(match quoted {
            Some(cell) if cell.contains('"') => cell.replace("\"\"", "\"").into(),
            cell => cell.unwrap_or(&text[..end]).into(),
        })
    })
}
