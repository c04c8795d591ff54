//! Evaluation.

pub mod estimate;
pub mod markdown;
#[cfg(feature = "perplexity")]
pub mod perplexity;
