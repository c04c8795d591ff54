//! PacSum (Zheng & Lapata 2019, "Sentence Centrality Revisited for Unsupervised Summarization"), in its
//! tf-idf form: similarities less a threshold, and a unit scores by its edges to later units less a
//! share of its edges to earlier ones. The paper tunes both numbers for each corpus; ours are fixed.

use crate::bags::Bags;
use crate::graph::each_similar_pair;
use crate::select::Selection;
use crate::{Input, Settings};

/// The threshold's place between the lowest similarity and the highest.
const BETA: f32 = 0.1;
const BACKWARD_SHARE: f32 = 0.5;

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let counts = Bags::of_content(input);
    let idf = counts.idf();
    let bags = counts.map(|id, count| count * idf[id]);
    let (mut lowest, mut highest, mut pairs) = (f32::MAX, 0.0f32, 0);
    each_similar_pair(&bags, |_, _, dot| {
        (lowest, highest, pairs) = (lowest.min(dot), highest.max(dot), pairs + 1)
    });
    if pairs == 0 || pairs < bags.len() * (bags.len() - 1) / 2 {
        lowest = 0.0;
    }
    let threshold = lowest + BETA * (highest - lowest);
    let mut scores = vec![0.0; bags.len()];
    each_similar_pair(&bags, |earlier, later, dot| {
        let edge = (dot - threshold).max(0.0);
        scores[earlier] += edge;
        scores[later] -= BACKWARD_SHARE * edge;
    });
    selection.take_by_score(&scores);
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn an_edge_credits_the_earlier_unit_and_debits_the_later() {
        let edge = 0.9 * 1.5f32.ln().powi(2);
        let ranked = ranked("pacsum", "Ash, oak. Oak, elm. Elm, yew.");
        assert_starts(&ranked, &[("Ash, oak.", edge), ("Oak, elm.", edge / 2.0), ("Elm, yew.", -edge / 2.0)]);
    }
}
