//! Joins lines into statements, which are the pieces that code can lose and still be read.

use gistr_text::Span;

use super::{Dialect, definition};
use crate::lines::{Line, lines};

/// A program's statement is whole up to this many lines, and a signature up to four times as many.
const MAX_LINES: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Code,
    Comment,
    /// A later line of a long string or comment, and whether it is the last.
    Inside {
        is_last: bool,
    },
}

pub(super) struct Statement<'a> {
    pub first: Line<'a>,
    pub span: Span,
    pub text: &'a str,
    pub last_line: u32,
    pub class: Class,
}

impl<'a> Statement<'a> {
    /// Its first line, without white space at either end.
    pub fn head(&self) -> &'a str {
        self.first.text.trim()
    }
}

/// What is open at the end of a line.
#[derive(Default)]
struct Scanner {
    /// What will end the string or comment.
    terminator: Option<&'static str>,
    brackets: i32,
    braces: i32,
}

impl Scanner {
    fn scan(&mut self, line: &str, dialect: Dialect) {
        let long: &[(&str, &str)] = match dialect {
            Dialect::Program("//") | Dialect::Style => {
                &[("/*", "*/"), ("\"\"\"", "\"\"\""), ("`", "`"), ("r#\"", "\"#")]
            }
            Dialect::Program("#") | Dialect::Toml => &[("\"\"\"", "\"\"\""), ("'''", "'''")],
            Dialect::Xml => &[("<!--", "-->")],
            _ => &[],
        };
        let (bytes, mut at, mut unclosed) = (line.as_bytes(), 0, [false; 2]);
        while let Some(&byte) = bytes.get(at) {
            let starts = |text: &str| bytes[at..].starts_with(text.as_bytes());
            if byte == b'\\' {
                at += 1;
            } else if let Some(terminator) = self.terminator {
                at += self
                    .terminator
                    .take_if(|_| starts(terminator))
                    .map_or(0, |terminator| terminator.len() - 1);
            } else if let Some((start, end)) = long.iter().find(|(start, _)| starts(start)) {
                (self.terminator, at) = (Some(*end), at + start.len() - 1);
            } else if starts(dialect.comment().0) {
                return;
            } else if matches!(byte, b'"' | b'\'') && !unclosed[usize::from(byte == b'"')] {
                // A quote with no partner on its line is an apostrophe, and in Rust so is one after `&` or `<`.
                let mut is_escaped = false;
                let ends = |&other: &u8| {
                    !std::mem::replace(&mut is_escaped, false) && {
                        is_escaped = other == b'\\';
                        other == byte
                    }
                };
                let is_lifetime = byte == b'\'' && at > 0 && b"&<".contains(&bytes[at - 1]);
                match (!is_lifetime).then(|| bytes[at + 1..].iter().position(ends)) {
                    Some(Some(length)) => at += length + 1,
                    Some(None) => unclosed[usize::from(byte == b'"')] = true,
                    None => {}
                }
            } else {
                self.brackets +=
                    i32::from(matches!(byte, b'(' | b'[')) - i32::from(matches!(byte, b')' | b']'));
                self.braces += i32::from(byte == b'{') - i32::from(byte == b'}');
            }
            at += 1;
        }
    }
}

pub(super) fn statements(text: &str, dialect: Dialect) -> Vec<Statement<'_>> {
    let (all, mut statements, mut at) = (Vec::from_iter(lines(text)), Vec::new(), 0);
    let mut terminator = None;
    while let Some(&first) = all.get(at) {
        let mut scanner = Scanner { terminator, ..Scanner::default() };
        scanner.scan(first.text, dialect);
        let head = first.text.trim_start();
        let is_comment = head.starts_with(dialect.comment().0)
            || dialect == Dialect::Program("//") && head.starts_with("/*");
        let class = match terminator {
            Some(_) => Class::Inside { is_last: scanner.terminator.is_none() },
            None if is_comment => Class::Comment,
            None => Class::Code,
        };
        terminator = scanner.terminator;
        let rest = &all[at + 1..];
        let more = match dialect {
            _ if class != Class::Code => 0,
            Dialect::Yaml => yaml_value_length(first, rest),
            Dialect::Toml => {
                terminator = None;
                continuation_length(scanner, first, rest, dialect).unwrap_or(0)
            }
            _ if terminator.is_some() => 0,
            _ => {
                let limit = if definition(head).is_some() { 4 * MAX_LINES } else { MAX_LINES };
                continuation_length(scanner, first, &rest[..rest.len().min(limit - 1)], dialect).unwrap_or(0)
            }
        };
        let last = all[at + more];
        let span = Span { end: last.span().end, ..first.span() };
        statements.push(Statement { first, span, text: &text[span.range()], last_line: last.number, class });
        at += 1 + more;
    }
    statements
}

/// How many of `rest` it takes to close what `first` has left open, or `None` if they do not.
fn continuation_length(
    mut scanner: Scanner,
    first: Line<'_>,
    rest: &[Line<'_>],
    dialect: Dialect,
) -> Option<usize> {
    let mut line = first;
    for length in 0.. {
        let has_braces = dialect == Dialect::Toml && scanner.braces > 0;
        if scanner.terminator.is_none() && scanner.brackets <= 0 && !has_braces && !line.text.ends_with('\\')
        {
            return Some(length);
        }
        // A block in brackets, such as a callback, has statements of its own. A new key shows a bracket to be stray.
        let next = *rest.get(length)?;
        let is_new_key = || {
            scanner.terminator.is_none()
                && next.indent() == 0
                && next.text.starts_with(char::is_alphabetic)
                && next.text.contains('=')
        };
        if if dialect == Dialect::Toml { is_new_key() } else { scanner.braces > 0 && scanner.brackets > 0 } {
            break;
        }
        line = next;
        scanner.scan(line.text, dialect);
    }
    None
}

/// How many of `rest` belong to the value on the line `first`, as those of a block scalar do.
fn yaml_value_length(first: Line<'_>, rest: &[Line<'_>]) -> usize {
    let entry = first.text.trim_start_matches([' ', '-']);
    let value = entry
        .split_once(": ")
        .map(|(_, value)| value)
        .or(Some(entry).filter(|entry| !entry.trim_end().ends_with(':')));
    let mut words =
        value.unwrap_or_default().split_whitespace().skip_while(|word| word.starts_with(['&', '!']));
    if words.next().is_none_or(|word| word.starts_with('#')) || first.text.starts_with("---") {
        return 0;
    }
    let is_key = entry.contains(": ") && !entry.starts_with(['{', '[']);
    let column = if is_key { (first.text.len() - entry.len()) as u32 } else { first.indent() };
    let length = rest.iter().take_while(|line| line.indent() > column).count();
    // A flow collection may close at its key's own indentation.
    length + usize::from(rest.get(length).is_some_and(|line| line.text.trim_start().starts_with([']', '}'])))
}
