//! `scripts/model_fixtures.py` makes the fixtures, and records what transformers gives.

mod agreement;
mod bad_files;
mod long_text;
mod support;
