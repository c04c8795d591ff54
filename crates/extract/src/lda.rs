//! Latent Dirichlet allocation (Blei et al. 2003), by collapsed Gibbs sampling (Griffiths & Steyvers 2004).

use crate::sparse::SparseMatrix;

/// The Dirichlet priors on a unit's topics (α) and on a topic's terms (β).
const UNIT_PRIOR: f32 = 0.1;
const TERM_PRIOR: f32 = 0.05;
/// The minimum and maximum number of Gibbs sweeps. A long input gets fewer, to draw about `TARGET_SAMPLES`
/// samples.
const SWEEPS: (usize, usize) = (5, 60);
const TARGET_SAMPLES: usize = 5_000_000;

/// Returns a row-major `[rows, topics]` matrix of how many of each row's words are assigned to each topic.
pub(crate) fn topic_counts(counts: &SparseMatrix, topics: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut words = Vec::new();
    for (row, entries) in (0u32..).zip(counts.rows()) {
        entries
            .iter()
            .for_each(|&(term, count)| words.extend(std::iter::repeat_n((row, term, None), count as usize)));
    }
    let (mut row_topic_counts, mut term_topic_counts) =
        (vec![0.0; counts.len() * topics], vec![0.0; counts.columns * topics]);
    let (mut topic_totals, mut cumulative) =
        (vec![TERM_PRIOR * counts.columns as f32; topics], vec![0.0; topics]);
    for _ in 0..(TARGET_SAMPLES / words.len().max(1)).clamp(SWEEPS.0, SWEEPS.1) {
        gistr_sync::checkpoint();

        for (row, term, topic) in &mut words {
            let row_topics = &mut row_topic_counts[*row as usize * topics..][..topics];
            let term_topics = &mut term_topic_counts[*term as usize * topics..][..topics];
            if let Some(old) = topic.map(|old: u8| usize::from(old)) {
                [&mut row_topics[old], &mut term_topics[old], &mut topic_totals[old]]
                    .into_iter()
                    .for_each(|count| *count -= 1.0);
            }
            let mut sum = 0.0;
            for k in 0..topics {
                sum += (row_topics[k] + UNIT_PRIOR) * (term_topics[k] + TERM_PRIOR) / topic_totals[k];
                cumulative[k] = sum;
            }
            let point = rng.f32() * sum;
            let new = cumulative[..topics - 1].partition_point(|&sum| sum <= point);
            [&mut row_topics[new], &mut term_topics[new], &mut topic_totals[new]]
                .into_iter()
                .for_each(|count| *count += 1.0);
            *topic = Some(new as u8);
        }
    }
    row_topic_counts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_two_vocabularies_get_a_topic_each() {
        let rows = (0..20u32).map(|row| (0..6).map(move |word| row % 2 * 4 + (row / 2 + word) % 4));
        let counts = topic_counts(&SparseMatrix::from_terms(8, rows), 2, 0);
        let first: Vec<bool> = counts.chunks(2).map(|row| row[0] > row[1]).collect();
        assert!(first.windows(2).all(|pair| pair[0] != pair[1]), "{counts:?}");
        assert_eq!(counts.iter().sum::<f32>(), 120.0);
    }
}
