//! Pre-tokenizing, which cuts a text into the pieces that BPE then works on.
//!
//! The encodings define it by regular expressions, which each step here quotes. A regex engine's automaton for
//! `o200k_base` outgrows its cache on Chinese, and is then many times slower.

use crate::class::{BLOCK, CASELESS, INDEX_BYTES, LOWER, MARK, NEWLINE, NUMBER, OTHER, SPACE, UPPER};

const LETTER: u8 = UPPER | LOWER | CASELESS;
/// `[^\r\n\p{L}\p{N}]`, which may stand before a word.
const PREFIX: u8 = MARK | SPACE | OTHER;

static CLASSES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/classes"));

/// The class and the length of the character at `at`. Both are 0 at the end.
#[inline(always)]
fn class_at(text: &str, at: usize) -> (u8, usize) {
    match text.as_bytes().get(at) {
        Some(&byte) if byte.is_ascii() => (CLASSES[INDEX_BYTES + usize::from(byte)], 1),
        _ => text[at..].chars().next().map_or((0, 0), |c| {
            let block = usize::from(CLASSES[c as usize / BLOCK]);
            (CLASSES[INDEX_BYTES + block * BLOCK + c as usize % BLOCK], c.len_utf8())
        }),
    }
}

/// The end of the run of `classes` from `at`, and that of the last character in it that is one of `noted`.
#[inline(always)]
fn run(text: &str, mut at: usize, classes: u8, noted: u8) -> (usize, Option<usize>) {
    let mut last = None;
    loop {
        let (class, length) = class_at(text, at);
        if class & classes == 0 {
            return (at, last);
        }
        at += length;
        last = if class & noted != 0 { Some(at) } else { last };
    }
}

pub fn o200k(text: &str) -> usize {
    // `PREFIX? [UPPER CASELESS MARK]* [LOWER CASELESS MARK]+`, or else the same with `+` and `*` swapped.
    let (first, length) = class_at(text, 0);
    let start = if first & (SPACE | OTHER) != 0 { length } else { 0 };
    let (end, last_caseless) = run(text, start, UPPER | CASELESS | MARK, CASELESS | MARK);
    let end = match class_at(text, end).0 {
        LOWER => run(text, end, LOWER | CASELESS | MARK, 0).0,
        _ => last_caseless.unwrap_or(end),
    };
    if end > start { end + contraction(&text[end..]) } else { non_word(text, &['\r', '\n', '/']) }
}

pub fn cl100k(text: &str) -> usize {
    // A contraction, or else `PREFIX? LETTER+`.
    let (first, length) = class_at(text, 0);
    let start = if first & PREFIX != 0 { length } else { 0 };
    match contraction(text) {
        0 => match run(text, start, LETTER, 0).0 {
            end if end > start => end,
            _ => non_word(text, &['\r', '\n']),
        },
        length => length,
    }
}

/// `(?i:'s|'t|'re|'ve|'m|'ll|'d)?`
#[inline(always)]
fn contraction(text: &str) -> usize {
    let Some(rest) = text.strip_prefix('\'') else { return 0 };
    let starts_with =
        |ending: &&str| rest.get(..ending.len()).is_some_and(|own| own.eq_ignore_ascii_case(ending));
    ["s", "t", "re", "ve", "m", "ll", "d", "ſ"]
        .into_iter()
        .find(starts_with)
        .map_or(0, |ending| 1 + ending.len())
}

/// `\p{N}{1,3}`, or ` ?[^\s\p{L}\p{N}]+[trailing]*`, or `\s*[\r\n]+`, or `\s+(?!\S)`, or `\s+`.
fn non_word(text: &str, trailing: &[char]) -> usize {
    if class_at(text, 0).0 == NUMBER {
        let digit = |at| Some(class_at(text, at)).filter(|&(class, _)| class == NUMBER);
        return (0..3).fold(0, |at, _| at + digit(at).map_or(0, |(_, length)| length));
    }
    let start = usize::from(text.starts_with(' '));
    let (end, _) = run(text, start, MARK | OTHER, 0);
    if end > start {
        return text.len() - text[end..].trim_start_matches(trailing).len();
    }
    let (end, last_newline) = run(text, 0, SPACE | NEWLINE, NEWLINE);
    let before_last =
        Some(text.floor_char_boundary(end - 1)).filter(|&shorter| shorter > 0 && end < text.len());
    last_newline.or(before_last).unwrap_or(end)
}
