//! Trains gistr's models.

mod error;
mod files;
pub mod salience;

pub use error::Error;
