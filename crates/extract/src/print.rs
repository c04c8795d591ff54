//! How kept units are printed. Budgets are measured on what this writes.

use std::fmt::Write;

use gistr_text::{Kind, Place, Span, is_line_break, is_unspaced};

use crate::input::{Granularity, Input, Sentence, Unit};
use crate::marks::Marks;

/// The order of the output and the marks in it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style<'a> {
    /// Print in the order of picking, not of the source.
    pub by_rank: bool,
    /// A mark for wherever text was left out.
    pub gap: Option<&'a str>,
    /// Whether to cite each line's source.
    pub cite: bool,
}

/// How a source is cited.
#[derive(Clone, Debug)]
pub struct SourceName {
    /// Its name.
    pub name: String,
    /// Whether its text has the lines of its file, so that their numbers mean something.
    pub has_lines: bool,
}

/// A unit, or the part of one that is left after a cut.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub index: u32,
    pub unit: Unit,
}

pub(crate) struct Printer<'a> {
    pub input: &'a Input<'a>,
    pub style: Style<'a>,
    /// Whether a structured text goes without its marks.
    pub is_bare: bool,
}

/// Appends `text` with its hard wraps undone.
pub fn unwrap_lines(text: &str, out: &mut String) {
    if !text.bytes().fold(false, |found, byte| found | matches!(byte, 10..=13 | 0x85 | 0xA8 | 0xA9)) {
        return out.push_str(text);
    }
    let is_wide = |c: char| {
        is_unspaced(c) || matches!(c, '\u{3000}'..='\u{303F}' | '\u{FF01}'..='\u{FF0F}' | '：' | '；' | '？')
    };
    let mut before: Option<&str> = None;
    for line in text.split(is_line_break).map(str::trim).filter(|line| !line.is_empty()) {
        if before.is_some_and(|before| !(before.ends_with(is_wide) && line.starts_with(is_wide))) {
            out.push(' ');
        }
        out.push_str(line);
        before = Some(line);
    }
}

/// Appends `text` with its lines as they are, but each ended by a plain newline.
fn keep_lines(text: &str, out: &mut String) {
    if text.contains('\r') {
        out.push_str(&text.replace("\r\n", "\n").replace('\r', "\n"))
    } else {
        out.push_str(text)
    }
}

