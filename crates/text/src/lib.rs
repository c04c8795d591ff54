//! Segments text into blocks, sentences and words, all represented as byte spans.
//!
//! [`Document::new`] finds a text's blocks and sentences. [`count_words`] measures text as budgets do,
//! [`word_groups`] cuts a sentence into the smallest pieces that may be dropped, and [`scan_terms`]
//! gives the stemmed terms that methods score.

mod blocks;
mod chars;
mod detect;
mod document;
mod groups;
mod inline;
mod language;
mod layout;
mod markup;
mod negation;
mod outline;
mod sentences;
mod structure;
mod terms;
pub mod word_list;
mod words;

pub use blocks::list_marker_length;
pub use chars::{ends_sentence, is_line_break, is_unspaced};
pub use document::{Block, Document, Sentence, Span, TooLarge};
pub use groups::{WordGroup, WordGroups, is_limiting, word_groups};
pub use language::{Language, UnknownLanguage};
pub use layout::{Anchor, Kind, Layout, Place, Region};
pub use markup::{Tag, tags};
pub use structure::{Node, Role, Structure, Syntax};
pub use terms::{Term, fold, scan_terms, stable_hash};
pub use words::{count_words, each_word};
