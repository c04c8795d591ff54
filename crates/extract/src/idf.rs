//! Document frequencies from a corpus other than the input.

use gistr_text::{Language, scan_terms};
use rustc_hash::FxHashMap;

/// In how many documents of a corpus each term stands.
#[derive(Clone, Debug, Default)]
pub struct Idf {
    documents: u32,
    /// For each term's key: its documents so far, and the last of them.
    counts: FxHashMap<u64, (u32, u32)>,
}

impl Idf {
    /// From what [`Self::documents`] and [`Self::counts`] gave.
    pub fn of_counts(documents: u32, counts: impl IntoIterator<Item = (u64, u32)>) -> Self {
        Self { documents, counts: counts.into_iter().map(|(key, count)| (key, (count.max(1), 0))).collect() }
    }

    /// Counts one more document.
    pub fn add(&mut self, text: &str, language: Language) {
        self.documents += 1;
        scan_terms(text, language, |term| {
            let (count, last) = self.counts.entry(term.key).or_default();
            *count += u32::from(*last != self.documents);
            *last = self.documents;
        });
    }

    /// The number of documents counted.
    pub fn documents(&self) -> usize {
        self.documents as usize
    }

    /// Each term's key, and the number of documents that have it.
    pub fn counts(&self) -> impl Iterator<Item = (u64, u32)> {
        self.counts.iter().map(|(&key, &(count, _))| (key, count))
    }

    /// ln(documents / documents with the term), a term that none has counting as if half a one did.
    pub(crate) fn of(&self, key: u64) -> f32 {
        (self.documents.max(1) as f32 / self.counts.get(&key).map_or(0.5, |&(count, _)| count as f32)).ln()
    }
}
