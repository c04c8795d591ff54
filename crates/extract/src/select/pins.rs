//! The units that `--keep` patterns touch.

use std::ops::Range;

use gistr_text::{Document, is_line_break};
use regex::Regex;

use crate::input::{Granularity, Input};

/// The pinned units in order, and the patterns that matched nothing.
pub(super) fn find<'r>(input: &Input<'_>, patterns: &'r [Regex]) -> (Vec<u32>, Vec<&'r Regex>) {
    let (mut pinned, mut unmatched) = (Vec::new(), Vec::new());
    for pattern in patterns {
        let before = pinned.len();
        for (source, document) in (0..).zip(input.documents) {
            each_match(document, pattern, |bytes| {
                let place =
                    |index: usize| (input.sentence_of(&input.units[index]).source, input.units[index].span);
                let first = input.units.partition_point(|unit| {
                    (input.sentence_of(unit).source, unit.span.end as usize) <= (source, bytes.start)
                });
                let touched = (first..input.units.len()).take_while(|&index| {
                    place(index).0 == source && (place(index).1.start as usize) < bytes.end
                });
                // A speaker's name is part of the turn's first sentence.
                let with_speech = |index: usize| {
                    index
                        + usize::from(
                            input.units[index].is_speaker && input.granularity == Granularity::Sentence,
                        )
                };
                pinned.extend(touched.map(|index| with_speech(index) as u32));
            });
        }
        if pinned.len() == before {
            unmatched.push(pattern);
        }
    }
    pinned.sort_unstable();
    pinned.dedup();
    (pinned, unmatched)
}

/// Matches in the source, and in wrapped blocks as they are printed: a user copies the pattern from either.
fn each_match(document: &Document, pattern: &Regex, mut found: impl FnMut(Range<usize>)) {
    pattern.find_iter(document.text()).filter(|hit| !hit.is_empty()).for_each(|hit| found(hit.range()));
    for block in document.blocks().iter().filter(|block| !block.kind.is_atomic()) {
        let text = document.slice(block.span);
        if !text.contains(is_line_break) {
            continue;
        }
        let mut joined = String::new();
        // Where each line starts in `joined` and in the document.
        let mut starts = Vec::new();
        for line in text.split(is_line_break).map(str::trim).filter(|line| !line.is_empty()) {
            starts.push((joined.len(), line.as_ptr() as usize - document.text().as_ptr() as usize));
            joined.extend([line, " "]);
        }
        let in_document = |offset: usize| {
            let (joined_start, start) = starts[starts.partition_point(|&(start, _)| start <= offset) - 1];
            start + offset - joined_start
        };
        for hit in pattern.find_iter(joined.trim_end()).filter(|hit| !hit.is_empty()) {
            found(in_document(hit.start())..in_document(hit.end() - 1) + 1);
        }
    }
}
