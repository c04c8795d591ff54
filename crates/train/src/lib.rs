//! Labels and corpora, the trainer, measures of a trained model, and the papers' tables.

mod corpus;
mod error;
mod files;
pub mod generate;
pub mod labels;
mod lines;
mod markdown;
pub mod perplexity;
mod plot;
pub mod prepare;
pub mod reproduce;
mod run;
pub mod salience;
mod settings;
mod systems;
mod texts;
pub mod trainer;
mod vectors;

pub use error::Error;
pub use gistr_trainable::Architecture;
pub use gistr_trainable::articles::EXTRACTORS;
pub use run::{Event, IfExists, Run, Tell};
pub use settings::{Overrides, Preset};
pub use systems::{DEFAULT_ENCODER, Plan};
pub use vectors::Vectors;
