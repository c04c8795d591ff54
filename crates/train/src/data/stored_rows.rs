//! Training rows in the cache on disk.

use std::ops::Range;
use std::path::PathBuf;

use gistr_corpus::{ReadOptions, Reader};
use gistr_text::stable_hash;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::rows::{self, Row, RowCheck, RowText};
use crate::cache::{Cache, Table, next_chunk};
use crate::{Error, Event, OnEvent};

/// A row that can be used. It is segmented again whenever it is read, which takes far less than learning from it.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredRow {
    pub text: RowText,
    pub digest: u64,
}

impl StoredRow {
    pub fn row(self) -> Row {
        // It was segmented once before it was stored.
        self.text.segment().unwrap_or_default()
    }
}

/// The rows of several files.
pub(crate) struct StoredRows {
    pub table: Table<StoredRow>,
    /// The indices of each file's rows.
    pub files: Vec<Range<usize>>,
}

impl StoredRows {
    /// Stores the first `limit` rows of each file. Rows that are malformed or fail `check` are reported and left out.
    pub fn read(
        (cache, name): (&Cache, &str),
        paths: &[PathBuf],
        options: &ReadOptions,
        limit: usize,
        check: RowCheck<'_>,
        on_event: OnEvent<'_>,
    ) -> Result<Self, Error> {
        let (table, files) = cache.table::<_, Vec<Range<usize>>>(name, on_event, |pass| {
            pass.each_file(paths, |pass, path| {
                let records = Reader::open(path, options)?.take(limit).map(rows::with_size);
                pass.consume(&format!("reading {}", path.display()), records, |pass, chunk| {
                    let store = |record| {
                        let (text, row) = rows::parse(record, path, check)?;
                        Ok::<_, String>(StoredRow { text, digest: row.digest() })
                    };
                    for stored in chunk.into_par_iter().map(store).collect::<Vec<_>>() {
                        match stored {
                            Ok(stored) => pass.push(&stored, 0)?,
                            Err(cause) => pass.report(Event::BadRow(&cause)),
                        }
                    }
                    Ok(true)
                })?;
                let (start, count) = (pass.state.last().map_or(0, |file| file.end), pass.records_of_file());
                pass.state.push(start..start + count);
                if count == 0 { Err(Error::NoExamples(path.clone())) } else { Ok(()) }
            })
        })?;
        Ok(Self { table, files })
    }

    pub fn get(&self, index: usize) -> Result<Row, Error> {
        self.table.get(index).map(StoredRow::row)
    }

    /// Calls `visit` with each row in order.
    pub fn for_each(&self, mut visit: impl FnMut(&Row)) -> Result<(), Error> {
        let mut stored = self.table.sized()?;
        loop {
            let chunk: Vec<Row> = next_chunk(&mut stored)?.into_par_iter().map(StoredRow::row).collect();
            if chunk.is_empty() {
                return Ok(());
            }
            chunk.iter().for_each(&mut visit);
        }
    }

    /// A hash of the rows. Checkpoints store it, so its definition must not change.
    pub fn digest(&self) -> Result<String, Error> {
        let hash = self.table.scan(|rows| stable_hash(rows.flat_map(|row| row.digest.to_le_bytes())))?;
        Ok(format!("{} rows, hash {hash:016x}", self.table.len()))
    }
}
