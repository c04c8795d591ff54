//! Latent semantic analysis (Steinberger & Ježek 2004, "Using Latent Semantic Analysis in Text
//! Summarization and Summary Evaluation"): a unit scores the length of its vector over the topics whose
//! singular values are at least half the largest, each weighted by that value. The matrix holds counts of
//! content words. At most four topics are found, by power iteration, so that time stays linear.

use crate::graph::power_iteration;
use crate::select::Selection;
use crate::sparse::SparseMatrix;
use crate::{Input, Settings};

const MAX_TOPICS: usize = 4;

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    let matrix = SparseMatrix::content_term_frequencies(input);
    let mut loadings = vec![0.0; matrix.columns];
    // Each topic's squared singular value, and its singular vector over the units.
    let mut topics: Vec<(f32, Vec<f32>)> = Vec::new();
    let mut rng = fastrand::Rng::with_seed(1);
    while topics.len() < MAX_TOPICS.min(matrix.len()) {
        gistr_sync::checkpoint();

        let mut eigenvalue = 0.0;
        let start = (0..matrix.len()).map(|_| 0.5 + f32::from(rng.u8(..)) / 256.0).collect();
        let vector = power_iteration(start, 1e-3, |vector, next| {
            loadings.fill(0.0);
            for (row, weight) in matrix.rows().zip(vector) {
                row.iter().for_each(|&(id, count)| loadings[id as usize] += count * weight);
            }
            next.copy_from_slice(&matrix.mul_vector(&loadings));
            for (_, earlier) in &topics {
                let projection = dot(earlier, next);
                next.iter_mut().zip(earlier).for_each(|(entry, other)| *entry -= projection * other);
            }
            eigenvalue = dot(next, next).sqrt();
            next.iter_mut().for_each(|entry| *entry /= eigenvalue.max(1e-6));
        });
        if topics.first().is_some_and(|(largest, _)| eigenvalue < largest / 4.0) {
            break;
        }
        topics.push((eigenvalue, vector));
    }
    let length = |row: usize| {
        topics.iter().map(|(eigenvalue, vector)| eigenvalue * vector[row].powi(2)).sum::<f32>().sqrt()
    };
    selection.take_by_score(&(0..matrix.len()).map(length).collect::<Vec<_>>());
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn a_minor_topic_does_not_count() {
        // No word is shared, so the singular values are the rows' lengths: 1, 3 and 2. 1 is under half of 3.
        let ranked = ranked("lsa", "Ash. Oak, oak, oak. Elm, elm.");
        assert_starts(&ranked, &[("Oak, oak, oak.", 3.0), ("Elm, elm.", 2.0), ("Ash.", 0.0)]);
    }
}
