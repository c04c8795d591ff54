//! The text around a passage, to a budget.

use std::num::NonZeroUsize;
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
    // An agent may make up its own offsets, which need not be between words or even between characters.
    let (start, end) = (text.floor_char_boundary(start), text.ceil_char_boundary(end.min(size)));
    let is_in_word = |c: char| c.is_alphanumeric() && c < '\u{E00}' || c == '_';
    let splits_word = |at: usize| text[..at].ends_with(is_in_word) && text[at..].starts_with(is_in_word);
    let passage = if splits_word(start) { text[..start].trim_end_matches(is_in_word).len() } else { start }
        ..if splits_word(end) { size - text[end..].trim_start_matches(is_in_word).len() } else { end };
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
        let mut ends = Vec::from_iter(ends.filter(|end| (passage.start + 1..passage.end).contains(end)));
        // A line of code is one unit, so one that is too long by itself is cut at a space or a mark.
        let first = ends.first().map_or(passage.end, |&end| end).min(passage.start + 256 * tokens.min(size));
        let is_break =
            |&at: &usize| text.is_char_boundary(at) && text[..at].ends_with(is_in_word) && !splits_word(at);
        ends.splice(0..0, (passage.start + 1..first).filter(is_break));
        ends.into_iter().map(|end| passage.start..end).collect()
    };
    let best = candidates[..candidates.partition_point(fits)].iter().rfind(|range| fits(range));
    best.map(|range| (range.clone(), render(range))).ok_or_else(|| {
        ApiError::new(Kind::Budget, format_args!("no whole word fits {tokens} tokens; give more"))
    })
}

/// The bytes of the lines from `first` to `last`, or to the end of the text.
pub(super) fn lines(text: &str, first: NonZeroUsize, last: NonZeroUsize) -> Result<Range<usize>, ApiError> {
    let offset = |line: &str| line.as_ptr().addr() - text.as_ptr().addr();
    let mut lines = text
        .lines()
        .take(last.get())
        .skip(first.get() - 1)
        .map(|line| offset(line)..offset(line) + line.len());
    let missing = || {
        ApiError::usage(format_args!(
            "lines {first} to {last} are not in this text, which has {}",
            text.lines().count()
        ))
    };
    let head = lines.next().ok_or_else(missing)?;
    Ok(head.start..lines.last().map_or(head.end, |tail| tail.end))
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
