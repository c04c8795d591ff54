//! A run's folder. Files are written atomically, and by one run at a time.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gistr_trainable::{CONFIG_FILE, Folder};

use crate::Error;

/// The name of an unfinished run's checkpoint.
pub const CHECKPOINT_FILE: &str = "checkpoint.safetensors";
/// The subfolder in which a latent's scorer is trained. It is copied into place when the whole run is done, so that an
/// old model keeps its scorer until then.
pub(crate) const UNFINISHED_SCORER: &str = "scorer.part";

/// A file that was written under a temporary name, and is removed unless it is committed. The temporary name is fixed,
/// so killed runs do not pile such files up. The folder's lock keeps other runs away from it.
pub struct StagedFile {
    from: PathBuf,
    to: PathBuf,
}

impl StagedFile {
    /// Stages `bytes` as the file `name`. An error in `bytes` is reported as a failure to write it.
    pub fn new(
        folder: &Path,
        name: &str,
        bytes: Result<impl AsRef<[u8]>, impl std::fmt::Display>,
    ) -> Result<Self, Error> {
        Self::with(folder, name, |file| {
            file.write_all(bytes.map_err(|error| io::Error::other(error.to_string()))?.as_ref())
        })
    }

    /// Stages whatever `fill` writes as the file `name`.
    pub fn with(
        folder: &Path,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self, Error> {
        let staged = Self { from: folder.join(format!(".{name}.part")), to: folder.join(name) };
        let write = || {
            fs::create_dir_all(folder)?;
            let mut file = io::BufWriter::new(fs::File::create(&staged.from)?);
            fill(&mut file)?;
            gistr_fs::sync(&file.into_inner()?)
        };
        write().map_err(|source| Error::Write { path: staged.to.clone(), source })?;
        Ok(staged)
    }

    /// Opens the staged file for reading.
    pub fn open(&self) -> io::Result<fs::File> {
        fs::File::open(&self.from)
    }

    /// Renames the file to its final name.
    pub fn commit(self) -> Result<(), Error> {
        gistr_fs::replace(&self.from, &self.to)
            .map_err(|source| Error::Write { path: self.to.clone(), source })
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.from);
    }
}

/// Writes a file so that readers see either the old content or all of the new.
pub fn write_atomically(
    folder: &Path,
    name: &str,
    bytes: Result<impl AsRef<[u8]>, impl std::fmt::Display>,
) -> Result<(), Error> {
    StagedFile::new(folder, name, bytes)?.commit()
}

/// Formats `value` as indented JSON with a final newline.
pub fn pretty(value: &impl serde::Serialize) -> serde_json::Result<String> {
    serde_json::to_string_pretty(value).map(|json| json + "\n")
}

/// Opens a finished model's folder. `architectures` names those that the caller accepts, for the error message.
pub fn open_model(path: &Path, architectures: &str) -> Result<Folder, Error> {
    let not_ours = |what| {
        Error::usage(format!(
            "{} {what}; give a folder that `gistr train {architectures}` made",
            path.display()
        ))
    };
    match Folder::open(path) {
        Err(_) if !path.is_dir() => Err(not_ours("is not a folder")),
        Err(gistr_trainable::Error::OtherModelKind) => Err(not_ours("has another kind of model")),
        Err(_) if path.join(CHECKPOINT_FILE).exists() || path.join(UNFINISHED_SCORER).exists() => Err(
            Error::model(path.display(), "its training is not finished; repeat that command with --resume"),
        ),
        Err(_) if !path.join(CONFIG_FILE).exists() && path.join("scores").is_dir() => {
            Err(not_ours("has a folder for each model"))
        }
        folder => folder.map_err(|error| Error::model(path.display(), error)),
    }
}

/// Creates `folder` and locks it against other runs until the result is dropped. On a system that cannot lock a folder,
/// it succeeds without a lock.
pub fn lock(folder: &Path) -> Result<Option<fs::File>, Error> {
    fs::create_dir_all(folder).map_err(|source| Error::Write { path: folder.to_owned(), source })?;
    try_lock(folder).map_err(|()| Error::Busy(folder.to_owned()))
}

#[cfg(not(windows))]
fn try_lock(folder: &Path) -> Result<Option<fs::File>, ()> {
    let handle = fs::File::open(folder).ok();
    match handle.as_ref().map(fs::File::try_lock) {
        Some(Err(fs::TryLockError::WouldBlock)) => Err(()),
        _ => Ok(handle),
    }
}

/// Windows cannot lock a folder, so this holds a file in it that nobody else may open.
#[cfg(windows)]
fn try_lock(folder: &Path) -> Result<Option<fs::File>, ()> {
    use std::os::windows::fs::OpenOptionsExt;

    const DELETE_ON_CLOSE: u32 = 0x0400_0000;
    const SHARING_VIOLATION: i32 = 32;
    let mut options = fs::File::options();
    options.write(true).create(true).truncate(false).share_mode(0).custom_flags(DELETE_ON_CLOSE);
    match options.open(folder.join(".lock")) {
        Err(error) if error.raw_os_error() == Some(SHARING_VIOLATION) => Err(()),
        file => Ok(file.ok()),
    }
}
