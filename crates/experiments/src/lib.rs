//! The experiments of the three papers that gistr implements, a module for each.
//!
//! A [`Reproduction`] trains a paper's systems with `gistr-train`, scores them with `gistr-eval`, and writes its tables.

mod cheng_lapata;
pub mod komatsuzaki;
mod paths;
mod reproduction;
mod scores;
pub mod wikisum;

pub use reproduction::Reproduction;
