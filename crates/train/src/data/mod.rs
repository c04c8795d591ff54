//! Reads training data: rows with summaries, lines of tokens, and any corpus as tokenized sentences.

pub mod lines;
pub mod rows;
pub(crate) mod stored_rows;
pub mod texts;
mod tokenizing;
