//! SumBasic (Nenkova & Vanderwende 2005, "The Impact of Frequency on Summarization"): of the units that
//! have the likeliest content word, take the one with the highest mean word probability; square the
//! probabilities of its words; repeat.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::bags::Bags;
use crate::select::{Selection, ranking};
use crate::{Input, Settings};

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let bags = Bags::of_content(input);
    let (postings, lengths) = (bags.transposed(), bags.row_sums());
    let total: f64 = lengths.iter().map(|&length| f64::from(length)).sum();
    let mut chances: Vec<f64> =
        bags.column_sums().iter().map(|&count| f64::from(count) / (total + 1e-9)).collect();
    let square = |row: usize, chances: &mut [f64]| {
        bags.row(row).iter().for_each(|&(id, _)| chances[id as usize] *= chances[id as usize])
    };
    selection.kept_rows().into_iter().for_each(|row| square(row, &mut chances));

    // Positive floats sort as their bits do.
    let likely = chances.iter().enumerate().filter(|(_, chance)| **chance > 0.0);
    let mut words: BinaryHeap<_> = likely.map(|(id, chance)| (chance.to_bits(), Reverse(id))).collect();
    while let Some((bits, Reverse(word))) = words.pop() {
        if bits == chances[word].to_bits() {
            let rows: Vec<usize> = postings
                .row(word)
                .iter()
                .map(|&(row, _)| row as usize)
                .filter(|&row| selection.is_open(input.body[row]))
                .collect();
            let mean = |&row: &usize| {
                bags.row(row).iter().map(|&(id, count)| count * chances[id as usize] as f32).sum::<f32>()
                    / lengths[row]
            };
            let means: Vec<f32> = rows.iter().map(mean).collect();
            let mut best_first = ranking(&means).into_iter().map(|at| at as usize);
            let Some(taken) = best_first.find(|&at| selection.offer(input.body[rows[at]], means[at])) else {
                continue;
            };
            square(rows[taken], &mut chances);
        }
        if chances[word] > 0.0 {
            words.push((chances[word].to_bits(), Reverse(word)));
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
    fn a_used_word_gives_way() {
        // dam 3/8, road 2/8, the others 1/8. After the first pick, dam is 9/64 and road leads.
        let ranked = ranked("sumbasic", "Dams leak. Dams, dams. Roads shut. Roads flood.");
        assert_starts(
            &ranked,
            &[("Dams, dams.", 0.375), ("Roads shut.", 0.1875), ("Dams leak.", (9.0 / 64.0 + 0.125) / 2.0)],
        );
    }
}
