//! The work files from which a run resumes.
//!
//! `OUT.gistr-partial` holds the rows so far, uncompressed. `OUT.gistr-resume` holds a line of JSON with the
//! run's [`Fingerprint`], then a [`Tally`] for each batch of rows that went out. Both are only appended to.
//! A resumed run keeps the rows up to the last tally whose hash they still match, so neither file needs to be
//! synced: whatever a kill, a full disk or a power cut tore is done again.

use std::fs::{self, File, TryLockError};
use std::hash::Hasher;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use super::Encoded;
use super::fingerprint::{Fingerprint, buffered, feed};
use super::pack::Packing;
use crate::{Error, folder};

const SUFFIXES: [&str; 3] = [".gistr-partial", ".gistr-resume", ".gistr-packed"];
const CHECKPOINT_BYTES: usize = 64 << 10;
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);

/// The rows so far, the state, and the output while it is being compressed.
pub(super) fn work_files(output: &Path) -> [PathBuf; 3] {
    SUFFIXES.map(|suffix| output.with_added_extension(&suffix[1..]))
}

pub(crate) fn is_work_file(path: &Path) -> bool {
    SUFFIXES.iter().any(|suffix| path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes()))
}

/// What the partial file holds, from its start.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(super) struct Tally {
    pub rows: u64,
    pub failed: u64,
    bytes: u64,
    hash: u64,
}

pub(super) struct Journal {
    output: PathBuf,
    /// Locked for as long as this run lasts. The system unlocks it however the run ends.
    state: File,
    partial: File,
    pending: Vec<u8>,
    tally: Tally,
    hasher: XxHash64,
    last_checkpoint: Instant,
}

impl Journal {
    pub fn open(
        output: &Path,
        fingerprint: impl FnOnce() -> Result<Fingerprint, Error>,
        resume: bool,
        header: &[u8],
    ) -> Result<Self, Error> {
        let [partial, state, _] = work_files(output);
        let write_error = Error::writing(output);
        let state =
            lock(&state).map_err(&write_error)?.ok_or_else(|| Error::OutputInUse(output.to_owned()))?;
        let mut journal = Self {
            output: output.to_owned(),
            state,
            partial: open_work_file(&partial).map_err(&write_error)?,
            pending: Vec::new(),
            tally: Tally::default(),
            hasher: XxHash64::with_seed(0),
            last_checkpoint: Instant::now(),
        };
        // Rows that replace a private file are private from the start.
        if let Ok(replaced) = output.metadata()
            && !replaced.permissions().readonly()
        {
            journal.partial.set_permissions(replaced.permissions()).map_err(&write_error)?;
        }
        let fingerprint = fingerprint()?;
        let (earlier, state_bytes) =
            if resume { journal.replay().map_err(&write_error)? } else { (Vec::new(), 0) };
        if journal.tally.rows == 0 {
            journal.start(&fingerprint, header).map_err(&write_error)?;
        } else if let Some(reason) = fingerprint.obstacle(&earlier) {
            return Err(Error::CannotResume { output: output.to_owned(), reason });
        } else {
            journal.cut_back(state_bytes).map_err(&write_error)?;
        }
        Ok(journal)
    }

    pub fn tally(&self) -> Tally {
        self.tally
    }

    pub fn append(&mut self, row: &Encoded) -> io::Result<()> {
        self.pending.extend_from_slice(&row.bytes);
        self.tally.rows += 1;
        self.tally.failed += u64::from(row.failed);
        if self.pending.len() >= CHECKPOINT_BYTES || self.last_checkpoint.elapsed() >= CHECKPOINT_INTERVAL {
            self.checkpoint()?;
        }
        Ok(())
    }

