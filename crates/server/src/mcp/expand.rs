//! The text around a passage, to a budget.

use std::ops::Range;

use gistr::{Document, Summarizer};
use gistr_api::{Fault, Kind};

/// `wanted` with whole sentences after and before it. If it is itself too long, as much of its start as fits.
/// Returns that stretch, and it as printed.
pub(super) fn around(
    by_sentence: &Summarizer,
    by_word: &Summarizer,
    document: &Document,
    Range { start, end }: Range<usize>,
    tokens: usize,
) -> Result<(Range<usize>, String), Fault> {
    let (text, size) = (document.text(), document.text().len());
    if start > end.min(size) {
        return Err(Fault::usage(format_args!(
            "{start}-{end} is no passage of this text, which has {size} bytes"
        )));
    }
    // An agent that reads on makes up its own offsets.
    let wanted = text.floor_char_boundary(start)..text.ceil_char_boundary(end.min(size));
    let print =
        |range: &Range<usize>| format!("[{}-{} of {size}]\n{}", range.start, range.end, &text[range.clone()]);
    // No token is this long, so a huge stretch need not be counted.
    let fits = |range: &Range<usize>| {
        range.len() / 256 <= tokens
            && by_sentence.count_tokens(&print(range)).is_ok_and(|count| count <= tokens)
    };
    let stretches: Vec<Range<usize>> = if fits(&wanted) {
        let sentences = by_sentence.split(std::slice::from_ref(document))?;
        let starts =
            sentences.iter().rev().map(|sentence| sentence.start).filter(|&start| start < wanted.start);
        let ends = sentences.iter().map(|sentence| sentence.end).filter(|&end| end > wanted.end);
        grown(wanted.clone(), starts.map(|start| with_indent(text, start)), ends)
    } else {
        let ends = by_word.split(std::slice::from_ref(document))?.into_iter().map(|word| word.end);
        ends.filter(|end| (wanted.start + 1..wanted.end).contains(end)).map(|end| wanted.start..end).collect()
    };
    let best = stretches[..stretches.partition_point(fits)].iter().rfind(|stretch| fits(stretch));
    best.map(|stretch| (stretch.clone(), print(stretch))).ok_or_else(|| {
        Fault::new(Kind::Budget, format_args!("no whole word fits {tokens} tokens; give more"))
    })
}

/// Ever longer stretches, each of which adds to the side that has grown less.
fn grown(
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

/// In code, the first line's indent means something.
fn with_indent(text: &str, start: usize) -> usize {
    let before = text[..start].trim_end_matches([' ', '\t']);
    if before.ends_with('\n') { before.len() } else { start }
}
