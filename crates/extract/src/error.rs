//! Why a selection could not be made.

use crate::Measure;

/// Why a selection could not be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The pinned units alone are over the budget.
    #[error(
        "the text that --keep matches takes {needed} {measure}, and the budget is {limit}; raise the budget or narrow the pattern"
    )]
    PinsDoNotFit {
        /// The limit that they pass.
        measure: Measure,
        /// Their size.
        needed: usize,
        /// The limit's value.
        limit: usize,
    },
    /// The method's time grows too fast for an input this long.
    #[error(
        "{method} takes at most {limit} units, and the input has {units}; use auto, sumbasic or tfidf, which take any length"
    )]
    TooLong {
        /// The method's name.
        method: &'static str,
        /// The size of the input.
        units: usize,
        /// The most that the method takes.
        limit: usize,
    },
    /// The method picks by a reference summary, and none was given.
    #[error("{0} needs a reference summary; use it in `gistr eval` or `gistr batch`, on rows that have one")]
    NoReference(&'static str),
    /// The method judges text against a query, and none was given.
    #[error("{0} needs to know what is wanted; give --query or --title, or use auto or embed")]
    NoQuery(&'static str),
    /// The method runs a model, and none of its kind was given.
    #[error("the method has no model of the kind that it runs")]
    NoModel,
    /// The model failed on the text.
    #[error("{0}")]
    Model(String),
    /// The caller asked the model to stop.
    #[error("it was stopped")]
    Stopped,
    /// The tokenizer failed on the text.
    #[error("the tokenizer failed: {0}")]
    Tokenizer(String),
    /// The sources together pass 32-bit offsets.
    #[error("the sources together are over 4 GiB, the most for one summary; summarize them in parts")]
    TooLarge,
}
