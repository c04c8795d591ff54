//! What can go wrong with a whole corpus, and with one row of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use crate::{Id, MAX_DEPTH};

/// A failure that ends the run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains it and its fields")]
pub enum Error {
    #[error("cannot read {name}: {cause}; {}", read_remedy(.cause))]
    Read { name: String, cause: io::Error },
    #[error("cannot write {name}: {cause}; {}", write_remedy(.cause))]
    Write { name: String, cause: io::Error },
    #[error("{name}: {problem}")]
    Malformed { name: String, problem: String },
    #[error("{name}: {problem}")]
    Fields { name: String, problem: String },
    #[error(
        "{name} is Parquet, which this build leaves out; use JSONL or CSV, or a build with the default features"
    )]
    NoParquet { name: String },
    #[error("writing to {name} would overwrite the input; choose another output with -o")]
    OutputIsInput { name: String },
    #[error("{} is a folder; give -o the name of a file", .0.display())]
    OutputIsFolder(PathBuf),
    #[error("another run is writing {}; wait for it to end, or choose another output with -o", .0.display())]
    OutputInUse(PathBuf),
    #[error("cannot resume {}: {reason}; run without --resume to start again", .output.display())]
    CannotResume { output: PathBuf, reason: &'static str },
}

impl Error {
    /// Whether the reader of the output went away, which is no failure.
    pub fn is_broken_pipe(&self) -> bool {
        matches!(self, Self::Write { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe)
    }

    /// Whether the command, and not the data or the machine, is at fault.
    pub fn is_usage(&self) -> bool {
        matches!(
            self,
            Self::Fields { .. }
                | Self::OutputIsInput { .. }
                | Self::OutputIsFolder(_)
                | Self::CannotResume { .. }
        )
    }

    pub(crate) fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Read { name: path.display().to_string(), cause }
    }

    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Write { name: path.display().to_string(), cause }
    }
}

fn read_remedy(cause: &io::Error) -> &'static str {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    match cause.kind() {
        UnexpectedEof | InvalidData | InvalidInput => {
            "it is cut short or damaged, so copy or export it again"
        }
        _ => "check the path and its permissions",
    }
}

fn write_remedy(cause: &io::Error) -> &'static str {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    match cause.kind() {
        StorageFull | QuotaExceeded | FileTooLarge => "make room, then run again with --resume",
        _ => "check that its folder exists and can be written to",
    }
}

/// A row that could not be read. The rows after it still can be.
#[derive(Debug, thiserror::Error)]
#[error("{file}{place}: {problem}")]
#[non_exhaustive]
pub struct RowError {
    /// The row's own id if that much could be read, or else its number.
    pub id: Id,
    pub(crate) file: Arc<str>,
    pub(crate) place: Place,
    pub(crate) problem: Box<Problem>,
}

/// The same for a row that is in no file, whose fields cannot be chosen by a flag.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LoneRowError(String);

impl From<Problem> for LoneRowError {
    fn from(problem: Problem) -> Self {
        Self(match problem {
            Problem::NoUsualField { names, .. } => {
                format!("the row has no document or documents; its fields are {names}")
            }
            Problem::Ambiguous { role, candidates, .. } => {
                format!("{candidates} could each be the {role}; give one")
            }
            problem => problem.to_string(),
        })
    }
}

/// Where in its file a row starts.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Line(u64),
    Row(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, ", line {line}"),
            Self::Row(row) => write!(f, ", row {row}"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("the row is longer than the limit of {0} bytes; raise it with --max-row-size")]
    TooLong(usize),
    #[error("the row is nested deeper than the limit of {MAX_DEPTH} levels; flatten it")]
    TooDeep,
    #[error("the row is not valid UTF-8; save the file as UTF-8")]
    Encoding,
    #[error("the row is not valid JSON ({0}); repair or remove it")]
    Json(String),
    #[error(r#"the row is not a JSON object; write it as {{"id": ..., "document": "..."}}"#)]
    NotAnObject,
    #[error("a quoted cell is not closed properly; close it, and double each quote inside it")]
    Quote,
    #[error(
        "the row has {found} cells and the header {expected}; quote each cell that holds the separator or a line break"
    )]
    CellCount { found: usize, expected: usize },
    #[error("no field is known to hold the {role}; the fields are {names}; choose one with {flag}")]
    NoUsualField { role: &'static str, flag: &'static str, names: String },
    #[error("there is no field {wanted:?}; the fields are {names}; give {flag} one of them")]
    NoSuchField { wanted: String, flag: &'static str, names: String },
    #[error("{candidates} could each be the {role}; the fields are {names}; choose one with {flag}")]
    Ambiguous { role: &'static str, flag: &'static str, candidates: String, names: String },
    #[error("the field {name:?} cannot be read; make it {expected}")]
    WrongType { name: String, expected: &'static str },
    #[error("the field {name:?} is {found}; it must be text")]
    NotText { name: String, found: &'static str },
    #[error(transparent)]
    Unreadable(Box<Error>),
}
