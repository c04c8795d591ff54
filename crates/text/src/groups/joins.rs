//! Joins words that mean something else apart, such as a number and its unit, or a sum's operands.

use gistr_sync::LazyLock;
use rustc_hash::FxHashSet;

use super::Word;
use super::qualifiers::Class;
use crate::chars::{is_extender, is_unspaced};
use crate::{Document, Span, inline, word_list};

const UNITS: &str = include_str!("../../data/units.txt");

pub(super) fn join_protected(document: &Document, span: Span, words: &mut [Word]) {
    let mut protected = inline::protected(document.slice(span)).into_iter().peekable();
    for word in words {
        let start = (word.span.start - span.start) as usize;
        while protected.next_if(|range| range.end <= start).is_some() {}
        word.joins_previous = protected.peek().is_some_and(|range| range.start < start);
    }
}

pub(super) fn join_neighbours(document: &Document, words: &mut [Word]) {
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
                || AFTER.contains(&*word.normalized)
                    && (word.normalized != "per" || next_is(words, index, "cent")));
        let is_fraction = || {
            right.split_once('/').is_some_and(|(top, _)| top.len() == 1)
                || right.starts_with(['½', '¼', '¾', '⅓', '⅔'])
        };
        let is_same_number = left.ends_with(|c: char| c.is_ascii_digit())
            && right.starts_with(char::is_numeric)
            && (is_fraction() || previous.normalized.len() <= 3 && is_thousands(words, index));
        let is_amount = right.starts_with(|c: char| c.is_numeric()) && BEFORE.contains(&*previous.normalized);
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
        let is_unbreakable = gap.len() > 1
            && gap.contains(['\u{A0}', '\u{202F}'])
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

/// Keeps an operator with both of its operands.
pub(super) fn join_operators(document: &Document, words: &mut [Word]) {
    let is_symbol = |c: char| {
        matches!(c, '=' | '<' | '>' | '≤' | '≥' | '≠' | '≈' | '+' | '−' | '×' | '÷' | '±' | '^' | '→' | '⇒')
    };
    // In a formula, any word can be an operand.
    let is_formula = words
        .iter()
        .any(|word| matches!(&*word.normalized, "=" | "equals" | "minus" | "divided" | "multiplied"));
    let is_operand =
        |word: &Word| word.has_digit() || (is_formula || word.normalized.len() == 1) && word.has_letter();
    for index in 1..words.len() {
        let (previous, word) = (&words[index - 1], &words[index]);
        let (written, gap) =
            (document.slice(word.span), previous.span.end as usize..word.span.start as usize);
        let has_operands = || {
            let next = words[index + 1..].iter().find(|next| next.class != Class::Continuation);
            is_operand(previous) && next.is_some_and(is_operand)
        };
        let is_operator = match written {
            // At the start of a line, it is a bullet or quotes a reply.
            "-" | "*" | "+" | ">" if document.text()[gap.clone()].contains('\n') && !has_operands() => false,
            "to" | ":" => previous.has_digit() && has_operands(),
            "-" | "–" | "x" | "%" => has_operands(),
            "*" | "/" | "**" | "//" | "&&" | "||" | "!=" | "->" | "-=" | "*=" | "/=" | ":=" => true,
            _ => written.chars().all(is_symbol) || word.class == Class::Arithmetic && has_operands(),
        };
        let left = document.slice(previous.span);
        let is_attached = left.ends_with(is_symbol) && !left.contains('<') && word.has_digit()
            || written.starts_with(['=', '≤', '≥', '≠', '×', '÷']);
        words[index].joins_previous |= is_operator || is_attached;
        if is_operator
            && let Some(next) = words[index + 1..].iter_mut().find(|next| next.class != Class::Continuation)
        {
            next.joins_previous = true;
        }
    }
}

/// Gives each bare number a word, or two numbers could come to stand side by side and read as one.
pub(super) fn join_numbers(document: &Document, words: &mut [Word]) {
    let mut start = 0;
    while start < words.len() {
        let end = start + 1 + words[start + 1..].iter().take_while(|word| word.joins_previous).count();
        if words[start..end].iter().any(Word::has_digit)
            && !words[start..end]
                .iter()
                .any(|word| word.has_letter() || matches!(&*word.normalized, "$" | "€" | "£" | "¥"))
        {
            let is_counted =
                |next: &Word| next.has_letter() && !document.language().is_stop_word(&next.normalized);
            if is_open(document, &words[end - 1]) && words.get(end).is_some_and(is_counted) {
                words[end].joins_previous = true;
                continue;
            }
            words[start].joins_previous = start > 0 && words[start - 1].has_letter();
        }
        start = end;
    }
}

fn is_open(document: &Document, word: &Word) -> bool {
    !document.slice(word.span).ends_with([',', '.', ';', ':', '!', '?', '，', '。', '、'])
}

/// Ties a negation or a qualifier to the word that it most likely governs, or it would seem to govern whichever is kept
/// next.
pub(super) fn join_qualifiers(document: &Document, words: &mut [Word], may_follow: bool) {
    const MAX_JOINED_WORDS: usize = 3;
    for index in 0..words.len() {
        let Word { negates, class, .. } = words[index];
        let is_final = || !is_open(document, &words[index]) || index + 1 == words.len();
        let is_compared = words[index].normalized == "than" && class == Class::Bound;
        let closes_range = words[index].normalized == "and"
            && words.get(index + 1).is_some_and(Word::has_digit)
            && words[index.saturating_sub(4)..index].iter().any(|word| word.normalized == "between");
        let follows =
            negates && may_follow && is_final() || class == Class::BoundAfter || is_compared || closes_range;
        words[index].joins_previous |= index > 0 && (follows || class == Class::Continuation);
        if !negates && !class.governs_next() && !closes_range {
            continue;
        }
        let after = index
            + 1
            + words[index + 1..].iter().take_while(|word| word.class == Class::Continuation).count();
        for next in after..words.len().min(after + MAX_JOINED_WORDS) {
            if !is_open(document, &words[next - 1])
                || negates && words[next].negates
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
