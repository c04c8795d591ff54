//! Remembers how each file was read when its passages were returned, so that `expand` applies their offsets to the same
//! text.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use gistr::Options;

/// How many versions of each file are remembered, which bounds memory however often it changes.
const MAX_VERSIONS: usize = 16;

#[derive(Default)]
pub(super) struct ReadHistory {
    /// The versions of each file, oldest first.
    files: Mutex<HashMap<PathBuf, Vec<Version>>>,
    hasher: RandomState,
}

/// One text of a file. It changes with the file's contents, and with options such as `pages`.
struct Version {
    options: Options,
    hash: u64,
    /// Where the passages start and end.
    boundaries: HashSet<usize>,
}

impl ReadHistory {
    pub fn hash(&self, text: &str) -> u64 {
        self.hasher.hash_one(text)
    }

    pub fn record(
        &self,
        path: &Path,
        options: &Options,
        text: &str,
        boundaries: impl IntoIterator<Item = usize>,
    ) {
        let mut new = Version {
            options: read_options(options),
            hash: self.hash(text),
            boundaries: boundaries.into_iter().collect(),
        };
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        let versions = files.entry(path.to_owned()).or_default();
        new.boundaries
            .extend(versions.extract_if(.., |old| old.hash == new.hash).flat_map(|old| old.boundaries));
        versions.push(new);
        versions.drain(..versions.len().saturating_sub(MAX_VERSIONS));
    }

    /// Returns the options and text hash of the version that `passage` came from, or else of the latest.
    pub fn find(&self, path: &Path, passage: &Range<usize>) -> Option<(Options, u64)> {
        let files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        let versions = files.get(path)?;
        let has_passage = |version: &&Version| {
            [passage.start, passage.end].iter().all(|offset| version.boundaries.contains(offset))
        };
        versions
            .iter()
            .rfind(has_passage)
            .or(versions.last())
            .map(|version| (version.options.clone(), version.hash))
    }
}

/// Keeps only the options that decide a file's text and how its tokens are counted.
fn read_options(options: &Options) -> Options {
    let mut subset = Options::default();
    (subset.lang, subset.input_format) = (options.lang.clone(), options.input_format.clone());
    (subset.encoding, subset.pages) = (options.encoding.clone(), options.pages.clone());
    (subset.tokenizer, subset.max_size) = (options.tokenizer.clone(), options.max_size);
    subset
}
