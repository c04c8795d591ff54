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
    /// The tokenizer failed on the text.
    #[error("the tokenizer failed: {0}")]
    Tokenizer(String),
    /// The sources together pass 32-bit offsets.
    #[error("the sources together are over 4 GiB, the most for one summary; summarize them in parts")]
    TooLarge,
}
