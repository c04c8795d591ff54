//! Streams a file into its blob, resuming what an earlier try left.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::http::Method;

use crate::cache::{Cache, open_for_writing};
use crate::client::{Answer, Client};
use crate::locate::Remote;
use crate::{Error, names};

const CHUNK_BYTES: usize = 256 << 10;
const LOCK_POLL: Duration = Duration::from_millis(100);

/// Told a file's name, its bytes so far and its size, often and not always with a new count.
/// `Break` stops the download, keeping the part, and gives [`Error::Stopped`].
pub type OnProgress<'a> = &'a (dyn Fn(&str, u64, Option<u64>) -> ControlFlow<()> + Sync);

pub(crate) struct Download<'a> {
    pub(crate) client: &'a Client<'a>,
    pub(crate) cache: &'a Cache,
    pub(crate) remote: &'a Remote,
    pub(crate) progress: OnProgress<'a>,
}

impl Download<'_> {
    /// The file's path in its snapshot.
    pub(crate) fn run(&self) -> Result<PathBuf, Error> {
        let Remote { etag, commit, size, .. } = self.remote;
        let (part, blob) = (self.cache.part(etag), self.cache.blob(etag));
        let _lock = self.lock(&part)?;
        let is_whole = fs::metadata(&blob).is_ok_and(|blob| size.is_none_or(|size| size == blob.len()));
        if !is_whole {
            let is_resumed = length(&part) > 0;
            match self.complete(&part) {
                // The fault may have been in the old part, which is now gone.
                Err(Error::Corrupt { .. }) if is_resumed => self.complete(&part)?,
                outcome => outcome?,
            }
            fs::rename(&part, &blob).map_err(Error::writing(&blob))?;
        }
        self.cache.link(etag, commit, self.client.file)
    }

    /// Polls rather than blocks, so that the caller sees the holder's progress and can stop.
    fn lock(&self, part: &Path) -> Result<File, Error> {
        let path = self.cache.lock(&self.remote.etag);
        let lock = open_for_writing(&path)?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) => self.report(length(part))?,
                // Some cluster file systems have no locks. Rivals then write the same bytes at the same offsets.
                Err(TryLockError::Error(error)) if error.kind() == io::ErrorKind::Unsupported => {
                    return Ok(lock);
                }
                Err(TryLockError::Error(cause)) => return Err(Error::Cache { path, cause }),
            }
            thread::sleep(LOCK_POLL);
        }
    }

    /// Fills and checks the part, and removes it if it is wrong.
    fn complete(&self, part: &Path) -> Result<(), Error> {
        let outcome = self.fill_with_retries(part).and_then(|()| self.verify(part));
        if matches!(outcome, Err(Error::Corrupt { .. })) {
            fs::remove_file(part).map_err(Error::writing(part))?;
        }
        outcome
    }

    fn fill_with_retries(&self, part: &Path) -> Result<(), Error> {
        let (mut retries, mut furthest) = (0, length(part));
        while let Err(error) = self.fill(part) {
            // Gigabytes over a poor line break often; only tries that get no further count.
            if length(part) > furthest {
                (retries, furthest) = (0, length(part));
            }
            self.client.pause_to_retry(error, &mut retries)?;
        }
        Ok(())
    }

    fn fill(&self, part: &Path) -> Result<(), Error> {
        let (size, unwritable) = (self.remote.size, Error::writing(part));
        let mut output = open_for_writing(part)?;
        let held = length(part);
        self.report(held)?;
        if size.is_some_and(|size| held >= size) {
            return Ok(());
        }
        let (answer, mut done) = self.open(held)?;
        output.set_len(done).and_then(|()| output.seek(SeekFrom::Start(done))).map_err(unwritable)?;
        let mut body = answer.response.into_body().into_reader();
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            let count = body.read(&mut chunk).map_err(|error| self.client.broken(error.into()))?;
            if count == 0 {
                break;
            }
            done += count as u64;
            if size.is_some_and(|size| done > size) {
                return Err(self.corrupt("size"));
            }
            output.write_all(&chunk[..count]).map_err(unwritable)?;
            self.report(done)?;
        }
        match size {
            Some(size) if done < size => Err(self.client.network("the download ended early")),
            _ => Ok(()),
        }
    }

    /// The body from `offset` on if the server will give that, else from the start; and where it begins.
    fn open(&self, offset: u64) -> Result<(Answer, u64), Error> {
        let answer = self.request(offset)?;
        let start = (answer.header("content-range"))
            .and_then(|range| range.strip_prefix("bytes ")?.split_once('-')?.0.parse().ok());
        match answer.status() {
            200 => Ok((answer, 0)),
            206 if start == Some(offset) => Ok((answer, offset)),
            206 | 416 if offset > 0 => self.open(0),
            _ => Err(self.client.unexpected_status(&answer)),
        }
    }

    fn request(&self, offset: u64) -> Result<Answer, Error> {
        let Remote { revision, commit, .. } = self.remote;
        let has_moved =
            |answer: &Answer| answer.earliest_header("x-repo-commit").is_some_and(|other| other != commit);
        let answer = self.client.request(Method::GET, revision, offset)?;
        if !has_moved(&answer) {
            return Ok(answer);
        }
        // `main` has moved on since the file was located.
        let answer = self.client.request(Method::GET, commit, offset)?;
        if has_moved(&answer) || matches!(answer.status(), 403 | 404) {
            return Err(self.client.moved(commit, self.cache.reference()));
        }
        Ok(answer)
    }

    /// Hashes what is on the disk, not what arrived, so that old and new bytes are checked alike.
    fn verify(&self, part: &Path) -> Result<(), Error> {
        let (held, unwritable) = (length(part), Error::writing(part));
        if self.remote.size.is_some_and(|size| size != held) {
            return Err(self.corrupt("size"));
        }
        let mut file = open_for_writing(part)?;
        if names::is_sha256(&self.remote.etag) {
            let (mut hasher, mut chunk) = (Sha256::new(), vec![0; CHUNK_BYTES]);
            while let count @ 1.. = file.read(&mut chunk).map_err(unwritable)? {
                hasher.update(&chunk[..count]);
                self.report(held)?;
            }
            if !format!("{:x}", hasher.finalize()).eq_ignore_ascii_case(&self.remote.etag) {
                return Err(self.corrupt("SHA-256"));
            }
        }
        // Otherwise a power cut could leave the blob's name without its bytes.
        file.sync_all().map_err(unwritable)
    }

    fn report(&self, done: u64) -> Result<(), Error> {
        (self.progress)(self.client.file, done, self.remote.size).continue_value().ok_or(Error::Stopped)
    }

    fn corrupt(&self, property: &'static str) -> Error {
        Error::Corrupt { file: self.client.file.to_owned(), property }
    }
}

fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}
