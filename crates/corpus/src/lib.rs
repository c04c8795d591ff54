//! Reads and writes corpora, a row at a time and in flat memory.
//!
//! A [`Reader`] only finds where each row ends, and a [`Writer`] only appends bytes. The costly steps
//! between them, [`Record::parse`] and [`OutputFormat::encode`], can run on any thread.
//!
//! ```
//! use gistr_corpus::{Id, ReadOptions, Reader};
//!
//! let csv = b"Harbour notices\n\nID;Article\nn1;The ferry leaves at noon.\n";
//! let mut reader = Reader::from_bytes(csv.to_vec(), &ReadOptions::default())?;
//! assert_eq!(reader.next().unwrap()?.parse()?.id, Id::from("n1"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod folder;
mod id;
mod read;
mod row;
mod write;

pub use error::{Error, LoneRowError, RowError};
pub use folder::files_under;
pub use id::Id;
pub use read::{ReadOptions, Reader, Record, choose_fields, is_field, parse_row};
pub use row::{Row, RowDocument};
pub use write::{Encoded, OutputFormat, Writer, text_cell};

/// How deeply the lists and objects of one row may nest.
pub const MAX_DEPTH: usize = 128;

fn is_stdio(path: &std::path::Path) -> bool {
    path.as_os_str() == "-"
}
