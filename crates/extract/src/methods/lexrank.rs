//! LexRank (Erkan & Radev 2004, "LexRank: Graph-based Lexical Centrality as Salience in Text
//! Summarization"): PageRank, with damping 0.85, on the graph of tf-idf cosines over 0.1, each unit
//! linked to itself too. idf comes from the input's units, not from a corpus.

use crate::graph::{Graph, for_each_similar_pair};
use crate::select::Selection;
use crate::sparse::SparseMatrix;
use crate::{Input, Settings};

const THRESHOLD: f32 = 0.1;

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let counts = SparseMatrix::content_term_frequencies(input);
    let idf = counts.idf();
    let vectors = counts.normalized_tfidf(&idf);
    let mut graph = Graph::new(vectors.len());
    (0..vectors.len()).filter(|&i| !vectors.row(i).is_empty()).for_each(|i| graph.add_edge(i, i, 1.0));
    for_each_similar_pair(&vectors, |i, j, cosine| {
        if cosine > THRESHOLD {
            graph.add_edge(i, j, 1.0);
        }
    });
    selection.take_by_score(&graph.page_rank(0.85));
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn the_middle_of_a_chain_ranks_first() {
        // Degrees 2, 3, 2. end = 0.15 + 0.85 * (end / 2 + middle / 3), and middle + 2 * end = 3.
        let end = 1.0 / (0.575 + 1.7 / 3.0);
        let ranked = ranked("lexrank", "Ash, oak. Oak, elm. Elm, yew.");
        assert_starts(&ranked, &[("Oak, elm.", 3.0 - 2.0 * end), ("Ash, oak.", end), ("Elm, yew.", end)]);
    }
}
