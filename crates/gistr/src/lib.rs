//! Keeps the parts of a text that matter, to a budget.
//!
//! ```
//! use gistr::{Options, Source, Summarizer};
//!
//! let mut options = Options::default();
//! options.sentences = Some(1);
//! options.query = Some("When does the ferry leave?".into());
//!
//! let notice = Source::text("The quay is being repaved. The ferry leaves at noon. Dogs travel free.");
//! let summary = Summarizer::new(options)?.summarize(&[notice])?;
//! assert_eq!(summary.text, "The ferry leaves at noon.");
//! assert_eq!((summary.spans[0].start, summary.spans[0].end), (27, 52));
//! # Ok::<(), gistr::Error>(())
//! ```
//!
//! A [`Summarizer`] is `Send + Sync`: make one and share it. To ask several things of the same text,
//! [`read`](Summarizer::read) it once and pass the [`Document`]s with a [`Request`]. A `Writer` has a
//! pretrained model write from what a method chose.

mod error;
mod idf;
mod loaded;
mod method_model;
mod methods;
mod options;
#[cfg_attr(not(feature = "models"), path = "no_pretrained.rs")]
mod pretrained;
mod progress;
mod source;
mod summarizer;
mod summary;
mod tokenizer;
#[cfg(feature = "models")]
mod trained;
#[cfg(feature = "models")]
mod write;

pub use error::{Error, ErrorKind};
pub use methods::{MethodInfo, methods};
pub use options::{Device, Options, Order, Precision, Request, Unit};
pub use progress::{Progress, Stage};
pub use source::{Document, Source};
pub use summarizer::Summarizer;
pub use summary::{Counts, Keyword, Segment, SourceInfo, Span, Summary};
#[cfg(feature = "models")]
pub use write::{SupportingSpan, Unsupported, Writer, Written, WrittenSentence};
