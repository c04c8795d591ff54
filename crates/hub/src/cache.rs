//! One model's folder in `huggingface_hub`'s cache:
//!
//! ```text
//! models--owner--name/refs/main                   a commit
//!                     blobs/<etag>                a file's bytes
//!                     snapshots/<commit>/<file>   a link to its blob
//!                     .no_exist/<commit>/<file>   empty: the commit has no such file
//! .locks/models--owner--name/<etag>.lock
//! ```

use std::fs::{self, File};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::path::{Path, PathBuf};

use crate::{Error, names};

#[derive(Debug)]
pub(crate) struct Cache {
    folder: PathBuf,
    locks: PathBuf,
}

impl Cache {
    pub(crate) fn new(root: &Path, id: &str) -> Self {
        let name = format!("models--{}", id.replace('/', "--"));
        Self { folder: root.join(&name), locks: root.join(".locks").join(name) }
    }

    pub(crate) fn reference(&self) -> PathBuf {
        self.folder.join("refs").join("main")
    }

    pub(crate) fn blob(&self, etag: &str) -> PathBuf {
        self.folder.join("blobs").join(etag)
    }

    pub(crate) fn part(&self, etag: &str) -> PathBuf {
        self.blob(&format!("{etag}.incomplete"))
    }

    pub(crate) fn lock(&self, etag: &str) -> PathBuf {
        self.locks.join(format!("{etag}.lock"))
    }

    pub(crate) fn snapshot(&self, commit: &str, file: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit).join(file)
    }

    pub(crate) fn absence(&self, commit: &str, file: &str) -> PathBuf {
        self.folder.join(".no_exist").join(commit).join(file)
    }

    pub(crate) fn main_commit(&self) -> Option<String> {
        let commit = fs::read_to_string(self.reference()).ok()?;
        Some(commit.trim().to_owned()).filter(|commit| names::is_commit(commit))
    }

    /// Leaves alone a commit that is there: another program may have moved it on.
    pub(crate) fn record_main_commit(&self, commit: &str) -> Result<(), Error> {
        if self.main_commit().is_some() {
            return Ok(());
        }
        self.place(&self.reference(), |staged| fs::write(staged, commit))
    }

    pub(crate) fn record_absence(&self, commit: &str, file: &str) -> Result<(), Error> {
        // Python's scan of the cache calls a model corrupt if its commit has no snapshot.
        let snapshot = self.snapshot(commit, "");
        fs::create_dir_all(&snapshot).map_err(Error::writing(&snapshot))?;
        open_for_writing(&self.absence(commit, file))?;
        self.record_main_commit(commit)
    }

    /// Makes a blob appear in a snapshot.
    pub(crate) fn link(&self, etag: &str, commit: &str, file: &str) -> Result<PathBuf, Error> {
        let (path, blob) = (self.snapshot(commit, file), self.blob(etag));
        let mut relative: PathBuf = std::iter::repeat_n("..", file.split('/').count() + 1).collect();
        relative.extend(["blobs", etag]);
        self.place(&path, |staged| {
            // Never a copy, which would double the gigabytes.
            symlink(&relative, staged)
                .or_else(|_| fs::hard_link(&blob, staged))
                .or_else(|_| fs::rename(&blob, staged))
        })?;
        Ok(path)
    }

    /// Makes `path` aside and renames it, so that no reader sees it half made.
    fn place(&self, path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Error> {
        let placed = create_parent(path).and_then(|()| {
            // A temporary file would be readable only by its owner; a file in a temporary folder is not.
            let staging = tempfile::tempdir_in(&self.folder)?;
            let staged = staging.path().join("file");
            make(&staged)?;
            fs::rename(staged, path)
        });
        placed.map_err(Error::writing(path))
    }
}

/// Creates the file and its folder if need be, and keeps what it holds.
pub(crate) fn open_for_writing(path: &Path) -> Result<File, Error> {
    create_parent(path)
        .and_then(|()| File::options().read(true).write(true).create(true).truncate(false).open(path))
        .map_err(Error::writing(path))
}

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}
