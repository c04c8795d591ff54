//! The error that every interface turns into its own: an exit code, an exception or a status.

use std::panic::{AssertUnwindSafe, catch_unwind};

use gistr::ErrorKind;
use gistr_message::Message;
use gistr_sync::cancel::Cancelled;

/// The library's kinds of error, plus `Internal` for a bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are those of `gistr::ErrorKind`")]
pub enum Kind {
    Usage,
    Input,
    Budget,
    TooLong,
    Model,
    Stopped,
    Internal,
}

impl Kind {
    /// Returns the name that HTTP and Python use for this kind.
    pub fn name(self) -> &'static str {
        match self {
            Self::Usage => "usage",
            Self::Input => "input",
            Self::Budget => "budget",
            Self::TooLong => "too_long",
            Self::Model => "model",
            Self::Stopped => "stopped",
            Self::Internal => "internal",
        }
    }
}

/// Why a call failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The category, for a program to match on.
    pub kind: Kind,
    /// The cause and the remedy. Each interface formats the option names in it in its own way.
    pub message: Message,
}

impl ApiError {
    /// Makes an error of the given kind.
    pub fn new(kind: Kind, message: impl Into<Message>) -> Self {
        Self { kind, message: message.into() }
    }

    /// Makes an error for an invalid option or argument.
    pub fn usage(message: impl Into<Message>) -> Self {
        Self::new(Kind::Usage, message)
    }

    /// Makes an error for a source that cannot be read.
    pub fn input(message: impl Into<Message>) -> Self {
        Self::new(Kind::Input, message)
    }

    /// Prefixes the message with `location`.
    #[must_use]
    pub fn at(self, location: impl std::fmt::Display) -> Self {
        Self::new(self.kind, gistr_message::message!("{location}: "(self.message)))
    }
}

impl From<gistr::Error> for ApiError {
    fn from(error: gistr::Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::Usage => Kind::Usage,
            ErrorKind::Input => Kind::Input,
            ErrorKind::Budget => Kind::Budget,
            ErrorKind::TooLong => Kind::TooLong,
            ErrorKind::Model | ErrorKind::Unavailable => Kind::Model,
            ErrorKind::Stopped => Kind::Stopped,
            _ => Kind::Internal,
        };
        Self::new(kind, error.into_message())
    }
}

impl From<gistr_corpus::Error> for ApiError {
    fn from(error: gistr_corpus::Error) -> Self {
        Self::new(if error.is_usage() { Kind::Usage } else { Kind::Input }, error)
    }
}

/// Runs `work` and turns a panic into an `Internal` error, so that a bug on one input does not fail the others.
pub fn catch_panic<T, E: From<ApiError>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    let bug = || ApiError::new(Kind::Internal, "gistr has a bug that this input runs into; please report it");
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        Err(payload.downcast::<Cancelled>().map_or_else(|_| bug(), |cancelled| (*cancelled).into()).into())
    })
}
