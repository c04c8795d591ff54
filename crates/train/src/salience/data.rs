//! The rows, as the salience model learns from them.

use gistr_extract::Idf;
use gistr_extract::salience::{Example, Gradient, Model};
use gistr_text::{Language, stable_hash};
use rustc_hash::FxHashMap;

use crate::data::rows::Row;

/// Why a row is of no use, if it is not.
pub(super) fn fault(row: &Row) -> Option<&'static str> {
    (row.summaries.is_empty() && (row.answers.is_empty() || row.query.is_none()))
        .then_some("it has neither a summary nor a query with answers")
}

/// How a row is shown to the model this time.
#[derive(Clone, Copy, Default)]
pub(super) struct Variation {
    pub summary: usize,
    pub hides_title: bool,
    pub hidden_share: f32,
    pub seed: u64,
}

impl Row {
    pub(super) fn loss(
        &self,
        model: &Model,
        variation: Variation,
        gradient: Option<&mut Gradient>,
    ) -> Option<f32> {
        let summary = self.summaries.get(variation.summary % self.summaries.len().max(1)).map(String::as_str);
        let Variation { hidden_share, seed, .. } = variation;
        self.with_input(!variation.hides_title, |input| {
            model.loss(&Example { input, summary, answers: &self.answers, hidden_share, seed }, gradient)
        })?
    }
}

/// The terms that enough rows have, with each one's idf among the rows of its language.
pub(super) fn vocabulary(sets: &[Vec<Row>]) -> Vec<(u64, f32)> {
    const MOST_TERMS: usize = 24_000;
    const FEWEST_DOCUMENTS: u32 = 12;
    let mut by_language: FxHashMap<Language, Idf> = FxHashMap::default();
    for document in sets.iter().flatten().flat_map(|row| &row.documents) {
        by_language.entry(document.language()).or_default().add(document.text(), document.language());
    }
    let mut terms: Vec<(u64, u32, usize)> = Vec::new();
    for idf in by_language.values() {
        terms.extend(
            idf.counts()
                .filter(|&(_, count)| count >= FEWEST_DOCUMENTS)
                .map(|(key, count)| (key, count, idf.documents())),
        );
    }
    // A term of two languages goes by the one that has more of it.
    terms.sort_unstable_by_key(|&(key, count, documents)| (key, std::cmp::Reverse(count), documents));
    terms.dedup_by_key(|(key, ..)| *key);
    terms.sort_unstable_by_key(|&(key, count, _)| (std::cmp::Reverse(count), key));
    terms
        .iter()
        .take(MOST_TERMS)
        .map(|&(key, count, documents)| (key, (documents as f32 / count as f32).ln()))
        .collect()
}

/// Differs if any row does, or the first weights. A stored checkpoint holds it, so it must not change.
pub(super) fn digest(sets: &[&[Vec<Row>]], model: &Model) -> u64 {
    let rows = sets.iter().copied().flatten().flatten().flat_map(|row| row.digest().to_le_bytes());
    stable_hash(rows.chain(model.dense.iter().flat_map(|weight| weight.to_le_bytes())))
}
