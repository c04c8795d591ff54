//! What the selection does with a query's answers: it reports their relevance, and may leave out what has too little.

use super::Selection;
use super::selection::State;
use crate::answers::{Answers, NO_MATCH};
use crate::print::Piece;
use crate::salience::depends_on_previous;
use crate::{Granularity, Warning};

/// With no budget, a sentence is kept only if it is at least this likely beside the best one.
const SHARE_OF_BEST: f32 = 0.25;
/// It must also be among this many of the likeliest. On validation rows, the rest seldom have the answer.
const MAX_ANSWERS: usize = 3;
/// If the best unit has at least this relevance and does not fit, the user is warned.
const LIKELY: f32 = 0.35;

/// Which units are too far from the query to keep, even if they fit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cutoff {
    /// Units whose relevance is under this are left out.
    pub min_relevance: f32,
    /// Whether only the likeliest answers are kept, with what they need.
    pub stops_at_answer: bool,
}

impl Selection<'_> {
    /// Takes a method's answers, and rules out the units that the cutoff does. It must come before any offer.
    pub fn set_answers(&mut self, answers: Answers) {
        let (input, cutoff) = (self.input, self.cutoff);
        let probs = Vec::from_iter(
            input.units.iter().map(|unit| answers.probs[input.sentence_range(unit)].iter().sum()),
        );
        if cutoff != Cutoff::default() {
            let floor = if cutoff.stops_at_answer { self.answer_floor(&answers, &probs) } else { 0.0 };
            let mut is_needed = vec![false; input.sentences.len()];
            for (unit, &probability) in input.units.iter().zip(&probs) {
                is_needed[unit.sentence as usize] = probability >= floor;
            }
            for index in (1..is_needed.len()).filter(|_| input.granularity != Granularity::Paragraph) {
                is_needed[index - 1] |= is_needed[index] && depends_on_previous(input, index);
            }
            let is_excluded = |(unit, &probability): (&crate::input::Unit, &f32)| {
                !is_needed[unit.sentence as usize] || answers.relevance_of(probability) < cutoff.min_relevance
            };
            self.excluded = input.units.iter().zip(&probs).map(is_excluded).collect();
        }
        self.answers = Some((answers, probs));
    }

    /// The least of the units' `probs` that still counts as one of the likeliest answers.
    fn answer_floor(&self, answers: &Answers, probs: &[f32]) -> f32 {
        let input = self.input;
        // A code block that is too long to print must not rule out all that could be printed.
        let is_printable =
            |&unit: &u32| !input.kind_of(&input.units[unit as usize]).is_atomic() || self.may_fit(unit);
        let mut units = Vec::from_iter(input.body.iter().copied().filter(is_printable));
        // The words of a sentence share its probability.
        units.dedup_by_key(|unit| input.units[*unit as usize].sentence);
        let mut sorted = Vec::from_iter(units.into_iter().map(|unit| probs[unit as usize]));
        sorted.sort_unstable_by(|a, b| b.total_cmp(a));
        // So do the lines of a function, and records that match alike.
        sorted.dedup_by(|a, b| input.has_structure && a == b);
        // If nothing matches, one guess is enough.
        sorted.truncate(if answers.relevance < NO_MATCH { 1 } else { MAX_ANSWERS });
        sorted.first().zip(sorted.last()).map_or(0.0, |(best, &last)| last.max(SHARE_OF_BEST * best))
    }

    pub(super) fn is_excluded(&self, unit: u32) -> bool {
        self.excluded.get(unit as usize).is_some_and(|&is_excluded| is_excluded)
    }

    /// The probability that the input answers the query, if there is one and the method has estimated it.
    pub(super) fn relevance(&self) -> Option<f32> {
        self.answers.as_ref().map(|(answers, _)| answers.relevance)
    }

    pub(super) fn relevance_of(&self, unit: u32) -> Option<f32> {
        self.answers.as_ref().map(|(answers, probs)| answers.relevance_of(probs[unit as usize]))
    }

    /// Whether the likeliest answer, if it is likely at all, was refused for want of room.
    fn is_answer_left_out(&self, pieces: &[Piece]) -> bool {
        let (input, Some((answers, probs))) = (self.input, &self.answers) else { return false };
        let best = input.body.iter().max_by(|&&a, &&b| probs[a as usize].total_cmp(&probs[b as usize]));
        best.is_some_and(|&best| {
            let unit = &input.units[best as usize];
            // Words are offered in groups, which stay open if they do not fit.
            let is_refused = match input.granularity {
                Granularity::Word => !self.is_excluded(best),
                _ => self.states[best as usize] == State::Refused,
            };
            answers.relevance_of(probs[best as usize]) >= LIKELY
                && is_refused
                && !input.is_structured(unit)
                && !self.is_repeat(best)
                && pieces.iter().all(|piece| piece.unit.sentence != unit.sentence)
        })
    }

    /// What to say of the result, which is `pieces`.
    pub(super) fn warnings(&self, pieces: &[Piece]) -> impl Iterator<Item = Warning> + use<> {
        let is_unmatched = self.relevance().is_some_and(|relevance| relevance < NO_MATCH);
        let is_all_excluded =
            !self.excluded.is_empty() && self.excluded.iter().all(|&is_excluded| is_excluded);
        let cause = match (pieces.is_empty(), is_all_excluded) {
            (false, _) => {
                (self.lacks_answer || self.is_answer_left_out(pieces)).then_some(Warning::AnswerLeftOut)
            }
            (true, false) => Some(Warning::NothingFits),
            (true, true) => {
                let units = 0..self.input.units.len() as u32;
                Some(Warning::NothingRelevant(
                    units.filter_map(|unit| self.relevance_of(unit)).fold(0.0, f32::max),
                ))
            }
        };
        is_unmatched.then_some(Warning::NoMatch).into_iter().chain(cause)
    }
}
