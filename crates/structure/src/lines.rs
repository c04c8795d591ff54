//! The lines of a text, and the nodes that are made of them.

use gistr_text::{Node, Role, Span};
use regex::bytes::{Regex, RegexBuilder};

pub(crate) const NONE: u32 = u32::MAX;

/// A line that is not blank.
#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    /// Its text, without its ending.
    pub text: &'a str,
    pub start: u32,
    /// Its number, from 0.
    pub number: u32,
}

impl Line<'_> {
    pub fn span(&self) -> Span {
        Span { start: self.start, end: self.start + self.text.len() as u32 }
    }

    /// The width of its indentation.
    pub fn indent(&self) -> u32 {
        let widths = self
            .text
            .bytes()
            .map_while(|byte| [(b' ', 1), (b'\t', 4)].into_iter().find(|pair| pair.0 == byte));
        widths.map(|(_, width)| width).sum()
    }
}

pub(crate) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> + Clone {
    let all = text
        .trim_start_matches('\u{FEFF}')
        .lines()
        .zip(0..)
        .filter(|(line, _)| !line.trim_start().is_empty());
    all.inspect(|_| gistr_sync::checkpoint()).map(|(line, number)| Line {
        text: line,
        start: (line.as_ptr().addr() - text.as_ptr().addr()) as u32,
        number,
    })
}

pub(crate) fn count_lines(text: &str) -> u32 {
    (memchr::memchr_iter(b'\n', text.as_bytes()).count()
        + usize::from(!text.is_empty() && !text.ends_with('\n'))) as u32
}

/// Adds a node that is a group by itself, and returns its index.
pub(crate) fn push(nodes: &mut Vec<Node>, span: Span, parent: u32, position: u32, prior: f32) -> u32 {
    gistr_sync::checkpoint();

    let index = nodes.len() as u32;
    nodes.push(Node { span, parent, group: index, position, similar: 0, prior, role: Role::Plain });
    index
}

/// Compiles one of this crate's own patterns, which match bytes.
pub(crate) fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).build().expect("the tests use every pattern")
}