impl Printer<'_> {
    pub fn piece(&self, index: u32) -> Piece {
        Piece { index, unit: self.input.units[index as usize] }
    }

    pub fn print(&self, pieces: impl IntoIterator<Item = Piece>) -> String {
        let mut out = String::new();
        let mut previous = None;
        for piece in pieces {
            self.write_separator(previous.as_ref(), Some(&piece), &mut out);
            self.write_unit(&piece.unit, &mut out);
            previous = Some(piece);
        }
        self.write_separator(previous.as_ref(), None, &mut out);
        out
    }

    /// Writes the text of a unit, without the separators around it.
    pub fn write_unit(&self, unit: &Unit, out: &mut String) {
        let input = self.input;
        let sentence = input.sentence_of(unit);
        let document = input.document_of(sentence);
        if document.structure().is_some() {
            return out.push_str(document.slice(unit.span));
        } else if input.kind_of(unit).is_atomic() {
            return keep_lines(document.slice(unit.span), out);
        } else if input.granularity == Granularity::Word {
            return unwrap_lines(document.slice(unit.span), out);
        }
        let blocks = document.blocks()[sentence.block as usize..]
            .iter()
            .take_while(|block| block.span.start < unit.span.end);
        let mut previous = None;
        for block in blocks.filter(|block| block.span.end > unit.span.start) {
            let line =
                Span { start: block.span.start.max(unit.span.start), end: block.span.end.min(unit.span.end) };
            if let Some(start) = previous.replace(line.start) {
                self.cite(sentence, start, " ", out);
                out.push('\n');
            }
            unwrap_lines(document.slice(line), out);
        }
    }

    /// Writes the separator between two pieces, or before the first or after the last, with any citation and
    /// gap mark.
    pub fn write_separator(&self, previous: Option<&Piece>, next: Option<&Piece>, out: &mut String) {
        let source_of = |piece: &Piece| self.input.sentence_of(&piece.unit).source as usize;
        let (from, to) = (previous.map(source_of), next.map(source_of));
        if !self.input.has_structure {
            return self.write_in_prose(previous, next, out);
        } else if let Some(source) = from.filter(|_| from == to) {
            return self.write_in_source(source, previous, next, out);
        }
        from.into_iter().for_each(|source| self.write_in_source(source, previous, None, out));
        let Some(source) = to else { return };
        out.extend(from.map(|_| '\n'));
        // Code says little without its path.
        if let Some(name) = self.name_of(source).filter(|_| self.input.documents.len() > 1) {
            out.extend(["==> ", &name, " <==\n"]);
        }
        self.write_in_source(source, None, next, out);
    }

    fn name_of(&self, source: usize) -> Option<String> {
        self.input.context.source_names.get(source).map(|source| source.name.replace(char::is_control, " "))
    }

    fn write_in_source(
        &self,
        source: usize,
        previous: Option<&Piece>,
        next: Option<&Piece>,
        out: &mut String,
    ) {
        let document = self.input.documents[source];
        let Some(structure) = document.structure() else { return self.write_in_prose(previous, next, out) };
        let (cited, node) = (self.style.cite.then(|| self.name_of(source)).flatten(), |piece: &Piece| {
            self.input.sentence_of(&piece.unit).block as usize
        });
        let marks =
            Marks { text: document.text(), structure, is_bare: self.is_bare, cited: cited.as_deref() };
        marks.write(previous.map(node), next.map(node), |node| document.line(node.span.start as usize), out);
    }

    fn write_in_prose(&self, previous: Option<&Piece>, next: Option<&Piece>, out: &mut String) {
        let gap = self.style.gap.filter(|_| self.skips_text(previous, next));
        // A mark on the same line would break a fence or a table.
        let gap_padding =
            |piece: &Piece| if self.input.kind_of(&piece.unit).is_atomic() { "\n" } else { " " };
        let end_line = |piece: &Piece, out: &mut String| {
            let sentence = self.input.sentence_of(&piece.unit);
            self.cite(
                sentence,
                piece.unit.span.start,
                if sentence.kind == Kind::Code { "\n" } else { " " },
                out,
            );
        };
        match (previous, next) {
            (Some(previous), Some(next)) => match self.whitespace_between(previous, next) {
                separator @ ("\n" | "\n\n") => {
                    end_line(previous, out);
                    out.push_str(separator);
                    out.extend(gap.iter().flat_map(|gap| [gap, gap_padding(next)]));
                }
                separator => {
                    out.push_str(separator);
                    out.extend(gap.iter().flat_map(|gap| [gap, separator]));
                }
            },
            (None, Some(next)) => out.extend(gap.iter().flat_map(|gap| [gap, gap_padding(next)])),
            (Some(previous), None) => {
                out.extend(gap.iter().flat_map(|gap| [gap_padding(previous), gap]));
                end_line(previous, out);
            }
            (None, None) => {}
        }
    }

    fn skips_text(&self, previous: Option<&Piece>, next: Option<&Piece>) -> bool {
        let whole = |piece: &Piece| self.input.units[piece.index as usize].span;
        previous.map_or(0, |piece| piece.index + 1)
            != next.map_or(self.input.units.len() as u32, |piece| piece.index)
            || previous.is_some_and(|piece| piece.unit.span.end != whole(piece).end)
            || next.is_some_and(|piece| piece.unit.span.start != whole(piece).start)
    }

    fn whitespace_between(&self, previous: &Piece, next: &Piece) -> &'static str {
        let input = self.input;
        let (a, b) = (input.sentence_of(&previous.unit), input.sentence_of(&next.unit));
        let text = input.document_of(a).text();
        let between = || {
            let (a, b) = (previous.unit.span, next.unit.span);
            &text[a.end.min(b.end) as usize..a.start.max(b.start) as usize]
        };
        let same_block = (a.source, a.block) == (b.source, b.block);
        let space =
            || if next.index > previous.index && !between().contains(char::is_whitespace) { "" } else { " " };
        let is_apart = input.dependencies.leaves_scope(previous.unit.sentence, next.unit.sentence)
            || input.shows_headings && a.source != b.source;
        match input.granularity {
            Granularity::Paragraph => "\n\n",
            _ if is_apart && !same_block && !previous.unit.is_speaker => "\n\n",
            Granularity::Sentence if previous.unit.is_speaker && a.source == b.source => space(),
            Granularity::Sentence => "\n",
            Granularity::Word if same_block => {
                // A hard wrap in a sentence is undone, and one that has lost its end must not run into the next.
                let has_break = || memchr::memchr2(b'\n', b'\r', between().as_bytes()).is_some();
                let is_own_line = match previous.unit.sentence == next.unit.sentence {
                    true => a.kind == Kind::Log && has_break(),
                    false => !previous.unit.is_speaker && previous.unit.span.end != a.span.end || has_break(),
                };
                if is_own_line { "\n" } else { space() }
            }
            Granularity::Word if a.source != b.source => "\n\n",
            Granularity::Word => {
                let after = &text[input.block_of(a).span.end as usize..];
                let before = &text[..input.block_of(b).span.start as usize];
                let gaps =
                    [&after[..after.len() - after.trim_start().len()], &before[before.trim_end().len()..]];
                let is_blank_line = |gap: &&str| gap.matches('\n').count().max(gap.matches('\r').count()) > 1;
                if gaps.iter().any(is_blank_line) { "\n\n" } else { "\n" }
            }
        }
    }

    fn cite(&self, sentence: &Sentence, offset: u32, separator: &str, out: &mut String) {
        let Some(source) =
            self.input.context.source_names.get(sentence.source as usize).filter(|_| self.style.cite)
        else {
            return;
        };
        // The line under a heading says where both are.
        if self.input.shows_headings && sentence.kind == Kind::Heading {
            return;
        }
        let document = self.input.document_of(sentence);
        out.extend([separator, "["]);
        unwrap_lines(&source.name, out);
        // Writing to a string cannot fail.
        _ = match document.place(offset as usize) {
            Some(Place::Page(page)) => write!(out, " p. {page}"),
            Some(Place::Time(time)) => match time as u64 {
                seconds @ ..3600 => write!(out, " {}:{:02}", seconds / 60, seconds % 60),
                seconds => write!(out, " {}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
            },
            None if source.has_lines => write!(out, ":{}", document.line(offset as usize)),
            None => Ok(()),
        };
        if !self.input.shows_headings {
            // The two nearest headings place a line, and a whole path would take much of the budget.
            let titles = document.section(offset as usize);
            for (title, mark) in titles[titles.len().saturating_sub(2)..].iter().zip([" § ", " > "]) {
                out.extend([mark, title]);
            }
        }
        out.push(']');
    }
}
