//! Document frequencies from a corpus other than the input.

use gistr_text::{Language, scan_terms};
use rustc_hash::FxHashMap;

/// The document frequency of each term in a corpus.
#[derive(Clone, Debug, Default)]
pub struct Idf {
    documents: u32,
    /// For each term's key, its document frequency and the number of the last document that contained it.
    counts: FxHashMap<u64, (u32, u32)>,
}

impl Idf {
    /// Rebuilds a table from the values of [`Self::documents`] and [`Self::counts`].
    pub fn from_counts(documents: u32, counts: impl IntoIterator<Item = (u64, u32)>) -> Self {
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

    /// Each term's key and document frequency.
    pub fn counts(&self) -> impl Iterator<Item = (u64, u32)> {
        self.counts.iter().map(|(&key, &(count, _))| (key, count))
    }

    /// The term's idf, ln(documents / document frequency). An unseen term has a document frequency of 0.5.
    pub(crate) fn weight(&self, key: u64) -> f32 {
        (self.documents.max(1) as f32 / self.counts.get(&key).map_or(0.5, |&(count, _)| count as f32)).ln()
    }
}
