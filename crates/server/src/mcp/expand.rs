//! The text around a passage, to a budget.

use std::ops::Range;

use gistr::{Document, Summarizer};
use gistr_api::{ApiError, Kind};

/// Extends `passage` by whole sentences on both sides, up to `tokens`. If the passage itself is too long, keeps as much
/// of its start as fits. Returns the range and its rendered text.
pub(super) fn around(
    by_sentence: &Summarizer,
    by_word: &Summarizer,
    document: &Document,
    Range { start, end }: Range<usize>,
    tokens: usize,
) -> Result<(Range<usize>, String), ApiError> {
    let (text, size) = (document.text(), document.text().len());
    if start > end.min(size) {
        return Err(ApiError::usage(format_args!(
            "{start}-{end} is no passage of this text, which has {size} bytes"
        )));
    }
    // An agent may make up its own offsets, which need not be on character boundaries.
    let passage = text.floor_char_boundary(start)..text.ceil_char_boundary(end.min(size));
    let render =
        |range: &Range<usize>| format!("[{}-{} of {size}]\n{}", range.start, range.end, &text[range.clone()]);
    // No token has over 256 bytes, so a huge range need not be counted.
    let fits = |range: &Range<usize>| {
        range.len() / 256 <= tokens
            && by_sentence.count_tokens(&render(range)).is_ok_and(|count| count <= tokens)
    };
    let candidates: Vec<Range<usize>> = if fits(&passage) {
        let sentences = by_sentence.split(std::slice::from_ref(document))?;
        let starts =
            sentences.iter().rev().map(|sentence| sentence.start).filter(|&start| start < passage.start);
        let ends = sentences.iter().map(|sentence| sentence.end).filter(|&end| end > passage.end);
        growing_ranges(passage.clone(), starts.map(|start| with_indent(text, start)), ends)
    } else {
        let ends = by_word.split(std::slice::from_ref(document))?.into_iter().map(|word| word.end);
        ends.filter(|end| (passage.start + 1..passage.end).contains(end))
            .map(|end| passage.start..end)
            .collect()
    };
    let best = candidates[..candidates.partition_point(fits)].iter().rfind(|range| fits(range));
    best.map(|range| (range.clone(), render(range))).ok_or_else(|| {
        ApiError::new(Kind::Budget, format_args!("no whole word fits {tokens} tokens; give more"))
    })
}

/// Returns ever longer ranges, each of which extends the side that has grown less.
fn growing_ranges(
    from: Range<usize>,
    starts: impl Iterator<Item = usize>,
    ends: impl Iterator<Item = usize>,
) -> Vec<Range<usize>> {
    let (mut starts, mut ends) = (starts.peekable(), ends.peekable());
    let next = |last: &Range<usize>| {
        let after = ends.peek().map_or(usize::MAX, |end| end - from.end);
        match starts.next_if(|start| from.start - start < after) {
            Some(start) => Some(start..last.end),
            None => ends.next().map(|end| last.start..end),
        }
    };
    std::iter::successors(Some(from.clone()), next).collect()
}

/// Moves `start` back over its line's indentation, which is significant in code.
fn with_indent(text: &str, start: usize) -> usize {
    let before = text[..start].trim_end_matches([' ', '\t']);
    if before.ends_with('\n') { before.len() } else { start }
}
