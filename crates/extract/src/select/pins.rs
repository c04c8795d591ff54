//! The units that `--keep` patterns touch.

use std::ops::Range;

use gistr_message::Message;
use gistr_text::{Document, is_line_break};
use regex::Regex;

use crate::Error;
use crate::input::{Granularity, Input};

/// A pattern whose matches must be kept.
pub trait Pin: Send + Sync {
    /// The pattern as the user wrote it.
    fn pattern(&self) -> &str;

    /// Calls `found` with the byte range of each match in `text`.
    fn find(&self, text: &str, found: &mut dyn FnMut(Range<usize>)) -> Result<(), Message>;
}

impl Pin for Regex {
    fn pattern(&self) -> &str {
        self.as_str()
    }

    fn find(&self, text: &str, found: &mut dyn FnMut(Range<usize>)) -> Result<(), Message> {
        self.find_iter(text).for_each(|hit| found(hit.range()));
        Ok(())
    }
}

/// The pinned units in order, and the patterns that matched nothing.
pub(super) fn find<'r>(
    input: &Input<'_>,
    patterns: &[&'r dyn Pin],
) -> Result<(Vec<u32>, Vec<&'r dyn Pin>), Error> {
    let (mut pinned, mut unmatched) = (Vec::new(), Vec::new());
    for &pattern in patterns {
        let before = pinned.len();
        for (source, document) in (0..).zip(input.documents) {
            for_each_match(document, pattern, |bytes| {
                let location =
                    |index: usize| (input.sentence_of(&input.units[index]).source, input.units[index].span);
                let first = input.units.partition_point(|unit| {
                    (input.sentence_of(unit).source, unit.span.end as usize) <= (source, bytes.start)
                });
                let touched = (first..input.units.len()).take_while(|&index| {
                    location(index).0 == source && (location(index).1.start as usize) < bytes.end
                });
                // A speaker's name is part of the turn's first sentence.
                let with_speech = |index: usize| {
                    index
                        + usize::from(
                            input.units[index].is_speaker && input.granularity == Granularity::Sentence,
                        )
                };
                pinned.extend(touched.map(|index| with_speech(index) as u32));
            })
            .map_err(Error::Model)?;
        }
        if pinned.len() == before {
            unmatched.push(pattern);
        }
    }
    pinned.sort_unstable();
    pinned.dedup();
    Ok((pinned, unmatched))
}

/// Searches both the source and its hard-wrapped blocks with their lines joined, as they are printed, because
/// a user may copy the pattern from either.
fn for_each_match(
    document: &Document,
    pattern: &dyn Pin,
    mut found: impl FnMut(Range<usize>),
) -> Result<(), Message> {
    pattern.find(document.text(), &mut |hit| {
        if !hit.is_empty() {
            found(hit);
        }
    })?;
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
        pattern.find(joined.trim_end(), &mut |hit| {
            if !hit.is_empty() {
                found(in_document(hit.start)..in_document(hit.end - 1) + 1);
            }
        })?;
    }
    Ok(())
}
