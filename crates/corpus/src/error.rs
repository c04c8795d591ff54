//! Errors that end a run, and errors that affect only one row.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use gistr_message::{Message, message};

use crate::{Id, MAX_DEPTH};

/// A failure that ends the run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains it and its fields")]
pub enum Error {
    #[error("cannot read {name}: {cause}; {}", read_hint(.cause))]
    Read { name: String, cause: io::Error },
    #[error("cannot write {name}: {cause}; {}", write_hint(.cause))]
    Write { name: String, cause: io::Error },
    #[error("{name}: {problem}")]
    Malformed { name: String, problem: String },
    #[error("{name}: {problem}")]
    Fields { name: String, problem: Message },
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
    /// Whether the program reading the output closed the pipe, which is not reported as a failure.
    pub fn is_broken_pipe(&self) -> bool {
        matches!(self, Self::Write { cause, .. } if cause.kind() == io::ErrorKind::BrokenPipe)
    }

    /// Whether this is a usage error, which the user fixes by changing the command.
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

/// Keeps the options that the error names as keys, and an I/O error as the source.
impl From<Error> for Message {
    fn from(error: Error) -> Self {
        let text = Self::text(&error);
        match error {
            Error::Fields { name, problem } => message!("{name}: "(problem)),
            Error::Read { cause, .. } | Error::Write { cause, .. } => text.with_source(cause),
            _ => text,
        }
    }
}

fn read_hint(cause: &io::Error) -> &'static str {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    match cause.kind() {
        UnexpectedEof | InvalidData | InvalidInput => {
            "it is cut short or damaged, so copy or export it again"
        }
        _ => "check the path and its permissions",
    }
}

fn write_hint(cause: &io::Error) -> &'static str {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    match cause.kind() {
        StorageFull | QuotaExceeded | FileTooLarge => "make room, then run again with --resume",
        _ if gistr_fs::is_in_use(cause) => "close any program that has it open, then run again with --resume",
        _ => "check that its folder exists and can be written to",
    }
}

/// A row that could not be read. The rows after it still can be.
#[derive(Debug, thiserror::Error)]
#[error("{file}{location}: {problem}")]
#[non_exhaustive]
pub struct RowError {
    /// The row's own id if that much could be read, or else its number.
    pub id: Id,
    pub(crate) file: Arc<str>,
    pub(crate) location: Location,
    pub(crate) problem: Box<Problem>,
}

impl From<RowError> for Message {
    fn from(RowError { file, location, problem, .. }: RowError) -> Self {
        message!("{file}{location}: "(problem.message()))
    }
}

/// An error from [`parse_row`](crate::parse_row) or [`choose_fields`](crate::choose_fields). Its message
/// names no file and suggests no flag, because those callers have neither.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ParseRowError(String);

impl From<Problem> for ParseRowError {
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
pub(crate) enum Location {
    Line(u64),
    Row(u64),
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, ", line {line}"),
            Self::Row(row) => write!(f, ", row {row}"),
        }
    }
}

/// The cause of a [`RowError`]. `option` is the key of the option that names a field.
#[derive(Debug)]
pub(crate) enum Problem {
    TooLong(usize),
    TooDeep,
    Encoding,
    Json(String),
    NotAnObject,
    Quote,
    CellCount { found: usize, expected: usize },
    NoUsualField { role: &'static str, option: &'static str, names: String },
    NoSuchField { wanted: String, option: &'static str, names: String },
    Ambiguous { role: &'static str, option: &'static str, candidates: String, names: String },
    WrongType { name: String, expected: &'static str },
    NotText { name: String, found: &'static str },
    Unreadable(Box<Error>),
}

impl Problem {
    pub fn message(&self) -> Message {
        match self {
            Self::TooLong(limit) => {
                message!("the row is longer than the limit of {limit} bytes; raise it with "[max_row_size])
            }
            Self::TooDeep => {
                message!("the row is nested deeper than the limit of {MAX_DEPTH} levels; flatten it")
            }
            Self::Encoding => "the row is not valid UTF-8; save the file as UTF-8".into(),
            Self::Json(cause) => message!("the row is not valid JSON ({cause}); repair or remove it"),
            Self::NotAnObject => {
                r#"the row is not a JSON object; write it as {"id": ..., "document": "..."}"#.into()
            }
            Self::Quote => {
                "a quoted cell is not closed properly; close it, and double each quote inside it".into()
            }
            Self::CellCount { found, expected } => message!(
                "the row has {found} cells and the header {expected}; quote each cell that holds the separator or a line break"
            ),
            Self::NoUsualField { role, option, names } => {
                message!("no field is known to hold the {role}; the fields are {names}; choose one with ")
                    .then(Message::option(option))
            }
            Self::NoSuchField { wanted, option, names } => message!(
                "there is no field {wanted:?}; the fields are {names}; give " (Message::option(option)) " one of them"
            ),
            Self::Ambiguous { role, option, candidates, names } => {
                message!("{candidates} could each be the {role}; the fields are {names}; choose one with ")
                    .then(Message::option(option))
            }
            Self::WrongType { name, expected } => {
                message!("the field {name:?} cannot be read; make it {expected}")
            }
            Self::NotText { name, found } => message!("the field {name:?} is {found}; it must be text"),
            Self::Unreadable(error) => Message::text(error),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message().fmt(f)
    }
}
