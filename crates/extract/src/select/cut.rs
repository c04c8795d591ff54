//! When no unit fits, the best one is cut at a word boundary.

use std::ops::RangeInclusive;

use gistr_text::{Span, word_groups};

use super::tracker::BudgetTracker;
use crate::Error;
use crate::input::{Input, Unit};
use crate::print::Piece;

/// How many units, and how many start positions in each, are tried before giving up.
const MAX_TRIES: usize = 256;

/// The longest span that fits, from the first of `candidates` that has one, after all that the unit depends on. It starts
/// as early as it can: at the unit's first word, unless that is too long (a URL, say) or depends on a later negation or
/// condition that does not fit.
pub(super) fn best_fitting(
    tracker: &BudgetTracker<'_>,
    candidates: impl Iterator<Item = u32>,
) -> Result<Vec<Piece>, Error> {
    let input = tracker.printer.input;
    let is_prose = |&unit: &u32| !input.kind_of(&input.units[unit as usize]).is_atomic();
    let candidates = Vec::from_iter(candidates.filter(is_prose).take(MAX_TRIES));
    // Dropping a speaker's name is better than keeping nothing. Dropping anything else could reverse the meaning.
    for drops_speaker in [false, true] {
        for &index in &candidates {
            let is_dropped = |unit: u32| drops_speaker && input.units[unit as usize].is_speaker;
            let mut required = input.dependencies.closure(&[index], is_dropped);
            if required.pop() == Some(index)
                && tracker.may_fit_all(&required)
                && let Some(pieces) = longest_part(tracker, index, &required)?
            {
                return Ok(pieces);
            }
        }
    }
    Ok(Vec::new())
}

fn longest_part(
    tracker: &BudgetTracker<'_>,
    index: u32,
    required: &[u32],
) -> Result<Option<Vec<Piece>>, Error> {
    let unit = tracker.printer.input.units[index as usize];
    let groups = groups(tracker.printer.input, &unit);
    for first in 0..groups.len().min(MAX_TRIES) {
        let start = if first == 0 { unit.span.start } else { groups[first].span.start };
        let fits = |end: u32| {
            let cut = Piece { index, unit: Unit { span: Span { start, end }, ..unit } };
            let pieces = || required.iter().map(|&unit| tracker.printer.piece(unit)).chain([cut]);
            let size = tracker.measure(pieces(), pieces())?;
            Ok(tracker.budget.exceeded_by(&size).is_none().then(|| pieces().collect::<Vec<_>>()))
        };
        if let Some(best) = longest(ends(&groups, first), fits)? {
            return Ok(Some(best));
        }
    }
    Ok(None)
}

struct Group {
    span: Span,
    /// The first and the last of the groups that it depends on, itself included.
    requires: RangeInclusive<usize>,
    has_word: bool,
}

fn groups(input: &Input<'_>, unit: &Unit) -> Vec<Group> {
    let mut all = Vec::new();
    for sentence in &input.sentences[input.sentence_range(unit)] {
        let (document, offset) = (input.document_of(sentence), all.len());
        let words = word_groups(document, input.span_without_speaker(sentence));
        all.extend((offset..).zip(words.groups).map(|(index, group)| Group {
            span: group.span,
            requires: index..=index,
            has_word: document.slice(group.span).contains(char::is_alphanumeric),
        }));
        for (group, required) in words.links {
            let (range, required) = (&mut all[offset + group as usize].requires, offset + required as usize);
            *range = required.min(*range.start())..=required.max(*range.end());
        }
    }
    all
}

/// The offsets where a span that starts at group `first` may end: it must hold a word and all that its words depend on.
fn ends(groups: &[Group], first: usize) -> impl Iterator<Item = u32> {
    let (mut needed, mut has_word) = (first, false);
    let reachable =
        groups.iter().enumerate().skip(first).take_while(move |(_, group)| *group.requires.start() >= first);
    reachable.filter_map(move |(index, group)| {
        (needed, has_word) = (needed.max(*group.requires.end()), has_word || group.has_word);
        (needed <= index && has_word).then_some(group.span.end)
    })
}

/// Searches for the last of `ends` that fits, and returns the result of `fits` for it.
fn longest<T>(
    mut ends: impl Iterator<Item = u32>,
    fits: impl Fn(u32) -> Result<Option<T>, Error>,
) -> Result<Option<T>, Error> {
    let Some(mut best) = ends.next().map(&fits).transpose()?.flatten() else { return Ok(None) };
    let ends: Vec<u32> = ends.collect();
    let (mut fitting, mut too_long) = (0, ends.len());
    while fitting < too_long {
        // Exponential search keeps the work proportional to the budget, not to the length of the unit.
        let middle = fitting.midpoint(too_long).min(2 * fitting);
        match fits(ends[middle])? {
            Some(longer) => (best, fitting) = (longer, middle + 1),
            None => too_long = middle,
        }
    }
    Ok(Some(best))
}
