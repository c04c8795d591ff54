//! Files from the Hugging Face Hub, kept in the cache that its Python library uses.

mod cache;
mod client;
mod download;
mod error;
mod locate;
mod names;
mod repository;
mod settings;

pub use download::OnProgress;
pub use error::Error;
pub use names::is_id;
pub use repository::Repository;
pub use settings::Settings;
