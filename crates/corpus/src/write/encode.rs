//! Encodes one result as a row of the output format.

use std::ffi::OsStr;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Id;

/// The version of the result rows, in every format.
const VERSION: u64 = 1;

/// The columns of CSV and TSV. Parquet has two more.
const COLUMNS: [&str; 9] = [
    "id",
    "text",
    "error",
    "method",
    "input_words",
    "output_words",
    "input_tokens",
    "output_tokens",
    "version",
];

/// How results are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutputFormat {
    /// A JSON object a line, with the whole result.
    #[default]
    Jsonl,
    /// A table with commas.
    Csv,
    /// A table with tabs, quoted as CSV is.
    Tsv,
    /// A Parquet table.
    Parquet,
}

/// A row that is ready for a [`ResultWriter`](crate::ResultWriter).
#[derive(Clone, Debug)]
pub struct EncodedRow {
    pub(super) bytes: Vec<u8>,
    pub(super) failed: bool,
}

impl EncodedRow {
    /// Whether this is an error row.
    pub fn is_error(&self) -> bool {
        self.failed
    }
}

/// The fields of a JSON result that become columns in CSV, TSV and Parquet.
#[derive(Deserialize)]
pub(super) struct TableRow {
    pub id: Box<RawValue>,
    pub text: Option<String>,
    pub error: Option<String>,
    pub method: Option<String>,
    #[serde(default)]
    pub input: Size,
    #[serde(default)]
    pub output: Size,
    pub version: Option<i64>,
}

#[derive(Default, Deserialize)]
pub(super) struct Size {
    pub words: Option<i64>,
    pub tokens: Option<i64>,
}

impl OutputFormat {
    /// The format that a file's extension names, looking past `.gz`. Any other name is JSONL.
    pub fn from_path(path: &Path) -> Self {
        let inner = if is_gzip(path) { path.with_extension("") } else { path.to_owned() };
        match inner.extension().and_then(OsStr::to_str).map(str::to_ascii_lowercase).as_deref() {
            Some("csv") => Self::Csv,
            Some("tsv" | "tab") => Self::Tsv,
            Some("parquet" | "pq") => Self::Parquet,
            _ => Self::Jsonl,
        }
    }

    /// Encodes a result, which must serialize to a JSON object, or an error message.
    pub fn encode(self, id: &Id, result: Result<&impl Serialize, &str>) -> EncodedRow {
        let bytes = match result {
            Ok(result) => result_json(id, result),
            Err(message) => {
                Ok(format!("{{\"id\":{},\"error\":{}}}\n", id.as_json(), serde_json::Value::from(message))
                    .into())
            }
        };
        // Parquet is built from the JSON rows once they are all there.
        let bytes = bytes.and_then(|json| match self.delimiter() {
            Some(delimiter) => Ok(delimited(id, serde_json::from_slice(&json)?, delimiter).into()),
            None => Ok(json),
        });
        match bytes {
            Ok(bytes) => EncodedRow { bytes, failed: result.is_err() },
            Err(error) => self.encode(id, Err::<&(), _>(&format!("the result cannot be written: {error}"))),
        }
    }

    pub(super) fn header(self) -> String {
        self.delimiter().map_or_else(String::new, |delimiter| COLUMNS.join(delimiter) + "\n")
    }

    fn delimiter(self) -> Option<&'static str> {
        match self {
            Self::Csv => Some(","),
            Self::Tsv => Some("\t"),
            Self::Jsonl | Self::Parquet => None,
        }
    }
}

pub(super) fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

fn result_json(id: &Id, result: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut json = format!("{{\"id\":{},\"version\":{VERSION}", id.as_json()).into_bytes();
    let start = json.len();
    serde_json::to_writer(&mut json, result)?;
    // The result's keys join the row's object: its opening brace becomes a comma.
    match json[start..] {
        [b'{', b'}'] => drop(json.remove(start)),
        [b'{', ..] => json[start] = b',',
        _ => return Err(serde::ser::Error::custom("it is not an object")),
    }
    json.push(b'\n');
    Ok(json)
}

fn delimited(id: &Id, row: TableRow, delimiter: &str) -> String {
    let id = if id.is_integer() { row.id.get().to_owned() } else { escape_cell(&id.to_string()) };
    let texts =
        [row.text, row.error, row.method].map(|text| text.as_deref().map_or_else(String::new, escape_cell));
    let numbers = [row.input.words, row.output.words, row.input.tokens, row.output.tokens, row.version];
    let numbers = numbers.map(|number| number.map_or_else(String::new, |number| number.to_string()));
    [id].into_iter().chain(texts).chain(numbers).collect::<Vec<_>>().join(delimiter) + "\n"
}

/// Escapes `text` as a CSV or TSV cell. Spreadsheets run a cell that starts like a formula even if it is
/// quoted, so such a cell gets a leading apostrophe.
pub fn escape_cell(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let guard = if is_formula { "'" } else { "" };
    // A spreadsheet may split at any common delimiter, which would expose a formula in the middle of a cell.
    // The `csv` crate quotes only the delimiter in use, so it is not used here.
    if text.contains(['"', ',', ';', '\t', '\n', '\r']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}
