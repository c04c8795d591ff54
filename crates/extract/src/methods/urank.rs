//! UnifiedRank (Wan 2010, "Towards a Unified Approach to Simultaneous Single-Document and Multi-Document
//! Summarizations"). A unit has a local score, for its own source, and a global one, for the set. Both are
//! propagated over a graph of tf-idf cosines, the local within sources and the global across all of them.
//! Each update mixes the two with a prior for early sentences. Units are ranked by the global score; with one
//! source the two are equal.
//!
//! The weights and the prior, 0.5 + 1 / (position + 1), are as we recall them, and were not checked against
//! the paper.

use crate::graph::{Graph, for_each_similar_pair, power_iteration};
use crate::select::Selection;
use crate::sparse::SparseMatrix;
use crate::{Input, Settings};

/// The shares of a score that come from its own graph, from the other's, and from the prior.
const OWN_GRAPH_WEIGHT: f32 = 0.4;
const OTHER_GRAPH_WEIGHT: f32 = 0.2;
const PRIOR_WEIGHT: f32 = 0.4;

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let counts = SparseMatrix::content_term_frequencies(input);
    let (count, idf) = (counts.len(), counts.idf());
    let sentence = |row: usize| input.units[input.body[row] as usize].sentence as usize;
    let (mut local_graph, mut global_graph) = (Graph::new(count), Graph::new(count));
    let is_multi_document = input.documents.len() > 1;
    for_each_similar_pair(&counts.normalized_tfidf(&idf), |i, j, cosine| {
        global_graph.add_edge(i, j, cosine);
        if is_multi_document && input.sentences[sentence(i)].source == input.sentences[sentence(j)].source {
            local_graph.add_edge(i, j, cosine);
        }
    });
    let local_graph = if is_multi_document { &local_graph } else { &global_graph };
    let priors: Vec<f32> =
        (0..count).map(|row| 0.5 + 1.0 / (input.position_in_source(sentence(row)) + 2) as f32).collect();
    let (mut from_local, mut from_global) = (vec![0.0; count], vec![0.0; count]);
    let scores = power_iteration(priors.repeat(2), 1e-4, |scores, next| {
        local_graph.propagate(&scores[..count], &mut from_local);
        global_graph.propagate(&scores[count..], &mut from_global);
        for (row, prior) in priors.iter().enumerate() {
            next[row] = OWN_GRAPH_WEIGHT * from_local[row]
                + OTHER_GRAPH_WEIGHT * from_global[row]
                + PRIOR_WEIGHT * prior;
            next[count + row] = OWN_GRAPH_WEIGHT * from_global[row]
                + OTHER_GRAPH_WEIGHT * from_local[row]
                + PRIOR_WEIGHT * prior;
        }
    });
    selection.take_by_score(&scores[count..]);
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn the_middle_of_a_chain_ranks_first_and_the_earlier_end_next() {
        // The priors are 1, 5/6 and 3/4. middle = 0.6 (first + last) + 0.4 * 5/6, and an end is 0.3 middle + 0.4 prior.
        let middle = (0.6 * 0.7 + 1.0 / 3.0) / (1.0 - 0.36);
        let ranked = ranked("urank", "Ash, oak. Oak, elm. Elm, yew.");
        assert_starts(
            &ranked,
            &[("Oak, elm.", middle), ("Ash, oak.", 0.3 * middle + 0.4), ("Elm, yew.", 0.3 * middle + 0.3)],
        );
    }
}
