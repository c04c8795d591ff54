//! Usage statistics of latent symbols, which reveal codebook collapse.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How evenly a set of symbols is used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SymbolUsage {
    /// The number of distinct symbols.
    pub used: usize,
    /// The exponential of their entropy, which is the effective number of symbols in use.
    pub perplexity: f64,
}

impl SymbolUsage {
    /// Computes the statistics of all the occurrences in `symbols`.
    pub fn from_symbols(symbols: impl IntoIterator<Item = u32>) -> Self {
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
    fn a_collapsed_codebook_has_a_perplexity_of_one() {
        assert_eq!(SymbolUsage::from_symbols([7; 9]), SymbolUsage { used: 1, perplexity: 1.0 });
        let uneven = SymbolUsage::from_symbols([1, 1, 2, 3]);
        assert!(uneven.used == 3 && (uneven.perplexity - 8f64.sqrt()).abs() < 1e-9);
    }
}
