//! Links a lead-in and the list, code or lines that it leads to.

use std::ops::Range;

use gistr_text::{Kind, count_words, ends_sentence, fold, is_limiting, list_marker_length, word_groups};

use super::{Links, Reason};
use crate::input::{Granularity, Input, Sentence};

/// A lead-in governs at most this many blocks, which keeps the time linear.
const MAX_BLOCKS: usize = 400;
/// An item with fewer words says nothing without its lead-in.
const MIN_ITEM_WORDS: usize = 5;
const MAX_LINE_WORDS: usize = 25;

/// The sentences of a block.
struct Block<'a> {
    sentences: Range<u32>,
    first: &'a Sentence,
    last: &'a Sentence,
    kind: Kind,
    depth: u8,
    text: &'a str,
}

pub(super) fn link(input: &Input<'_>, links: &mut Links) {
    let mut start = 0;
    let blocks = input.sentences.chunk_by(|a, b| (a.source, a.block) == (b.source, b.block)).map(|own| {
        let (block, first) = (input.block_of(&own[0]), &own[0]);
        start += own.len() as u32;
        let (sentences, text) = (start - own.len() as u32..start, input.document_of(first).slice(block.span));
        Block { sentences, first, last: &own[own.len() - 1], kind: block.kind, depth: block.depth, text }
    });
    // An image is what a colon leads to, but cannot be printed. Other markup is passed over.
    let is_image =
        |block: &Block<'_>| ["![", "<img", "image::", "figure"].iter().any(|sign| block.text.contains(sign));
    let blocks = Vec::from_iter(blocks.filter(|block| block.kind != Kind::Markup || is_image(block)));
    for source in blocks.chunk_by(|a, b| a.first.source == b.first.source) {
        for (at, block) in source.iter().enumerate() {
            if matches!(block.last.kind, Kind::Prose | Kind::ListItem | Kind::Turn) {
                link_block(input, block, &source[at + 1..source.len().min(at + 1 + MAX_BLOCKS)], links);
            }
        }
    }
}