    pub fn checkpoint(&mut self) -> io::Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        // An earlier attempt may have failed halfway, and this one writes over it.
        self.partial.seek(SeekFrom::Start(self.tally.bytes))?;
        self.partial.write_all(&self.pending)?;
        self.hasher.write(&self.pending);
        self.tally.bytes += self.pending.len() as u64;
        self.tally.hash = self.hasher.finish();
        self.pending.clear();
        self.last_checkpoint = Instant::now();
        self.state.write_all((serde_json::to_string(&self.tally)? + "\n").as_bytes())
    }

    pub fn finish(mut self, packing: Packing) -> io::Result<()> {
        self.checkpoint()?;
        let [partial, state, packed] = work_files(&self.output);
        if packing.is_plain() {
            self.partial.sync_all()?;
            fs::rename(&partial, &self.output)?;
        } else {
            let written = self.pack_into(&packed, packing).and_then(|()| fs::rename(&packed, &self.output));
            written.inspect_err(|_| drop(fs::remove_file(&packed)))?;
            fs::remove_file(&partial)?;
        }
        fs::remove_file(state)
    }

    fn pack_into(&self, path: &Path, packing: Packing) -> io::Result<()> {
        let file = open_work_file(path)?;
        file.set_len(0)?;
        file.set_permissions(self.partial.metadata()?.permissions())?;
        packing.pack(&self.partial, packing.stream(Box::new(file.try_clone()?)))?;
        file.sync_all()
    }

    fn start(&mut self, fingerprint: &Fingerprint, header: &[u8]) -> io::Result<()> {
        (self.tally, self.hasher) = (Tally::default(), XxHash64::with_seed(0));
        self.cut_back(0)?;
        self.pending.extend_from_slice(header);
        self.state.write_all((serde_json::to_string(fingerprint)? + "\n").as_bytes())
    }

    /// Takes over the last tally that the rows bear out. Returns the state's first line, and its length up to there.
    fn replay(&mut self) -> io::Result<(Vec<u8>, u64)> {
        let (mut state, mut rows) = (BufReader::new(&self.state), buffered(&self.partial));
        let (mut first_line, mut line) = (Vec::new(), Vec::new());
        let mut state_bytes = state.read_until(b'\n', &mut first_line)? as u64;
        while state.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            let Ok(tally) = serde_json::from_slice::<Tally>(&line) else { break };
            let mut hasher = self.hasher.clone();
            feed(&mut hasher, rows.by_ref().take(tally.bytes.saturating_sub(self.tally.bytes)))?;
            if hasher.finish() != tally.hash || hasher.total_len() != tally.bytes {
                break;
            }
            (self.tally, self.hasher) = (tally, hasher);
            state_bytes += line.len() as u64;
            line.clear();
        }
        Ok((first_line, state_bytes))
    }

    fn cut_back(&mut self, state_bytes: u64) -> io::Result<()> {
        self.state.set_len(state_bytes)?;
        self.state.seek(SeekFrom::End(0))?;
        self.partial.set_len(self.tally.bytes)
    }
}

impl Drop for Journal {
    /// Saves what it can of an unfinished run, and clears away one that did nothing. Failures have nowhere to go.
    fn drop(&mut self) {
        let [partial, state, _] = work_files(&self.output);
        if self.tally.rows > 0 {
            self.checkpoint().ok();
        } else if is_at(&self.state, &state)
            && self.partial.metadata().is_ok_and(|partial| partial.len() == 0)
        {
            fs::remove_file(partial).ok();
            fs::remove_file(state).ok();
        }
    }
}

/// Opens and locks the state, or returns `None` if another run has it.
fn lock(path: &Path) -> io::Result<Option<File>> {
    let file = open_work_file(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) if error.kind() != io::ErrorKind::Unsupported => Err(error),
        // The run that had it may have finished, and removed it, between the opening and the locking.
        _ => Ok(is_at(&file, path).then_some(file)),
    }
}

fn is_at(file: &File, path: &Path) -> bool {
    file.try_clone()
        .and_then(same_file::Handle::from_file)
        .is_ok_and(|handle| Some(handle) == folder::identity(path))
}

fn open_work_file(path: &Path) -> io::Result<File> {
    // A link left under this name must not lead the writing to some other file.
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}
