//! A failure, as a front door passes it on.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use gistr::ErrorKind;

use crate::options;

/// The library's kinds of error, and a bug.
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
    /// What HTTP and Python know it by.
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
pub struct Fault {
    /// For a program.
    pub kind: Kind,
    /// For a person.
    pub message: String,
}

impl Fault {
    /// A fault of any kind.
    pub fn new(kind: Kind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// The caller asked wrongly.
    pub fn usage(message: impl Display) -> Self {
        Self::new(Kind::Usage, message)
    }

    /// A source cannot be read.
    pub fn input(message: impl Display) -> Self {
        Self::new(Kind::Input, message)
    }

    /// The message, for a caller that gives options as keys and not as flags.
    pub fn in_keys(&self) -> String {
        options::flags_as_keys(&self.message)
    }
}

impl From<gistr::Error> for Fault {
    fn from(error: gistr::Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::Usage => Kind::Usage,
            ErrorKind::Input => Kind::Input,
            ErrorKind::Budget => Kind::Budget,
            ErrorKind::TooLong => Kind::TooLong,
            ErrorKind::Model => Kind::Model,
            ErrorKind::Stopped => Kind::Stopped,
            _ => Kind::Internal,
        };
        Self::new(kind, error)
    }
}

impl From<Fault> for String {
    fn from(fault: Fault) -> Self {
        fault.message
    }
}

/// A bug that one input runs into must not cost the others.
pub fn guarded<T, E: From<Fault>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    let bug = || Fault::new(Kind::Internal, "gistr has a bug that this input runs into; please report it");
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(bug().into()))
}
