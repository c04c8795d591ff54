//! Runs the library on the rows of a corpus.

use gistr::{Document, Request, Source};
use gistr_corpus::{EncodedRow, Id, OutputFormat, Reader, Record, Row, RowDocument};

use crate::options::{Keys, take};
use crate::{ApiError, parallel, values};

/// Moves a row's documents out of it, as sources.
pub fn sources_of(row: &mut Row) -> Vec<Source> {
    let sources = std::mem::take(&mut row.documents).into_iter().map(|document| match document {
        RowDocument::File(path) => Source::file(path),
        RowDocument::Text { text, id, title, .. } => {
            let source = id.into_iter().fold(Source::text(text), Source::with_id);
            title.into_iter().fold(source, Source::with_title)
        }
    });
    sources.map(|source| row.lang.iter().fold(source, Source::with_lang)).collect()
}

/// Reads a row's documents, and moves its query, title and references into a request.
pub fn read_row(
    row: &mut Row,
    read: impl Fn(Source) -> Result<Document, gistr::Error>,
) -> Result<(Vec<Document>, Request), ApiError> {
    let documents = sources_of(row).into_iter().map(read).collect::<Result<_, _>>()?;
    let mut request = Request::default();
    (request.query, request.title, request.references) =
        (row.query.take(), row.title.take(), std::mem::take(&mut row.summaries));
    Ok((documents, request))
}

/// Encodes a row's summary, or its error.
// As it is not generic, its code is in this crate, which is optimized for speed where the command is not.
pub fn encode_summary(format: OutputFormat, id: &Id, result: Result<&gistr::Summary, &str>) -> EncodedRow {
    format.encode(id, result)
}

/// Removes and parses the keys that say how rows are read.
pub fn take_read_options(keys: &mut Keys) -> Result<gistr_corpus::ReadOptions, ApiError> {
    let defaults = gistr_corpus::ReadOptions::default();
    let max_row_bytes = match keys.remove("max_row_size") {
        None | Some(serde_json::Value::Null) => defaults.max_row_bytes,
        Some(size) => values::size(size.as_str().unwrap_or(&size.to_string()))
            .map_err(|cause| ApiError::usage(cause).at("max_row_size"))?,
    };
    Ok(gistr_corpus::ReadOptions {
        text_field: take(keys, "text_field")?,
        id_field: take(keys, "id_field")?,
        summary_field: take(keys, "summary_field")?,
        max_row_bytes,
        needs_references: true,
        ..defaults
    })
}

/// A row, or its id and why it cannot be used.
pub type ParsedRow = Result<Row, (Id, ApiError)>;

/// How much of a corpus is done.
#[derive(Clone, Copy, Debug)]
pub struct RowProgress {
    /// The rows that this run has done.
    pub rows: u64,
    /// The amount that has been read and the total, as [`Reader::progress`] gives them.
    pub read: Option<(u64, u64)>,
}

/// Calls `deliver` with the results of `work` on each row, in order and a chunk at a time.
///
/// If a row `is_slow`, as it is with a model, each is delivered by itself, so that it is saved and shown at once.
pub fn map<T: Send, E: From<gistr_corpus::Error> + Send>(
    mut reader: Reader,
    threads: usize,
    is_slow: bool,
    work: impl Fn(ParsedRow) -> T + Sync,
    mut deliver: impl FnMut(Vec<T>, RowProgress) -> Result<(), E> + Send,
) -> Result<(), E> {
    // Threads take rows in chunks to reduce lock contention.
    const CHUNK_ROWS: usize = 32;
    const CHUNK_BYTES: usize = 128 << 10;
    // A pipe's next row may be long in coming, and its writer may be waiting for this one's result.
    let max_rows = if reader.progress().is_some() && !is_slow { CHUNK_ROWS } else { 1 };
    let mut has_failed = false;
    let chunks = std::iter::from_fn(|| {
        let (mut records, mut bytes, mut error) = (Vec::new(), 0, None);
        while !has_failed && records.len() < max_rows && bytes < CHUNK_BYTES {
            match reader.next() {
                Some(Ok(record)) => {
                    bytes += record.size();
                    records.push(record);
                }
                Some(Err(fatal)) => (has_failed, error) = (true, Some(fatal)),
                None => break,
            }
        }
        (!records.is_empty() || error.is_some()).then(|| (records, error, reader.progress()))
    });
    let parse = |record: Record| record.parse().map_err(|error| (error.id.clone(), ApiError::input(error)));
    let work = |(records, error, read): (Vec<Record>, _, _)| {
        (records.into_iter().map(parse).map(&work).collect(), error, read)
    };
    let mut rows = 0;
    parallel::map_in_order(threads, chunks, work, |(results, error, read): (Vec<T>, _, _)| {
        rows += results.len() as u64;
        deliver(results, RowProgress { rows, read })?;
        error.map_or(Ok(()), |fatal| Err(fatal.into()))
    })
}
