//! Joins the lines of hard-wrapped prose, and keeps deliberate line breaks.

use super::lines::{Line, Role};
use crate::chars::{ends_sentence, first_alphanumeric};
use crate::{Block, Kind, Language, Span};

/// A line longer than this, in characters, was not wrapped.
const MAX_WRAP_CHARS: usize = 200;
/// Lines with no full stop within this many bytes are not prose.
const MAX_SENTENCE_BYTES: u32 = 900;

pub(super) fn join(text: &str, lines: &[Line], is_markdown: bool) -> Vec<Block> {
    let joiner = LineJoiner { text, lines, is_markdown, width: wrap_width(text, lines) };
    let has_blank_lines = lines.iter().skip(1).any(|line| line.follows_blank);
    let mut blocks: Vec<Block> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let open = blocks.last_mut().filter(|block| {
            !line.follows_blank && matches!(block.kind, Kind::Prose | Kind::ListItem | Kind::Turn)
        });
        let (kind, continues) = match (line.role, open) {
            (Role::Starts(kind), _) => (kind, false),
            (Role::Unmarked, Some(block)) if !joiner.joins(block, index) => {
                // Where blank lines separate the paragraphs, a run of short lines is one paragraph.
                let are_short =
                    [&lines[index - 1], line].iter().all(|line| !has_inner_sentence_end(line.slice(text)));
                (Kind::Prose, block.kind == Kind::Prose && (is_markdown || has_blank_lines && are_short))
            }
            (Role::Unmarked, None) => (Kind::Prose, false),
            (Role::Unmarked | Role::Continues, _) => match blocks.last_mut() {
                Some(block) => {
                    block.span = Span { end: line.span.end, ..block.span };
                    continue;
                }
                None => (Kind::Prose, false),
            },
        };
        let depth = if kind == Kind::Heading { line.level } else { line.indent };
        blocks.push(Block { span: line.span, kind, speaker: None, continues, depth });
    }
    blocks
}

fn starts_lower(line: &str) -> bool {
    first_alphanumeric(line).is_some_and(char::is_lowercase)
}

/// Whether a sentence seems to end inside `line`.
fn has_inner_sentence_end(line: &str) -> bool {
    memchr::memchr3_iter(b'.', b'!', b'?', line.as_bytes()).any(|at| {
        let after = line[at + 1..].trim_start_matches(['"', '”', ')']);
        after.starts_with(' ')
            && !starts_lower(after)
            && line[..at].chars().rev().take(3).all(|c| !c.is_uppercase())
    }) || !line.is_ascii() && line.trim_end_matches(['。', '।']).contains(['。', '।'])
}

/// Estimates the wrap width as the median length of the lines that break in mid-sentence, if there are
/// enough.
fn wrap_width(text: &str, lines: &[Line]) -> Option<usize> {
    let breaks = || lines.windows(2).filter(|pair| !pair[1].follows_blank && pair[1].role == Role::Unmarked);
    let mut widths: Vec<usize> = breaks()
        .filter(|pair| starts_lower(pair[1].slice(text)) && !ends_sentence(pair[0].slice(text)))
        .map(|pair| pair[0].slice(text).chars().count())
        .filter(|width| (16..=MAX_WRAP_CHARS).contains(width))
        .collect();
    if widths.is_empty() || widths.len() * 4 < breaks().count() {
        return None;
    }
    let middle = widths.len() / 2;
    Some(*widths.select_nth_unstable(middle).1)
}

struct LineJoiner<'a> {
    text: &'a str,
    lines: &'a [Line],
    is_markdown: bool,
    width: Option<usize>,
}

