//! The greedy oracle (Nallapati et al. 2017, "SummaRuNNer"): add the unit that most raises the mean of
//! ROUGE-1 and ROUGE-2 F1 against the best reference, and stop when none does. It counts gistr's own
//! stems, not the scorer's. A unit's score is that mean once it is in.

use crate::overlap::Reference;
use crate::select::{Selection, ranking};
use crate::{Input, Settings};

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let terms = input.terms();
    let tokens = |row: usize| terms.of_unit(input, input.body[row]);
    // Each reference with its matches so far.
    let mut references: Vec<_> = input
        .context
        .references
        .iter()
        .map(|text| (Reference::new(&terms.phrase(text).ids), [0; 2]))
        .collect();
    let (mut length, mut picked) = (0, selection.kept_rows());
    loop {
        for row in picked.drain(..) {
            length += tokens(row).len() as u32;
            for (reference, covered) in &mut references {
                *covered = sum(*covered, reference.cover(tokens(row)));
            }
        }
        let mut score_with = |added: &[u32]| {
            let f1s = references.iter_mut().map(|(reference, covered)| {
                let matches = sum(*covered, reference.matches(added));
                reference.f1(matches, length + added.len() as u32)
            });
            f1s.fold(0.0, f32::max)
        };
        let current_score = if selection.picks().is_empty() { -1.0 } else { score_with(&[]) };
        let open: Vec<usize> =
            (0..input.body.len()).filter(|&row| selection.is_open(input.body[row])).collect();
        let scores: Vec<f32> = open.iter().map(|&row| score_with(tokens(row))).collect();
        let mut better = ranking(&scores)
            .into_iter()
            .map(|index| index as usize)
            .take_while(|&index| scores[index] > current_score);
        match better.find(|&index| selection.offer(input.body[open[index]], scores[index])) {
            Some(index) => picked.push(open[index]),
            None => return,
        }
    }
}

fn sum(a: [u32; 2], b: [u32; 2]) -> [u32; 2] {
    [a[0] + b[0], a[1] + b[1]]
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn each_pick_raises_rouge() {
        // First 3 of 5 words and 2 of 4 bigrams; then all words and 3 bigrams, as none spans two units.
        let ranked =
            ranked_against("oracle", "Rain fell. Roads shut. The dam held.", "The dam held, roads shut.");
        assert_starts(
            &ranked,
            &[("The dam held.", (6.0 / 8.0 + 4.0 / 6.0) / 2.0), ("Roads shut.", (1.0 + 0.75) / 2.0)],
        );
    }
}
