//! When no unit fits, the best one is cut at a word boundary.

use gistr_text::{Span, word_groups};

use super::tracker::BudgetTracker;
use crate::Error;
use crate::input::{Input, NONE, Unit};
use crate::print::Piece;

/// How many units, and how many start positions in each, are tried before giving up.
const MAX_TRIES: usize = 256;

/// The longest span that fits, from the first of `candidates` that has one. It starts as early as it can: at
/// the unit's first word, unless that is too long (a URL, say) or depends on a later negation that does not
/// fit.
pub(super) fn best_fitting(
    tracker: &BudgetTracker<'_>,
    candidates: impl Iterator<Item = u32>,
) -> Result<Vec<Piece>, Error> {
    let input = tracker.printer.input;
    let is_prose = |&unit: &u32| !input.sentence_of(&input.units[unit as usize]).kind.is_atomic();
    for index in candidates.filter(is_prose).take(MAX_TRIES) {
        let unit = input.units[index as usize];
        let required = (unit.requires != NONE).then(|| tracker.printer.piece(unit.requires));
        let groups = groups(input, &unit);
        for first in (0..groups.len().min(MAX_TRIES)).filter(|&first| groups[first].requires >= first) {
            let start = if first == 0 { unit.span.start } else { groups[first].span.start };
            let fits = |required: Option<Piece>, end: u32| {
                let cut = Piece { index, unit: Unit { span: Span { start, end }, ..unit } };
                let pieces = || required.into_iter().chain([cut]);
                let size = tracker.measure(pieces(), pieces())?;
                Ok::<_, Error>(
                    tracker.budget.exceeded_by(&size).is_none().then(|| pieces().collect::<Vec<_>>()),
                )
            };
            // Dropping the speaker is better than keeping nothing. Dropping a negation would reverse the
            // meaning.
            let without_speaker = required.is_some_and(|piece| piece.unit.is_speaker).then_some(None);
            for required in [required].into_iter().chain(without_speaker) {
                if let Some(best) = longest(ends(&groups, first), |end| fits(required, end))? {
                    return Ok(best);
                }
            }
        }
    }
    Ok(Vec::new())
}

struct Group {
    span: Span,
    /// The index of the negation that it depends on, or its own index if there is none.
    requires: usize,
    has_word: bool,
}

fn groups(input: &Input<'_>, unit: &Unit) -> Vec<Group> {
    let mut all = Vec::new();
    for sentence in &input.sentences[input.sentence_range(unit)] {
        let (document, offset) = (input.document_of(sentence), all.len());
        all.extend(word_groups(document, input.span_without_speaker(sentence)).iter().enumerate().map(
            |(index, group)| Group {
                span: group.span,
                requires: offset + group.negation.map_or(index, |negation| negation as usize),
                has_word: document.slice(group.span).contains(char::is_alphanumeric),
            },
        ));
    }
    all
}

/// The offsets where a span that starts at group `first` may end: it must hold a word and every negation that
/// it depends on.
fn ends(groups: &[Group], first: usize) -> impl Iterator<Item = u32> {
    let (mut needed, mut has_word) = (first, false);
    groups.iter().enumerate().skip(first).filter_map(move |(index, group)| {
        (needed, has_word) = (needed.max(group.requires), has_word || group.has_word);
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
