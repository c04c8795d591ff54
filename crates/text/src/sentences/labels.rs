//! Tells a heading from the rest of its block: from the rule under it, or from the paragraph that it opens.

use crate::{Kind, Language, Sentence, Span, count_words, fold, list_marker_length};

const MAX_LABEL_BYTES: usize = 90;

/// A heading without the lines of dashes or the like above and below it.
pub(super) fn without_rules(text: &str, heading: Span) -> Span {
    let is_rule = |line: &str| line.trim().bytes().all(|byte| b"-=~^".contains(&byte));
    let whole = &text[heading.range()];
    let end = whole.rfind(['\n', '\r']).filter(|&at| is_rule(&whole[at..])).unwrap_or(whole.len());
    let start = whole[..end].find(['\n', '\r']).filter(|&at| is_rule(&whole[..at])).unwrap_or(0);
    Span::trimmed(text, heading.start as usize + start..heading.start as usize + end)
}

/// Whether the first of a block's `sentences` only names its subject, as in "**Fees.** Drivers pay a toll."
pub(super) fn opens_with_label(text: &str, sentences: &[Sentence], language: Language) -> bool {
    let Some(first) = sentences.first().filter(|first| matches!(first.kind, Kind::Prose | Kind::ListItem))
    else {
        return false;
    };
    let whole = &text[first.span.range()];
    if whole.len() > MAX_LABEL_BYTES {
        return false;
    }
    let label = whole[list_marker_length(whole).unwrap_or(0)..].trim_start();
    let is_number = |word: &&str| !word.contains(char::is_alphabetic);
    let is_emphasized =
        label.split(' ').find(|word| !is_number(word)).is_some_and(|word| word.starts_with(['*', '_']))
            && label.trim_end_matches('.').ends_with(['*', '_']);
    let has_text_after = sentences.get(1).is_some_and(|next| count_words(&text[next.span.range()]) >= 5);
    if !label.trim_end_matches(['*', '_']).ends_with('.')
        || !has_text_after && !is_emphasized
        || label.contains(['"', '“', ':'])
    {
        return false;
    }
    let words = label.split_whitespace().filter(|word| !is_number(word));
    let words = Vec::from_iter(words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric())));
    let is_stop_word = |word: &str| language.is_stop_word(&fold(word));
    let is_capitalized = |word: &&str| word.starts_with(char::is_uppercase);
    // A sentence in capitals is emphasized, and says something.
    let is_shouted = words.len() > 3 && !label.contains(char::is_lowercase);
    let is_title = words.iter().all(|word| is_capitalized(word) || word.len() <= 4 && is_stop_word(word))
        && words.last().is_some_and(|word| is_capitalized(word) && !is_stop_word(word))
        && !words
            .iter()
            .any(|word| matches!(*word, "is" | "are" | "was" | "were" | "am" | "has" | "have" | "had"))
        && !is_shouted;
    let is_short_phrase = (1..=3).contains(&words.len())
        && !words.iter().any(|word| is_stop_word(word) && !matches!(*word, "of" | "and"));
    words.first().is_some_and(is_capitalized)
        && (is_title && (words.len() <= 2 || language.code() != "de")
            || is_emphasized && is_short_phrase && has_text_after)
}
