//! Reads the rows of a CSV or TSV file.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use gistr_encoding::UTF8_BOM;

use super::RawRows;
use super::buffer::{FindRowEnd, Found, Line, RowBuffer};
use super::cells::{self, Scanner};
use super::header::{Header, is_blank};
use super::record::{Context, Payload};
use super::values::{self, Cell};
use crate::error::Problem;
use crate::{Error, Id, Row};

pub(super) fn open(mut buffer: RowBuffer, head: &[u8], context: &Arc<Context>) -> Result<RawRows, Error> {
    let text = head.strip_prefix(UTF8_BOM).unwrap_or(head);
    let read_error = |cause| context.read_error(cause);
    let Some((header, end)) = Header::find(text, context)? else {
        return match buffer.skip(|byte| byte.is_ascii_whitespace()).map_err(read_error)? {
            Some(_) => Err(context.malformed("there is no header near the top; add one")),
            None => Ok(Box::new(std::iter::empty())),
        };
    };
    let header_end = buffer.peek(head.len() - text.len() + end).map_err(read_error)?.len();
    buffer.consume(header_end);
    let mut rows = Rows { buffer, header: Arc::new(header), context: Arc::clone(context), suspect_end: 0 };
    Ok(Box::new(std::iter::from_fn(move || {
        rows.next_row().map_err(|cause| rows.context.read_error(cause)).transpose()
    })))
}

struct Rows {
    buffer: RowBuffer,
    header: Arc<Header>,
    context: Arc<Context>,
    /// The offset at which the last failed search for a closing quote stopped. Each line before it is treated
    /// as one row. Otherwise a file full of stray quotes would take quadratic time.
    suspect_end: u64,
}

impl Rows {
    fn next_row(&mut self) -> io::Result<Option<(Option<u64>, Payload)>> {
        let delimiter = self.header.delimiter;
        while self.buffer.skip(|byte| byte == b'\n' || byte == b'\r')?.is_some() {
            let line = self.buffer.line();
            let bad = |start, problem| {
                Ok(Some((Some(line), Payload::BadCells(start, Arc::clone(&self.header), problem))))
            };
            let offset = self.buffer.offset();
            let suspect = &self.buffer.bytes()[..self.suspect_end.saturating_sub(offset) as usize];
            let mut scanner = Scanner::new(delimiter);
            let mut length = if let Some(length) = Line.row_end(suspect) {
                scanner.row_end(&suspect[..length]);
                length
            } else {
                match self.buffer.find(&mut scanner)? {
                    Found::Row(length) => length,
                    Found::TooLong(start) if scanner.is_well_quoted() => {
                        return bad(start, Problem::TooLong(self.context.max_row_bytes));
                    }
                    // The rows that the quote swallowed are gone, so this cannot pass for one bad row.
                    Found::TooLong(_) => {
                        let limit = self.context.max_row_bytes;
                        let problem = format!(
                            "a quote on line {line} is not closed within the row limit of {limit} bytes"
                        );
                        return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
                    }
                }
            };
            if !scanner.is_well_quoted() {
                self.suspect_end = self.suspect_end.max(offset + length as u64);
                length = match self.buffer.find(&mut Line)? {
                    Found::Row(length) => length,
                    Found::TooLong(start) => return bad(start, Problem::TooLong(self.context.max_row_bytes)),
                };
                // Most programs write TSV without quoting, so there a stray quote is just text.
                if delimiter != b'\t' {
                    return bad(self.buffer.take(length), Problem::Quote);
                }
            }
            let row = self.buffer.take(length);
            let repeats_header = row == self.header.row && self.header.names.len() > 1;
            if !is_blank(&row, delimiter) && !repeats_header && row != b"```" {
                return Ok(Some((Some(line), Payload::Cells(row, Arc::clone(&self.header)))));
            }
        }
        Ok(None)
    }
}

/// Sets `id` as soon as it is known, so that an error row can have it too.
pub(super) fn parse(text: &str, header: &Header, id: &mut Option<Id>) -> Result<Row, Problem> {
    let expected = header.names.len();
    let mut rest = cells::split(text, header.delimiter);
    let mut cells: Vec<Cow<'_, str>> = rest.by_ref().take(expected).collect();
    *id = header.columns.id.and_then(|index| Cell::Text(cells.get(index)?.clone()).id());

    // Programs add or drop empty cells at the end of a row. Any other mismatch means that the columns have
    // shifted.
    let extra =
        rest.enumerate().filter(|(_, cell)| !cell.trim().is_empty()).last().map_or(0, |(index, _)| index + 1);
    if extra > 0 || cells.len() <= header.columns.text {
        return Err(Problem::CellCount { found: cells.len() + extra, expected });
    }
    values::build_row(&header.columns, &header.names, |index| {
        let cell = std::mem::take(cells.get_mut(index)?);
        Some(Cell::Text(if header.padded { cell.trim_matches(' ').to_owned().into() } else { cell }))
    })
}

/// The id of a row that cannot be parsed, if it is whole and comes before the text.
pub(super) fn recover_id(start: &[u8], header: &Header) -> Option<Id> {
    let index = header.columns.id.filter(|&index| index < header.columns.text)?;
    let mut cells = cells::split(start.utf8_chunks().next()?.valid(), header.delimiter);
    let id = cells.nth(index)?;
    cells.next().and_then(|_| Cell::Text(id).id())
}
