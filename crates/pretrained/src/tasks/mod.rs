//! The tasks that gistr runs a model for: embedding, reranking, token scoring and generation.

mod chat;
mod cross_encoder;
mod embed;
mod generate;
mod token_scorer;

use gistr_kernels::Tensor;

pub use cross_encoder::CrossEncoder;
pub use embed::Embedder;
pub use generate::{Generator, PromptStyle};
pub use token_scorer::{ScoredToken, TokenScorer};

use crate::{Error, Result};

/// Flattens a tensor in row-major order. It is an error if any value is NaN or infinite.
fn to_finite_vec(result: gistr_kernels::Result<Tensor>) -> Result<Vec<f32>> {
    let values = result?.to_vec()?;
    if values.iter().fold(true, |all, value| all & value.is_finite()) {
        Ok(values)
    } else {
        Err(Error::NotFinite)
    }
}
