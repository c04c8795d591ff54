//! A mean with its confidence interval.

use std::fmt;

use gistr_rouge::stats::bootstrap_interval;
use serde::Serialize;

/// A mean and its 95% bootstrap interval. `Display` gives the mean, and half of the interval after a ±.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    /// The mean of the values.
    pub mean: f64,
    /// The lower end of the interval.
    pub low: f64,
    /// The upper end of the interval.
    pub high: f64,
}

impl Estimate {
    /// Estimates the mean of `values`, which must not be empty. `seed` is for the bootstrap.
    pub fn of(values: &[f64], seed: u64) -> Self {
        let (low, high) = bootstrap_interval(values, seed);
        Self { mean: mean(values), low, high }
    }

    /// Converts fractions to percentages.
    #[must_use]
    pub fn in_percent(self) -> Self {
        Self { mean: 100.0 * self.mean, low: 100.0 * self.low, high: 100.0 * self.high }
    }

    /// Formats the mean and its interval, as in `31.25 (30.1-32.4)`.
    pub(crate) fn with_bounds(self, mean_digits: usize, bound_digits: usize) -> String {
        format!("{:.mean_digits$} ({:.bound_digits$}-{:.bound_digits$})", self.mean, self.low, self.high)
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.mean.fmt(f)?;
        write!(f, " ±{:.1}", (self.high - self.low) / 2.0)
    }
}

/// The arithmetic mean, which is NaN for no values.
pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