fn link_block(input: &Input<'_>, block: &Block<'_>, after: &[Block<'_>], links: &mut Links) {
    let (index, text) = (block.sentences.end - 1, input.speech_of(block.last).trim_end_matches(['*', '_']));
    let (has_colon, is_terminated) = (text.ends_with([':', '：']), ends_sentence(text));
    let (document, speech) = (input.document_of(block.last), input.span_without_speaker(block.last));
    let next_kind = after.first().map(|next| next.kind);
    if is_terminated && next_kind != Some(Kind::ListItem) {
        return;
    }
    let last_word = fold(
        text.trim_end_matches([':', '：', '*', '_']).rsplit(char::is_whitespace).next().unwrap_or_default(),
    );
    let is_open_negation = || {
        (has_colon || document.language().is_stop_word(&last_word) || last_word == "never")
            && word_groups(document, speech).groups.last().is_some_and(|group| group.is_qualifier)
            && is_limiting(document, speech)
    };
    let count = match next_kind {
        Some(Kind::ListItem) => list_length(block, after, has_colon),
        Some(Kind::Code | Kind::TableRow | Kind::Log) => usize::from(
            has_colon
                || block.kind == Kind::Prose
                    && text.ends_with(char::is_lowercase)
                    && document.language().is_stop_word(&last_word),
        ),
        Some(Kind::Prose | Kind::Turn) if is_open_negation() => lines_length(input, after, true),
        Some(Kind::Prose | Kind::Turn) if has_colon => lines_length(input, after, false),
        _ => 0,
    };
    let Some(scope) = after[..count].last().map(|last| after[0].sentences.start..last.sentences.end) else {
        // What it leads to is missing, or is an image. A prompt may end with "Answer:".
        let is_dangling = has_colon && input.granularity != Granularity::Word;
        return links.scraps.extend(is_dangling.then_some(index));
    };
    // A whole sentence before a list governs it only if it speaks of the list.
    let speaks_of_list = || {
        fold(text)
            .split(|c: char| !c.is_alphabetic())
            .any(|word| matches!(word, "following" | "these" | "below" | "follows"))
    };
    let limits = (!is_terminated || speaks_of_list()) && is_limiting(document, speech);
    let is_incomplete = !is_terminated
        && document.language().is_stop_word(&last_word)
        && !matches!(&*last_word, "this" | "these" | "here" | "below" | "it");
    let is_item = |item: &&Block<'_>| item.kind == after[0].kind && item.depth <= after[0].depth;
    for item in &after[..count] {
        if limits || is_incomplete {
            links.needs.extend(item.sentences.clone().map(|sentence| (sentence, index, Reason::Governor)));
        } else if (has_colon || block.kind == Kind::ListItem) && is_item(&item) && is_fragment(input, item) {
            links.needs.push((item.sentences.start, index, Reason::LeadIn));
        }
    }
    links.scopes.extend(limits.then_some(index..scope.end));
    if has_colon || is_incomplete {
        // An item's label is followed by what the item says.
        let opening =
            |item: &Block<'_>| item.sentences.clone().take(1 + usize::from(item.first.kind == Kind::Heading));
        links.leads.push((index, scope, after[..count].iter().filter(is_item).flat_map(opening).collect()));
    }
}

/// How many of the blocks `after` make up the list under `block`.
fn list_length(block: &Block<'_>, after: &[Block<'_>], has_colon: bool) -> usize {
    let first = &after[0];
    let is_inside = |next: &&Block<'_>| match next.kind {
        // A format that does not keep the nesting still changes the marker, or else has another colon.
        Kind::ListItem if block.kind == Kind::ListItem && first.depth <= block.depth => {
            let is_alike = marker_class(first.text) == marker_class(block.text);
            has_colon
                && next.depth >= block.depth
                && if is_alike {
                    !next.text.ends_with(':')
                } else {
                    marker_class(next.text) != marker_class(block.text)
                }
        }
        Kind::ListItem => block.kind != Kind::ListItem || next.depth > block.depth,
        Kind::Heading => false,
        _ => next.depth > first.depth || first.depth > block.depth && next.depth == first.depth,
    };
    after.iter().take_while(is_inside).count()
}

fn marker_class(item: &str) -> u8 {
    let marker = &item[..list_marker_length(item).unwrap_or(0)];
    u8::from(marker.contains(char::is_numeric))
        + 2 * u8::from(marker.contains(char::is_alphabetic))
        + 4 * u8::from(marker.contains(')'))
}

/// How many of the blocks `after` a colon are a list without bullets. A paragraph is a list of one.
fn lines_length(input: &Input<'_>, after: &[Block<'_>], is_negated: bool) -> usize {
    let is_short =
        |block: &Block<'_>| block.sentences.len() == 1 && count_words(block.text) <= MAX_LINE_WORDS;
    let continues = |pair: &&[Block<'_>]| {
        let is_tight = input.are_on_adjacent_lines(pair[0].last, pair[1].first);
        let is_spaced_list =
            input.are_on_adjacent_lines(after[0].last, after[1].first) == is_tight && is_short(&pair[0]);
        pair[1].kind == Kind::Prose
            && !pair[1].text.ends_with(':')
            && (is_tight && is_negated
                || is_short(&pair[1]) && is_spaced_list && (is_negated || !ends_sentence(pair[0].text)))
    };
    1 + after.windows(2).take_while(continues).count()
}

/// Whether an item goes on from its lead-in, and is no sentence of its own.
fn is_fragment(input: &Input<'_>, item: &Block<'_>) -> bool {
    let text = input.speech_of(item.first);
    let words = text[list_marker_length(text).unwrap_or(0)..].trim_start();
    matches!(item.first.kind, Kind::ListItem | Kind::Prose)
        && (words.starts_with(char::is_lowercase)
            || !ends_sentence(words) && count_words(words) < MIN_ITEM_WORDS)
}
