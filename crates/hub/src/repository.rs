//! Finds a model's files in the cache or on the Hub, all at one commit.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use crate::cache::Cache;
use crate::client::{self, Client};
use crate::download::{Download, OnProgress};
use crate::locate::{Location, locate};
use crate::{Error, Settings, names};

/// A model on the Hub, at the commit that the cache has for `main`, or else the one that `main` is at.
///
/// A cached model is never updated, so that results do not change from one run to the next.
#[derive(Debug)]
pub struct Repository {
    id: String,
    settings: Settings,
    cache: Cache,
    commit: Mutex<Option<String>>,
}

enum Outcome {
    Present(PathBuf),
    Absent,
    UnknownOffline,
}

impl Repository {
    /// Reads the environment; touches neither disk nor network.
    pub fn new(id: &str) -> Result<Self, Error> {
        Self::with_settings(id, Settings::from_environment()?)
    }

    /// Like [`new`](Self::new), with `settings` in place of the `HF_…` variables.
    pub fn with_settings(id: &str, settings: Settings) -> Result<Self, Error> {
        if !names::is_id(id) {
            return Err(Error::InvalidId);
        }
        let cache = Cache::new(&settings.cache, id);
        Ok(Self { id: id.to_owned(), settings, cache, commit: Mutex::new(None) })
    }

    /// The path of `file`, which may be in a subfolder, downloaded unless it is cached.
    pub fn get(&self, file: &str, progress: OnProgress<'_>) -> Result<PathBuf, Error> {
        match self.find(file, progress)? {
            Outcome::Present(path) => Ok(path),
            Outcome::Absent => {
                Err(Error::NotFound { host: client::host(&self.settings.endpoint), file: file.to_owned() })
            }
            Outcome::UnknownOffline => Err(Error::Offline { file: file.to_owned() }),
        }
    }

    /// `None` if the repository lacks the file or, offline, if the cache does.
    ///
    /// A failed connection or a rejected token is an error: to go on without the file could change results.
    pub fn get_optional(&self, file: &str, progress: OnProgress<'_>) -> Result<Option<PathBuf>, Error> {
        Ok(match self.find(file, progress)? {
            Outcome::Present(path) => Some(path),
            Outcome::Absent | Outcome::UnknownOffline => None,
        })
    }

    fn find(&self, file: &str, progress: OnProgress<'_>) -> Result<Outcome, Error> {
        if !names::is_file(file) {
            return Err(Error::InvalidFile { file: file.to_owned() });
        }
        // Held until the server has answered, so that two threads cannot settle on two commits.
        let mut pinned = self.commit.lock().unwrap_or_else(PoisonError::into_inner);
        *pinned = pinned.take().or_else(|| self.cache.main_commit());
        if let Some(outcome) = pinned.as_deref().and_then(|commit| self.cached(commit, file)) {
            return Ok(outcome);
        }
        if self.settings.offline {
            return Ok(Outcome::UnknownOffline);
        }
        let client = Client::new(&self.settings, &self.id, file)?;
        let location = locate(&client, pinned.as_deref())?;
        let answered = match &location {
            Location::Found(remote) => &remote.commit,
            Location::AbsentFrom(commit) => commit,
            Location::Unavailable => return Ok(Outcome::Absent),
        };
        let commit = pinned.get_or_insert_with(|| answered.clone()).clone();
        drop(pinned);
        if commit != *answered {
            return Err(client.moved(&commit, self.cache.reference()));
        }
        let Location::Found(remote) = &location else {
            // The record only saves a request, so a read-only cache is no reason to fail.
            self.cache.record_absence(&commit, file).ok();
            return Ok(Outcome::Absent);
        };
        // Python writes no `refs/main` when it is asked for a commit, so the file may be here after all.
        if let Some(present @ Outcome::Present(_)) = self.cached(&commit, file) {
            self.cache.record_main_commit(&commit).ok();
            return Ok(present);
        }
        let path = Download { client: &client, cache: &self.cache, remote, progress }.run()?;
        self.cache.record_main_commit(&commit)?;
        Ok(Outcome::Present(path))
    }

    fn cached(&self, commit: &str, file: &str) -> Option<Outcome> {
        let path = self.cache.snapshot(commit, file);
        if path.is_file() {
            return Some(Outcome::Present(path));
        }
        self.cache.absence(commit, file).is_file().then_some(Outcome::Absent)
    }
}
