//! ROUGE scores (Lin, 2004) for every script, equal to Google's `rouge-score` on ASCII text.
//!
//! The crate has its own tokenizer, so that a change to gistr's segmentation cannot change any score.
//!
//! ```
//! use gistr_rouge::{Config, Metric, Scorer};
//!
//! let scorer = Scorer::new(Config { metrics: vec![Metric::N(1)], ..Config::default() });
//! let scores = scorer.score("The ferry leaves.", &["The ferry leaves at noon today."]);
//! assert_eq!((scores[0].precision, scores[0].recall), (1.0, 0.5));
//! ```

// The `rougers` crate was turned down: it has no SU4, its Lsum fills a quadratic table, none of its
// tokenizers handles mixed scripts, and its exact pins would fix ICU's version for the whole workspace.

mod config;
mod lcs;
mod overlap;
mod perl;
mod porter;
mod scorer;
pub mod stats;
mod tokenize;

pub use config::{Config, Limit, Metric, UnknownMetric};
pub use scorer::{Score, Scorer};
