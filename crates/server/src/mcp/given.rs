//! How each file was read when passages of it were given, so that `expand` means the same text by their offsets.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use gistr::Options;

/// For each file, so that memory has a bound however often it changes.
const MOST_READINGS: usize = 16;

#[derive(Default)]
pub(super) struct Given {
    /// The latest is last.
    readings: Mutex<HashMap<PathBuf, Vec<Reading>>>,
    hasher: RandomState,
}

struct Reading {
    options: Options,
    hash: u64,
    /// Where the passages start and end.
    edges: HashSet<usize>,
}

impl Given {
    pub fn hash(&self, text: &str) -> u64 {
        self.hasher.hash_one(text)
    }

    pub fn record(&self, path: &Path, options: &Options, text: &str, edges: impl IntoIterator<Item = usize>) {
        let mut new = Reading {
            options: reading_only(options),
            hash: self.hash(text),
            edges: edges.into_iter().collect(),
        };
        let mut readings = self.readings.lock().unwrap_or_else(PoisonError::into_inner);
        let own = readings.entry(path.to_owned()).or_default();
        new.edges.extend(own.extract_if(.., |old| old.hash == new.hash).flat_map(|old| old.edges));
        own.push(new);
        own.drain(..own.len().saturating_sub(MOST_READINGS));
    }

    /// The options and the text's hash of the reading that gave `passage`, or else of the latest.
    pub fn reading_of(&self, path: &Path, passage: &Range<usize>) -> Option<(Options, u64)> {
        let readings = self.readings.lock().unwrap_or_else(PoisonError::into_inner);
        let own = readings.get(path)?;
        let gave =
            |reading: &&Reading| [passage.start, passage.end].iter().all(|edge| reading.edges.contains(edge));
        own.iter().rfind(gave).or(own.last()).map(|reading| (reading.options.clone(), reading.hash))
    }
}

/// Those of `options` that decide a file's text and how its tokens are counted.
fn reading_only(options: &Options) -> Options {
    let mut reading = Options::default();
    (reading.lang, reading.input_format) = (options.lang.clone(), options.input_format.clone());
    (reading.encoding, reading.pages) = (options.encoding.clone(), options.pages.clone());
    (reading.tokenizer, reading.max_size) = (options.tokenizer.clone(), options.max_size);
    reading
}
