//! The real binary, as a user runs it.

mod batch;
mod cases;
mod commands;
mod documents;
mod errors;
mod limits;
#[cfg(feature = "models")]
mod models;
mod readme;
mod support;
#[cfg(feature = "huggingface")]
mod tokenizers;
#[cfg(feature = "train")]
mod train;
mod views;
#[cfg(feature = "models")]
mod write;
