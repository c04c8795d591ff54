//! The strategies by which methods offer units: by fixed scores, greedily by marginal gain, or word by word.

use std::cmp::Reverse;

use super::{LazyQueue, Selection};

/// Marginal gains, which depend on what is already kept. A pick must never raise another unit's gain, because
/// gains are evaluated lazily.
pub(crate) trait Gain {
    /// The marginal gain of keeping the body unit at `row`.
    fn gain(&mut self, row: usize) -> f32;
    /// A last check on a unit that is about to be kept, so it may be slow. A unit that fails it is deferred.
    fn is_worth_keeping(&self, _row: usize) -> bool {
        true
    }
    /// Notes that the body unit at `row` was kept.
    fn keep(&mut self, row: usize);
}

/// An integer that sorts as `score` does. The lowest bits are rounded away, so that scores that differ only
/// by floating-point error tie and the earlier unit wins.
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

    /// Repeatedly offers the unit with the highest marginal gain.
    pub fn take_greedily(&mut self, gains: &mut impl Gain) {
        const PRUNE_AFTER: usize = 1000;
        let body = &self.input.body;
        self.kept_rows().into_iter().for_each(|row| gains.keep(row));
        let mut queue = LazyQueue::new(
            (0..body.len()).filter(|&row| self.is_open(body[row])).map(|row| (row, gains.gain(row))),
        );
        let (mut refusals, mut next_prune) = (0, PRUNE_AFTER);
        while let Some((row, gain)) = queue.pop(|row| self.may_fit(body[row]).then(|| gains.gain(row))) {
            if self.may_fit(body[row]) && !gains.is_worth_keeping(row) {
                self.defer(body[row]);
            } else if self.offer(body[row], gain) {
                gains.keep(row);
                queue.record_pick();
            } else {
                refusals += 1;
            }
            // The budget is nearly full, and most of a long input can no longer fit.
            if refusals == next_prune {
                queue.remove(|row, gain| !self.may_fit(body[row]) && !self.offer(body[row], gain));
                next_prune *= 2;
            }
        }
    }

    /// Offers words by `scores`, one for each body unit. A few words from every sentence would be unreadable,
    /// so sentences are taken in rounds, each with as many as the budget holds if they keep about `density`
    /// of their length. `sentences` lists every sentence of the body, best first.
    pub fn take_words(&mut self, scores: &[f32], sentences: &[u32], density: f32) {
        let input = self.input;
        let sentence_of = |row: u32| input.units[input.body[row as usize] as usize].sentence as usize;
        let mut shares = vec![0.0; input.sentences.len()];
        for (row, &unit) in (0..).zip(&input.body).filter(|(_, unit)| self.is_open(**unit)) {
            shares[sentence_of(row)] += self.share(unit).unwrap_or(0.0);
        }
        let max_sentences = self.unit_limit().unwrap_or(usize::MAX);
        let mut rounds = vec![0; input.sentences.len()];
        let (mut round, mut total, mut count) = (0, 0.0, 0);
        for &sentence in sentences {
            if total * density >= 1.0 || count >= max_sentences {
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
