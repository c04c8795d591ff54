//! The tasks that gistr runs a model for: embedding, reranking, token scoring and generation.

mod chat;
mod cross_encoder;
mod embed;
mod generate;
mod token_scorer;

use candle_core::Tensor;

pub use cross_encoder::CrossEncoder;
pub use embed::Embedder;
pub use generate::{Generator, PromptStyle};
pub use token_scorer::{ScoredToken, TokenScorer};

use crate::{Error, Result};

/// Flattens a tensor in row-major order. It is an error if any value is NaN or infinite.
fn to_finite_vec(result: candle_core::Result<Tensor>) -> Result<Vec<f32>> {
    let values: Vec<f32> = result?.flatten_all()?.to_vec1()?;
    if values.iter().fold(true, |all, value| all & value.is_finite()) {
        Ok(values)
    } else {
        Err(Error::NotFinite)
    }
}
