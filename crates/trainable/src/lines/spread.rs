//! How evenly some symbols are used, so that a collapsed code shows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How evenly some symbols are used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// How many different ones there are.
    pub used: usize,
    /// The exponential of their entropy: how many, used equally, would say as much.
    pub perplexity: f64,
}

impl Spread {
    /// Of these.
    pub fn of(symbols: impl IntoIterator<Item = u32>) -> Self {
        let mut counts = BTreeMap::<u32, f64>::new();
        symbols.into_iter().for_each(|symbol| *counts.entry(symbol).or_default() += 1.0);
        let total: f64 = counts.values().sum();
        let entropy: f64 = counts.values().map(|count| count / total * (total / count).ln()).sum();
        Self { used: counts.len(), perplexity: entropy.exp() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collapse_has_a_perplexity_of_one() {
        assert_eq!(Spread::of([7; 9]), Spread { used: 1, perplexity: 1.0 });
        let uneven = Spread::of([1, 1, 2, 3]);
        assert!(uneven.used == 3 && (uneven.perplexity - 8f64.sqrt()).abs() < 1e-9);
    }
}
