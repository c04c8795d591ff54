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
mod print;
pub mod salience;
mod select;
mod terms;

pub use budget::{Budget, CountTokens, Measure};
pub use error::Error;
pub use idf::Idf;
pub use input::{Context, Granularity, Input};
pub use methods::{METHODS, Method, Settings};
pub use print::{Style, unwrap_lines};
pub use select::{Extract, Pick, select};

pub(crate) fn knob(name: &str, default: f32) -> f32 { static K: std::sync::LazyLock<std::collections::HashMap<String,f32>> = std::sync::LazyLock::new(|| std::env::vars().filter_map(|(k,v)| Some((k.strip_prefix("K_")?.to_owned(), v.parse().ok()?))).collect()); K.get(name).copied().unwrap_or(default) }
