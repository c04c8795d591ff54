//! Finds the sentence boundaries inside one block.
//!
//! One pass, with a bounded look to either side of each full stop, so time is linear in the text.
//! A boundary needs white space after it, except in scripts that have none: that keeps URLs, paths
//! and numbers whole.

mod labels;
mod lookahead;
mod splitter;

use std::ops::Range;

use self::splitter::Splitter;
use crate::blocks::list_marker_length;
use crate::chars::{has_non_ascii, is_terminator};
use crate::{Block, Kind, Language, Sentence, Span, count_words, inline, markup};

/// The maximum length of an abbreviation, which bounds the search on either side of a full stop.
const MAX_ABBREVIATION_BYTES: usize = 24;

/// Adds the sentences of `block`, which is the block at `index`, to `sentences`.
pub(crate) fn split(
    text: &str,
    block: &Block,
    language: Language,
    index: u32,
    sentences: &mut Vec<Sentence>,
) {
    let first = sentences.len();
    let mut add = |range: Range<usize>, kind: Kind| {
        let span = Span::trimmed(text, range);
        if !span.is_empty() {
            sentences.push(Sentence { span, block: index, kind, heading: u32::MAX });
        }
    };
    if block.kind == Kind::Heading {
        let title = labels::without_rules(text, block.span).range();
        add(block.span.start as usize..title.start, Kind::Markup);
        add(title.clone(), Kind::Heading);
        return add(title.end..block.span.end as usize, Kind::Markup);
    }
    if block.kind.is_atomic() || block.kind == Kind::Log {
        return add(block.span.range(), block.kind);
    }
    each_sentence(text, block, language, |span| {
        let mut start = span.start as usize;
        for image in markup::loose_images(&text[span.range()]).into_iter().filter(|_| block.speaker.is_none())
        {
            let image = span.start as usize + image.start..span.start as usize + image.end;
            add(std::mem::replace(&mut start, image.end)..image.start, block.kind);
            add(image, Kind::Markup);
        }
        add(start..span.end as usize, block.kind);
    });
    if labels::opens_with_label(text, &sentences[first..], language) {
        sentences[first].kind = Kind::Heading;
    }
}

fn each_sentence(text: &str, block: &Block, language: Language, mut found: impl FnMut(Span)) {
    let offset = block.span.start as usize;
    let body = &text[block.span.range()];
    let mut protected = inline::protected(body).into_iter().peekable();
    let mut splitter = Splitter::new(body, language);
    let mut at = match block.speaker {
        Some(speaker) => speaker.range().len(),
        None => list_marker_length(body).unwrap_or(0),
    };
    let mut emit = |from: usize, to: usize| {
        let mut start = from;
        for end in clause_ends(&body[from..to]).into_iter().map(|end| from + end).chain([to]) {
            let span = Span::trimmed(text, offset + start..offset + end);
            if !span.is_empty() {
                found(span);
            }
            start = end;
        }
    };
    // Other full stops are rare in Latin text, and looking for three bytes is much quicker than decoding.
    let ascii_terminators_only =
        !has_non_ascii(body, |c| is_terminator(c) || c == '—' || is_thai(c)) && language.code() != "el";
    while let Some(stop) = splitter.next_candidate(at, ascii_terminators_only) {
        gistr_sync::checkpoint();

        let terminators_end = skip(body, stop, is_terminator).max(body.ceil_char_boundary(stop + 1));
        at = terminators_end;
        let Some(end) = splitter.boundary(stop, terminators_end) else { continue };
        while protected.next_if(|range| range.end <= end).is_some() {}
        if protected.peek().is_none_or(|range| range.start >= end) {
            emit(splitter.start, end);
            (splitter.start, at) = (end, end);
        }
    }
    emit(splitter.start, body.len());
}

/// Returns where to split a sentence that is too long for a small budget: at semicolons between long clauses.
fn clause_ends(sentence: &str) -> Vec<usize> {
    const MAX_UNSPLIT_WORDS: usize = 45;
    const MIN_CLAUSE_BYTES: usize = 50;
    let mut ends = Vec::new();
    if sentence.len() < 4 * MAX_UNSPLIT_WORDS
        || !sentence.contains(';')
        || count_words(sentence) <= MAX_UNSPLIT_WORDS
    {
        return ends;
    }
    let (mut protected, mut depth) = (inline::protected(sentence).into_iter().peekable(), 0usize);
    for at in memchr::memchr3_iter(b';', b'(', b')', sentence.as_bytes()) {
        while protected.next_if(|range| range.end <= at).is_some() {}
        let is_free = depth == 0
            && protected.peek().is_none_or(|range| range.start > at)
            && sentence[at + 1..].starts_with(char::is_whitespace);
        match sentence.as_bytes()[at] {
            b'(' => depth += 1,
            b')' => depth = depth.saturating_sub(1),
            _ if is_free && (at - ends.last().unwrap_or(&0)).min(sentence.len() - at) >= MIN_CLAUSE_BYTES => {
                ends.push(at + 1)
            }
            _ => {}
        }
    }
    ends
}

fn is_thai(c: char) -> bool {
    ('\u{E01}'..='\u{E5B}').contains(&c)
}

/// Returns the offset of the first character at or after `from` that `class` does not match.
fn skip(text: &str, from: usize, class: impl Fn(char) -> bool) -> usize {
    text.len() - text[from..].trim_start_matches(class).len()
}
