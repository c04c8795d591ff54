//! The library's error type.

use std::fmt::{self, Display};

use gistr_message::{Message, message};

/// The category of an [`Error`], for a program to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option has an invalid value, or two options conflict.
    Usage,
    /// A source could not be read.
    Input,
    /// The text that `keep` pins does not fit the budget.
    Budget,
    /// A source is over `max_size`, or the input is longer than the method takes.
    TooLong,
    /// A model, a scorer or a tokenizer could not be loaded or run.
    Model,
    /// A progress callback asked to stop.
    Stopped,
    /// The server that a writer uses cannot be reached, refuses the key, or keeps failing. That is not the input's fault.
    Unavailable,
}

/// An error from this library. Its message names the cause and the remedy.
///
/// [`source`](std::error::Error::source) returns the underlying error, if there is one: for example an
/// [`io::Error`](std::io::Error), or the error that your own [`Scorer`](crate::Scorer) returned.
///
/// `Display` names options as the command's flags. Use [`Error::message_with`] to name them as your program does:
///
/// ```
/// use gistr::{Options, Summarizer};
///
/// let error = Summarizer::new(Options::builder().words(0).build()).unwrap_err();
/// assert_eq!(error.options(), ["words"]);
/// assert_eq!(error.message_with(|key| format!("options.{key}")), "options.words is 0; a budget must be at least 1");
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: Message,
    /// Whether a source could not be read because it is not text.
    is_for_binary: bool,
}

impl Error {
    /// Returns the category of this error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Returns the options that the message names, by their field names in [`Options`](crate::Options).
    pub fn options(&self) -> Vec<&'static str> {
        self.message.options().collect()
    }

    /// Returns the message, with each option that it names formatted by `spell`, which gets the option's field name.
    pub fn message_with(&self, spell: impl Fn(&str) -> String) -> String {
        self.message.spelled(spell)
    }

    /// For gistr's own interfaces. It is not part of the public API.
    #[doc(hidden)]
    pub fn into_message(self) -> Message {
        self.message
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<Message>) -> Self {
        Self { kind, message: message.into(), is_for_binary: false }
    }

    pub(crate) fn for_binary(self) -> Self {
        Self { is_for_binary: true, ..self }
    }

    pub(crate) fn is_for_binary(&self) -> bool {
        self.is_for_binary
    }

    pub(crate) fn usage(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn input(name: impl Display, cause: Message) -> Self {
        Self::new(ErrorKind::Input, message!("{name}: "(cause)))
    }

    pub(crate) fn too_large(name: impl Display, cause: Message) -> Self {
        Self { kind: ErrorKind::TooLong, ..Self::input(name, cause) }
    }

    // Not `From`, which would make an internal type part of the public interface.
    pub(crate) fn from_extract(error: gistr_extract::Error) -> Self {
        use gistr_extract::Error::*;
        let kind = match error {
            PinsDoNotFit { .. } => ErrorKind::Budget,
            NoReference(_) | NoQuery(_) | BadScores(_) => ErrorKind::Usage,
            Tokenizer(_) | Model(_) | NoModel => ErrorKind::Model,
            Stopped => ErrorKind::Stopped,
            _ => ErrorKind::TooLong,
        };
        Self::new(kind, error.message())
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.fmt(f)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Error").field("kind", &self.kind).field("message", &self.to_string()).finish()
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.message.source()
    }
}
