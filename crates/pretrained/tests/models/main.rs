//! `scripts/model_fixtures.py` creates the fixtures and records the outputs of transformers.

mod agreement;
mod bad_files;
mod embedders;
mod long_text;
mod multilingual;
mod support;
