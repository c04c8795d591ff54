//! Splits a text into lines.

use crate::{Kind, Span};

/// What a line does in its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Nothing marks it: it starts or continues prose.
    Unmarked,
    /// It starts a block of this kind.
    Starts(Kind),
    /// It belongs to the block before it.
    Continues,
}

/// A line that is not blank.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    /// Its bytes, without white space at either end.
    pub span: Span,
    pub role: Role,
    /// The width of the white space before it.
    pub indent: u8,
    /// The level of the heading that it starts, where a directive gives one.
    pub level: u8,
    /// Whether a blank line, or the start of the text, comes before it.
    pub follows_blank: bool,
}

impl Line {
    pub fn slice<'a>(&self, text: &'a str) -> &'a str {
        &text[self.span.range()]
    }
}

pub(super) fn split(text: &str) -> Vec<Line> {
    let bytes = text.as_bytes();
    let mut lines = Vec::new();
    let mut start = text.len() - text.trim_start_matches('\u{FEFF}').len();
    let mut follows_blank = true;
    for end in memchr::memchr2_iter(b'\n', b'\r', bytes).chain([bytes.len()]) {
        let ends_crlf = end == start && end > 0 && bytes[end - 1] == b'\r' && bytes.get(end) == Some(&b'\n');
        if !ends_crlf {
            let span = Span::trimmed(text, start..end);
            if !span.is_empty() {
                let width = |&byte: &u8| if byte == b'\t' { 4 } else { 1 };
                let indent = bytes[start..span.start as usize].iter().map(width).fold(0, u8::saturating_add);
                lines.push(Line { span, role: Role::Unmarked, indent, level: 0, follows_blank });
            }
            follows_blank = span.is_empty();
        }
        start = end + 1;
    }
    lines
}

/// Makes `lines` one block.
pub(super) fn mark_as_block(lines: &mut [Line], kind: Kind) {
    for (index, line) in lines.iter_mut().enumerate() {
        line.role = if index == 0 { Role::Starts(kind) } else { Role::Continues };
    }
}
