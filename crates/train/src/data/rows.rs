//! Training rows: their text as it was read, and segmented.

use std::path::Path;

use gistr_corpus::{ReadOptions, Reader, Record, RowDocument};
use gistr_extract::{Context, Granularity, Input, unwrap_lines};
use gistr_text::{Document, Layout, stable_hash};
use gistr_trainable::Architecture;
use gistr_trainable::articles::{Corpus, Extraction};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Error, Event, OnEvent};

/// One training row: its sources, segmented into sentences, and its targets.
#[derive(Clone, Default)]
pub struct Row {
    /// The row's id, for messages.
    pub id: String,
    /// The source documents.
    pub documents: Vec<Document>,
    /// The title of each source, if it has one.
    pub source_titles: Vec<Option<String>>,
    /// Where each source was found, if the row says.
    pub corpora: Vec<Option<String>>,
    /// The title of the whole row.
    pub title: Option<String>,
    /// The question or topic that a summary should address.
    pub query: Option<String>,
    /// The reference summaries.
    pub summaries: Vec<String>,
    /// The accepted answers to the query.
    pub answers: Vec<String>,
    /// The row's own sentences, each with whether it belongs in an extract. Empty if the row has no labels.
    pub labelled: Vec<(String, bool)>,
    /// The summary rewritten in the document's words, if the row has it.
    pub word_summary: Option<String>,
}

/// Returns the reason that a row cannot be used, or `None` if it can.
pub type RowCheck<'a> = &'a (dyn Fn(&Row) -> Option<&'static str> + Sync);

/// Reads the first `limit` rows of a file into memory. Rows that are malformed or fail `check` are reported and left out.
pub fn read(
    path: &Path,
    options: &ReadOptions,
    limit: usize,
    check: RowCheck<'_>,
    on_event: OnEvent<'_>,
) -> Result<Vec<Row>, Error> {
    on_event(Event::Status(&format!("reading {}", path.display())));
    let records = Reader::open(path, options)?.take(limit).collect::<Result<Vec<Record>, _>>()?;
    let parse = |record| parse(record, path, check).map(|(_, row)| row);
    let mut rows = Vec::new();
    for row in records.into_par_iter().map(parse).collect::<Vec<_>>() {
        row.map_or_else(|cause| on_event(Event::BadRow(&cause)), |row| rows.push(row));
    }
    if rows.is_empty() { Err(Error::NoExamples(path.to_owned())) } else { Ok(rows) }
}

/// Pairs a record with its size in bytes.
pub fn with_size(record: Result<Record, gistr_corpus::Error>) -> Result<(Record, usize), Error> {
    Ok(record.map(|record| (record.size(), record)).map(|(size, record)| (record, size))?)
}

/// Parses, segments and checks a record of the file `path`, or says why it is left out.
pub(super) fn parse(record: Record, path: &Path, check: RowCheck<'_>) -> Result<(RowText, Row), String> {
    let row = record.parse().map_err(|error| error.to_string())?;
    let id = row.id.clone();
    let checked = RowText::new(row).and_then(|text| {
        let row = text.clone().segment()?;
        check(&row).map_or(Ok((text, row)), |reason| Err(reason.to_owned()))
    });
    checked.map_err(|cause| format!("{}, row {id}: {cause}", path.display()))
}

/// A [`Row`] before its sources are segmented.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RowText {
    id: String,
    language: Option<String>,
    texts: Vec<String>,
    source_titles: Vec<Option<String>>,
    pub corpora: Vec<Option<String>>,
    pub title: Option<String>,
    query: Option<String>,
    pub summaries: Vec<String>,
    answers: Vec<String>,
    pub labelled: Vec<(String, bool)>,
    word_summary: Option<String>,
}

impl RowText {
    pub fn new(row: gistr_corpus::Row) -> Result<Self, String> {
        let (mut texts, mut corpora) = (Vec::new(), Vec::new());
        for document in row.documents {
            let RowDocument::Text { text, title, corpus, .. } = document else {
                return Err("it is a file, not a row".to_owned());
            };
            texts.push((text, title));
            corpora.push(corpus);
        }
        // The reader made a document of each sentence of a row that has only labelled sentences, so join them.
        if texts.len() > 1 && texts.iter().map(|(text, _)| text).eq(row.labelled.iter().map(|(text, _)| text))
        {
            texts = vec![(texts.into_iter().map(|(text, _)| text).collect::<Vec<_>>().join("\n\n"), None)];
        }
        corpora.truncate(texts.len());
        let (texts, source_titles): (Vec<_>, _) = texts.into_iter().unzip();
        let gistr_corpus::Row {
            id,
            lang: language,
            title,
            query,
            summaries,
            answers,
            labelled,
            word_summary,
            ..
        } = row;
        let id = id.to_string();
        Ok(Self {
            id,
            language,
            texts,
            source_titles,
            corpora,
            title,
            query,
            summaries,
            answers,
            labelled,
            word_summary,
        })
    }

