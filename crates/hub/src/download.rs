//! Downloads a file into its blob, resuming any partial download.

use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::http::Method;

use crate::cache::{Cache, open_for_writing};
use crate::client::{Client, HubResponse};
use crate::metadata::FileMetadata;
use crate::{Error, names};

const CHUNK_BYTES: usize = 256 << 10;
const LOCK_POLL: Duration = Duration::from_millis(100);

/// A progress callback. It receives a file's name, the bytes downloaded so far, and the total size if known.
/// It is called often, and may receive the same count twice.
///
/// Returning `Break` stops the download with [`Error::Stopped`], and keeps the partial file for resuming.
pub type OnProgress<'a> = &'a (dyn Fn(&str, u64, Option<u64>) -> ControlFlow<()> + Sync);

pub(crate) struct Download<'a> {
    pub(crate) client: &'a Client<'a>,
    pub(crate) cache: &'a Cache,
    pub(crate) metadata: &'a FileMetadata,
    pub(crate) progress: OnProgress<'a>,
}

impl Download<'_> {
    /// Downloads the file unless its blob is cached, and returns its path in the snapshot.
    pub(crate) fn run(&self) -> Result<PathBuf, Error> {
        let FileMetadata { etag, commit, size, .. } = self.metadata;
        let (partial, blob) = (self.cache.incomplete_path(etag), self.cache.blob_path(etag));
        let _lock = self.lock(&partial)?;
        let is_complete = fs::metadata(&blob).is_ok_and(|blob| size.is_none_or(|size| size == blob.len()));
        if !is_complete {
            let is_resumed = file_size(&partial) > 0;
            match self.fetch_and_verify(&partial) {
                // The corruption may have been in the earlier partial file, which is now deleted, so try once
                // more.
                Err(Error::Corrupt { .. }) if is_resumed => self.fetch_and_verify(&partial)?,
                result => result?,
            }
            gistr_fs::replace(&partial, &blob).map_err(Error::writing(&blob))?;
        }
        self.cache.link(etag, commit, self.client.file)
    }

    /// Acquires the blob's lock. It polls rather than blocks, so that the caller sees the lock holder's
    /// progress and can cancel.
    fn lock(&self, partial: &Path) -> Result<File, Error> {
        let path = self.cache.lock_path(&self.metadata.etag);
        let lock = open_for_writing(&path)?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) => self.report(file_size(partial))?,
                // Some cluster file systems have no locks. Concurrent downloads then write the same bytes at
                // the same offsets, which is harmless.
                Err(TryLockError::Error(error)) if gistr_fs::is_unsupported(&error) => {
                    return Ok(lock);
                }
                Err(TryLockError::Error(cause)) => return Err(Error::Cache { path, cause }),
            }
            thread::sleep(LOCK_POLL);
        }
    }

    /// Completes and verifies the partial file, and deletes it if it is corrupt.
    fn fetch_and_verify(&self, partial: &Path) -> Result<(), Error> {
        let result = self.fetch_with_retries(partial).and_then(|()| self.verify(partial));
        if matches!(result, Err(Error::Corrupt { .. })) {
            fs::remove_file(partial).map_err(Error::writing(partial))?;
        }
        result
    }

    fn fetch_with_retries(&self, partial: &Path) -> Result<(), Error> {
        let (mut retries, mut furthest) = (0, file_size(partial));
        while let Err(error) = self.fetch(partial) {
            // A large download over a poor connection breaks often, so only attempts that make no progress
            // count as retries.
            if file_size(partial) > furthest {
                (retries, furthest) = (0, file_size(partial));
            }
            self.client.backoff(error, &mut retries)?;
        }
        Ok(())
    }

    fn fetch(&self, partial: &Path) -> Result<(), Error> {
        let (size, write_error) = (self.metadata.size, Error::writing(partial));
        let mut output = open_for_writing(partial)?;
        let existing_bytes = file_size(partial);
        self.report(existing_bytes)?;
        if size.is_some_and(|size| existing_bytes >= size) {
            return Ok(());
        }
        let (response, mut done) = self.open_stream(existing_bytes)?;
        output.set_len(done).and_then(|()| output.seek(SeekFrom::Start(done))).map_err(write_error)?;
        let mut body = response.inner.into_body().into_reader();
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            let count = body.read(&mut chunk).map_err(|error| self.client.transport_error(error.into()))?;
            if count == 0 {
                break;
            }
            done += count as u64;
            if size.is_some_and(|size| done > size) {
                return Err(self.corrupt("size"));
            }
            output.write_all(&chunk[..count]).map_err(write_error)?;
            self.report(done)?;
        }
        match size {
            Some(size) if done < size => Err(self.client.network_error("the download ended early")),
            _ => Ok(()),
        }
    }

    /// Requests the body from `offset`, or from the start if the server refuses the range. Returns the
    /// response and the offset at which its body begins.
    fn open_stream(&self, offset: u64) -> Result<(HubResponse, u64), Error> {
        let response = self.request(offset)?;
        let start = (response.header("content-range"))
            .and_then(|range| range.strip_prefix("bytes ")?.split_once('-')?.0.parse().ok());
        match response.status() {
            200 => Ok((response, 0)),
            206 if start == Some(offset) => Ok((response, offset)),
            206 | 416 if offset > 0 => self.open_stream(0),
            _ => Err(self.client.unexpected_status(&response)),
        }
    }

    fn request(&self, offset: u64) -> Result<HubResponse, Error> {
        let FileMetadata { revision, commit, .. } = self.metadata;
        let has_moved = |response: &HubResponse| {
            response.earliest_header("x-repo-commit").is_some_and(|other| other != commit)
        };
        let response = self.client.request(Method::GET, revision, offset)?;
        if !has_moved(&response) {
            return Ok(response);
        }
        // The branch has moved since the metadata was fetched, so ask for the commit itself.
        let response = self.client.request(Method::GET, commit, offset)?;
        if has_moved(&response) || matches!(response.status(), 403 | 404) {
            return Err(self.client.revision_changed(commit, self.cache.ref_path()));
        }
        Ok(response)
    }

    /// Checks the size and the hash. It reads the file from disk, so that resumed bytes are checked along
    /// with new ones.
    fn verify(&self, partial: &Path) -> Result<(), Error> {
        let (existing_bytes, write_error) = (file_size(partial), Error::writing(partial));
        if self.metadata.size.is_some_and(|size| size != existing_bytes) {
            return Err(self.corrupt("size"));
        }
        let mut file = open_for_writing(partial)?;
        if names::is_sha256(&self.metadata.etag) {
            let (mut hasher, mut chunk) = (Sha256::new(), vec![0; CHUNK_BYTES]);
            while let count @ 1.. = file.read(&mut chunk).map_err(write_error)? {
                hasher.update(&chunk[..count]);
                self.report(existing_bytes)?;
            }
            if !format!("{:x}", hasher.finalize()).eq_ignore_ascii_case(&self.metadata.etag) {
                return Err(self.corrupt("SHA-256"));
            }
        }
        // Without this, a power failure after the rename could leave a blob with missing contents.
        gistr_fs::sync(&file).map_err(write_error)
    }

    fn report(&self, done: u64) -> Result<(), Error> {
        (self.progress)(self.client.file, done, self.metadata.size).continue_value().ok_or(Error::Stopped)
    }

    fn corrupt(&self, property: &'static str) -> Error {
        Error::Corrupt { file: self.client.file.to_owned(), property }
    }
}

fn file_size(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}
