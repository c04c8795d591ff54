//! Turns a file's bytes into text and layout.
//!
//! UTF-8 text and Markdown come back byte for byte. Every other format becomes a clean text, one line a
//! block, whose blocks are marked as [`gistr_text::Region`]s, so that the same text reads alike however it
//! was saved.
//!
//! ```
//! use gistr_formats::{Format, ReadOptions, read_bytes};
//!
//! let document = read_bytes(b"Caf\xe9 cr\xe8me is served at noon.".to_vec(), None, &ReadOptions::default())?;
//! assert_eq!(document.format, Format::Text);
//! assert_eq!(document.text, "Café crème is served at noon.");
//! # Ok::<(), gistr_formats::Error>(())
//! ```

mod blocks;
mod chat;
mod clean;
mod detect;
mod email;
mod error;
#[cfg(feature = "fetch")]
mod fetch;
mod format;
mod html;
mod inline;
mod limits;
mod magic;
mod math;
mod notebook;
mod numbering;
mod office;
mod options;
mod pages;
mod pdf;
mod read;
mod subtitles;
mod tree;
mod word_lists;

pub use error::Error;
#[cfg(feature = "fetch")]
pub use fetch::read_url;
pub use format::Format;
pub use options::ReadOptions;
pub use pages::Pages;
pub use read::{ParsedDocument, read_bytes, read_file, read_stream, read_string};
