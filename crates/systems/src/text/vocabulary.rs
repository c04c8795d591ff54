//! The words that a model knows: `vocabulary.json`, a list with the commonest first.

use std::path::Path;

use rustc_hash::FxHashMap;

use crate::Result;
use crate::folder::{damaged, read_json};

/// The first entries. No word is written so, since `<` is cut off one.
const SPECIAL: [&str; 4] = ["<unknown>", "<start>", "<line>", "<end>"];

/// The words that a model knows.
#[derive(Clone)]
pub struct Vocabulary {
    /// By id.
    pub words: Vec<String>,
    ids: FxHashMap<String, u32>,
}

impl Vocabulary {
    /// The name of its file.
    pub const FILE: &str = "vocabulary.json";
    /// Stands for any other word.
    pub const UNKNOWN: u32 = 0;
    pub(crate) const START: u32 = 1;
    /// Parts the sentences of a summary.
    pub(crate) const LINE: u32 = 2;
    pub(crate) const END: u32 = 3;

    /// The `most` commonest words, of those with a count of at least 2.
    pub fn of_counts(counts: impl IntoIterator<Item = (String, u64)>, most: usize) -> Self {
        let mut counts: Vec<_> = counts.into_iter().filter(|(_, count)| *count >= 2).collect();
        counts.sort_unstable_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
        Self::new(
            SPECIAL
                .map(str::to_owned)
                .into_iter()
                .chain(counts.into_iter().take(most).map(|(word, _)| word))
                .collect(),
        )
    }

    fn new(words: Vec<String>) -> Self {
        Self { ids: words.iter().cloned().zip(0..).skip(SPECIAL.len()).collect(), words }
    }

    pub(crate) fn load(folder: &Path) -> Result<Self> {
        let words: Vec<String> = read_json(folder, Self::FILE)?;
        if !words.iter().take(SPECIAL.len()).eq(SPECIAL) {
            return Err(damaged(Self::FILE, "it does not start with the special words"));
        }
        Ok(Self::new(words))
    }

    /// The id of a word's key.
    pub fn id(&self, key: &str) -> u32 {
        self.ids.get(key).copied().unwrap_or(Self::UNKNOWN)
    }
}
