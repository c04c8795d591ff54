//! Why a document could not be read.

use gistr_message::{Message, message};

use crate::Format;

/// Why a document could not be read. Messages give the cause and the remedy, and leave naming the file to
/// the caller.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system could not read the file or stream.
    #[error("{}", describe_io(.0))]
    Io(#[from] std::io::Error),
    /// A format name that is not one of [`Format::ALL`].
    #[error("unknown format '{0}'; the formats are {names}", names = Format::ALL.map(Format::name).join(", "))]
    UnknownFormat(String),
    /// An encoding name that the WHATWG Encoding Standard lacks.
    #[error("unknown encoding '{0}'; use a name such as utf-8, utf-16le, windows-1252, shift_jis or gbk")]
    UnknownEncoding(String),
    /// A page list that cannot be parsed.
    #[error("'{0}' is not a list of pages; count from 1 and write it like 4, 3-9, 3- or 1,4-6")]
    BadPages(String),
    /// None of the pages asked for exists.
    #[error("{}", no_such_pages(pages, *count))]
    NoSuchPages {
        /// The pages asked for.
        pages: String,
        /// How many the file has.
        count: usize,
    },
    /// The document is over [`crate::ReadOptions::max_bytes`], as stored, decompressed or decoded.
    #[error("{}", too_large(*limit))]
    TooLarge {
        /// The limit in bytes.
        limit: usize,
    },
    /// The document is past a fixed limit on its structure, such as nesting depth.
    #[error("past the limit of {limit} {what}; save it as plain text and read that")]
    TooComplex {
        /// What is counted.
        what: &'static str,
        /// The most that is read.
        limit: usize,
    },
    /// The bytes are neither text nor a known kind of file.
    #[error("{}", binary())]
    Binary,
    /// A known kind of file that is not read.
    #[error("this is {what}, which gistr does not read; {remedy}")]
    Unsupported {
        /// The kind of file.
        what: &'static str,
        /// How to get at its text.
        remedy: &'static str,
    },
    /// The file needs a password or is under DRM.
    #[error("the file is locked (encrypted); save a copy without the password or DRM and read that")]
    Locked,
    /// The PDF's pages hold no text.
    #[error("the PDF has no text, so it is probably a scan; run OCR on it first, for example with ocrmypdf")]
    Scan,
    /// The file breaks the rules of its format.
    #[error("{}", damaged(format, cause))]
    Damaged {
        /// The format it was read as.
        format: &'static str,
        /// What is wrong.
        cause: String,
    },
    /// A URL could not be fetched.
    #[error("could not be fetched: {cause}; check the address, or save the page and read the file")]
    Fetch {
        /// What went wrong.
        cause: String,
    },
}

impl Error {
    pub(crate) fn damaged(format: Format, cause: impl ToString) -> Self {
        Self::Damaged { format: format.name(), cause: cause.to_string() }
    }
}

/// Keeps the options that the error names as keys, and an I/O error as the source.
impl From<Error> for Message {
    fn from(error: Error) -> Self {
        let message = match &error {
            Error::NoSuchPages { pages, count } => no_such_pages(pages, *count),
            Error::TooLarge { limit } => too_large(*limit),
            Error::Binary => binary(),
            Error::Damaged { format, cause } => damaged(format, cause),
            _ => Self::text(&error),
        };
        match error {
            Error::Io(source) => message.with_source(source),
            _ => message.with_source(error),
        }
    }
}

fn no_such_pages(pages: &str, count: usize) -> Message {
    message!("the last page is {count}, so " [pages] " {pages} selects nothing; choose pages up to {count}")
}

fn too_large(limit: usize) -> Message {
    message!("larger than the limit of " (describe_size(limit)) " for a document; raise it with " [max_size])
}

fn binary() -> Message {
    message!("this is binary data, not text; if it is text, name its encoding with "[encoding])
}

fn damaged(format: &str, cause: &str) -> Message {
    message!(
        "not a readable {format} file: {cause}; get a fresh copy, or name its real format with "
            [input_format]
    )
}

fn describe_io(error: &std::io::Error) -> String {
    match error.kind() {
        std::io::ErrorKind::NotFound => "no such file; check the path".into(),
        std::io::ErrorKind::PermissionDenied => "permission denied; check who may read the file".into(),
        _ => error.to_string(),
    }
}

fn describe_size(bytes: usize) -> String {
    [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")]
        .into_iter()
        .find(|&(unit, _)| bytes >= unit && bytes.is_multiple_of(unit))
        .map_or_else(|| format!("{bytes} bytes"), |(unit, name)| format!("{} {name}", bytes / unit))
}
