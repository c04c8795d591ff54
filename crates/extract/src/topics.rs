//! Latent Dirichlet allocation (Blei et al. 2003), by collapsed Gibbs sampling (Griffiths & Steyvers 2004).

use crate::bags::Bags;

const UNIT_PRIOR: f32 = 0.1;
const TERM_PRIOR: f32 = 0.05;
/// A long input gets fewer sweeps, down to the first number, so that about this many draws are made.
const SWEEPS: (usize, usize) = (5, 60);
const DRAWS: usize = 5_000_000;

/// `[rows, topics]`: how many of each row's words are of each topic.
pub(crate) fn topic_counts(counts: &Bags, topics: usize, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut words = Vec::new();
    for (row, entries) in (0u32..).zip(counts.rows()) {
        entries
            .iter()
            .for_each(|&(term, count)| words.extend(std::iter::repeat_n((row, term, None), count as usize)));
    }
    let (mut of_rows, mut of_terms) = (vec![0.0; counts.len() * topics], vec![0.0; counts.columns * topics]);
    let (mut totals, mut sums) = (vec![TERM_PRIOR * counts.columns as f32; topics], vec![0.0; topics]);
    for _ in 0..(DRAWS / words.len().max(1)).clamp(SWEEPS.0, SWEEPS.1) {
        for (row, term, topic) in &mut words {
            let of_row = &mut of_rows[*row as usize * topics..][..topics];
            let of_term = &mut of_terms[*term as usize * topics..][..topics];
            if let Some(old) = topic.map(|old: u8| usize::from(old)) {
                [&mut of_row[old], &mut of_term[old], &mut totals[old]]
                    .into_iter()
                    .for_each(|count| *count -= 1.0);
            }
            let mut sum = 0.0;
            for at in 0..topics {
                sum += (of_row[at] + UNIT_PRIOR) * (of_term[at] + TERM_PRIOR) / totals[at];
                sums[at] = sum;
            }
            let point = random.f32() * sum;
            let new = sums[..topics - 1].partition_point(|&sum| sum <= point);
            [&mut of_row[new], &mut of_term[new], &mut totals[new]]
                .into_iter()
                .for_each(|count| *count += 1.0);
            *topic = Some(new as u8);
        }
    }
    of_rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_two_vocabularies_get_a_topic_each() {
        let rows = (0..20u32).map(|row| (0..6).map(move |word| row % 2 * 4 + (row / 2 + word) % 4));
        let counts = topic_counts(&Bags::count(8, rows), 2, 0);
        let first: Vec<bool> = counts.chunks(2).map(|row| row[0] > row[1]).collect();
        assert!(first.windows(2).all(|pair| pair[0] != pair[1]), "{counts:?}");
        assert_eq!(counts.iter().sum::<f32>(), 120.0);
    }
}
