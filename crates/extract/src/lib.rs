//! Methods that score text, and selection under a budget.
//!
//! An [`Input`] holds the units of some documents. [`select`] has a [`Method`] offer them, best first,
//! to a selection that alone knows the [`Budget`] and how the result is printed.

pub mod answers;
mod budget;
mod compressor;
mod dependencies;
mod error;
mod graph;
mod idf;
mod input;
mod integer_program;
mod lda;
mod marks;
mod methods;
mod overlap;
pub mod points;
mod pretrained;
mod print;
pub mod salience;
mod select;
mod sparse;
mod support;
mod terms;

pub use budget::{Budget, CountTokens, Measure};
pub use error::{Error, Warning};
pub use idf::Idf;
pub use input::{Context, Granularity, Input};
pub use methods::{BadScores, CUSTOM, METHODS, Method, ScoreUnits, Settings};
pub use pretrained::{ModelKind, Pretrained, TokenScore};
pub use print::{SourceName, Style, unwrap_lines};
pub use select::{Cutoff, Extract, Pick, Pin, rank, select};
pub use support::{Evidence, Support};
