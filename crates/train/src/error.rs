//! Why training stopped.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use gistr_api::{ApiError, Kind};
use gistr_autograd::DeviceError;
use gistr_message::{Message, message};

use crate::device::describe;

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
    #[error("{}", exists(.0))]
    Exists(PathBuf),
    /// The checkpoint is of another run, or is damaged.
    #[error("{}", cannot_resume(path, cause))]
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
    #[error("{}", busy(.0))]
    Busy(PathBuf),
    /// A setting or an option is wrong.
    #[error("{0}")]
    Usage(Message),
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
    /// The GPU could not be opened, or failed.
    #[error("{}", describe(.0))]
    Device(#[from] DeviceError),
    /// A method failed on a row.
    #[error(transparent)]
    Method(#[from] gistr::Error),
    /// The loss or its gradient became NaN or infinite.
    #[error("{}", diverged(*.0))]
    Diverged(usize),
    /// The caller asked the run to stop, and a checkpoint was saved.
    #[error("{}", stopped(*.0))]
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
    /// A wrong setting or option.
    pub fn usage(message: impl Into<Message>) -> Self {
        Self::Usage(message.into())
    }

    /// Creates an [`Error::File`].
    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    /// Creates an [`Error::Model`].
    pub fn model(name: impl Display, cause: impl Display) -> Self {
        Self::Model { name: name.to_string(), cause: cause.to_string() }
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        match error {
            Error::Rows(error) => error.into(),
            Error::Method(error) => error.into(),
            Error::Usage(message) => Self::usage(message),
            Error::Exists(out) => Self::usage(exists(&out)),
            Error::Resume { path, cause } => Self::usage(cannot_resume(&path, &cause)),
            Error::Busy(out) => Self::input(busy(&out)),
            Error::Device(error @ DeviceError::NotBuilt(_)) => Self::usage(describe(&error)),
            Error::Device(error) => Self::new(Kind::Model, describe(&error)),
            Error::Diverged(step) => Self::new(Kind::Model, diverged(step)),
            Error::Stopped(step) => Self::new(Kind::Stopped, stopped(step)),
            Error::Start(_) | Error::Model { .. } => Self::new(Kind::Model, Message::from_error(error)),
            Error::NoExamples(_) | Error::File { .. } | Error::Write { .. } => {
                Self::input(Message::from_error(error))
            }
        }
    }
}

fn exists(out: &Path) -> Message {
    message!(
        (out.display().to_string()) " already holds a model or an unfinished run; pass " [resume] " to go on, "
        [overwrite] " to start again, or give another " [out]
    )
}

fn cannot_resume(path: &Path, cause: &str) -> Message {
    message!(
        "cannot resume from " (path.display().to_string()) ": {cause}; repeat the first run's command, or pass "
        [overwrite] " to start again"
    )
}

fn busy(out: &Path) -> Message {
    message!("another run is training in " (out.display().to_string()) "; wait for it, or give another " [out])
}

fn diverged(step: usize) -> Message {
    message!(
        "the loss is not a number at step {step}; the last good checkpoint is kept, so try " [resume] " with a lower " [rate]
    )
}

fn stopped(step: usize) -> Message {
    message!("stopped at step {step}, with a checkpoint; repeat the command with " [resume] " to go on")
}
