//! Top-k, top-p and min-p sampling.

/// Restricts sampling to the most probable tokens.
///
/// A token must pass every filter that is set. With no filters, any token may be sampled.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sampler {
    /// Keeps this many of the most probable tokens (Fan et al. 2018).
    pub top_k: Option<usize>,
    /// Keeps the fewest tokens that exceed this fraction of the total probability (Holtzman et al. 2020).
    /// The total is that of all tokens, before the other filters apply.
    pub top_p: Option<f32>,
    /// Keeps the tokens with at least this fraction of the highest probability (Nguyen et al. 2025).
    pub min_p: Option<f32>,
}

impl Sampler {
    /// Top-k sampling with `k = 10`, the setting of Fan et al. 2018.
    pub const TOP_TEN: Self = Self { top_k: Some(10), top_p: None, min_p: None };

    /// Samples an index of `probabilities`, which need not sum to 1. `uniform` is a random number in `[0, 1)`.
    ///
    /// Returns `None` if no token passes the filters, as when all probabilities are 0.
    pub fn sample(&self, probabilities: &[f32], uniform: f32) -> Option<u32> {
        let total = probabilities.iter().sum::<f32>();
        let max = probabilities.iter().copied().fold(0.0, f32::max);
        let threshold = (max * self.min_p.unwrap_or(0.0)).max(f32::MIN_POSITIVE);
        let mut kept: Vec<(f32, u32)> =
            probabilities.iter().copied().zip(0..).filter(|&(p, _)| p >= threshold).collect();
        let descending = |a: &(f32, u32), b: &(f32, u32)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        if let Some(k) = self.top_k.filter(|&k| k < kept.len()) {
            kept.select_nth_unstable_by(k, descending);
            kept.truncate(k);
        }
        kept.sort_unstable_by(descending);
        if let Some(top_p) = self.top_p {
            kept.truncate(1 + sample_index(kept.iter().map(|(p, _)| *p), top_p * total));
        }
        let weights = kept.iter().map(|(p, _)| *p);
        kept.get(sample_index(weights.clone(), uniform * weights.sum::<f32>())).map(|(_, id)| *id)
    }
}

/// Returns the first index at which the cumulative sum of `probabilities` exceeds `point`, or the last index
/// if it never does. A `point` that is uniform between 0 and their sum samples from the distribution.
pub(super) fn sample_index(probabilities: impl ExactSizeIterator<Item = f32>, mut point: f32) -> usize {
    let last = probabilities.len().saturating_sub(1);
    let exceeds = |probability: f32| {
        point -= probability;
        point < 0.0
    };
    probabilities.map(exceeds).position(|has_exceeded| has_exceeded).unwrap_or(last)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_filter_keeps_its_tokens_in_their_original_proportions() {
        let counts = |top_k, top_p, min_p| {
            let (sampler, mut counts) = (Sampler { top_k, top_p, min_p }, [0; 5]);
            for i in 0..630 {
                let token = sampler.sample(&[0.2, 0.8, 0.0, 0.6, 0.4], (i as f32 + 0.5) / 630.0);
                counts[token.unwrap() as usize] += 1;
            }
            counts
        };
        assert_eq!(counts(None, None, None), [63, 252, 0, 189, 126]);
        assert_eq!(counts(Some(2), None, None), [0, 360, 0, 270, 0]);
        assert_eq!(counts(None, Some(0.75), None), [0, 280, 0, 210, 140]);
        assert_eq!(counts(None, None, Some(0.6)), [0, 360, 0, 270, 0]);
        assert_eq!(counts(Some(3), Some(0.1), Some(0.3)), [0, 630, 0, 0, 0]);
        assert_eq!(Sampler::default().sample(&[0.0; 3], 0.5), None);
    }

    #[test]
    fn sample_index_inverts_the_cumulative_sum_and_falls_back_to_the_last_index() {
        let index = |point| sample_index([0.25, 0.0, 0.5].into_iter(), point);
        assert_eq!([0.0, 0.24, 0.25, 0.9].map(index), [0, 0, 2, 2]);
    }
}
