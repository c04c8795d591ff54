//! One model's folder in `huggingface_hub`'s cache:
//!
//! ```text
//! models--owner--name/refs/<revision>             a commit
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
    repo_dir: PathBuf,
    locks_dir: PathBuf,
    /// A branch, a tag or a commit.
    revision: String,
}

impl Cache {
    pub(crate) fn new(root: &Path, id: &str, revision: &str) -> Self {
        let name = format!("models--{}", id.replace('/', "--"));
        Self {
            repo_dir: root.join(&name),
            locks_dir: root.join(".locks").join(name),
            revision: revision.to_owned(),
        }
    }

    pub(crate) fn ref_path(&self) -> PathBuf {
        self.repo_dir.join("refs").join(&self.revision)
    }

    pub(crate) fn blob_path(&self, etag: &str) -> PathBuf {
        self.repo_dir.join("blobs").join(etag)
    }

    pub(crate) fn incomplete_path(&self, etag: &str) -> PathBuf {
        self.blob_path(&format!("{etag}.incomplete"))
    }

    pub(crate) fn lock_path(&self, etag: &str) -> PathBuf {
        self.locks_dir.join(format!("{etag}.lock"))
    }

    pub(crate) fn snapshot_path(&self, commit: &str, file: &str) -> PathBuf {
        self.repo_dir.join("snapshots").join(commit).join(file)
    }

    pub(crate) fn no_exist_path(&self, commit: &str, file: &str) -> PathBuf {
        self.repo_dir.join(".no_exist").join(commit).join(file)
    }

    /// The commit that the revision stands for, if that is known without asking the Hub.
    pub(crate) fn commit(&self) -> Option<String> {
        if names::is_full_commit(&self.revision) {
            return Some(self.revision.clone());
        }
        let commit = fs::read_to_string(self.ref_path()).ok()?;
        Some(commit.trim().to_owned()).filter(|commit| names::is_commit(commit))
    }

    /// Writes the revision's ref, unless its commit is known: another program may have updated it.
    pub(crate) fn record_commit(&self, commit: &str) -> Result<(), Error> {
        if self.commit().is_some() {
            return Ok(());
        }
        self.create_atomically(&self.ref_path(), |staged| fs::write(staged, commit))
    }

    pub(crate) fn record_missing(&self, commit: &str, file: &str) -> Result<(), Error> {
        // `huggingface_hub`'s cache scan reports a model as corrupt if its commit has no snapshot folder.
        let snapshot = self.snapshot_path(commit, "");
        fs::create_dir_all(&snapshot).map_err(Error::writing(&snapshot))?;
        open_for_writing(&self.no_exist_path(commit, file))?;
        self.record_commit(commit)
    }

    /// Links a blob into a snapshot, and returns the link's path.
    pub(crate) fn link(&self, etag: &str, commit: &str, file: &str) -> Result<PathBuf, Error> {
        let (path, blob) = (self.snapshot_path(commit, file), self.blob_path(etag));
        let mut relative: PathBuf = std::iter::repeat_n("..", file.split('/').count() + 1).collect();
        relative.extend(["blobs", etag]);
        self.create_atomically(&path, |staged| {
            // Never fall back to copying, which would double the disk space that the weights take.
            symlink(&relative, staged)
                .or_else(|_| fs::hard_link(&blob, staged))
                .or_else(|_| fs::rename(&blob, staged))
        })?;
        Ok(path)
    }

    /// Creates the file at a temporary path and renames it to `path`, so that no reader sees it half written.
    fn create_atomically(
        &self,
        path: &Path,
        create: impl FnOnce(&Path) -> io::Result<()>,
    ) -> Result<(), Error> {
        let result = create_parent(path).and_then(|()| {
            // A temporary file would be readable only by its owner; a file in a temporary folder is not.
            let staging = tempfile::tempdir_in(&self.repo_dir)?;
            let staged = staging.path().join("file");
            create(&staged)?;
            gistr_fs::replace(&staged, path)
        });
        result.map_err(Error::writing(path))
    }
}

/// Opens a file without truncating it, creating the file and its folder if necessary.
pub(crate) fn open_for_writing(path: &Path) -> Result<File, Error> {
    create_parent(path)
        .and_then(|()| File::options().read(true).write(true).create(true).truncate(false).open(path))
        .map_err(Error::writing(path))
}

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}
