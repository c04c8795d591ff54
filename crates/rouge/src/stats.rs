//! Confidence intervals and significance tests for scores. The same seed always gives the same result.

use fastrand::Rng;

const RESAMPLES: usize = 2_000;
const PERMUTATIONS: usize = 9_999;

/// The 95% percentile-bootstrap interval of the mean of `values`; `(0, 0)` if there are none.
pub fn bootstrap_interval(values: &[f64], seed: u64) -> (f64, f64) {
    ratio_interval(&Vec::from_iter(values.iter().map(|&value| (value, 1.0))), seed)
}

/// Returns the 95% percentile-bootstrap interval of a ratio of sums, such as total loss over total tokens.
/// Each pair is one row's numerator and denominator. No pairs give `(0, 0)`.
pub fn ratio_interval(pairs: &[(f64, f64)], seed: u64) -> (f64, f64) {
    if pairs.is_empty() {
        return (0.0, 0.0);
    }
    let means = resampled_ratios(pairs, RESAMPLES, seed);
    let tail = RESAMPLES / 40;
    (means[tail], means[RESAMPLES - 1 - tail])
}

/// Returns the sorted means of `count` bootstrap resamples for each column. The columns must have equal
/// lengths, so that they share the same resampled rows.
pub fn resampled_means(columns: &[Vec<f64>], count: usize, seed: u64) -> Vec<Vec<f64>> {
    let means = |values: &Vec<f64>| {
        resampled_ratios(&Vec::from_iter(values.iter().map(|&value| (value, 1.0))), count, seed)
    };
    columns.iter().map(means).collect()
}

fn resampled_ratios(pairs: &[(f64, f64)], resamples: usize, seed: u64) -> Vec<f64> {
    let mut rng = Rng::with_seed(seed);
    let count = pairs.len() as u64;
    let mut resampled_mean = || {
        let sample = (0..count).map(|_| pairs[rng.u64(..count) as usize]);
        let (numerator, denominator) =
            sample.fold((0.0, 0.0), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1));
        numerator / denominator
    };
    let mut means: Vec<f64> = (0..resamples).map(|_| resampled_mean()).collect();
    means.sort_by(f64::total_cmp);
    means
}

/// The two-sided p-value for "`a` and `b` have the same mean", where `a[i]` and `b[i]` score the same row.
///
/// This is a paired randomization test, so the smallest result is 0.0001. Unpaired values are ignored.
pub fn paired_p_value(a: &[f64], b: &[f64], seed: u64) -> f64 {
    let differences: Vec<f64> = a.iter().zip(b).map(|(a, b)| a - b).collect();
    // Sums that tie with the observed one must count, whatever their rounding.
    let tolerance = 1e-12 * differences.iter().map(|difference| difference.abs()).sum::<f64>();
    let observed = differences.iter().sum::<f64>().abs() - tolerance;
    let mut rng = Rng::with_seed(seed);
    let mut permuted_sum = || differences.iter().map(|&d| if rng.bool() { d } else { -d }).sum::<f64>();
    let less_extreme = (0..PERMUTATIONS).filter(|_| permuted_sum().abs() < observed).count();
    (PERMUTATIONS + 1 - less_extreme) as f64 / (PERMUTATIONS + 1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_matches_the_normal_approximation() {
        let coin: Vec<f64> = (0..400).map(|toss| f64::from(toss % 2)).collect();
        let (low, high) = bootstrap_interval(&coin, 7);
        let margin = 1.96 * 0.5 / 20.0;
        assert!(
            (low - (0.5 - margin)).abs() < 0.006 && (high - (0.5 + margin)).abs() < 0.006,
            "{low} {high}"
        );
        assert_eq!(bootstrap_interval(&coin, 7), (low, high));
    }

    #[test]
    fn five_equal_wins_are_as_likely_as_five_equal_coins() {
        let (a, b) = ([0.3; 5], [0.1; 5]);
        assert!((paired_p_value(&a, &b, 7) - 2.0 / 32.0).abs() < 0.01);
        assert_eq!(paired_p_value(&a, &b, 7), paired_p_value(&b, &a, 7));
    }

    #[test]
    fn no_evidence_gives_no_significance() {
        assert_eq!(paired_p_value(&[0.2, 0.4], &[0.2, 0.4], 0), 1.0);
        assert_eq!(paired_p_value(&[], &[], 0), 1.0);
        assert_eq!(bootstrap_interval(&[], 0), (0.0, 0.0));
        assert_eq!(bootstrap_interval(&[0.25], 0), (0.25, 0.25));
    }
}
