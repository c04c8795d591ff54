//! Splits a sentence into the smallest pieces that can be dropped without changing the meaning of the rest.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use crate::chars::{is_closing_punctuation, is_extender, is_unspaced};
use crate::negation::Negators;
use crate::words::each_word;
use crate::{Document, Language, Span, fold, inline, word_list};

const UNITS: &str = include_str!("../data/units.txt");

/// A word, or words that are kept or dropped together, such as a link, a number and its unit, or a negation
/// and its verb.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WordGroup {
    /// Its bytes in the document.
    pub span: Span,
    /// The index of the negation that must be kept whenever this group is. It indexes the same
    /// [`word_groups`] result.
    pub negation: Option<u32>,
    /// Whether the next group is still in the scope of a negation.
    pub negates_next: bool,
}

struct Word {
    span: Span,
    /// The word after [`fold`], without the punctuation around it unless it is all punctuation.
    normalized: String,
    joins_previous: bool,
    negates: bool,
}

/// Cuts `span` of `document`, a sentence or part of one, into groups that cover all but its white space.
pub fn word_groups(document: &Document, span: Span) -> Vec<WordGroup> {
    let language = document.language();
    let own = language.lexicon().negators();
    let is_guess = !document.language_is_certain() || !own.is_listed;
    let mut words = Vec::new();
    each_word(document.slice(span), |range| {
        let span = Span::new(span.start as usize + range.start..span.start as usize + range.end);
        let written = document.slice(span);
        let letters = written.trim_matches(|c: char| !c.is_alphanumeric() && !is_extender(c));
        let normalized =
            fold(if letters.is_empty() { written.trim_end_matches(['.', ',']) } else { letters });
        let is_foreign = || {
            is_guess
                && !language.is_stop_word(&normalized)
                && Negators::for_any_language().matches(&normalized)
        };
        let negates = own.matches(&normalized) || is_foreign();
        words.push(Word { span, normalized, joins_previous: false, negates });
    });
    let may_follow =
        own.may_follow || words.iter().any(|word| word.negates && !own.matches(&word.normalized));
    join_protected(document, span, &mut words);
    join_neighbours(document, &mut words);
    join_negations(document, &mut words, may_follow);

    let mut groups: Vec<WordGroup> = Vec::with_capacity(words.len());
    let (mut clause_start, mut negation) = (0, None);
    let mut members = words.chunk_by(|_, next| next.joins_previous).peekable();
    while let Some(group) = members.next() {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let index = groups.len();
        groups.push(WordGroup {
            span: Span { start: first.span.start, end: last.span.end },
            negation,
            negates_next: false,
        });
        if group.iter().any(|word| word.negates) {
            if may_follow {
                // Each group points forward to the clause's last negation, so no cycle forms.
                groups[clause_start..index]
                    .iter_mut()
                    .for_each(|earlier| earlier.negation = Some(index as u32));
                groups[index].negation = None;
                clause_start = index;
            }
            negation = Some(index as u32);
        }
        let next = members.peek().map(|next| next[0].normalized.as_str());
        // "It is not, I think, safe": a comma right after a negation only opens an aside.
        let opens_aside = last.negates && index > 0 && document.slice(last.span).ends_with(',');
        if ends_clause(document.slice(last.span), next, language) && !opens_aside {
            (clause_start, negation) = (index + 1, None);
        }
        groups[index].negates_next = negation.is_some();
    }
    groups
}

/// Whether a negation's scope ends after `word`. A comma alone does not end it: "do not bend, fold or cut".
fn ends_clause(word: &str, next: Option<&str>, language: Language) -> bool {
    let mark = word.trim_end_matches(is_closing_punctuation).chars().next_back();
    let turns =
        matches!(next, Some("but" | "because" | "although" | "whereas" | "sondern" | "aber" | "mais"));
    let opens_clause = language == Language::ENGLISH
        && matches!(
            next,
            Some("and" | "so" | "which" | "who" | "while" | "he" | "she" | "it" | "they" | "we" | "i")
        );
    turns || matches!(mark, Some(';' | '；' | '。' | '，')) || mark == Some(',') && opens_clause
}

fn join_protected(document: &Document, span: Span, words: &mut [Word]) {
    let mut protected = inline::protected(document.slice(span)).into_iter().peekable();
    for word in words {
        let start = (word.span.start - span.start) as usize;
        while protected.next_if(|range| range.end <= start).is_some() {}
        word.joins_previous = protected.peek().is_some_and(|range| range.start < start);
    }
}

