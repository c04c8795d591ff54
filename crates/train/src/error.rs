//! Why training stopped.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// Why training stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A data file could not be read.
    #[error(transparent)]
    Rows(#[from] gistr_corpus::Error),
    /// A data file has nothing to learn from.
    #[error("{0}: no row has a text and a summary that can be used; add them, or name the fields")]
    NoExamples(PathBuf),
    /// The output folder has a model or an unfinished run already.
    #[error(
        "{0} already holds a model or an unfinished run; pass --resume to go on, --overwrite to start again, or give another --out"
    )]
    Exists(PathBuf),
    /// The checkpoint is of another run, or is damaged.
    #[error(
        "cannot resume from {path}: {cause}; repeat the first run's command, or pass --overwrite to start again"
    )]
    Resume {
        /// The checkpoint.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The model to start from could not be loaded.
    #[error(transparent)]
    Start(#[from] gistr_extract::salience::ModelError),
    /// Another run is using the output folder.
    #[error("another run is training in {0}; wait for it, or give another --out")]
    Busy(PathBuf),
    /// A setting or an option is wrong.
    #[error("{0}")]
    Usage(String),
    /// A file other than rows cannot be used.
    #[error("{path}: {cause}")]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A model could not be loaded or run.
    #[error("model {name}: {cause}")]
    Model {
        /// Its folder or id.
        name: String,
        /// What went wrong.
        cause: String,
    },
    /// A method failed on a row.
    #[error(transparent)]
    Method(#[from] gistr::Error),
    /// The loss stopped being a number.
    #[error(
        "the loss is not a number at step {0}; the last good checkpoint is kept, so try --resume with a lower --rate"
    )]
    Diverged(usize),
    /// The caller asked it to stop.
    #[error("stopped at step {0}, with a checkpoint; repeat the command with --resume to go on")]
    Stopped(usize),
    /// A file could not be written.
    #[error("cannot write {path}: {source}; check the folder, its permissions and its space")]
    Write {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: std::io::Error,
    },
}

impl Error {
    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    pub fn model(name: impl Display, cause: impl Display) -> Self {
        Self::Model { name: name.to_string(), cause: cause.to_string() }
    }
}
