//! Pretrained Transformers: their weights, layers and decoding.
//!
//! A [`Checkpoint`] is a model's files. Each architecture maps its config and weights onto one stack of
//! layers, and each task puts text through that stack, in windows, on a [`Runtime`].

mod architectures;
mod block;
mod checkpoint;
mod decode;
mod error;
mod runtime;
mod stack;
mod tasks;
mod vocabulary;
mod weights;
mod windows;

pub use architectures::bert::{EncoderSizes, EncoderWeights};
pub use checkpoint::{Checkpoint, Role};
pub use decode::{Decoding, Ending, Search, Steps, run as decode};
pub use error::Error;
pub use gistr_hub::OnProgress;
pub use gistr_kernels::Precision;
pub use runtime::{Hardware, Runtime};
pub use tasks::{CrossEncoder, Embedder, Generator, ScoredToken, Style, TokenScorer};
pub use vocabulary::{Tokens, Vocabulary};

type Result<T> = std::result::Result<T, Error>;

/// Tells `progress` how far `task` is, and turns its wish to stop into an error.
fn report(progress: OnProgress<'_>, task: &str, done: usize, total: usize) -> Result<()> {
    progress(task, done as u64, Some(total as u64)).continue_value().ok_or(Error::Stopped)
}
