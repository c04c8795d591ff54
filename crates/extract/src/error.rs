//! The errors and warnings of a selection.

use std::fmt;

use gistr_message::{Message, message};

use crate::{BadScores, Measure};

/// Why a selection could not be made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The pinned units alone are over the budget.
    PinsDoNotFit {
        /// The limit that they exceed.
        measure: Measure,
        /// Their size.
        needed: usize,
        /// The limit's value.
        limit: usize,
    },
    /// The method's time grows too fast for an input this long.
    TooLong {
        /// The method's name.
        method: &'static str,
        /// The size of the input.
        units: usize,
        /// The maximum number of units that the method accepts.
        limit: usize,
    },
    /// The method picks by a reference summary, and none was given.
    NoReference(&'static str),
    /// The method judges text against a query, and none was given.
    NoQuery(&'static str),
    /// The method runs a model, and none of its kind was given.
    NoModel,
    /// A model, or the caller's scorer or pattern, failed on the text.
    Model(Message),
    /// The caller's scorer did not return one number for each unit.
    BadScores(BadScores),
    /// The caller asked the model to stop.
    Stopped,
    /// The tokenizer failed on the text.
    Tokenizer(Message),
    /// The sources together are too long for 32-bit offsets.
    TooLarge,
}

impl Error {
    /// The cause and the remedy.
    pub fn message(&self) -> Message {
        match self {
            Self::PinsDoNotFit { measure, needed, limit } => message!(
                "the text that " [keep] " matches takes {needed} {measure}, and the budget is {limit}; "
                "raise the budget or narrow the pattern"
            ),
            Self::TooLong { method, units, limit } => message!(
                "{method} takes at most {limit} units, and the input has {units}; "
                "use auto, sumbasic or tfidf, which take any length"
            ),
            Self::NoReference(method) => message!(
                "{method} needs a reference summary; use it in `gistr eval` or `gistr batch`, on rows that have one"
            ),
            Self::NoQuery(method) => {
                message!("{method} needs to know what is wanted; give " [query] " or " [title] ", or use auto or embed")
            }
            Self::NoModel => "the method has no model of the kind that it runs".into(),
            Self::Model(cause) => cause.clone(),
            Self::BadScores(cause) => Message::from_error(*cause),
            Self::Stopped => "it was stopped".into(),
            Self::Tokenizer(cause) => message!("the tokenizer failed: "(cause.clone())),
            Self::TooLarge => {
                "the sources together are over 4 GiB, the most for one summary; summarize them in parts"
                    .into()
            }
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message().fmt(f)
    }
}

impl std::error::Error for Error {}

/// Something that a user should know about a selection.
#[derive(Clone, Debug, PartialEq)]
pub enum Warning {
    /// This pattern pinned no unit.
    UnmatchedPin(String),
    /// The input has text, and none of it fits the budget.
    NothingFits,
    /// The likeliest answer does not fit the budget, though other units do.
    AnswerLeftOut,
    /// The input is unlikely to answer the query.
    NoMatch,
    /// No unit is as relevant as was asked. This is the relevance of the best.
    NothingRelevant(f32),
}
