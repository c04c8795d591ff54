//! Training rows, segmented once and held in memory.

use std::path::Path;

use gistr_extract::salience::{Example, Gradient, Model};
use gistr_extract::{Context, Granularity, Idf, Input};
use gistr_rows::{ReadOptions, Reader, Record, RowDocument};
use gistr_text::{Document, Language, Layout, stable_hash};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Event;
use crate::Error;

#[derive(Default)]
pub(super) struct Row {
    pub documents: Vec<Document>,
    pub source_titles: Vec<Option<String>>,
    pub title: Option<String>,
    pub query: Option<String>,
    pub summaries: Vec<String>,
    pub answers: Vec<String>,
}

/// The usable rows of one file.
pub(super) fn read(
    path: &Path,
    options: &ReadOptions,
    tell: &mut dyn FnMut(Event<'_>),
) -> Result<Vec<Row>, Error> {
    let records = Reader::open(path, options)?.collect::<Result<Vec<Record>, _>>()?;
    let parsed: Vec<_> = records.into_par_iter().map(parse).collect();
    let mut rows = Vec::new();
    for row in parsed {
        row.map_or_else(|cause| tell(Event::BadRow { path, cause: &cause }), |row| rows.push(row));
    }
    if rows.is_empty() { Err(Error::NoExamples(path.to_owned())) } else { Ok(rows) }
}

fn parse(record: Record) -> Result<Row, String> {
    let row = record.parse().map_err(|error| error.to_string())?;
    let failed = |cause: &dyn std::fmt::Display| format!("row {}: {cause}", row.id);
    if row.summaries.is_empty() && (row.answers.is_empty() || row.query.is_none()) {
        return Err(failed(&"it has neither a summary nor a query with answers"));
    }
    let language = row.lang.as_deref().map(str::parse).transpose().map_err(|error| failed(&error))?;
    let (mut documents, mut source_titles) = (Vec::new(), Vec::new());
    for document in row.documents {
        let RowDocument::Text { text, title, .. } = document else {
            return Err(failed(&"it is a file, not a row"));
        };
        documents.push(Document::new(text, &Layout::Plain, language).map_err(|error| failed(&error))?);
        source_titles.push(title);
    }
    Ok(Row {
        documents,
        source_titles,
        title: row.title,
        query: row.query,
        summaries: row.summaries,
        answers: row.answers,
    })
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
    pub fn loss(&self, model: &Model, variation: Variation, gradient: Option<&mut Gradient>) -> Option<f32> {
        let documents: Vec<&Document> = self.documents.iter().collect();
        let source_titles: Vec<Option<&str>> = self.source_titles.iter().map(Option::as_deref).collect();
        let title = self.title.as_deref().filter(|_| !variation.hides_title);
        let context =
            Context { query: self.query.as_deref(), title, source_titles: &source_titles, references: &[] };
        let input = Input::new(&documents, Granularity::Sentence, context).ok()?;
        let summary = self.summaries.get(variation.summary % self.summaries.len().max(1)).map(String::as_str);
        let Variation { hidden_share, seed, .. } = variation;
        model.loss(&Example { input: &input, summary, answers: &self.answers, hidden_share, seed }, gradient)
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
    let of_row = |row: &Row| {
        let texts = row.documents.iter().map(Document::text);
        let given = row
            .source_titles
            .iter()
            .chain([&row.title, &row.query])
            .flatten()
            .chain(&row.summaries)
            .chain(&row.answers);
        stable_hash(texts.chain(given.map(String::as_str)).flat_map(|text| text.bytes().chain([0xFF])))
    };
    let rows = sets.iter().copied().flatten().flatten().flat_map(|row| of_row(row).to_le_bytes());
    stable_hash(rows.chain(model.dense.iter().flat_map(|weight| weight.to_le_bytes())))
}
