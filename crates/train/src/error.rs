//! Why training stopped.

use std::path::PathBuf;

/// Why training stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A data file could not be read.
    #[error(transparent)]
    Rows(#[from] gistr_rows::Error),
    /// A data file has nothing to learn from.
    #[error(
        "{0}: no row has a text with a summary, or with a query and answers; add them, or name the fields"
    )]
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
    /// The loss stopped being a number.
    #[error("the loss is not a number at step {0}; the last checkpoint is kept, and another --seed may help")]
    Diverged(usize),
    /// A file could not be written.
    #[error("cannot write {path}: {source}; check the folder, its permissions and its space")]
    Write {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: std::io::Error,
    },
}
