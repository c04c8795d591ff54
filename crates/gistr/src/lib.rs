//! Keeps the parts of a text that matter, to a budget.
//!
//! ```
//! use gistr::{Options, Source, Summarizer};
//!
//! let options = Options::builder().sentences(1).query("When does the ferry leave?").build();
//! let notice = Source::text("The quay is being repaved. The ferry leaves at noon. Dogs travel free.");
//! let summary = Summarizer::new(options)?.summarize(&[notice])?;
//! assert_eq!(summary.text, "The ferry leaves at noon.");
//! assert_eq!((summary.spans[0].start, summary.spans[0].end), (27, 52));
//! # Ok::<(), gistr::Error>(())
//! ```
//!
//! A [`Summarizer`] is `Send + Sync`: make one and share it. To ask several things of the same text,
//! [`read`](Summarizer::read) it once and pass the [`Document`]s with a [`Request`], which may have its own
//! [`Budget`]. A `Writer` has a pretrained model write from what a method chose.
//!
//! To choose by your own reranker or embeddings, implement [`Scorer`]. To count the tokens of a model whose tokenizer
//! gistr does not have, implement [`TokenCounter`].

mod budget;
mod builder;
mod custom;
mod each;
mod error;
mod idf;
mod messages;
mod method_model;
mod methods;
mod options;
#[cfg_attr(not(feature = "models"), path = "no_pretrained.rs")]
mod pretrained;
mod progress;
mod request;
mod resources;
mod source;
mod summarizer;
mod summary;
mod tokenizer;
#[cfg(feature = "models")]
mod trained;
mod warning;
#[cfg(feature = "models")]
mod write;

pub use budget::Budget;
pub use builder::OptionsBuilder;
pub use custom::{BoxError, Scorer, TokenCounter};
pub use error::{Error, ErrorKind};
pub use methods::{MethodInfo, methods};
pub use options::{Device, Options, Order, Precision, Unit};
pub use progress::{Progress, Stage};
pub use request::Request;
pub use source::{Document, Source};
pub use summarizer::Summarizer;
pub use summary::{Counts, Keyword, Segment, SourceInfo, Span, Summary};
pub use warning::{Warning, WarningKind};
#[cfg(feature = "models")]
pub use write::{SupportingSpan, Unsupported, Writer, Written, WrittenSentence};

/// Runs the examples of the manual's page on this crate.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
