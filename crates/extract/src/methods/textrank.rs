//! TextRank (Mihalcea & Tarau 2004, "TextRank: Bringing Order into Texts"): PageRank, damped by 0.85, on a
//! graph whose edges are shared words over the sum of the logs of the two lengths. Words are stemmed
//! content words, and two one-word units, whose logs sum to 0, get their overlap as it is.

use crate::graph::{Graph, for_each_similar_pair};
use crate::select::Selection;
use crate::sparse::SparseMatrix;
use crate::{Input, Settings};

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    selection.take_by_score(&overlap_graph(input).page_rank(0.85));
}

pub(super) fn overlap_graph(input: &Input<'_>) -> Graph {
    let term_frequencies = SparseMatrix::content_term_frequencies(input);
    let log_lengths: Vec<f32> = term_frequencies.row_sums().into_iter().map(f32::ln).collect();
    let mut graph = Graph::new(term_frequencies.len());
    for_each_similar_pair(&term_frequencies.map(|_, _| 1.0), |i, j, shared| {
        let norm = log_lengths[i] + log_lengths[j];
        graph.add_edge(i, j, if norm > 0.0 { shared / norm } else { shared });
    });
    graph
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn the_middle_of_a_chain_ranks_first() {
        // middle = 0.15 + 0.85 * 2 * end, and end = 0.15 + 0.85 * middle / 2.
        let middle = 0.405 / 0.2775;
        let end = 0.15 + 0.425 * middle;
        let ranked = ranked("textrank", "Ash, oak. Oak, elm. Elm, yew. Rain fell.");
        assert_starts(
            &ranked,
            &[("Oak, elm.", middle), ("Ash, oak.", end), ("Elm, yew.", end), ("Rain fell.", 0.15)],
        );
    }
}