    pub fn segment(self) -> Result<Row, String> {
        let Self {
            id,
            language,
            texts,
            source_titles,
            corpora,
            title,
            query,
            summaries,
            answers,
            labelled,
            word_summary,
        } = self;
        let language = language.as_deref().map(str::parse).transpose().map_err(|error| format!("{error}"))?;
        let documents = texts.into_iter().map(|text| Document::new(text, &Layout::Plain, language));
        let documents = documents.collect::<Result<_, _>>().map_err(|error| error.to_string())?;
        Ok(Row {
            id,
            documents,
            source_titles,
            corpora,
            title,
            query,
            summaries,
            answers,
            labelled,
            word_summary,
        })
    }
}

impl Row {
    /// Segments a corpus row, or says why it cannot be.
    pub fn new(row: gistr_corpus::Row) -> Result<Self, String> {
        RowText::new(row)?.segment()
    }

    /// Returns the reason that `architecture` cannot train on this row, or `None` if it can.
    pub fn unusable_for(&self, architecture: Architecture) -> Option<&'static str> {
        match architecture {
            _ if self.labelled.is_empty() && self.body().next().is_none() => Some("its text has no sentence"),
            _ if !self.summaries.is_empty() => None,
            Architecture::NnWe if self.word_summary.is_some() => None,
            _ if architecture.generates_summaries() => Some("it has no summary"),
            _ => self.labelled.is_empty().then_some("it has neither a summary nor sentences with labels"),
        }
    }

    /// Calls `work` with the row as an input for the extractive methods. Returns `None` if the row is too large.
    pub(crate) fn with_input<T>(&self, shows_title: bool, work: impl FnOnce(&Input<'_>) -> T) -> Option<T> {
        let documents: Vec<&Document> = self.documents.iter().collect();
        let source_titles: Vec<Option<&str>> = self.source_titles.iter().map(Option::as_deref).collect();
        let title = self.title.as_deref().filter(|_| shows_title);
        let context = Context {
            query: self.query.as_deref(),
            title,
            source_titles: &source_titles,
            references: &self.summaries,
            ..Context::default()
        };
        Input::new(&documents, Granularity::Sentence, context).ok().map(|input| work(&input))
    }

    /// Returns the passages of the sources that `extraction` reads, best first.
    pub fn ranked(&self, extraction: &Extraction) -> Result<Vec<&str>, gistr_trainable::Error> {
        let (documents, source_titles): (Vec<_>, Vec<_>) = self
            .sources_in(extraction.corpus)
            .map(|at| (&self.documents[at], self.source_titles[at].as_deref()))
            .unzip();
        let (query, title) = (self.query.as_deref(), self.title.as_deref());
        extraction.rank(
            &documents,
            Context {
                query,
                title,
                source_titles: &source_titles,
                references: &self.summaries,
                ..Context::default()
            },
        )
    }

    /// Returns a copy that has only the sources of `corpus`.
    pub fn within(&self, corpus: Corpus) -> Self {
        fn kept<T: Clone>(all: &[T], indices: &[usize]) -> Vec<T> {
            indices.iter().map(|&at| all[at].clone()).collect()
        }
        let indices = Vec::from_iter(self.sources_in(corpus));
        let (documents, source_titles, corpora) = (
            kept(&self.documents, &indices),
            kept(&self.source_titles, &indices),
            kept(&self.corpora, &indices),
        );
        Self { documents, source_titles, corpora, ..self.clone() }
    }

    /// Returns the indices of the sources that belong to `corpus`.
    pub fn sources_in(&self, corpus: Corpus) -> impl Iterator<Item = usize> {
        (0..self.documents.len())
            .filter(move |&at| corpus.includes(self.corpora.get(at).and_then(Option::as_deref)))
    }

    /// Returns the sentences that a method can select, each with the index of its source.
    pub fn body(&self) -> impl Iterator<Item = (usize, gistr_text::Span)> {
        self.documents.iter().enumerate().flat_map(|(source, document)| {
            let body = document
                .sentences()
                .iter()
                .filter(|sentence| document.blocks()[sentence.block as usize].kind.is_body());
            body.map(move |sentence| (source, sentence.span))
        })
    }

    /// Returns the row's labelled sentences if it has them, or else the text of [`Self::body`].
    pub fn sentences(&self) -> Vec<String> {
        if !self.labelled.is_empty() {
            return self.labelled.iter().map(|(text, _)| text.clone()).collect();
        }
        let unwrapped = |(source, span): (usize, _)| {
            let mut text = String::new();
            unwrap_lines(self.documents[source].slice(span), &mut text);
            text
        };
        self.body().map(unwrapped).collect()
    }

    /// A hash of the row's content. Checkpoints store it, so its definition must not change.
    pub fn digest(&self) -> u64 {
        let given = self
            .source_titles
            .iter()
            .chain([&self.title, &self.query])
            .flatten()
            .chain(&self.summaries)
            .chain(&self.answers);
        let labelled =
            self.labelled.iter().flat_map(|(text, label)| [text.as_str(), if *label { "1" } else { "0" }]);
        let texts = self
            .documents
            .iter()
            .map(Document::text)
            .chain(given.chain(&self.word_summary).map(String::as_str));
        stable_hash(texts.chain(labelled).flat_map(|text| text.bytes().chain([0xFF])))
    }
}
