//! The model behind `auto`. It predicts the probability that a person's summary has each word and word pair of the
//! input.
//!
//! Four small MLPs run in turn. The first scores sentences from their position, shape, centrality and match to the
//! query. The second scores each term from its counts and the first one's outputs for its sentences. The third does the
//! same for pairs of adjacent terms. The fourth, for `--unit word`, predicts which words of a sentence a person would
//! keep when shortening it. `docs/model-card.md` has the details.
//!
//! This module has the features, inference and training targets. The differentiable copy of the forward pass is in
//! `gistr-train`, so a change to the networks must be made in both places.

mod coverage;
mod example;
mod features;
mod keywords;
mod matmul;
mod mlp;
mod model;
mod predict;
mod readability;
mod shortlist;
mod store;
mod words;

use fearless_simd::{Level, dispatch};

pub(crate) use coverage::Coverage;
pub use example::{Example, Outputs, ReferenceCounts, WordExample};
pub(crate) use features::{log_count, ratio};
pub use keywords::keywords;
pub(crate) use matmul::{ROW_BLOCK, dense};
pub(crate) use mlp::Row;
pub use mlp::{Layer, Mlp};
pub(crate) use model::MESSAGE_WIDTH;
pub use model::{EMBEDDING_DIM, MLPS, Model, UNKNOWN, USE_LOGITS};
pub(crate) use predict::{LEXICAL_FEATURES, QUERY_FREE_FEATURES, Salience};
pub use predict::{MAX_SQUASHED, PROBABILITY_SCALE, mean_scale};
pub(crate) use readability::{
    Flaw, depends_on_previous, ends_unfinished, flaw_of, is_notice, names_document,
};
pub use shortlist::{ListedWord, Shortlist};
pub use store::ModelError;
pub(crate) use words::keep_probs;

/// Approximates ln(x) to about 1e-4, for x over 0. Unlike the system's, it vectorizes and gives the same result on
/// every platform.
#[inline(always)]
pub(crate) const fn ln(x: f32) -> f32 {
    let bits = x.to_bits();
    let exponent = (bits >> 23) as i32 - 127;
    let mantissa = f32::from_bits(bits & 0x007F_FFFF | 0x3F80_0000);
    let t = (mantissa - 1.0) / (mantissa + 1.0);
    let t2 = t * t;
    exponent as f32 * std::f32::consts::LN_2 + t * (2.0 + t2 * (2.0 / 3.0 + t2 * 0.432))
}

/// Approximates the sigmoid of each of `logits` to a relative error of about 1e-4, in a loop that vectorizes.
pub(crate) fn sigmoids(logits: &[f32]) -> Vec<f32> {
    let mut probs = logits.to_vec();
    dispatch!(Level::new(), _simd => for value in &mut probs {
        // exp2 is split into an integer power, built from bits, and a polynomial in the fractional part.
        const ROUNDER: f32 = 12_582_912.0;
        let power = -value.clamp(-30.0, 30.0) * std::f32::consts::LOG2_E;
        let whole = power + ROUNDER;
        let x = (power - (whole - ROUNDER)) * std::f32::consts::LN_2;
        let scale = f32::from_bits(whole.to_bits().wrapping_add(127) << 23);
        *value = 1.0 / (1.0 + scale * (1.0 + x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0))))));
    });
    probs
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_fast_sigmoid_is_accurate() {
        let logits: Vec<f32> = (-250..250).map(|step| step as f32 / 10.0).collect();
        for (&logit, probability) in logits.iter().zip(super::sigmoids(&logits)) {
            assert!((probability * (1.0 + (-logit).exp()) - 1.0).abs() < 1e-4, "{logit}");
        }
    }

    #[test]
    fn the_fast_logarithm_is_accurate() {
        for step in 1..4000 {
            let x = step as f32 * step as f32 / 1000.0;
            assert!((super::ln(x) - x.ln()).abs() < 2e-4, "{x}");
        }
    }
}
