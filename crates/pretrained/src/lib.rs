//! Pretrained Transformers: their weights, layers and decoding.
//!
//! A [`Checkpoint`] is a model's files. Each architecture maps its config and weights onto one shared
//! Transformer implementation. Each task splits text into overlapping windows and runs them through that
//! Transformer on a [`Runtime`].

mod architectures;
mod checkpoint;
mod decode;
mod error;
mod layer;
mod multilingual;
mod runtime;
mod sentence_transformers;
mod tasks;
mod tokenizer;
mod transformer;
mod weights;
mod windows;

pub use architectures::bert::{EncoderSizes, EncoderWeights};
pub use checkpoint::{Checkpoint, Task};
pub use decode::{FinishReason, GenerationConfig, IncrementalDecoder, Sampler, Search, decode};
pub use error::Error;
pub use gistr_hub::OnProgress;
pub use gistr_kernels::Precision;
pub use runtime::{Hardware, Runtime};
pub use tasks::{CrossEncoder, Embedder, Generator, PromptStyle, ScoredToken, TokenScorer};
pub use tokenizer::{ModelTokenizer, Tokens};

type Result<T> = std::result::Result<T, Error>;

/// Reports how far `stage` has got, and returns [`Error::Stopped`] if the callback asks to stop.
fn report_progress(progress: OnProgress<'_>, stage: &str, done: usize, total: usize) -> Result<()> {
    progress(stage, done as u64, Some(total as u64)).continue_value().ok_or(Error::Stopped)
}
