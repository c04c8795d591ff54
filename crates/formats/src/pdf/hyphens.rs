//! Decides whether a hyphen at the end of a line belongs to the word, using the document's own words as the
//! dictionary.

use rustc_hash::FxHashSet;

use super::Page;
use crate::clean::needs_space;
use crate::word_lists::{COMPOUND_ENDS, COMPOUND_STARTS, WORD_ENDINGS};

const HYPHENS: [char; 2] = ['-', '\u{2010}'];
/// By default these programs do not hyphenate, so a hyphen at the end of a line was typed by the author.
const NON_HYPHENATING_PRODUCERS: [&str; 5] = ["Skia", "LibreOffice", "OpenOffice", "Word", "cairo"];
const MAX_WORD_CHARS: usize = 60;

pub(super) struct Dehyphenator {
    words: FxHashSet<String>,
    /// The words that occur other than at the start of a line, where they may be the rest of one.
    whole_words: FxHashSet<String>,
    /// Whether the program that made the PDF hyphenates words.
    splits_words: bool,
}

impl Dehyphenator {
    pub fn learn(pages: &[Page], producer: &str) -> Self {
        let lines = || pages.iter().flat_map(|page| &page.lines).map(|line| line.text.as_str());
        let words = lines().flat_map(|line| line.split(|c| !is_in_word(c))).map(str::to_lowercase).collect();
        let whole_words =
            lines().flat_map(|line| line.split(|c| !is_in_word(c)).skip(1)).map(str::to_lowercase).collect();
        let mut hyphens = Self { words, whole_words, splits_words: false };
        let breaks: Vec<_> = lines()
            .zip(lines().skip(1))
            .filter_map(|(above, below)| hyphenated_parts(above, below))
            .collect();
        let is_split = |(head, tail): &(String, String)| {
            hyphens.words.contains(&format!("{head}{tail}")) || WORD_ENDINGS.contains(tail)
        };
        hyphens.splits_words = !NON_HYPHENATING_PRODUCERS.iter().any(|name| producer.contains(name))
            || breaks.iter().filter(|hyphenated_parts| is_split(hyphenated_parts)).count() * 8 > breaks.len()
            || (breaks.len() >= 3 && breaks.len() * 12 > lines().count());
        hyphens
    }

    /// Prepares `text`, which stops at the end of a line, for `next` to be appended: removes a hyphen or adds
    /// a space.
    pub fn end_line(&self, text: &mut String, next: &str) {
        if let Some((head, tail)) = hyphenated_parts(text, next) {
            let stays_capital = next.starts_with(char::is_uppercase)
                && !text.trim_end_matches(HYPHENS).ends_with(char::is_uppercase);
            if self.words.contains(&format!("{head}{tail}")) {
                text.pop();
            } else if matches!(tail.as_str(), "and" | "or" | "und" | "oder") {
                // As in "pre- and post-war".
                text.push(' ');
            } else if !stays_capital && self.is_one_word(&head, &tail, text.ends_with(HYPHENS[1])) {
                text.pop();
            }
        } else if !joins_without_space(text, next) && next.starts_with(|first| needs_space(text, first)) {
            text.push(' ');
        }
    }

    /// Short words and prefixes also start words that have no hyphen, such as "workshop" and "understanding".
    fn are_two_words(&self, head: &str, tail: &str) -> bool {
        !matches!(
            head,
            "counter" | "through" | "trans" | "under" | "inter" | "super" | "there" | "where" | "every"
        ) && !WORD_ENDINGS.contains(tail)
            && [head, tail]
                .iter()
                .all(|part| part.is_ascii() && part.len() >= 5 && self.whole_words.contains(*part))
    }

    fn is_one_word(&self, head: &str, tail: &str, is_soft: bool) -> bool {
        let is_compound = self.words.contains(&format!("{head}-{tail}"))
            || head.contains('-')
            || tail.contains('-')
            || self.are_two_words(head, tail)
            || head.chars().count() == 1
            || COMPOUND_STARTS.contains(head)
            || (head.len() > 3 && head != "inter" && COMPOUND_ENDS.contains(tail));
        !is_compound && (self.splits_words || is_soft)
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphabetic() || c == '-'
}

/// The two parts, in lower case, of a word that a hyphen breaks between `above` and `below`.
fn hyphenated_parts(above: &str, below: &str) -> Option<(String, String)> {
    let before = above.strip_suffix(HYPHENS).filter(|before| before.ends_with(char::is_alphabetic))?;
    let (start, _) =
        before.char_indices().rev().take(MAX_WORD_CHARS).take_while(|&(_, c)| is_in_word(c)).last()?;
    let tail = below.split(|c| !is_in_word(c)).next().filter(|tail| tail.starts_with(char::is_alphabetic))?;
    Some((before[start..].to_lowercase(), tail.trim_end_matches('-').to_lowercase()))
}

/// Whether the line broke where there was no space: after a closed-up dash or slash, or inside an address.
fn joins_without_space(text: &str, next: &str) -> bool {
    let recent = &text[text.floor_char_boundary(text.len().saturating_sub(200))..];
    let word = recent.rsplit(' ').next().unwrap_or(recent);
    let is_cut_address = (word.contains("://") || word.ends_with("http:") || word.ends_with("https:"))
        && word.ends_with(['.', ':', '_', '=', '?', '&'])
        && !next.starts_with(char::is_uppercase);
    is_cut_address || (word.chars().count() > 1 && word.ends_with(['-', '\u{2010}', '–', '—', '/']))
}
