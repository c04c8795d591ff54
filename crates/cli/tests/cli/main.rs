//! The real binary, as a user runs it.

#[cfg(feature = "train")]
mod articles;
mod batch;
mod cases;
mod commands;
mod documents;
#[cfg(feature = "models")]
mod endpoint;
mod errors;
#[cfg(feature = "train")]
mod generate;
mod judging;
#[cfg(feature = "train")]
mod label;
#[cfg(feature = "train")]
mod language;
mod limits;
#[cfg(feature = "models")]
mod models;
#[cfg(feature = "train")]
mod notices;
mod places;
mod questions;
mod readme;
#[cfg(feature = "train")]
mod reports;
#[cfg(feature = "train")]
mod reproduce;
mod support;
#[cfg(feature = "train")]
mod systems;
#[cfg(feature = "huggingface")]
mod tokenizers;
#[cfg(feature = "train")]
mod train;
#[cfg(feature = "train")]
mod trainer;
mod views;
#[cfg(feature = "train")]
mod wikisum;
#[cfg(feature = "models")]
mod write;
