//! What gistr asks of a model, with text in and numbers or text out.

mod chat;
mod embed;
mod generate;
mod pairs;
mod tokens;

use candle_core::Tensor;

pub use embed::Embedder;
pub use generate::{Generator, Style};
pub use pairs::CrossEncoder;
pub use tokens::{ScoredToken, TokenScorer};

use crate::{Error, Result};

/// A result's numbers, row after row.
fn numbers(result: candle_core::Result<Tensor>) -> Result<Vec<f32>> {
    let numbers: Vec<f32> = result?.flatten_all()?.to_vec1()?;
    if numbers.iter().fold(true, |all, number| all & number.is_finite()) {
        Ok(numbers)
    } else {
        Err(Error::NotFinite)
    }
}
