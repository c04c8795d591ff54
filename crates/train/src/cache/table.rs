//! Records on disk, to read in order or by their index.
//!
//! `NAME.records` has the records one after another. `NAME.index` has an [`Entry`] for each.

use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::Stored;
use crate::Error;

const EXTENSIONS: [&str; 2] = ["records", "index"];
const ENTRY_BYTES: usize = 16;

struct Entry {
    offset: u64,
    bytes: u32,
    /// An example's length, so that batches can be formed without reading the examples.
    length: u32,
}

impl Entry {
    fn to_bytes(&self) -> [u8; ENTRY_BYTES] {
        (u128::from(self.offset) | u128::from(self.bytes) << 64 | u128::from(self.length) << 96).to_le_bytes()
    }

    fn read(mut index: impl Read) -> io::Result<Self> {
        let mut bytes = [0; ENTRY_BYTES];
        index.read_exact(&mut bytes)?;
        let all = u128::from_le_bytes(bytes);
        Ok(Self { offset: all as u64, bytes: (all >> 64) as u32, length: (all >> 96) as u32 })
    }

    fn record<T: Stored>(&self, records: impl Read) -> io::Result<T> {
        let mut bytes = Vec::with_capacity((self.bytes as usize).min(1 << 20));
        records.take(self.bytes.into()).read_to_end(&mut bytes)?;
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }
}

/// How much of a table has been written.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Extent {
    pub records: usize,
    bytes: u64,
}

pub(super) struct TableWriter {
    pub extent: Extent,
    files: [BufWriter<File>; 2],
}

impl TableWriter {
    /// Opens the files to append after `extent`, and drops what they have beyond it. Fails if they have less.
    pub fn open(stem: &Path, extent: Extent) -> io::Result<Self> {
        let open = |extension: &str, size: u64| {
            let mut file = OpenOptions::new()
                .write(true)
                .create(true)
                .truncate(false)
                .open(stem.with_extension(extension))?;
            if file.metadata()?.len() < size {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            file.set_len(size)?;
            file.seek(SeekFrom::End(0)).map(|_| BufWriter::new(file))
        };
        let index_bytes = (extent.records * ENTRY_BYTES) as u64;
        Ok(Self { extent, files: [open(EXTENSIONS[0], extent.bytes)?, open(EXTENSIONS[1], index_bytes)?] })
    }

    pub fn push(&mut self, record: &impl Serialize, length: usize) -> io::Result<()> {
        let encoded = postcard::to_stdvec(record).map_err(io::Error::other)?;
        let bytes = u32::try_from(encoded.len()).map_err(io::Error::other)?;
        // Batches hold indices of this width.
        u32::try_from(self.extent.records + 1)
            .map_err(|_| io::Error::other("there are over 4 billion records"))?;
        let entry = Entry { offset: self.extent.bytes, bytes, length: length.try_into().unwrap_or(u32::MAX) };
        self.files[0].write_all(&encoded)?;
        self.files[1].write_all(&entry.to_bytes())?;
        self.extent = Extent { records: self.extent.records + 1, bytes: entry.offset + u64::from(bytes) };
        Ok(())
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.files.iter_mut().try_for_each(|file| file.flush().and_then(|()| gistr_fs::sync(file.get_ref())))
    }
}

/// A finished table. Threads can share it.
pub struct Table<T> {
    stem: PathBuf,
    len: usize,
    files: Mutex<[File; 2]>,
    record: PhantomData<fn() -> T>,
}

fn open_both(stem: &Path) -> io::Result<[File; 2]> {
    let [records, index] = EXTENSIONS.map(|extension| File::open(stem.with_extension(extension)));
    Ok([records?, index?])
}

fn unreadable(stem: &Path, error: &io::Error) -> Error {
    Error::file(
        stem,
        format_args!("the cache cannot be read ({error}); delete its folder, and run the command again"),
    )
}

impl<T: Stored> Table<T> {
    pub(super) fn open(stem: PathBuf, len: usize) -> Result<Self, Error> {
        let files = open_both(&stem).map_err(|error| unreadable(&stem, &error))?;
        Ok(Self { stem, len, files: Mutex::new(files), record: PhantomData })
    }

    /// Returns the number of records.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Reads one record.
    pub fn get(&self, index: usize) -> Result<T, Error> {
        self.with_entry(index, |entry, records| {
            records.seek(SeekFrom::Start(entry.offset))?;
            entry.record(records)
        })
    }

    /// Returns the length that a record was stored with.
    pub fn length(&self, index: usize) -> Result<usize, Error> {
        self.with_entry(index, |entry, _| Ok(entry.length as usize))
    }

    fn with_entry<R>(
        &self,
        at: usize,
        read: impl FnOnce(Entry, &mut File) -> io::Result<R>,
    ) -> Result<R, Error> {
        let [records, index] = &mut *self.files.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = index.seek(SeekFrom::Start((at * ENTRY_BYTES) as u64)).and_then(|_| Entry::read(index));
        entry.and_then(|entry| read(entry, records)).map_err(|error| unreadable(&self.stem, &error))
    }

    /// Reads the records in order, each with its size in bytes.
    pub fn sized(&self) -> Result<impl Iterator<Item = Result<(T, usize), Error>>, Error> {
        let failed = |error| unreadable(&self.stem, &error);
        let [mut records, mut index] = open_both(&self.stem).map_err(failed)?.map(BufReader::new);
        let mut next = move || {
            let entry = Entry::read(&mut index)?;
            Ok((entry.record(&mut records)?, entry.bytes as usize))
        };
        Ok((0..self.len).map(move |_| next().map_err(failed)))
    }

    /// Gives `work` the records in order, and fails if one of them cannot be read.
    pub fn scan<R>(&self, work: impl FnOnce(&mut dyn Iterator<Item = T>) -> R) -> Result<R, Error> {
        let mut failure = None;
        let result = work(
            &mut self.sized()?.map_while(|read| Some(read.map_err(|error| failure = Some(error)).ok()?.0)),
        );
        failure.map_or(Ok(result), Err)
    }
}
