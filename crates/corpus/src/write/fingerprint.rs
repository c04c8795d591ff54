//! Hashes of a run's input and options, which must match for the run to be resumed.

use std::fs::File;
use std::hash::Hasher;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use super::OutputFormat;
use crate::{Error, folder};

/// The version of the resume state.
const VERSION: u64 = 1;

#[derive(Deserialize, Serialize)]
pub(super) struct Fingerprint {
    version: u64,
    /// `None` for a pipe, which can be read only once.
    input: Option<String>,
    options: String,
}

impl Fingerprint {
    /// Hashes the whole input. Its size and modification time could miss an edit, and would reject a copy.
    pub fn new(input: &Path, output: &Path, format: OutputFormat, options: &str) -> Result<Self, Error> {
        let input = if crate::is_stdio(input) {
            None
        } else if input.is_dir() {
            Some(hash_folder(input, output))
        } else if input.is_file() {
            Some(hash_file(input).map_err(Error::reading(input))?)
        } else {
            None
        };
        let options = XxHash64::oneshot(0, format!("{format:?} {options}").as_bytes());
        Ok(Self {
            version: VERSION,
            input: input.map(|hash| format!("{hash:016x}")),
            options: format!("{options:016x}"),
        })
    }

    /// Returns the reason, if any, why this run cannot resume the run whose fingerprint is `earlier`.
    pub fn mismatch(&self, earlier: &[u8]) -> Option<&'static str> {
        let earlier =
            serde_json::from_slice::<Self>(earlier).ok().filter(|earlier| earlier.version == VERSION);
        let Some(earlier) = earlier else {
            return Some("its state is damaged, or from another version of gistr");
        };
        if self.input.is_none() || earlier.input.is_none() {
            Some("standard input or a pipe cannot be checked against the earlier run's input")
        } else if self.input != earlier.input {
            Some("the input has changed since the earlier run")
        } else if self.options != earlier.options {
            Some("the options differ from the earlier run's")
        } else {
            None
        }
    }
}

/// Feeds all of `bytes` to the hasher.
pub(super) fn hash_all(hasher: &mut XxHash64, mut bytes: impl BufRead) -> io::Result<()> {
    loop {
        let chunk = bytes.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            return Ok(());
        }
        hasher.write(chunk);
        bytes.consume(length);
    }
}

pub(super) fn buffered<R: Read>(file: R) -> BufReader<R> {
    BufReader::with_capacity(64 << 10, file)
}

fn hash_file(path: &Path) -> io::Result<u64> {
    let mut hasher = XxHash64::with_seed(0);
    hash_all(&mut hasher, buffered(File::open(path)?))?;
    Ok(hasher.finish())
}

fn hash_folder(dir: &Path, output: &Path) -> u64 {
    let mut hasher = XxHash64::with_seed(0);
    for file in folder::input_files(dir, Some(output)) {
        // What cannot be read becomes an error row, so it counts but does not stop the run.
        let (name, content) = file
            .map(|file| (folder::relative_name(dir, &file), hash_file(&file)))
            .unwrap_or((String::new(), Ok(0)));
        hasher.write(name.as_bytes());
        hasher.write(&[0]);
        hasher.write(&content.unwrap_or(0).to_le_bytes());
    }
    hasher.finish()
}