impl LineJoiner<'_> {
    /// Whether line `index` continues the line before it, which is the last line of `block`.
    fn joins(&self, block: &Block, index: usize) -> bool {
        let (before, line) = (self.lines[index - 1].slice(self.text), self.lines[index].slice(self.text));
        let opens_lower = starts_lower(&self.text[block.span.range()]);
        let length = before.chars().count();
        let with_next_word = length + 1 + line.chars().take_while(|c| !c.is_whitespace()).count();
        let is_full =
            self.width.is_some_and(|width| with_next_word * 10 >= width * 9 && length * 2 <= width * 3);
        if block.kind == Kind::ListItem && (self.is_markdown || self.lines[index].indent > 1) {
            return true;
        }
        if ends_sentence(before) {
            // Joined lines still get their boundary from the sentence splitter, which knows abbreviations.
            return is_full || starts_lower(line) && !opens_lower || ends_with_abbreviation(before);
        }
        if before.ends_with(':') && !starts_lower(line) && !is_full {
            return false;
        }
        if leaves_phrase_open(before) && (starts_lower(line) || length >= 30 || !before.ends_with(',')) {
            return true;
        }
        // A stray break in a paragraph that is otherwise one line, as at a subscript.
        if has_inner_sentence_end(before)
            && line.starts_with(|c: char| c.is_ascii_digit())
            && has_inner_sentence_end(line)
        {
            return true;
        }
        if length > MAX_WRAP_CHARS && !starts_lower(line) || !self.reaches_full_stop(index) {
            return is_full && has_inner_sentence_end(before) && starts_lower(line);
        }
        if is_full {
            true
        } else if starts_lower(line) {
            let is_phrase = before.contains(' ') || self.width.is_none() && ends_sentence(line);
            (!opens_lower || has_inner_sentence_end(before) || ends_sentence(line) && length >= 12)
                && is_phrase
        } else {
            self.is_wrap_before_capital(block, index, length)
        }
    }

    /// With no known width, the break looks like a wrap if the line is about as long as the next.
    fn is_wrap_before_capital(&self, block: &Block, index: usize, length: usize) -> bool {
        let (before, line) = (self.lines[index - 1].slice(self.text), self.lines[index].slice(self.text));
        let is_long_enough = length * 10 >= line.chars().count() * 8;
        if !before.contains(char::is_lowercase) && !before.contains(char::is_uppercase) {
            return is_long_enough && length >= 6 && before.contains(char::is_alphabetic);
        }
        let follows_bare_line = block.span.start == self.lines[index - 1].span.start
            && !self.lines[index - 1].follows_blank
            && !ends_sentence(self.lines[index - 2].slice(self.text));
        let is_prose = ends_sentence(line) || has_inner_sentence_end(line) || has_inner_sentence_end(before);
        let is_mostly_lower =
            before.split(' ').filter(|word| starts_lower(word)).count() * 2 >= before.split(' ').count();
        (is_long_enough && length >= 30 || self.is_markdown && length >= 20)
            && is_prose
            && is_mostly_lower
            && !follows_bare_line
    }

    fn reaches_full_stop(&self, index: usize) -> bool {
        let start = self.lines[index].span.start;
        let ahead = self.lines[index..].iter().enumerate().take_while(|(step, line)| {
            (*step == 0 || !line.follows_blank)
                && line.role == Role::Unmarked
                && line.span.start - start < MAX_SENTENCE_BYTES
        });
        ahead.take(40).map(|(_, line)| line.slice(self.text)).any(|line| {
            ends_sentence(line)
                || line.ends_with(':')
                || has_inner_sentence_end(&line[..line.floor_char_boundary(MAX_SENTENCE_BYTES as usize)])
        })
    }
}

fn last_word(line: &str) -> &str {
    line.rsplit([' ', '(']).next().unwrap_or(line)
}

fn ends_with_abbreviation(line: &str) -> bool {
    last_word(line).strip_suffix('.').is_some_and(|word| {
        word.len() <= 6 && Language::ENGLISH.lexicon().titles.contains(word.to_ascii_lowercase().as_str())
    })
}

fn leaves_phrase_open(line: &str) -> bool {
    line.ends_with([',', '，', '、'])
        || line.contains(' ')
            && matches!(last_word(line), "the" | "a" | "an" | "of" | "and" | "or" | "than" | "that" | "with")
}
