//! Finds where each row of a JSON file ends, without parsing it.

use std::sync::Arc;

use gistr_encoding::UTF8_BOM;
use memchr::memchr2;
use serde::de::IgnoredAny;

use super::buffer::{FindRowEnd, Found, Line, RowBuffer};
use super::record::{Context, Payload};
use super::source::HEAD_BYTES;
use super::{RawRows, json};
use crate::Error;
use crate::error::Problem;

/// The maximum number of rows that are read ahead to check the choice of fields.
const MAX_LOOKAHEAD_ROWS: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Lines,
    Array,
    /// Objects one after another, each on several lines, as `jq` prints them.
    Indented,
}

impl Layout {
    /// The layout of a file that starts with `head`, if it is JSON.
    pub fn of(head: &[u8]) -> Option<Self> {
        let more_follows = head.len() == HEAD_BYTES;
        let mut head = head.strip_prefix(UTF8_BOM).unwrap_or(head).trim_ascii();
        while is_comment(head) {
            head = head[Line.row_end(head).unwrap_or(head.len())..].trim_ascii_start();
        }
        let mut values = serde_json::Deserializer::from_slice(head).into_iter::<IgnoredAny>();
        let first_length = match values.next() {
            Some(Ok(_)) => Some(values.byte_offset()),
            Some(Err(error)) if error.is_eof() && more_follows => Some(head.len()),
            _ => None,
        };
        let second = head.get(1..).and_then(|rest| rest.trim_ascii_start().first());
        let lines = head.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
        match (head.first(), first_length) {
            (Some(b'['), Some(length)) if length == head.len() => Some(Self::Array),
            (Some(b'['), _) if second == Some(&b'{') => Some(Self::Array),
            (Some(b'{'), Some(length)) if Line.row_end(&head[..length]).is_some() => Some(Self::Indented),
            (Some(b'{'), _) if matches!(second, Some(b'"' | b'\'' | b'}')) => Some(Self::Lines),
            // A first row that is damaged must not hide the good ones after it.
            _ => lines.take(20).any(is_object).then_some(Self::Lines),
        }
    }
}

/// Whether `line` is a comment, or a code fence that was pasted along with the rows.
fn is_comment(line: &[u8]) -> bool {
    [&b"# "[..], b"//", b"```"].iter().any(|prefix| line.starts_with(prefix))
}

fn is_object(line: &[u8]) -> bool {
    line.starts_with(b"{") && line.contains(&b':') && serde_json::from_slice::<IgnoredAny>(line).is_ok()
}

pub(super) fn open(buffer: RowBuffer, layout: Layout, context: &Arc<Context>) -> Result<RawRows, Error> {
    let mut rows = Rows { buffer, layout, in_array: false, context: Arc::clone(context) };
    // A wrong choice of field should be one message, and not an error row for each of a million rows.
    let mut ahead = Vec::new();
    let (mut field_problem, mut bytes_ahead) = (None, 0);
    while ahead.len() < MAX_LOOKAHEAD_ROWS
        && bytes_ahead < 16 * HEAD_BYTES
        && !matches!(ahead.last(), Some(Err(_)))
    {
        ahead.push(match rows.next_row().transpose() {
            Some(raw_row) => raw_row,
            None => break,
        });
        let Some(Ok((_, Payload::Json(bytes)))) = ahead.last() else { continue };
        bytes_ahead += bytes.len();
        match json::check_fields(bytes, &context.fields) {
            Some(Ok(())) => {
                field_problem = None;
                break;
            }
            Some(Err(Problem::NoUsualField { .. })) | None => {}
            Some(Err(problem)) => field_problem = field_problem.or(Some(problem)),
        }
    }
    match field_problem {
        Some(problem) => Err(context.field_error(&problem)),
        None => {
            Ok(Box::new(ahead.into_iter().chain(std::iter::from_fn(move || rows.next_row().transpose()))))
        }
    }
}

struct Rows {
    buffer: RowBuffer,
    layout: Layout,
    in_array: bool,
    context: Arc<Context>,
}

impl Rows {
    fn next_row(&mut self) -> Result<Option<(Option<u64>, Payload)>, Error> {
        let by_line = self.layout == Layout::Lines;
        loop {
            let first = self.buffer.skip(|byte| byte.is_ascii_whitespace() || (byte == b',' && !by_line));
            match (first.map_err(|cause| self.context.read_error(cause))?, self.in_array) {
                (None, false) => return Ok(None),
                (None, true) => {
                    let problem =
                        "the JSON array never ends; the file is cut short, or a quote or bracket is missing";
                    return Err(self.context.malformed(format!("line {}: {problem}", self.buffer.line())));
                }
                (Some(b'['), false) if self.layout == Layout::Array => self.in_array = true,
                (Some(b']'), true) => self.in_array = false,
                (Some(b'#' | b'/' | b'`'), _) if self.skip_comment()? => continue,
                _ => break,
            }
            self.buffer.consume(1);
        }
        let line = self.buffer.line();
        let found = if by_line {
            self.buffer.find(&mut Line)
        } else {
            self.buffer.find(&mut ValueScanner::default())
        };
        let payload = match found.map_err(|cause| self.context.read_error(cause))? {
            Found::Row(length) => Payload::Json(self.buffer.take(length)),
            Found::TooLong(start) => Payload::BadJson(start, Problem::TooLong(self.context.max_row_bytes)),
        };
        Ok(Some((Some(line), payload)))
    }

    fn skip_comment(&mut self) -> Result<bool, Error> {
        let read_error = |cause| self.context.read_error(cause);
        let found = is_comment(self.buffer.peek(3).map_err(read_error)?);
        if found && let Found::Row(length) = self.buffer.find(&mut Line).map_err(read_error)? {
            self.buffer.consume(length);
        }
        Ok(found)
    }
}

/// Finds the end of one JSON value by its brackets and quotes. It takes at least one byte.
#[derive(Default)]
struct ValueScanner {
    depth: usize,
    max_depth: usize,
    started: bool,
    in_string: bool,
    escaped: bool,
}

impl FindRowEnd for ValueScanner {
    fn row_end(&mut self, chunk: &[u8]) -> Option<usize> {
        let mut at = 0;
        while let Some(&byte) = chunk.get(at) {
            if self.escaped {
                self.escaped = false;
            } else if self.in_string {
                at += memchr2(b'"', b'\\', &chunk[at..])?;
                self.escaped = chunk[at] == b'\\';
                self.in_string = self.escaped;
            } else {
                match (byte, self.depth) {
                    (b'"', _) => self.in_string = true,
                    (b',' | b']' | b'\n', 0) if self.started => return Some(at),
                    (b'{' | b'[', _) => self.depth += 1,
                    (b'}' | b']', 0 | 1) => return Some(at + 1),
                    (b'}' | b']', _) => self.depth -= 1,
                    _ => {}
                }
                self.max_depth = self.max_depth.max(self.depth);
            }
            self.started = true;
            at += 1;
        }
        None
    }
}

/// How deeply the lists and objects of a JSON value nest.
pub(super) fn depth(json: &str) -> usize {
    let mut value = ValueScanner::default();
    if json.starts_with(['[', '{']) {
        value.row_end(json.as_bytes());
    }
    value.max_depth
}
