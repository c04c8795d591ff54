//! The vocabulary of a model that is trained from scratch.

use gistr_extract::Idf;
use gistr_text::Language;
use rustc_hash::FxHashMap;

use crate::Error;
use crate::data::stored_rows::StoredRows;

/// Returns the most frequent terms, each with its IDF among the documents of its language.
pub(super) fn vocabulary(rows: &StoredRows) -> Result<Vec<(u64, f32)>, Error> {
    const MAX_TERMS: usize = 24_000;
    const MIN_DOCUMENTS: u32 = 12;
    let mut by_language: FxHashMap<Language, Idf> = FxHashMap::default();
    rows.for_each(|row| {
        for document in &row.documents {
            by_language.entry(document.language()).or_default().add(document.text(), document.language());
        }
    })?;
    let mut terms: Vec<(u64, u32, usize)> = Vec::new();
    for idf in by_language.values() {
        terms.extend(
            idf.counts()
                .filter(|&(_, count)| count >= MIN_DOCUMENTS)
                .map(|(key, count)| (key, count, idf.documents())),
        );
    }
    // A term that occurs in two languages takes the IDF of the one in which it is more frequent.
    terms.sort_unstable_by_key(|&(key, count, documents)| (key, std::cmp::Reverse(count), documents));
    terms.dedup_by_key(|(key, ..)| *key);
    terms.sort_unstable_by_key(|&(key, count, _)| (std::cmp::Reverse(count), key));
    Ok(terms
        .iter()
        .take(MAX_TERMS)
        .map(|&(key, count, documents)| (key, (documents as f32 / count as f32).ln()))
        .collect())
}
