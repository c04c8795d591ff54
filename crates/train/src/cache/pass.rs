//! Writes a table from a sequence of inputs, and saves how far it is so that it can resume.

use std::io;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::table::{Extent, TableWriter};
use super::{Stored, Table};
use crate::files::write_atomically;
use crate::{Error, Event, OnEvent};

/// A chunk of inputs is held in memory, and ends at this many items or this many bytes.
const CHUNK_ITEMS: usize = 2048;
const CHUNK_BYTES: usize = 2 << 20;
const SAVE_EVERY: Duration = Duration::from_secs(2);

#[derive(Default, Serialize, Deserialize)]
struct Position {
    extent: Extent,
    /// The number of records at the end of each finished input file.
    file_ends: Vec<usize>,
    /// The items of the current input that are done.
    items: usize,
    /// These are reported again by a run that resumes, so that it ends as the first run would have.
    bad_rows: Vec<String>,
    is_finished: bool,
}

/// A table that is being written.
pub struct Pass<'a, T, S> {
    /// What is gathered beside the records. It is saved with them.
    pub state: S,
    position: Position,
    writer: TableWriter,
    folder: PathBuf,
    name: String,
    on_event: OnEvent<'a>,
    next_save: Instant,
    record: PhantomData<T>,
}

/// Takes the next chunk from `items`, which come with their sizes in bytes. It is empty at their end.
pub fn next_chunk<I>(items: &mut impl Iterator<Item = Result<(I, usize), Error>>) -> Result<Vec<I>, Error> {
    let (mut chunk, mut bytes) = (Vec::new(), 0);
    // Even large items come in a chunk that keeps each thread busy.
    while chunk.len() < CHUNK_ITEMS && (bytes < CHUNK_BYTES || chunk.len() < rayon::current_num_threads()) {
        let Some((item, size)) = items.next().transpose()? else { break };
        chunk.push(item);
        bytes += size;
    }
    Ok(chunk)
}

impl<'a, T: Stored, S: Stored + Default> Pass<'a, T, S> {
    pub(super) fn open(folder: &Path, name: &str, on_event: OnEvent<'a>) -> Result<Self, Error> {
        let stem = folder.join(name);
        let resume = || {
            let bytes = std::fs::read(stem.with_extension("state")).ok()?;
            let (position, state): (Position, S) = postcard::from_bytes(&bytes).ok()?;
            Some(Ok((TableWriter::open(&stem, position.extent).ok()?, position, state)))
        };
        let start = || {
            _ = std::fs::remove_file(stem.with_extension("state"));
            Ok((TableWriter::open(&stem, Extent::default())?, Position::default(), S::default()))
        };
        let (writer, position, state) =
            resume().unwrap_or_else(start).map_err(|source| Error::Write { path: stem.clone(), source })?;
        position.bad_rows.iter().for_each(|cause| on_event(Event::BadRow(cause)));
        let (folder, name, next_save) = (folder.to_owned(), name.to_owned(), Instant::now() + SAVE_EVERY);
        Ok(Self { state, position, writer, folder, name, on_event, next_save, record: PhantomData })
    }

    pub(super) fn is_finished(&self) -> bool {
        self.position.is_finished
    }

    pub(super) fn finish(mut self) -> Result<(Table<T>, S), Error> {
        if !std::mem::replace(&mut self.position.is_finished, true) {
            self.save()?;
        }
        Ok((Table::open(self.folder.join(&self.name), self.writer.extent.records)?, self.state))
    }

    pub(super) fn save(&mut self) -> Result<(), Error> {
        let started = Instant::now();
        self.writer.sync().map_err(|source| self.unwritable(source))?;
        self.position.extent = self.writer.extent;
        let bytes = postcard::to_stdvec(&(&self.position, &self.state));
        write_atomically(&self.folder, &format!("{}.state", self.name), bytes)?;
        // A large state, or a slow disk, is saved less often.
        self.next_save = Instant::now() + SAVE_EVERY.max(20 * started.elapsed());
        Ok(())
    }

    fn save_if_due(&mut self) -> Result<(), Error> {
        if Instant::now() < self.next_save { Ok(()) } else { self.save() }
    }

    fn unwritable(&self, source: io::Error) -> Error {
        Error::Write { path: self.folder.join(&self.name), source }
    }

    /// Appends a record. `length` can be had back from [`Table::length`].
    pub fn push(&mut self, record: &T, length: usize) -> Result<(), Error> {
        self.writer.push(record, length).map_err(|source| self.unwritable(source))
    }

    /// Returns the number of records that the current input file has given so far.
    pub fn records_of_file(&self) -> usize {
        self.writer.extent.records - self.position.file_ends.last().unwrap_or(&0)
    }

    /// Passes an event on.
    pub fn report(&mut self, event: Event<'_>) {
        if let Event::BadRow(cause) = event {
            self.position.bad_rows.push(cause.to_owned());
        }
        (self.on_event)(event);
    }

    /// Calls `read` with each of `files` that is not done yet.
    pub fn each_file<F>(
        &mut self,
        files: impl IntoIterator<Item = F>,
        mut read: impl FnMut(&mut Self, F) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for file in files.into_iter().skip(self.position.file_ends.len()) {
            read(self, file)?;
            self.position.file_ends.push(self.writer.extent.records);
            self.position.items = 0;
            self.save_if_due()?;
        }
        Ok(())
    }

    /// Gives `take` the `items` that are not done yet, a chunk at a time, until it returns false. The items come with
    /// their sizes in bytes. `status` says what is being done.
    pub fn consume<I>(
        &mut self,
        status: &str,
        items: impl Iterator<Item = Result<(I, usize), Error>>,
        mut take: impl FnMut(&mut Self, Vec<I>) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let mut items = items.skip(self.position.items);
        loop {
            let done = self.position.items;
            self.report(Event::Status(&if done > 0 {
                format!("{status}: {done} done")
            } else {
                status.into()
            }));
            let chunk = next_chunk(&mut items)?;
            self.position.items += chunk.len();
            if chunk.is_empty() || !take(self, chunk)? {
                return Ok(());
            }
            self.save_if_due()?;
        }
    }
}
