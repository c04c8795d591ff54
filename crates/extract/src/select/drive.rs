//! The ways that methods offer units: by fixed scores, by gains that fall as picks are made, or word by word.

use std::cmp::Reverse;

use super::{LazyQueue, Selection};

/// Scores that depend on what is already kept. A pick may only lower the others' gains.
pub(crate) trait Gain {
    /// What the body unit at `row` would add.
    fn gain(&mut self, row: usize) -> f32;
    /// Asked only of a unit about to be kept, so it may take time. One that is not is deferred.
    fn is_worth_keeping(&self, _row: usize) -> bool {
        true
    }
    /// Notes that the body unit at `row` was kept.
    fn keep(&mut self, row: usize);
}

/// An integer that sorts as `score` does. Rounding error in the last bits must not beat an earlier
/// unit's right to a tie, so they are dropped.
pub(crate) fn sort_key(score: f32) -> i32 {
    let magnitude = (score.abs().to_bits() as i32).saturating_add(8) >> 4;
    if score < 0.0 { -magnitude } else { magnitude }
}

/// The indices of `scores` from best to worst, the earlier first in a tie.
pub(crate) fn ranking(scores: &[f32]) -> Vec<u32> {
    let mut order: Vec<(Reverse<i32>, u32)> =
        scores.iter().map(|&score| Reverse(sort_key(score))).zip(0..).collect();
    order.sort_unstable();
    order.into_iter().map(|(_, index)| index).collect()
}

impl Selection<'_> {
    /// Offers the body units by `scores`, which has one for each.
    pub fn take_by_score(&mut self, scores: &[f32]) {
        for row in ranking(scores) {
            self.offer(self.input.body[row as usize], scores[row as usize]);
        }
    }

    /// The rows of the body units that are kept so far.
    pub fn kept_rows(&self) -> Vec<usize> {
        self.picks().iter().filter_map(|unit| self.input.body.binary_search(unit).ok()).collect()
    }

    /// Offers the unit with the best gain, again and again.
    pub fn take_greedily(&mut self, gains: &mut impl Gain) {
        const SWEEP_AFTER: usize = 1000;
        let body = &self.input.body;
        self.kept_rows().into_iter().for_each(|row| gains.keep(row));
        let mut queue = LazyQueue::new(
            (0..body.len()).filter(|&row| self.is_open(body[row])).map(|row| (row, gains.gain(row))),
        );
        let (mut refusals, mut next_sweep) = (0, SWEEP_AFTER);
        while let Some((row, gain)) = queue.pop(|row| self.may_fit(body[row]).then(|| gains.gain(row))) {
            if self.may_fit(body[row]) && !gains.is_worth_keeping(row) {
                self.defer(body[row]);
            } else if self.offer(body[row], gain) {
                gains.keep(row);
                queue.picked();
            } else {
                refusals += 1;
            }
            // The budget is nearly full, and most of a long input can no longer fit.
            if refusals == next_sweep {
                queue.remove(|row, gain| !self.may_fit(body[row]) && !self.offer(body[row], gain));
                next_sweep *= 2;
            }
        }
    }

    /// Offers words by `scores`, one for each body unit, but only from as many of the best sentences as
    /// lets each keep about `density` of its length: a few words from every sentence could not be read.
    /// `sentences` has every sentence of the body, best first.
    pub fn take_words(&mut self, scores: &[f32], sentences: &[u32], density: f32) {
        let input = self.input;
        let sentence_of = |row: u32| input.units[input.body[row as usize] as usize].sentence as usize;
        let mut shares = vec![0.0; input.sentences.len()];
        for (row, &unit) in (0..).zip(&input.body).filter(|(_, unit)| self.is_open(**unit)) {
            shares[sentence_of(row)] += self.share(unit).unwrap_or(0.0);
        }
        let slots = self.slots().unwrap_or(usize::MAX);
        let mut rounds = vec![0; input.sentences.len()];
        let (mut round, mut total, mut count) = (0, 0.0, 0);
        for &sentence in sentences {
            if total * density >= 1.0 || count >= slots {
                (round, total, count) = (round + 1, 0.0, 0);
            }
            rounds[sentence as usize] = round;
            total += shares[sentence as usize];
            count += 1;
        }
        let mut order = ranking(scores);
        order.sort_by_key(|&row| rounds[sentence_of(row)]);
        for row in order {
            self.offer(input.body[row as usize], scores[row as usize]);
        }
    }

    /// [`Self::take_words`] with sentences ranked by the mean score of their words.
    pub fn take_words_by_mean(&mut self, scores: &[f32]) {
        const DENSITY: f32 = 0.25;
        let input = self.input;
        let mut totals = vec![(0.0, 0.0f32); input.sentences.len()];
        for (&unit, score) in input.body.iter().zip(scores) {
            let (sum, count) = &mut totals[input.units[unit as usize].sentence as usize];
            (*sum, *count) = (*sum + score, *count + 1.0);
        }
        let means: Vec<f32> =
            totals.iter().map(|&(sum, count)| if count > 0.0 { sum / count } else { f32::MIN }).collect();
        self.take_words(scores, &ranking(&means), DENSITY);
    }
}
