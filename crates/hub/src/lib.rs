//! Downloads files from the Hugging Face Hub, into the same cache that the `huggingface_hub` Python library
//! uses.

mod cache;
mod client;
mod download;
mod error;
mod metadata;
mod names;
mod repository;
mod settings;

pub use download::OnProgress;
pub use error::Error;
pub use names::is_repo_id;
pub use repository::Repository;
pub use settings::Settings;
