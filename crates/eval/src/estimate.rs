//! A score with its interval.

use std::fmt;

use gistr_rouge::stats::bootstrap_interval;
use serde::Serialize;

/// A mean and its 95% bootstrap interval, in %.
#[derive(Serialize)]
pub struct Estimate {
    pub mean: f64,
    low: f64,
    high: f64,
}

impl Estimate {
    pub fn of(values: &[f64]) -> Self {
        let (low, high) = bootstrap_interval(values, 0);
        Self { mean: 100.0 * mean(values), low: 100.0 * low, high: 100.0 * high }
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.mean.fmt(f)?;
        write!(f, " ±{:.1}", (self.high - self.low) / 2.0)
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
