//! The crate's error type.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// Why a model could not be loaded or run. Each message is written to follow the model's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The name is neither a folder nor a Hugging Face repository id.
    #[error("there is no such folder; give a model's folder, or a Hugging Face id such as owner/name")]
    NoFolder,
    /// A file could not be downloaded.
    #[error(transparent)]
    Hub(gistr_hub::Error),
    /// A required file is missing.
    #[error("it has no {0}; a model needs config.json, tokenizer.json and model.safetensors")]
    Missing(String),
    /// A file exists but cannot be read or parsed.
    #[error("{}: {cause}", path.display())]
    File {
        /// The path of the file.
        path: PathBuf,
        /// What is wrong with the file.
        cause: String,
    },
    /// The weights do not match the config.
    #[error("{0}; check that config.json and the weights are of the same model")]
    Weights(String),
    /// gistr does not support this model, or does not support it for this task.
    #[error("{0}")]
    Unsupported(String),
    /// A text that cannot be split is too long for the model's context.
    #[error("the {what} has {tokens} tokens, and this model takes {max}; shorten it")]
    TooLong {
        /// The kind of text, such as "query" or "prompt".
        what: &'static str,
        /// The text's length in tokens.
        tokens: usize,
        /// The maximum length in tokens.
        max: usize,
    },
    /// The device cannot be used.
    #[error("{0}")]
    Device(String),
    /// The tokenizer failed on the text.
    #[error("its tokenizer failed: {0}")]
    Tokenizer(#[from] tokenizers::Error),
    /// A tensor operation failed.
    #[error("it failed to run: {0}")]
    Run(#[from] gistr_kernels::Error),
    /// The model's outputs contain NaN or infinity.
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

impl From<gistr_kernels::device::DeviceError> for Error {
    fn from(error: gistr_kernels::device::DeviceError) -> Self {
        Self::Device(error.to_string())
    }
}

impl From<gistr_hub::Error> for Error {
    fn from(error: gistr_hub::Error) -> Self {
        if matches!(error, gistr_hub::Error::Stopped) { Self::Stopped } else { Self::Hub(error) }
    }
}
