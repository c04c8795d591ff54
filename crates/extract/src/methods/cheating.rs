//! The cheating extractor of Liu et al. 2018: units by their recall of the reference's bigrams, each on
//! its own. With several references, the best counts.

use crate::overlap::Reference;
use crate::select::Selection;
use crate::{Input, Settings};

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let terms = input.terms();
    let mut references: Vec<_> =
        input.context.references.iter().map(|text| Reference::new(&terms.phrase(text).ids)).collect();
    let recall = |&unit: &u32| {
        let bigram_recall = |reference: &mut Reference| {
            reference.matches(terms.of_unit(input, unit))[1] as f32 / reference.totals[1].max(1) as f32
        };
        references.iter_mut().map(bigram_recall).fold(0.0, f32::max)
    };
    selection.take_by_score(&input.body.iter().map(recall).collect::<Vec<_>>());
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn only_bigrams_count() {
        let ranked = ranked_against(
            "cheating",
            "Shut roads held. Roads shut. The dam held.",
            "The dam held, roads shut.",
        );
        assert_starts(&ranked, &[("The dam held.", 0.5), ("Roads shut.", 0.25), ("Shut roads held.", 0.0)]);
    }
}
