//! Finds where each row of a JSON file ends, without parsing it.

use std::sync::Arc;

use memchr::memchr2;
use serde::de::IgnoredAny;

use super::decode::BYTE_ORDER_MARK;
use super::record::{Context, Payload};
use super::source::HEAD_BYTES;
use super::window::{Found, Line, Scan, Window};
use super::{Frames, json};
use crate::Error;
use crate::error::Problem;

/// How many rows, at most, are read ahead to check the choice of fields.
const ROWS_CHECKED: usize = 100;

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
        let mut head = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head).trim_ascii();
        while is_note(head) {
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

/// A comment, or the code fence around text that was pasted from a page.
fn is_note(line: &[u8]) -> bool {
    [&b"# "[..], b"//", b"```"].iter().any(|mark| line.starts_with(mark))
}

fn is_object(line: &[u8]) -> bool {
    line.starts_with(b"{") && line.contains(&b':') && serde_json::from_slice::<IgnoredAny>(line).is_ok()
}

pub(super) fn open(window: Window, layout: Layout, context: &Arc<Context>) -> Result<Frames, Error> {
    let mut rows = Rows { window, layout, in_array: false, context: Arc::clone(context) };
    // A wrong choice of field should be one message, and not an error row for each of a million rows.
    let mut ahead = Vec::new();
    let (mut wrong_choice, mut bytes_ahead) = (None, 0);
    while ahead.len() < ROWS_CHECKED && bytes_ahead < 16 * HEAD_BYTES && !matches!(ahead.last(), Some(Err(_)))
    {
        ahead.push(match rows.next_row().transpose() {
            Some(frame) => frame,
            None => break,
        });
        let Some(Ok((_, Payload::Json(bytes)))) = ahead.last() else { continue };
        bytes_ahead += bytes.len();
        match json::check_fields(bytes, &context.fields) {
            Some(Ok(())) => {
                wrong_choice = None;
                break;
            }
            Some(Err(Problem::NoUsualField { .. })) | None => {}
            Some(Err(problem)) => wrong_choice = wrong_choice.or(Some(problem)),
        }
    }
    match wrong_choice {
        Some(problem) => Err(context.field_error(&problem)),
        None => {
            Ok(Box::new(ahead.into_iter().chain(std::iter::from_fn(move || rows.next_row().transpose()))))
        }
    }
}

struct Rows {
    window: Window,
    layout: Layout,
    in_array: bool,
    context: Arc<Context>,
}

impl Rows {
    fn next_row(&mut self) -> Result<Option<(Option<u64>, Payload)>, Error> {
        let by_line = self.layout == Layout::Lines;
        loop {
            let first = self.window.skip(|byte| byte.is_ascii_whitespace() || (byte == b',' && !by_line));
            match (first.map_err(|cause| self.context.read_error(cause))?, self.in_array) {
                (None, false) => return Ok(None),
                (None, true) => {
                    let problem =
                        "the JSON array never ends; the file is cut short, or a quote or bracket is missing";
                    return Err(self.context.malformed(format!("line {}: {problem}", self.window.line())));
                }
                (Some(b'['), false) if self.layout == Layout::Array => self.in_array = true,
                (Some(b']'), true) => self.in_array = false,
                (Some(b'#' | b'/' | b'`'), _) if self.skip_note()? => continue,
                _ => break,
            }
            self.window.consume(1);
        }
        let line = self.window.line();
        let found =
            if by_line { self.window.find(&mut Line) } else { self.window.find(&mut Value::default()) };
        let payload = match found.map_err(|cause| self.context.read_error(cause))? {
            Found::Row(length) => Payload::Json(self.window.take(length)),
            Found::TooLong(start) => Payload::BadJson(start, Problem::TooLong(self.context.max_row_bytes)),
        };
        Ok(Some((Some(line), payload)))
    }

    fn skip_note(&mut self) -> Result<bool, Error> {
        let read_error = |cause| self.context.read_error(cause);
        let found = is_note(self.window.peek(3).map_err(read_error)?);
        if found && let Found::Row(length) = self.window.find(&mut Line).map_err(read_error)? {
            self.window.consume(length);
        }
        Ok(found)
    }
}

/// Finds the end of one JSON value by its brackets and quotes. It takes at least one byte.
#[derive(Default)]
struct Value {
    depth: usize,
    deepest: usize,
    started: bool,
    in_string: bool,
    escaped: bool,
}

impl Scan for Value {
    fn row_end(&mut self, piece: &[u8]) -> Option<usize> {
        let mut at = 0;
        while let Some(&byte) = piece.get(at) {
            if self.escaped {
                self.escaped = false;
            } else if self.in_string {
                at += memchr2(b'"', b'\\', &piece[at..])?;
                self.escaped = piece[at] == b'\\';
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
                self.deepest = self.deepest.max(self.depth);
            }
            self.started = true;
            at += 1;
        }
        None
    }
}

/// How deeply the lists and objects of a JSON value nest.
pub(super) fn depth(json: &str) -> usize {
    let mut value = Value::default();
    if json.starts_with(['[', '{']) {
        value.row_end(json.as_bytes());
    }
    value.deepest
}
