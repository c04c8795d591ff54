//! When no unit fits, the best one is cut at a word boundary.

use gistr_text::{Span, word_groups};

use super::ledger::Ledger;
use crate::Error;
use crate::input::{Input, NONE, Unit};
use crate::print::Piece;

/// The units, and the first words in each, that are tried before giving up.
const MOST_TRIES: usize = 256;

/// The longest stretch that fits from the first of `candidates` that has one. It starts as early as it can,
/// which is later than the unit's first word only if that is a long URL, say, or waits for a late negation.
pub(super) fn best_fitting(
    ledger: &Ledger<'_>,
    candidates: impl Iterator<Item = u32>,
) -> Result<Vec<Piece>, Error> {
    let input = ledger.printer.input;
    let is_prose = |&unit: &u32| !input.sentence_of(&input.units[unit as usize]).kind.is_atomic();
    for index in candidates.filter(is_prose).take(MOST_TRIES) {
        let unit = input.units[index as usize];
        let required = (unit.requires != NONE).then(|| ledger.printer.piece(unit.requires));
        let groups = groups(input, &unit);
        for first in (0..groups.len().min(MOST_TRIES)).filter(|&first| groups[first].needs >= first) {
            let start = if first == 0 { unit.span.start } else { groups[first].span.start };
            let fits = |required: Option<Piece>, end: u32| {
                let cut = Piece { index, unit: Unit { span: Span { start, end }, ..unit } };
                let pieces = || required.into_iter().chain([cut]);
                let size = ledger.measure(pieces(), pieces())?;
                Ok::<_, Error>(ledger.budget.passed_by(&size).is_none().then(|| pieces().collect::<Vec<_>>()))
            };
            // Words without their speaker are better than none. Words without their negation are not.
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
    /// The index of the negation that it needs, or its own.
    needs: usize,
    has_word: bool,
}

fn groups(input: &Input<'_>, unit: &Unit) -> Vec<Group> {
    let mut all = Vec::new();
    for sentence in &input.sentences[input.sentence_range(unit)] {
        let (document, offset) = (input.document_of(sentence), all.len());
        all.extend(word_groups(document, input.speech_of(sentence)).iter().enumerate().map(
            |(index, group)| Group {
                span: group.span,
                needs: offset + group.negation.map_or(index, |negation| negation as usize),
                has_word: document.slice(group.span).contains(char::is_alphanumeric),
            },
        ));
    }
    all
}

/// Where a stretch from group `first` may end: after a word, with no negation left behind.
fn ends(groups: &[Group], first: usize) -> impl Iterator<Item = u32> {
    let (mut needed, mut has_word) = (first, false);
    groups.iter().enumerate().skip(first).filter_map(move |(index, group)| {
        (needed, has_word) = (needed.max(group.needs), has_word || group.has_word);
        (needed <= index && has_word).then_some(group.span.end)
    })
}

/// What `fits` gives for the last of `ends` that fits.
fn longest<T>(
    mut ends: impl Iterator<Item = u32>,
    fits: impl Fn(u32) -> Result<Option<T>, Error>,
) -> Result<Option<T>, Error> {
    let Some(mut best) = ends.next().map(&fits).transpose()?.flatten() else { return Ok(None) };
    let ends: Vec<u32> = ends.collect();
    let (mut fitting, mut too_long) = (0, ends.len());
    while fitting < too_long {
        // Growing by doubling keeps the work in step with the budget, not with the unit.
        let middle = fitting.midpoint(too_long).min(2 * fitting);
        match fits(ends[middle])? {
            Some(longer) => (best, fitting) = (longer, middle + 1),
            None => too_long = middle,
        }
    }
    Ok(Some(best))
}
