//! Reads and writes corpora one row at a time, in bounded memory.
//!
//! A [`Reader`] only finds where each row ends, and a [`ResultWriter`] only appends bytes. The costly steps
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

pub use error::{Error, ParseRowError, RowError};
pub use folder::files_under;
pub use id::Id;
pub use read::{ReadOptions, Reader, Record, choose_fields, is_known_field, open_text, parse_row};
pub use row::{Row, RowDocument};
pub use write::{EncodedRow, OutputFormat, ResultWriter, escape_cell};

/// How deeply the lists and objects of one row may nest.
pub const MAX_DEPTH: usize = 128;

/// The endings of the names of files of rows, before any `.gz`.
pub const ROW_EXTENSIONS: [&str; 6] = [".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet"];

/// Whether the name of `path` says that it holds rows, for callers that take documents too.
pub fn has_rows_extension(path: &std::path::Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    ROW_EXTENSIONS.iter().any(|end| name.trim_end_matches(".gz").ends_with(end))
}

fn is_stdio(path: &std::path::Path) -> bool {
    path.as_os_str() == "-"
}
