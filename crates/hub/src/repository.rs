//! Finds a model's files in the cache or on the Hub, all at one commit.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use crate::cache::Cache;
use crate::client::{self, Client};
use crate::download::{Download, OnProgress};
use crate::metadata::{Lookup, fetch_metadata};
use crate::{Error, Settings, names};

/// A model repository on the Hub, pinned to the commit that the cache records for its revision, or otherwise to the
/// one that the Hub has for it now. The revision is `main`, unless the id ends in `@` and another.
///
/// A cached model is never updated, so that results do not change from one run to the next.
#[derive(Debug)]
pub struct Repository {
    id: String,
    revision: String,
    settings: Settings,
    cache: Cache,
    commit: Mutex<Option<String>>,
}

enum Outcome {
    Present(PathBuf),
    Missing,
    UnknownOffline,
}

impl Repository {
    /// Opens a repository with settings from the environment. It does not touch the disk or the network.
    pub fn new(id: &str) -> Result<Self, Error> {
        Self::with_settings(id, Settings::from_env()?)
    }

    /// Like [`new`](Self::new), with `settings` in place of the `HF_…` variables.
    pub fn with_settings(id: &str, settings: Settings) -> Result<Self, Error> {
        if !names::is_repo_id(id) {
            return Err(Error::InvalidId);
        }
        let (id, revision) = names::split_revision(id);
        let cache = Cache::new(&settings.cache_dir, id, revision);
        Ok(Self {
            id: id.to_owned(),
            revision: revision.to_owned(),
            settings,
            cache,
            commit: Mutex::new(None),
        })
    }

    /// Returns the local path of `file`, downloading it unless it is cached. `file` may be in a subfolder.
    pub fn get(&self, file: &str, progress: OnProgress<'_>) -> Result<PathBuf, Error> {
        match self.find(file, progress)? {
            Outcome::Present(path) => Ok(path),
            Outcome::Missing => {
                Err(Error::NotFound { host: client::host(&self.settings.endpoint), file: file.to_owned() })
            }
            Outcome::UnknownOffline => Err(Error::Offline { file: file.to_owned() }),
        }
    }

    /// Like [`get`](Self::get), but returns `None` if the repository has no such file or, when offline, if it
    /// is not cached.
    ///
    /// A failed connection or a rejected token is still an error, because continuing without the file could
    /// change results.
    pub fn get_optional(&self, file: &str, progress: OnProgress<'_>) -> Result<Option<PathBuf>, Error> {
        Ok(match self.find(file, progress)? {
            Outcome::Present(path) => Some(path),
            Outcome::Missing | Outcome::UnknownOffline => None,
        })
    }

    fn find(&self, file: &str, progress: OnProgress<'_>) -> Result<Outcome, Error> {
        if !names::is_safe_path(file) {
            return Err(Error::InvalidFile { file: file.to_owned() });
        }
        // The lock is held until the server responds, so that two threads cannot pin different commits.
        let mut pinned = self.commit.lock().unwrap_or_else(PoisonError::into_inner);
        *pinned = pinned.take().or_else(|| self.cache.commit());
        if let Some(outcome) = pinned.as_deref().and_then(|commit| self.cached(commit, file)) {
            return Ok(outcome);
        }
        if self.settings.offline {
            return Ok(Outcome::UnknownOffline);
        }
        let client = Client::new(&self.settings, &self.id, file)?;
        let lookup = fetch_metadata(&client, pinned.as_deref(), &self.revision)?;
        let served_commit = match &lookup {
            Lookup::Found(metadata) => &metadata.commit,
            Lookup::MissingAt(commit) => commit,
            Lookup::Unavailable => return Ok(Outcome::Missing),
        };
        let commit = pinned.get_or_insert_with(|| served_commit.clone()).clone();
        drop(pinned);
        if commit != *served_commit && commit == self.revision {
            return Err(Error::NoRevision { host: client.host(), revision: commit });
        } else if commit != *served_commit {
            return Err(client.revision_changed(&commit, self.cache.ref_path()));
        }
        let Lookup::Found(metadata) = &lookup else {
            // The record only saves a request, so a read-only cache is no reason to fail.
            self.cache.record_missing(&commit, file).ok();
            return Ok(Outcome::Missing);
        };
        // Python writes no ref when it is asked for a commit, so the file may be here after all.
        if let Some(present @ Outcome::Present(_)) = self.cached(&commit, file) {
            self.cache.record_commit(&commit).ok();
            return Ok(present);
        }
        let path = Download { client: &client, cache: &self.cache, metadata, progress }.run()?;
        self.cache.record_commit(&commit)?;
        Ok(Outcome::Present(path))
    }

    fn cached(&self, commit: &str, file: &str) -> Option<Outcome> {
        let path = self.cache.snapshot_path(commit, file);
        if path.is_file() {
            return Some(Outcome::Present(path));
        }
        self.cache.no_exist_path(commit, file).is_file().then_some(Outcome::Missing)
    }
}
