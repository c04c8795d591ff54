//! Evaluates summarizers, for `gistr eval`, `gistr reproduce`, `gistr perplexity` and Python.
//!
//! A [`System`] is a method, a trained model or a model that writes. An [`Evaluation`] runs several on the rows of a
//! corpus and compares them by ROUGE and by answers kept. It can also write their outputs to a blind sheet, and
//! [`judging`] reads the ratings back.

mod comparison;
mod estimate;
mod evaluation;
pub mod judging;
mod lineup;
#[cfg(feature = "perplexity")]
pub mod perplexity;
mod system;
pub mod table;

pub use comparison::Report;
pub use estimate::{Estimate, mean};
pub use evaluation::{Evaluation, Event};
pub use lineup::Lineup;
pub use system::{Output, System};
