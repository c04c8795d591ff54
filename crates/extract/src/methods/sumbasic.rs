//! SumBasic (Nenkova & Vanderwende 2005, "The Impact of Frequency on Summarization"): of the units that
//! have the likeliest content word, take the one with the highest mean word probability; square the
//! probabilities of its words; repeat.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::select::{Selection, ranking};
use crate::sparse::SparseMatrix;
use crate::{Input, Settings};

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let term_frequencies = SparseMatrix::content_term_frequencies(input);
    let (postings, lengths) = (term_frequencies.transposed(), term_frequencies.row_sums());
    let total: f64 = lengths.iter().map(|&length| f64::from(length)).sum();
    let mut probabilities: Vec<f64> =
        term_frequencies.column_sums().iter().map(|&count| f64::from(count) / (total + 1e-9)).collect();
    let square = |row: usize, probabilities: &mut [f64]| {
        term_frequencies
            .row(row)
            .iter()
            .for_each(|&(id, _)| probabilities[id as usize] *= probabilities[id as usize])
    };
    selection.kept_rows().into_iter().for_each(|row| square(row, &mut probabilities));

    // Positive floats sort as their bits do.
    let likely = probabilities.iter().enumerate().filter(|(_, probability)| **probability > 0.0);
    let mut words: BinaryHeap<_> =
        likely.map(|(id, probability)| (probability.to_bits(), Reverse(id))).collect();
    while let Some((bits, Reverse(word))) = words.pop() {
        if bits == probabilities[word].to_bits() {
            let rows: Vec<usize> = postings
                .row(word)
                .iter()
                .map(|&(row, _)| row as usize)
                .filter(|&row| selection.is_open(input.body[row]))
                .collect();
            let mean = |&row: &usize| {
                term_frequencies
                    .row(row)
                    .iter()
                    .map(|&(id, count)| count * probabilities[id as usize] as f32)
                    .sum::<f32>()
                    / lengths[row]
            };
            let means: Vec<f32> = rows.iter().map(mean).collect();
            let mut best_first = ranking(&means).into_iter().map(|index| index as usize);
            let Some(taken) =
                best_first.find(|&index| selection.offer(input.body[rows[index]], means[index]))
            else {
                continue;
            };
            square(rows[taken], &mut probabilities);
        }
        if probabilities[word] > 0.0 {
            words.push((probabilities[word].to_bits(), Reverse(word)));
        }
    }
    for &unit in &input.body {
        if selection.is_open(unit) {
            selection.offer(unit, 0.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn a_used_word_is_discounted() {
        // dam 3/8, road 2/8, the others 1/8. After the first pick, dam is 9/64 and road leads.
        let ranked = ranked("sumbasic", "Dams leak. Dams, dams. Roads shut. Roads flood.");
        assert_starts(
            &ranked,
            &[("Dams, dams.", 0.375), ("Roads shut.", 0.1875), ("Dams leak.", (9.0 / 64.0 + 0.125) / 2.0)],
        );
    }
}
