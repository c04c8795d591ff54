//! A run's folder: files are written whole or not at all, and by one run at a time.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gistr_trainable::{CONFIG_FILE, Folder};

use crate::Error;

pub const CHECKPOINT_FILE: &str = "checkpoint.safetensors";
/// Where a latent's scorer is trained. It is copied when the whole run is done, so an old model's stays until then.
pub const UNFINISHED_SCORER: &str = "scorer.part";

/// A file that is on the disk under another name. That name is fixed, so a killed run leaves no pile of them; the
/// folder's lock keeps other runs away.
pub struct Staged {
    from: PathBuf,
    to: PathBuf,
}

impl Staged {
    pub fn new(
        folder: &Path,
        name: &str,
        bytes: Result<impl AsRef<[u8]>, impl std::fmt::Display>,
    ) -> Result<Self, Error> {
        Self::with(folder, name, |file| {
            file.write_all(bytes.map_err(|error| io::Error::other(error.to_string()))?.as_ref())
        })
    }

    /// With what `fill` writes.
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
            file.into_inner()?.sync_all()
        };
        write().map_err(|source| Error::Write { path: staged.to.clone(), source })?;
        Ok(staged)
    }

    pub fn open(&self) -> io::Result<fs::File> {
        fs::File::open(&self.from)
    }

    pub fn commit(self) -> Result<(), Error> {
        fs::rename(&self.from, &self.to).map_err(|source| Error::Write { path: self.to.clone(), source })
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.from);
    }
}

pub fn write_whole(
    folder: &Path,
    name: &str,
    bytes: Result<impl AsRef<[u8]>, impl std::fmt::Display>,
) -> Result<(), Error> {
    Staged::new(folder, name, bytes)?.commit()
}

pub fn pretty(value: &impl serde::Serialize) -> serde_json::Result<String> {
    serde_json::to_string_pretty(value).map(|json| json + "\n")
}

/// A finished model's folder. `makers` are the architectures that would do, for the message.
pub fn open_model(path: &Path, makers: &str) -> Result<Folder, Error> {
    let not_ours = |what| {
        Error::Usage(format!("{} {what}; give a folder that `gistr train {makers}` made", path.display()))
    };
    match Folder::open(path) {
        Err(_) if !path.is_dir() => Err(not_ours("is not a folder")),
        Err(gistr_trainable::Error::Other) => Err(not_ours("has another kind of model")),
        Err(_) if path.join(CHECKPOINT_FILE).exists() || path.join(UNFINISHED_SCORER).exists() => Err(
            Error::model(path.display(), "its training is not finished; repeat that command with --resume"),
        ),
        Err(_) if !path.join(CONFIG_FILE).exists() && path.join("scores").is_dir() => {
            Err(not_ours("has a folder for each model"))
        }
        folder => folder.map_err(|error| Error::model(path.display(), error)),
    }
}

/// Makes `folder`, and keeps other runs out of it while the result lives. Not every system can lock one.
pub fn lock(folder: &Path) -> Result<Option<fs::File>, Error> {
    fs::create_dir_all(folder).map_err(|source| Error::Write { path: folder.to_owned(), source })?;
    let handle = fs::File::open(folder).ok();
    match handle.as_ref().map(fs::File::try_lock) {
        Some(Err(fs::TryLockError::WouldBlock)) => Err(Error::Busy(folder.to_owned())),
        _ => Ok(handle),
    }
}
