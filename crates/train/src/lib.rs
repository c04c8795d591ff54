//! Labels, the trainer, and the papers' tables.

mod corpus;
mod error;
mod files;
pub mod labels;
mod lines;
mod perplexity;
mod plot;
pub mod reproduce;
mod run;
pub mod salience;
mod settings;
mod systems;
mod texts;
pub mod trainer;
mod vectors;

pub use error::Error;
pub use gistr_systems::Architecture;
pub use perplexity::{Perplexity, perplexity};
pub use run::{Event, IfExists, Run, Tell};
pub use settings::{Overrides, Preset};
pub use systems::{DEFAULT_ENCODER, Plan};
pub use vectors::Vectors;
