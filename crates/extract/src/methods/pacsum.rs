//! PacSum (Zheng & Lapata 2019, "Sentence Centrality Revisited for Unsupervised Summarization"), in its
//! tf-idf form. An edge's weight is a similarity minus a threshold. A unit's score is the sum of its edges to
//! later units minus a weighted sum of its edges to earlier ones. The paper tunes the threshold and that
//! weight for each corpus; ours are fixed.

use crate::graph::for_each_similar_pair;
use crate::select::Selection;
use crate::sparse::SparseMatrix;
use crate::{Input, Settings};

/// The threshold's position between the lowest similarity and the highest.
const BETA: f32 = 0.1;
const BACKWARD_WEIGHT: f32 = 0.5;

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let counts = SparseMatrix::content_term_frequencies(input);
    let idf = counts.idf();
    let vectors = counts.map(|id, count| count * idf[id]);
    let (mut lowest, mut highest, mut pairs) = (f32::MAX, 0.0f32, 0);
    for_each_similar_pair(&vectors, |_, _, dot| {
        (lowest, highest, pairs) = (lowest.min(dot), highest.max(dot), pairs + 1)
    });
    if pairs == 0 || pairs < vectors.len() * (vectors.len() - 1) / 2 {
        lowest = 0.0;
    }
    let threshold = lowest + BETA * (highest - lowest);
    let mut scores = vec![0.0; vectors.len()];
    for_each_similar_pair(&vectors, |earlier, later, dot| {
        let edge = (dot - threshold).max(0.0);
        scores[earlier] += edge;
        scores[later] -= BACKWARD_WEIGHT * edge;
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
