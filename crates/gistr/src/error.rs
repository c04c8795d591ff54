//! Errors.

use std::fmt::Display;

/// What went wrong, for a program to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option has a value that it cannot have, or two do not go together.
    Usage,
    /// A source could not be read.
    Input,
    /// The text that `keep` pins does not fit the budget.
    Budget,
    /// A source is over `max_size`, or the input is longer than the method takes.
    TooLong,
    /// A model or tokenizer could not be loaded or run.
    Model,
    /// A progress callback asked to stop.
    Stopped,
}

/// A failure. Its message names the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn input(name: impl Display, cause: impl Display) -> Self {
        Self::new(ErrorKind::Input, format_args!("{name}: {cause}"))
    }

    pub(crate) fn too_large(name: impl Display, cause: impl Display) -> Self {
        Self { kind: ErrorKind::TooLong, ..Self::input(name, cause) }
    }

    // Not `From`, which would make an internal type part of the public interface.
    pub(crate) fn from_extract(error: gistr_extract::Error) -> Self {
        let kind = match error {
            gistr_extract::Error::PinsDoNotFit { .. } => ErrorKind::Budget,
            gistr_extract::Error::NoReference(_) | gistr_extract::Error::NoQuery(_) => ErrorKind::Usage,
            gistr_extract::Error::Tokenizer(_)
            | gistr_extract::Error::Model(_)
            | gistr_extract::Error::NoModel => ErrorKind::Model,
            gistr_extract::Error::Stopped => ErrorKind::Stopped,
            _ => ErrorKind::TooLong,
        };
        Self::new(kind, error)
    }
}
