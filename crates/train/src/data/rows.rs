//! Training rows, segmented once and held in memory.

use std::path::Path;

use gistr_corpus::{ReadOptions, Reader, Record, RowDocument};
use gistr_extract::{Context, Granularity, Input, unwrap_lines};
use gistr_text::{Document, Layout, stable_hash};
use gistr_trainable::Architecture;
use gistr_trainable::articles::{Corpus, Extraction};
use rayon::prelude::*;

use crate::{Error, Event, Tell};

#[derive(Clone, Default)]
pub struct Row {
    pub id: String,
    pub documents: Vec<Document>,
    pub source_titles: Vec<Option<String>>,
    /// Where each source was found, if the row says.
    pub corpora: Vec<Option<String>>,
    pub title: Option<String>,
    pub query: Option<String>,
    pub summaries: Vec<String>,
    pub answers: Vec<String>,
    pub labelled: Vec<(String, bool)>,
    pub word_summary: Option<String>,
}

/// Says why a row is of no use, if it is not.
pub type Fault<'a> = &'a (dyn Fn(&Row) -> Option<&'static str> + Sync);

/// The usable rows among a file's first `most`.
pub fn read(
    path: &Path,
    options: &ReadOptions,
    most: usize,
    fault: Fault<'_>,
    tell: Tell<'_>,
) -> Result<Vec<Row>, Error> {
    tell(Event::Doing(&format!("reading {}", path.display())));
    let records = Reader::open(path, options)?.take(most).collect::<Result<Vec<Record>, _>>()?;
    let parse = |record: Record| {
        let row = record.parse().map_err(|error| error.to_string())?;
        let id = row.id.clone();
        let checked =
            Row::new(row).and_then(|row| fault(&row).map_or(Ok(row), |fault| Err(fault.to_owned())));
        checked.map_err(|cause| format!("{}, row {id}: {cause}", path.display()))
    };
    let mut rows = Vec::new();
    for row in records.into_par_iter().map(parse).collect::<Vec<_>>() {
        row.map_or_else(|cause| tell(Event::BadRow(&cause)), |row| rows.push(row));
    }
    if rows.is_empty() { Err(Error::NoExamples(path.to_owned())) } else { Ok(rows) }
}

impl Row {
    pub fn new(row: gistr_corpus::Row) -> Result<Self, String> {
        let language = row.lang.as_deref().map(str::parse).transpose().map_err(|error| format!("{error}"))?;
        let (mut texts, mut corpora) = (Vec::new(), Vec::new());
        for document in row.documents {
            let RowDocument::Text { text, title, corpus, .. } = document else {
                return Err("it is a file, not a row".to_owned());
            };
            texts.push((text, title));
            corpora.push(corpus);
        }
        // A row that has only its sentences was read as a document for each.
        if texts.len() > 1 && texts.iter().map(|(text, _)| text).eq(row.labelled.iter().map(|(text, _)| text))
        {
            texts = vec![(texts.into_iter().map(|(text, _)| text).collect::<Vec<_>>().join("\n\n"), None)];
        }
        corpora.truncate(texts.len());
        let (texts, source_titles): (Vec<_>, _) = texts.into_iter().unzip();
        let documents = texts.into_iter().map(|text| Document::new(text, &Layout::Plain, language));
        Ok(Self {
            id: row.id.to_string(),
            documents: documents.collect::<Result<_, _>>().map_err(|error| error.to_string())?,
            source_titles,
            corpora,
            title: row.title,
            query: row.query,
            summaries: row.summaries,
            answers: row.answers,
            labelled: row.labelled,
            word_summary: row.word_summary,
        })
    }

    /// Why `architecture` cannot learn from it, if it cannot.
    pub fn fault_for(&self, architecture: Architecture) -> Option<&'static str> {
        match architecture {
            _ if self.labelled.is_empty() && self.body().next().is_none() => Some("its text has no sentence"),
            _ if !self.summaries.is_empty() => None,
            Architecture::NnWe if self.word_summary.is_some() => None,
            _ if architecture.writes() => Some("it has no summary"),
            _ => self.labelled.is_empty().then_some("it has neither a summary nor sentences with labels"),
        }
    }

    /// `None` if it is too large.
    pub fn with_input<T>(&self, shows_title: bool, work: impl FnOnce(&Input<'_>) -> T) -> Option<T> {
        let documents: Vec<&Document> = self.documents.iter().collect();
        let source_titles: Vec<Option<&str>> = self.source_titles.iter().map(Option::as_deref).collect();
        let title = self.title.as_deref().filter(|_| shows_title);
        let context = Context {
            query: self.query.as_deref(),
            title,
            source_titles: &source_titles,
            references: &self.summaries,
        };
        Input::new(&documents, Granularity::Sentence, context).ok().map(|input| work(&input))
    }

    /// The passages of the sources that `extraction` reads, best first.
    pub fn ranked(&self, extraction: &Extraction) -> Result<Vec<&str>, gistr_trainable::Error> {
        let (documents, source_titles): (Vec<_>, Vec<_>) = self
            .sources_in(extraction.corpus)
            .map(|at| (&self.documents[at], self.source_titles[at].as_deref()))
            .unzip();
        let (query, title) = (self.query.as_deref(), self.title.as_deref());
        extraction.rank(
            &documents,
            Context { query, title, source_titles: &source_titles, references: &self.summaries },
        )
    }

    /// With only the sources of `corpus`.
    pub fn within(&self, corpus: Corpus) -> Self {
        fn kept<T: Clone>(all: &[T], places: &[usize]) -> Vec<T> {
            places.iter().map(|&at| all[at].clone()).collect()
        }
        let places = Vec::from_iter(self.sources_in(corpus));
        let (documents, source_titles, corpora) = (
            kept(&self.documents, &places),
            kept(&self.source_titles, &places),
            kept(&self.corpora, &places),
        );
        Self { documents, source_titles, corpora, ..self.clone() }
    }

    pub fn sources_in(&self, corpus: Corpus) -> impl Iterator<Item = usize> {
        (0..self.documents.len())
            .filter(move |&at| corpus.has(self.corpora.get(at).and_then(Option::as_deref)))
    }

    /// The sentences that a method chooses from, each with its source.
    pub fn body(&self) -> impl Iterator<Item = (usize, gistr_text::Span)> {
        self.documents.iter().enumerate().flat_map(|(source, document)| {
            let body = document
                .sentences()
                .iter()
                .filter(|sentence| document.blocks()[sentence.block as usize].kind.is_body());
            body.map(move |sentence| (source, sentence.span))
        })
    }

    /// The row's own, or else the text of [`Self::body`].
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

    /// Differs if the row does. A stored checkpoint holds it, so it must not change.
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
