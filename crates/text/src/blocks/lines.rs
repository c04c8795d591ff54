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
    pub is_indented: bool,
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
                let is_indented = span.start as usize > start + 1 || bytes[start] == b'\t';
                lines.push(Line { span, role: Role::Unmarked, is_indented, follows_blank });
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
