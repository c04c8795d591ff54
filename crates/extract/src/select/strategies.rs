//! The strategies by which methods offer units: by fixed scores, greedily by marginal gain, or word by word.

use std::cmp::Reverse;

use super::{LazyQueue, Selection};

/// Marginal gains, which depend on what is already kept. They are evaluated lazily, so a pick must never raise the gain of
/// any unit but those that depend on it.
pub(crate) trait Gain {
    /// The marginal gain of keeping the body unit at `row`.
    fn gain(&mut self, row: usize) -> f32;
    /// A last check on a unit that is about to be kept, so it may be slow. A unit that fails it is discarded.
    /// It `is_filling` the budget if a better unit has been refused for its length.
    fn is_worth_keeping(&self, _row: usize, _is_filling: bool) -> bool {
        true
    }
    /// Notes that the body unit at `row` was kept.
    fn keep(&mut self, row: usize);
    /// Notes that a speaker's name, a heading or another unit outside the body was kept.
    fn keep_other(&mut self, _unit: u32) {}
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

    /// Tells `gains` of the picks from the position `first` on.
    fn report_picks(&self, first: usize, gains: &mut impl Gain) {
        for &unit in &self.picks()[first..] {
            match self.input.body.binary_search(&unit) {
                Ok(row) => gains.keep(row),
                Err(_) => gains.keep_other(unit),
            }
        }
    }

    /// Repeatedly offers the unit with the highest marginal gain.
    pub fn take_greedily(&mut self, gains: &mut impl Gain) {
        const PRUNE_AFTER: usize = 1000;
        const DEPENDENT_ROWS: usize = 6;
        let body = &self.input.body;
        self.report_picks(0, gains);
        let mut queue = LazyQueue::new(
            (0..body.len()).filter(|&row| self.is_open(body[row])).map(|row| (row, gains.gain(row))),
        );
        let (mut refusals, mut next_prune) = (0, PRUNE_AFTER);
        while let Some((row, gain)) = queue.pop(|row| self.may_fit(body[row]).then(|| gains.gain(row))) {
            let before = self.picks().len();
            if self.is_kept(body[row]) {
                continue;
            } else if self.may_fit(body[row]) && !gains.is_worth_keeping(row, refusals > 0) {
                self.discard(body[row]);
            } else if self.offer(body[row], gain) {
                self.report_picks(before, gains);
                queue.record_pick();
                // What depends on a pick has become cheaper, and nearly always comes right after it.
                let mut near = Vec::from_iter(self.picks()[before..].iter().flat_map(|unit| {
                    let row = body.partition_point(|other| other <= unit);
                    row..body.len().min(row + DEPENDENT_ROWS)
                }));
                near.sort_unstable();
                near.dedup();
                near.retain(|&row| {
                    self.is_open(body[row]) && !self.input.dependencies.required(body[row]).is_empty()
                });
                near.into_iter().for_each(|row| queue.push(row, gains.gain(row)));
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

    /// A few words from every sentence would be unreadable, so sentences are taken in rounds, each with as many as the
    /// budget holds if they keep about `density` of their length. `sentences` lists those of the body, best first.
    /// Returns each sentence's round.
    pub fn word_rounds(&self, sentences: &[u32], density: f32) -> Vec<u32> {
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
        rounds
    }

    /// Offers words by `scores`, one for each body unit, in the rounds that [`Self::word_rounds`] gives.
    pub fn take_words(&mut self, scores: &[f32], rounds: &[u32]) {
        let (input, mut order) = (self.input, ranking(scores));
        order.sort_by_key(|&row| rounds[input.units[input.body[row as usize] as usize].sentence as usize]);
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
        self.take_words(scores, &self.word_rounds(&ranking(&means), DENSITY));
    }
}
