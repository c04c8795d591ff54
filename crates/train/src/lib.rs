//! Trains gistr's models: the data, the labels, the trainer, and a task for each architecture.

pub mod cache;
pub mod data;
pub mod device;
mod error;
pub mod files;
pub mod labels;
mod pca;
pub mod plot;
mod request;
pub mod run;
pub mod salience;
pub mod settings;
pub mod tasks;
pub mod trainer;
mod vectors;

pub use error::Error;
pub use gistr_trainable::Architecture;
pub use gistr_trainable::articles::EXTRACTORS;
pub use request::TrainRequest;
pub use run::{Event, IfExists, OnEvent, Run};
pub use settings::{Overrides, Preset};
pub use tasks::Plan;
pub use vectors::Vectors;
