//! Tests the crate against a mock Hub. Tests named `downloads_…` need the network, and run with
//! `--include-ignored`.

mod cache;
mod guards;
mod mock;
mod resume;
