//! The work files from which a run resumes.
//!
//! `OUT.gistr-partial` holds the rows so far, uncompressed. `OUT.gistr-resume` holds a line of JSON with the
//! run's [`Fingerprint`], then a [`Checkpoint`] for each batch of rows written. Both files are append-only. A
//! resumed run keeps the rows up to the last checkpoint whose hash still matches. Neither file needs to be
//! synced, because rows that a kill, a full disk or a power cut damaged are simply written again.

use std::fs::{self, File, TryLockError};
use std::hash::Hasher;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use super::EncodedRow;
use super::finalize::Finalizer;
use super::fingerprint::{Fingerprint, buffered, hash_all};
use crate::{Error, folder};

const SUFFIXES: [&str; 3] = [".gistr-partial", ".gistr-resume", ".gistr-packed"];
const CHECKPOINT_BYTES: usize = 64 << 10;
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);

/// Returns the paths of the partial rows, the resume state, and the temporary file that is used for
/// compression.
pub(super) fn work_files(output: &Path) -> [PathBuf; 3] {
    SUFFIXES.map(|suffix| output.with_added_extension(&suffix[1..]))
}

pub(crate) fn is_work_file(path: &Path) -> bool {
    SUFFIXES.iter().any(|suffix| path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes()))
}

/// The row counts, length and hash of the partial file at one point in the run.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(super) struct Checkpoint {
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
    progress: Checkpoint,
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
            progress: Checkpoint::default(),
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
        if journal.progress.rows == 0 {
            journal.start(&fingerprint, header).map_err(&write_error)?;
        } else if let Some(reason) = fingerprint.mismatch(&earlier) {
            return Err(Error::CannotResume { output: output.to_owned(), reason });
        } else {
            journal.truncate(state_bytes).map_err(&write_error)?;
        }
        Ok(journal)
    }

    pub fn progress(&self) -> Checkpoint {
        self.progress
    }

    pub fn append(&mut self, row: &EncodedRow) -> io::Result<()> {
        self.pending.extend_from_slice(&row.bytes);
        self.progress.rows += 1;
        self.progress.failed += u64::from(row.failed);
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
        self.partial.seek(SeekFrom::Start(self.progress.bytes))?;
        self.partial.write_all(&self.pending)?;
        self.hasher.write(&self.pending);
        self.progress.bytes += self.pending.len() as u64;
        self.progress.hash = self.hasher.finish();
        self.pending.clear();
        self.last_checkpoint = Instant::now();
        self.state.write_all((serde_json::to_string(&self.progress)? + "\n").as_bytes())
    }

    pub fn finish(mut self, finalizer: Finalizer) -> io::Result<()> {
        self.checkpoint()?;
        let [partial, state, finalized] = work_files(&self.output);
        if finalizer.is_plain() {
            gistr_fs::sync(&self.partial)?;
            gistr_fs::replace(&partial, &self.output)?;
        } else {
            let written = self
                .finalize_into(&finalized, finalizer)
                .and_then(|()| gistr_fs::replace(&finalized, &self.output));
            written.inspect_err(|_| drop(fs::remove_file(&finalized)))?;
            fs::remove_file(&partial)?;
        }
        fs::remove_file(state)
    }

    fn finalize_into(&self, path: &Path, finalizer: Finalizer) -> io::Result<()> {
        let file = open_work_file(path)?;
        file.set_len(0)?;
        file.set_permissions(self.partial.metadata()?.permissions())?;
        finalizer.finalize(&self.partial, finalizer.stream(Box::new(file.try_clone()?)))?;
        gistr_fs::sync(&file)
    }

    fn start(&mut self, fingerprint: &Fingerprint, header: &[u8]) -> io::Result<()> {
        (self.progress, self.hasher) = (Checkpoint::default(), XxHash64::with_seed(0));
        self.truncate(0)?;
        self.pending.extend_from_slice(header);
        self.state.write_all((serde_json::to_string(fingerprint)? + "\n").as_bytes())
    }

    /// Restores the last checkpoint that matches the partial file. Returns the stored fingerprint, and the
    /// length of the state file up to that checkpoint.
    fn replay(&mut self) -> io::Result<(Vec<u8>, u64)> {
        let (mut state, mut rows) = (BufReader::new(&self.state), buffered(&self.partial));
        let (mut first_line, mut line) = (Vec::new(), Vec::new());
        let mut state_bytes = state.read_until(b'\n', &mut first_line)? as u64;
        while state.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            let Ok(progress) = serde_json::from_slice::<Checkpoint>(&line) else { break };
            let mut hasher = self.hasher.clone();
            hash_all(&mut hasher, rows.by_ref().take(progress.bytes.saturating_sub(self.progress.bytes)))?;
            if hasher.finish() != progress.hash || hasher.total_len() != progress.bytes {
                break;
            }
            (self.progress, self.hasher) = (progress, hasher);
            state_bytes += line.len() as u64;
            line.clear();
        }
        Ok((first_line, state_bytes))
    }

    fn truncate(&mut self, state_bytes: u64) -> io::Result<()> {
        self.state.set_len(state_bytes)?;
        self.state.seek(SeekFrom::End(0))?;
        self.partial.set_len(self.progress.bytes)
    }
}

impl Drop for Journal {
    /// Saves the progress of an unfinished run, or removes the work files of one that wrote nothing. Errors
    /// are ignored because `drop` cannot return them.
    fn drop(&mut self) {
        let [partial, state, _] = work_files(&self.output);
        if self.progress.rows > 0 {
            self.checkpoint().ok();
        } else if is_same_file(&self.state, &state)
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
        Err(TryLockError::Error(error)) if !gistr_fs::is_unsupported(&error) => Err(error),
        // The run that had it may have finished, and removed it, between the opening and the locking.
        _ => Ok(is_same_file(&file, path).then_some(file)),
    }
}

fn is_same_file(file: &File, path: &Path) -> bool {
    file.try_clone()
        .and_then(same_file::Handle::from_file)
        .is_ok_and(|handle| Some(handle) == folder::file_handle(path))
}

fn open_work_file(path: &Path) -> io::Result<File> {
    // A link left under this name must not lead the writing to some other file.
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}
