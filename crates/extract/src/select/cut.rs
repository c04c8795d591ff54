//! When no unit fits, the best one is cut at a word boundary.

use gistr_text::{Span, word_groups};

use super::ledger::Ledger;
use crate::Error;
use crate::input::{NONE, Unit};
use crate::print::Piece;

/// Units whose opening words are tried before giving up.
const MOST_TRIES: usize = 256;

/// The longest stretch that fits from the first of `candidates` that has one, after its speaker if that fits too.
pub(super) fn best_fitting(ledger: &Ledger<'_>, candidates: impl Iterator<Item = u32>) -> Result<Vec<Piece>, Error> {
    let input = ledger.printer.input;
    let is_prose = |&unit: &u32| !input.sentence_of(&input.units[unit as usize]).kind.is_atomic();
    for index in candidates.filter(is_prose).take(MOST_TRIES) {
        let piece = ledger.printer.piece(index);
        let speaker = (piece.unit.requires != NONE).then(|| ledger.printer.piece(piece.unit.requires));
        let stretches = stretches(ledger, &piece.unit);
        let fits = |speaker: Option<Piece>, start: u32, end: u32| {
            let cut = Piece { index, unit: Unit { span: Span { start, end }, ..piece.unit } };
            let pieces = || speaker.into_iter().chain([cut]);
            let size = ledger.measure(pieces(), pieces())?;
            Ok::<_, Error>(ledger.budget.passed_by(&size).is_none().then(|| pieces().collect::<Vec<_>>()))
        };
        // Opening words that are too long by themselves, such as a URL, are passed over.
        for (first, stretch) in stretches.iter().enumerate().take(MOST_TRIES) {
            for speaker in speaker.map(Some).into_iter().chain([None]) {
                let Some(mut best) = fits(speaker, stretch.start, stretch.end)? else { continue };
                let (mut low, mut high) = (first, stretches.len());
                while high - low > 1 {
                    // Growing by doubling keeps the work in step with the budget, not with the unit.
                    let middle = low.midpoint(high).min(2 * low + 1 - first);
                    match fits(speaker, stretch.start, stretches[middle].end)? {
                        Some(longer) => (best, low) = (longer, middle),
                        None => high = middle,
                    }
                }
                if first == 0 || is_free_of_negation(ledger, &piece.unit, stretch.start) {
                    return Ok(best);
                }
            }
        }
    }
    Ok(Vec::new())
}

/// The parts of `unit` that a cut may fall between: each has a word, and ends where no negation is left behind.
fn stretches(ledger: &Ledger<'_>, unit: &Unit) -> Vec<Span> {
    let input = ledger.printer.input;
    let mut stretches = Vec::new();
    let mut open = None;
    for sentence in &input.sentences[input.sentence_range(unit)] {
        let document = input.document_of(sentence);
        let mut needed = 0;
        for (index, group) in (0..).zip(word_groups(document, input.speech_of(sentence))) {
            let start = *open.get_or_insert(if stretches.is_empty() { unit.span.start } else { group.span.start });
            needed = needed.max(group.negation.unwrap_or(0));
            if needed <= index && (!stretches.is_empty() || document.slice(group.span).contains(char::is_alphanumeric)) {
                stretches.push(Span { start, end: group.span.end });
                open = None;
            }
        }
    }
    stretches
}

/// Whether no negation before `start` governs the words from there on.
fn is_free_of_negation(ledger: &Ledger<'_>, unit: &Unit, start: u32) -> bool {
    let input = ledger.printer.input;
    let sentences = &input.sentences[input.sentence_range(unit)];
    sentences.iter().find(|sentence| sentence.span.end > start).is_none_or(|sentence| {
        let groups = word_groups(input.document_of(sentence), input.speech_of(sentence));
        let first = groups.iter().find(|group| group.span.start >= start);
        first.and_then(|group| group.negation).is_none_or(|negation| groups[negation as usize].span.start >= start)
    })
}
