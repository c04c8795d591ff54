//! KL-Sum (Haghighi & Vanderwende 2009, "Exploring Content Models for Multi-Document Summarization"):
//! add the unit that leaves KL(input || summary) over content words lowest. The summary's counts are
//! smoothed by adding a constant. A unit's score is minus the divergence once it is in.

use crate::select::{Selection, sort_key};
use crate::sparse::SparseMatrix;
use crate::{Input, Settings};

const SMOOTHING: f32 = 0.1;

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let mut summary = Summary::new(SparseMatrix::content_term_frequencies(input));
    selection.kept_rows().into_iter().for_each(|row| summary.keep(row));
    let mut open: Vec<usize> =
        (0..input.body.len()).filter(|&row| selection.is_open(input.body[row])).collect();
    while !open.is_empty() {
        let mut scored: Vec<(f32, usize)> =
            open.iter().map(|&row| (-summary.divergence_with(row), row)).collect();
        scored.sort_unstable_by_key(|&(score, row)| (-sort_key(score), row));
        if let Some(&(_, row)) = scored.iter().find(|&&(score, row)| selection.offer(input.body[row], score))
        {
            summary.keep(row);
        }
        open.retain(|&row| selection.is_open(input.body[row]));
        if !open.iter().any(|&row| selection.may_fit(input.body[row])) {
            return scored
                .iter()
                .filter(|(_, row)| open.binary_search(row).is_ok())
                .for_each(|&(score, row)| _ = selection.offer(input.body[row], score));
        }
    }
}

struct Summary {
    term_frequencies: SparseMatrix,
    lengths: Vec<f32>,
    /// The input's unigram distribution.
    probabilities: Vec<f32>,
    /// Smoothed counts, and their sum.
    counts: Vec<f32>,
    total: f32,
    /// How much one more occurrence of each word lowers the divergence, ignoring the growth of the total.
    gains: Vec<f32>,
    divergence: f32,
}

impl Summary {
    fn new(term_frequencies: SparseMatrix) -> Self {
        let lengths = term_frequencies.row_sums();
        let words = lengths.iter().sum::<f32>().max(1.0);
        let probabilities: Vec<f32> =
            term_frequencies.column_sums().iter().map(|count| count / words).collect();
        let vocabulary = probabilities.iter().filter(|&&probability| probability > 0.0).count().max(1) as f32;
        let divergence = probabilities
            .iter()
            .filter(|&&probability| probability > 0.0)
            .map(|probability| probability * (probability * vocabulary).ln())
            .sum();
        let first_use = (1.0 / SMOOTHING).ln_1p();
        let gains = probabilities.iter().map(|probability| probability * first_use).collect();
        Self {
            counts: vec![SMOOTHING; term_frequencies.columns],
            total: SMOOTHING * vocabulary,
            term_frequencies,
            lengths,
            probabilities,
            gains,
            divergence,
        }
    }

    fn gain(&self, id: usize, added: f32) -> f32 {
        self.probabilities[id] * (added / self.counts[id]).ln_1p()
    }

    fn divergence_with(&self, row: usize) -> f32 {
        let gain = |&(id, added): &(u32, f32)| {
            if added == 1.0 { self.gains[id as usize] } else { self.gain(id as usize, added) }
        };
        self.divergence - self.term_frequencies.row(row).iter().map(gain).sum::<f32>()
            + (self.lengths[row] / self.total).ln_1p()
    }

    fn keep(&mut self, row: usize) {
        self.divergence = self.divergence_with(row);
        self.total += self.lengths[row];
        for &(id, added) in self.term_frequencies.row(row) {
            self.counts[id as usize] += added;
            self.gains[id as usize] = self.gain(id as usize, 1.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn the_unit_most_like_the_whole_comes_first() {
        // The input is oak 1/2, elm 1/4, ash 1/4. "Oak, elm." smoothed is 1.1, 1.1 and 0.1 of 2.3.
        let kl = |q: [f32; 3]| [0.5f32, 0.25, 0.25].iter().zip(q).map(|(p, q)| p * (p / q).ln()).sum::<f32>();
        let expected = [("Oak, elm.", -kl([1.1 / 2.3, 1.1 / 2.3, 0.1 / 2.3])), ("Ash.", -kl([1.0 / 3.0; 3]))];
        assert_starts(&ranked("kl", "Oak. Ash. Oak, elm."), &expected);
    }
}
