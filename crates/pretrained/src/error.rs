//! Why a model could not be loaded or run.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// Why a model could not be loaded or run. Each message reads on from the model's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The name is neither a folder nor an id.
    #[error("there is no such folder; give a model's folder, or a Hugging Face id such as owner/name")]
    NoFolder,
    /// A file could not be downloaded.
    #[error(transparent)]
    Hub(gistr_hub::Error),
    /// A file is absent.
    #[error("it has no {0}; a model needs config.json, tokenizer.json and model.safetensors")]
    Missing(String),
    /// A file is there, and cannot be used.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The weights are not those that the config describes.
    #[error("{0}; check that config.json and the weights are of the same model")]
    Weights(String),
    /// The model is of a kind that gistr cannot run, or not for this task.
    #[error("{0}")]
    Unsupported(String),
    /// Text that must be read at once is longer than the model's window allows.
    #[error("the {what} has {tokens} tokens, and this model takes {most}; shorten it")]
    TooLong {
        /// What the text is.
        what: &'static str,
        /// Its length.
        tokens: usize,
        /// The limit.
        most: usize,
    },
    /// The device cannot be used.
    #[error("{0}")]
    Device(String),
    /// The tokenizer failed on the text.
    #[error("its tokenizer failed: {0}")]
    Tokenizer(#[from] tokenizers::Error),
    /// The arithmetic failed.
    #[error("it failed to run: {0}")]
    Run(#[from] candle_core::Error),
    /// The model's results are NaN or infinite.
    #[error("its results are not numbers, so its weights are damaged; download or save it again")]
    NotFinite,
    /// The progress callback asked to stop.
    #[error("it was stopped")]
    Stopped,
}

impl Error {
    pub(crate) fn file(path: &Path, cause: impl Display) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }
}

impl From<gistr_hub::Error> for Error {
    fn from(error: gistr_hub::Error) -> Self {
        if matches!(error, gistr_hub::Error::Stopped) { Self::Stopped } else { Self::Hub(error) }
    }
}
