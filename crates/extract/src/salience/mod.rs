//! The model behind `auto`: how likely each word and word pair of the input is to be in a person's summary.
//!
//! Four small networks run in turn. The first scores sentences from their place, shape, centrality and
//! match to the query. The second scores each term from its counts and what the first said of its
//! sentences. The third does the same for pairs of terms. The fourth, for `--unit word`, says which words
//! of a sentence a person would keep when shortening it. `docs/model-card.md` has the details.

mod coverage;
mod features;
mod keywords;
mod learn;
mod mlp;
mod model;
mod predict;
mod product;
mod readability;
mod shortlist;
mod store;
mod words;

use fearless_simd::{Level, dispatch};

pub(crate) use coverage::Coverage;
pub use keywords::keywords;
pub use learn::{Example, Gradient};
pub use model::{EMBEDDING, Model};
pub(crate) use predict::Salience;
pub(crate) use readability::{Flaw, flaw_of, is_notice, leans_on_previous};
pub use shortlist::{ListedWord, Shortlist};
pub use store::ModelError;
pub(crate) use words::keep_chances;

/// ln(x) to about 1e-4, for x over 0. Unlike the system's, it vectorizes and is the same everywhere.
#[inline(always)]
pub(crate) const fn ln(x: f32) -> f32 {
    let bits = x.to_bits();
    let exponent = (bits >> 23) as i32 - 127;
    let mantissa = f32::from_bits(bits & 0x007F_FFFF | 0x3F80_0000);
    let t = (mantissa - 1.0) / (mantissa + 1.0);
    let t2 = t * t;
    exponent as f32 * std::f32::consts::LN_2 + t * (2.0 + t2 * (2.0 / 3.0 + t2 * 0.432))
}

pub(crate) fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

/// The sigmoid of each of `logits`, to about 1e-4 of its value, in a loop that vectorizes.
pub(crate) fn sigmoids(logits: &[f32]) -> Vec<f32> {
    let mut chances = logits.to_vec();
    dispatch!(Level::new(), _simd => for value in &mut chances {
        // 2 to a power is 2 to its whole part, made from bits, times a polynomial in the rest.
        const ROUNDER: f32 = 12_582_912.0;
        let power = -value.clamp(-30.0, 30.0) * std::f32::consts::LOG2_E;
        let whole = power + ROUNDER;
        let x = (power - (whole - ROUNDER)) * std::f32::consts::LN_2;
        let scale = f32::from_bits(whole.to_bits().wrapping_add(127) << 23);
        *value = 1.0 / (1.0 + scale * (1.0 + x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0))))));
    });
    chances
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_quick_sigmoid_is_close() {
        let logits: Vec<f32> = (-250..250).map(|step| step as f32 / 10.0).collect();
        for (&logit, chance) in logits.iter().zip(super::sigmoids(&logits)) {
            assert!((chance / super::sigmoid(logit) - 1.0).abs() < 1e-4, "{logit}");
        }
    }

    #[test]
    fn the_quick_logarithm_is_close() {
        for step in 1..4000 {
            let x = step as f32 * step as f32 / 1000.0;
            assert!((super::ln(x) - x.ln()).abs() < 2e-4, "{x}");
        }
    }
}