fn join_neighbours(document: &Document, words: &mut [Word]) {
    static AFTER: LazyLock<FxHashSet<&str>> = LazyLock::new(|| word_list::words(UNITS, "after").collect());
    static BEFORE: LazyLock<FxHashSet<&str>> = LazyLock::new(|| word_list::words(UNITS, "before").collect());
    let mut is_in_quantity = false;
    let mut is_in_url = false;
    for index in 1..words.len() {
        let (previous, word) = (&words[index - 1], &words[index]);
        let (left, right) = (document.slice(previous.span), document.slice(word.span));
        let gap = &document.text()[previous.span.end as usize..word.span.start as usize];
        is_in_quantity =
            left.ends_with(|c: char| c.is_numeric()) || is_in_quantity && !left.ends_with([',', '.', ';']);
        is_in_url = gap.is_empty() && (is_in_url || left.contains('/'));
        let is_unit = is_in_quantity
            && (right.starts_with('°')
                || AFTER.contains(word.normalized.as_str())
                    && (word.normalized != "per" || next_is(words, index, "cent")));
        let is_fraction = || {
            right.split_once('/').is_some_and(|(top, _)| top.len() == 1)
                || right.starts_with(['½', '¼', '¾', '⅓', '⅔'])
        };
        let is_same_number = left.ends_with(|c: char| c.is_ascii_digit())
            && right.starts_with(char::is_numeric)
            && (is_fraction() || previous.normalized.len() <= 3 && is_thousands(words, index));
        let is_amount =
            right.starts_with(|c: char| c.is_numeric()) && BEFORE.contains(previous.normalized.as_str());
        // With no space between them, dropping what follows a foreign word or number could fuse it with the next.
        let would_fuse = gap.is_empty()
            && left
                .ends_with(|c: char| c < '\u{2000}' && !is_unspaced(c) || c.is_numeric() && !is_unspaced(c));
        // Japanese endings and particles, in hiragana, cannot stand without the word before them either.
        let is_clitic = matches!(right, "n't" | "'s" | "'re" | "'ve" | "'ll" | "'d" | "'m")
            || right.starts_with(is_extender)
            || gap.is_empty()
                && right.starts_with(|c| ('ぁ'..='ゖ').contains(&c))
                && left.ends_with(char::is_alphanumeric);
        let is_unbreakable = gap.contains(['\u{A0}', '\u{202F}'])
            && (is_in_quantity || !right.contains(char::is_alphanumeric));
        is_in_quantity = is_unit;
        words[index].joins_previous |=
            is_unit || is_same_number || is_amount || would_fuse || is_clitic || is_unbreakable || is_in_url;
    }
}

/// Whether a word is one of a few groups of three digits, as in "1 250 000". A long run is a list of numbers.
fn is_thousands(words: &[Word], index: usize) -> bool {
    const MAX_GROUPS: usize = 4;
    let is_three_digits = |word: &&Word| word.normalized.bytes().take_while(u8::is_ascii_digit).count() == 3;
    let after = words[index..].iter().take(MAX_GROUPS + 1).take_while(is_three_digits).count();
    after > 0
        && after + words[..index].iter().rev().take(MAX_GROUPS).take_while(is_three_digits).count()
            <= MAX_GROUPS
}

fn next_is(words: &[Word], index: usize, normalized: &str) -> bool {
    words.get(index + 1).is_some_and(|word| word.normalized == normalized)
}

/// Ties a negation to the word that it most likely negates, or it would seem to negate whichever is kept next.
fn join_negations(document: &Document, words: &mut [Word], may_follow: bool) {
    const MAX_JOINED_WORDS: usize = 3;
    let is_open =
        |word: &Word| !document.slice(word.span).ends_with([',', '.', ';', ':', '!', '?', '，', '。', '、']);
    for index in 0..words.len() {
        if !words[index].negates {
            continue;
        }
        if may_follow && index > 0 && (!is_open(&words[index]) || index + 1 == words.len()) {
            words[index].joins_previous = true;
        }
        for next in index + 1..words.len().min(index + 1 + MAX_JOINED_WORDS) {
            if !is_open(&words[next - 1])
                || words[next].negates
                || !words[next].normalized.contains(char::is_alphanumeric)
            {
                break;
            }
            words[next].joins_previous = true;
            if !document.language().is_stop_word(&words[next].normalized) {
                break;
            }
        }
    }
}
