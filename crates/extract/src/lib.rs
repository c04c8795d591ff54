//! Methods that score text, and selection under a budget.
//!
//! An [`Input`] holds the units of some documents. [`select`] has a [`Method`] offer them, best first,
//! to a selection that alone knows the [`Budget`] and how the result is printed.

mod bags;
mod budget;
mod error;
mod graph;
mod idf;
mod input;
mod methods;
mod overlap;
mod pretrained;
mod print;
mod program;
pub mod salience;
mod select;
mod support;
mod terms;
mod topics;

pub use budget::{Budget, CountTokens, Measure};
pub use error::Error;
pub use idf::Idf;
pub use input::{Context, Granularity, Input};
pub use methods::{METHODS, Method, Settings};
pub use pretrained::{ModelKind, Pretrained, TokenScore};
pub use print::{Style, unwrap_lines};
pub use select::{Extract, Pick, rank, select};
pub use support::{Evidence, Support};
