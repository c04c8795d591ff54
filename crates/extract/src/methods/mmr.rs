//! Maximal marginal relevance (Carbonell & Goldstein 1998, "The Use of MMR, Diversity-Based Reranking
//! for Reordering Documents and Producing Summaries"): λ times the tf-idf cosine to the query, less 1 - λ
//! times the highest cosine to a kept unit. With no query or title, the input's centroid stands in.

use crate::bags::Bags;
use crate::select::{Gain, Selection};
use crate::{Input, Settings};

const LAMBDA: f32 = 0.7;

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let counts = Bags::of_content(input);
    let idf = counts.idf();
    let bags = counts.unit_tfidf(&idf);
    let target = input.terms().focus(input).map_or_else(
        || bags.column_sums(),
        |focus| {
            let mut target = vec![0.0; bags.columns];
            focus.iter().for_each(|&id| target[id as usize] = idf[id as usize]);
            target
        },
    );
    let norm = target.iter().map(|weight| weight * weight).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    let relevance = bags.times(&target).iter().map(|dot| dot / norm).collect();
    let zeros = vec![0.0; bags.len()];
    selection.take_greedily(&mut Marginal {
        postings: bags.transposed(),
        bags,
        relevance,
        nearest: zeros.clone(),
        dots: zeros,
    });
}

struct Marginal {
    bags: Bags,
    postings: Bags,
    relevance: Vec<f32>,
    /// Each unit's highest cosine to a kept one.
    nearest: Vec<f32>,
    dots: Vec<f32>,
}

impl Gain for Marginal {
    fn gain(&mut self, row: usize) -> f32 {
        LAMBDA * self.relevance[row] - (1.0 - LAMBDA) * self.nearest[row]
    }

    fn keep(&mut self, row: usize) {
        for &(id, weight) in self.bags.row(row).iter().filter(|(_, weight)| *weight > 0.0) {
            self.postings
                .row(id as usize)
                .iter()
                .for_each(|&(other, theirs)| self.dots[other as usize] += weight * theirs);
        }
        self.nearest
            .iter_mut()
            .zip(&mut self.dots)
            .for_each(|(nearest, dot)| *nearest = nearest.max(std::mem::take(dot)));
    }
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn a_near_copy_loses_to_something_new() {
        // Every word has the same idf, so each unit's cosine to the query is 1/2, and to its twin 1.
        let ranked = ranked_for("mmr", "Oak fell. Fell oak. Elm stood. Stood elm.", "oak elm");
        assert_starts(&ranked, &[("Oak fell.", 0.35), ("Elm stood.", 0.35), ("Fell oak.", 0.05)]);
    }
}
