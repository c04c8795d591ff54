//! UnifiedRank (Wan 2010, "Towards a Unified Approach to Simultaneous Single-Document and Multi-Document
//! Summarizations"). A unit has a local score, for its own source, and a global one, for the set. Each is passed along a
//! graph of tf-idf cosines, the local within sources and the global across all of them, and each takes from both and from a
//! prior for early sentences. Units are taken by the global score; with one source the two are the same.
//!
//! The weights and the prior, 0.5 + 1 / (position + 1), are as we recall them, and were not checked against the paper.

use crate::bags::Bags;
use crate::graph::{Graph, each_similar_pair, power_iteration};
use crate::select::Selection;
use crate::{Input, Settings};

/// The shares of a score that come from its own graph, from the other's, and from the prior.
const OWN: f32 = 0.4;
const OTHER: f32 = 0.2;
const PRIOR: f32 = 0.4;

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let counts = Bags::of_content(input);
    let (count, idf) = (counts.len(), counts.idf());
    let sentence = |row: usize| input.units[input.body[row] as usize].sentence as usize;
    let (mut within, mut whole) = (Graph::new(count), Graph::new(count));
    let has_sources = input.documents.len() > 1;
    each_similar_pair(&counts.unit_tfidf(&idf), |i, j, cosine| {
        whole.link(i, j, cosine);
        if has_sources && input.sentences[sentence(i)].source == input.sentences[sentence(j)].source {
            within.link(i, j, cosine);
        }
    });
    let within = if has_sources { &within } else { &whole };
    let priors: Vec<f32> =
        (0..count).map(|row| 0.5 + 1.0 / (input.place_in_source(sentence(row)) + 2) as f32).collect();
    let (mut of_local, mut of_global) = (vec![0.0; count], vec![0.0; count]);
    let scores = power_iteration(priors.repeat(2), 1e-4, |scores, next| {
        within.pass_on(&scores[..count], &mut of_local);
        whole.pass_on(&scores[count..], &mut of_global);
        for (row, prior) in priors.iter().enumerate() {
            next[row] = OWN * of_local[row] + OTHER * of_global[row] + PRIOR * prior;
            next[count + row] = OWN * of_global[row] + OTHER * of_local[row] + PRIOR * prior;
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
