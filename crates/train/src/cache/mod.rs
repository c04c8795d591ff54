//! Keeps a run's tokenized data on disk, so that a corpus need not fit in memory and a stopped run does not read it
//! again.
//!
//! The cache is a folder of [`Table`]s, each written by one resumable [`Pass`]. It is not a stored format: it is
//! rebuilt whenever the inputs, the settings or gistr's version differ, and removed once the work is done.

mod counts;
mod pass;
mod table;

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::counts::WordCounts;
pub use self::pass::{Pass, next_chunk};
pub use self::table::Table;
use crate::files::{CHECKPOINT_FILE, write_atomically};
use crate::{Error, OnEvent};

/// The name of the cache's folder, inside the output folder.
pub const CACHE_FOLDER: &str = "cache.part";
const KEY_FILE: &str = "key";
/// Increase this whenever a record's or a state's fields change.
const LAYOUT: u32 = 1;

/// What a table or a pass's state can hold.
pub trait Stored: Serialize + DeserializeOwned {}

impl<T: Serialize + DeserializeOwned> Stored for T {}

/// The cache of one run.
pub struct Cache(PathBuf);

impl Cache {
    /// Calls `work` with the cache in `out`, which the caller has locked. What an earlier run left there is reused if it
    /// had the same `inputs` and `settings`. The cache is kept only after an error from which the work can resume.
    pub fn scoped<T>(
        out: &Path,
        inputs: &[PathBuf],
        settings: &str,
        work: impl FnOnce(&Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let folder = out.join(CACHE_FOLDER);
        let is_foreign = |entry: fs::DirEntry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name != KEY_FILE
                && ![".records", ".index", ".state", ".part"].iter().any(|end| name.ends_with(end))
        };
        if fs::read_dir(&folder).is_ok_and(|entries| entries.flatten().any(is_foreign)) {
            return Err(Error::file(
                &folder,
                "gistr keeps its cache here, but it has other files; move them, or give another --out",
            ));
        }
        let key = describe(inputs, out)
            .map(|inputs| format!("{} {LAYOUT} {inputs:016x} {settings}", env!("CARGO_PKG_VERSION")));
        if key.is_none() || key != fs::read_to_string(folder.join(KEY_FILE)).ok() {
            _ = fs::remove_dir_all(&folder);
            write_atomically(&folder, KEY_FILE, Ok::<_, Error>(key.unwrap_or_default()))?;
        }
        let result = work(&Self(folder.clone()));
        let can_resume = |error: &Error| {
            matches!(error, Error::Stopped(_) | Error::Write { .. }) || out.join(CHECKPOINT_FILE).exists()
        };
        if !result.as_ref().is_err_and(can_resume) {
            _ = fs::remove_dir_all(folder);
        }
        result
    }

    /// Returns the table `name` and the state that was gathered with it. Unless they are finished already, `fill` makes
    /// them, from where an earlier run stopped.
    pub fn table<T: Stored, S: Stored + Default>(
        &self,
        name: &str,
        on_event: OnEvent<'_>,
        fill: impl FnOnce(&mut Pass<'_, T, S>) -> Result<(), Error>,
    ) -> Result<(Table<T>, S), Error> {
        let mut pass = Pass::open(&self.0, name, on_event)?;
        if !pass.is_finished() {
            fill(&mut pass)?;
        }
        pass.finish()
    }
}

/// Hashes the name, size and time of each input file. Returns `None` if one is a stream, which may differ each time.
fn describe(inputs: &[PathBuf], out: &Path) -> Option<u64> {
    let (mut hash, out) = (0u64, out.join(CACHE_FOLDER).canonicalize().ok());
    let mut add = |path: &Path| {
        let (path, about) = (path.canonicalize().ok()?, path.metadata().ok().filter(fs::Metadata::is_file)?);
        if out.as_ref().is_none_or(|cache| !path.starts_with(cache)) {
            let text = format!("{hash} {path:?} {} {:?}", about.len(), about.modified().ok()?);
            hash = gistr_text::stable_hash(text.bytes());
        }
        Some(())
    };
    for input in inputs {
        match input.is_dir() {
            _ if input.as_os_str() == "-" => return None,
            true => gistr_corpus::files_under(input).flatten().try_for_each(|path| add(&path))?,
            false => add(input)?,
        }
    }
    Some(hash)
}

#[cfg(test)]
mod tests;
