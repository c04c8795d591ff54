//! Maximal marginal relevance (Carbonell & Goldstein 1998, "The Use of MMR, Diversity-Based Reranking
//! for Reordering Documents and Producing Summaries"): λ times the tf-idf cosine to the query, minus 1 - λ
//! times the highest cosine to a kept unit. With no query or title, the input's centroid stands in.

use crate::select::{Gain, Selection};
use crate::sparse::SparseMatrix;
use crate::{Input, Settings};

const LAMBDA: f32 = 0.7;

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let counts = SparseMatrix::content_term_frequencies(input);
    let idf = counts.idf();
    let vectors = counts.normalized_tfidf(&idf);
    let target = input.terms().query_terms(input).map_or_else(
        || vectors.column_sums(),
        |query_terms| {
            let mut target = vec![0.0; vectors.columns];
            query_terms.iter().for_each(|&id| target[id as usize] = idf[id as usize]);
            target
        },
    );
    let norm = target.iter().map(|weight| weight * weight).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    let relevance = vectors.mul_vector(&target).iter().map(|dot| dot / norm).collect();
    let zeros = vec![0.0; vectors.len()];
    selection.take_greedily(&mut Mmr {
        postings: vectors.transposed(),
        vectors,
        relevance,
        max_similarity: zeros.clone(),
        dots: zeros,
    });
}

struct Mmr {
    vectors: SparseMatrix,
    postings: SparseMatrix,
    relevance: Vec<f32>,
    /// Each unit's highest cosine to a kept one.
    max_similarity: Vec<f32>,
    dots: Vec<f32>,
}

impl Gain for Mmr {
    fn gain(&mut self, row: usize) -> f32 {
        LAMBDA * self.relevance[row] - (1.0 - LAMBDA) * self.max_similarity[row]
    }

    fn keep(&mut self, row: usize) {
        for &(id, weight) in self.vectors.row(row).iter().filter(|(_, weight)| *weight > 0.0) {
            self.postings
                .row(id as usize)
                .iter()
                .for_each(|&(other, other_weight)| self.dots[other as usize] += weight * other_weight);
        }
        self.max_similarity
            .iter_mut()
            .zip(&mut self.dots)
            .for_each(|(max_similarity, dot)| *max_similarity = max_similarity.max(std::mem::take(dot)));
    }
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn a_near_copy_loses_to_something_new() {
        // Every word has the same idf, so each unit's cosine to the query is 1/2, and to its duplicate 1.
        let ranked = ranked_for("mmr", "Oak fell. Fell oak. Elm stood. Stood elm.", "oak elm");
        assert_starts(&ranked, &[("Oak fell.", 0.35), ("Elm stood.", 0.35), ("Fell oak.", 0.05)]);
    }
}
