//! Luhn 1958, "The Automatic Creation of Literature Abstracts": significant words, with at most four
//! others between neighbours, form a cluster, worth their number squared over its length. A unit scores
//! its best cluster. A significant word is a content word that the input has more than once.

use crate::select::Selection;
use crate::{Input, Settings};

const MAX_GAP: usize = 4;

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let terms = input.terms();
    let mut counts = vec![0u32; terms.len()];
    terms.tokens.iter().for_each(|&id| counts[id as usize] += u32::from(!terms.is_stop_word(id)));
    let best_cluster = |&unit: &u32| {
        let (mut best, mut first, mut last, mut significant) = (0.0f32, 0, 0, 0);
        for (position, _) in
            terms.of_unit(input, unit).iter().enumerate().filter(|(_, id)| counts[**id as usize] > 1)
        {
            if significant == 0 || position - last > MAX_GAP + 1 {
                (first, significant) = (position, 0);
            }
            (last, significant) = (position, significant + 1);
            best = best.max((significant as f32).powi(2) / (last - first + 1) as f32);
        }
        best
    };
    selection.take_by_score(&input.body.iter().map(best_cluster).collect::<Vec<_>>());
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn a_wide_gap_ends_a_cluster() {
        let ranked = ranked("luhn", "Oak is as it was before elm. Oak and elm. Rain fell.");
        assert_starts(
            &ranked,
            &[("Oak and elm.", 4.0 / 3.0), ("Oak is as it was before elm.", 1.0), ("Rain fell.", 0.0)],
        );
    }
}
