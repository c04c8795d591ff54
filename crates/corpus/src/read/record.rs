//! A row whose end has been found, and which is not yet parsed.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use gistr_encoding::decode_row;

use super::header::Header;
use super::{Fields, ReadOptions, cells, json, table};
use crate::error::{Location, Problem};
use crate::{Error, Id, Row, RowDocument, RowError};

/// The settings that all records of one corpus share.
#[derive(Debug)]
pub(super) struct Context {
    pub name: Arc<str>,
    pub fields: Fields,
    pub max_row_bytes: usize,
}

impl Context {
    pub fn new(name: &str, options: &ReadOptions) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            fields: Fields::new(options),
            max_row_bytes: options.max_row_bytes,
        })
    }

    pub fn read_error(&self, cause: io::Error) -> Error {
        Error::Read { name: self.name.to_string(), cause }
    }

    pub fn malformed(&self, problem: impl Into<String>) -> Error {
        Error::Malformed { name: self.name.to_string(), problem: problem.into() }
    }

    pub fn field_error(&self, problem: &Problem) -> Error {
        Error::Fields { name: self.name.to_string(), problem: problem.message() }
    }
}

/// The unparsed content of a record.
#[derive(Debug)]
pub(super) enum Payload {
    Json(Vec<u8>),
    /// The start of a JSON row that cannot be read, in case its id is there.
    BadJson(Vec<u8>, Problem),
    Cells(Vec<u8>, Arc<Header>),
    /// The start of a table row that cannot be read, in case its id is there.
    BadCells(Vec<u8>, Arc<Header>, Problem),
    File {
        name: String,
        path: PathBuf,
    },
    Bad(Problem),
}

/// One unparsed row.
#[derive(Debug)]
pub struct Record {
    pub(super) context: Arc<Context>,
    pub(super) number: u64,
    pub(super) location: Location,
    pub(super) payload: Payload,
}

impl Record {
    /// About how many bytes the row holds, or for a folder the size of its file.
    pub fn size(&self) -> usize {
        match &self.payload {
            Payload::Json(bytes) | Payload::BadJson(bytes, _) => bytes.len(),
            Payload::Cells(bytes, _) | Payload::BadCells(bytes, ..) => bytes.len(),
            Payload::File { path, .. } => path.metadata().map_or(0, |file| file.len() as usize),
            Payload::Bad(_) => 0,
        }
    }

    /// Returns each column's name and cell, or `None` if this is not a readable CSV or TSV row.
    pub fn cells(&self) -> Option<Vec<(&str, String)>> {
        let Payload::Cells(bytes, header) = &self.payload else { return None };
        let text = String::from_utf8_lossy(bytes);
        Some(
            header
                .names
                .iter()
                .map(String::as_str)
                .zip(cells::split(&text, header.delimiter).map(String::from))
                .collect(),
        )
    }

    /// Parses the row. An error affects only this row, and carries its id if that could be read.
    pub fn parse(self) -> Result<Row, RowError> {
        let fields = &self.context.fields;
        let mut id = None;
        let parsed = match self.payload {
            Payload::Json(bytes) => match decode_row(&bytes) {
                Some(text) => json::parse(&text, fields, &mut id),
                None => {
                    id = json::recover_id(&bytes, fields);
                    Err(Problem::Encoding)
                }
            },
            Payload::BadJson(start, problem) => {
                id = json::recover_id(&start, fields);
                Err(problem)
            }
            Payload::Cells(bytes, header) => match decode_row(&bytes) {
                Some(text) => table::parse(&text, &header, &mut id),
                None => {
                    id = table::recover_id(&bytes, &header);
                    Err(Problem::Encoding)
                }
            },
            Payload::BadCells(start, header, problem) => {
                id = table::recover_id(&start, &header);
                Err(problem)
            }
            Payload::File { name, path } => {
                id = Some(Id::from(name.as_str()));
                Ok(Row { documents: vec![RowDocument::File(path)], ..Row::default() })
            }
            Payload::Bad(problem) => Err(problem),
        };
        let id = id.unwrap_or_else(|| self.number.into());
        match parsed {
            Ok(row) => Ok(Row { id, ..row }),
            Err(problem) => Err(RowError {
                id,
                file: Arc::clone(&self.context.name),
                location: self.location,
                problem: problem.into(),
            }),
        }
    }
}
