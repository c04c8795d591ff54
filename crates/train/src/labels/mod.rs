//! Training labels from summaries (Cheng & Lapata 2016, section 3).

mod rules;
mod words;

use std::collections::BTreeMap;

use gistr_extract::{Budget, METHODS, Settings, Style, select};
use gistr_trainable::text::{TokenizedDocument, Word};
use serde::{Deserialize, Serialize};

use crate::Vectors;
use crate::data::rows::Row;

/// How sentences are labelled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LabelMethod {
    /// A sentence is positive if the method `oracle` selects it.
    #[default]
    Oracle,
    /// A sentence is positive if it matches a sentence of the summary, by position, words, word pairs and names.
    Rules,
}

/// Derives training labels from a row's summary.
#[derive(Default)]
pub struct Labeller {
    /// How sentences are labelled.
    pub by: LabelMethod,
    /// Embeddings for replacing a summary's word by its nearest neighbour in the document.
    pub vectors: Option<Vectors>,
    /// Whether to add a copy of the row in which names are replaced by entity markers.
    pub anonymize: bool,
}

/// A row with its labels. It is still a row that any command reads.
#[derive(Serialize)]
pub struct Labelled {
    documents: Vec<Source>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    query: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lang: Option<String>,
    summaries: Vec<String>,
    sentences: Vec<String>,
    /// 1 or 0 for each sentence.
    pub labels: Vec<u8>,
    word_summary: String,
    /// How many of the summary's words were swapped for one of the document's.
    pub swapped: usize,
    /// How many had no match, and were left out.
    pub dropped: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    anonymized: Option<Anonymized>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Source {
    Plain(String),
    Titled { text: String, title: String },
}

#[derive(Serialize)]
struct Anonymized {
    sentences: Vec<String>,
    summary: String,
    word_summary: String,
    entities: BTreeMap<String, String>,
}

impl Labeller {
    /// Labels `row`, ignoring any labels that it has, or says why it cannot be labelled.
    pub fn label(&self, row: gistr_corpus::Row) -> Result<Labelled, String> {
        let lang = row.lang.clone();
        let row = Row::new(gistr_corpus::Row { labelled: Vec::new(), word_summary: None, ..row })?;
        let (sentences, summary) = (row.sentences(), row.summaries.first().ok_or("it has no summary")?);
        if sentences.is_empty() {
            return Err("its text has no sentence".to_owned());
        }
        let in_own_words =
            words::in_own_words(&sentences, summary, row.documents[0].language(), self.vectors.as_ref());
        let source = |(document, title): (&gistr_text::Document, &Option<String>)| match (
            document.text().to_owned(),
            title.clone(),
        ) {
            (text, Some(title)) => Source::Titled { text, title },
            (text, None) => Source::Plain(text),
        };
        Ok(Labelled {
            documents: row.documents.iter().zip(&row.source_titles).map(source).collect(),
            labels: self.sentence_labels(&row, &sentences).into_iter().map(u8::from).collect(),
            anonymized: self.anonymize.then(|| anonymized(&sentences, summary, &in_own_words.text)),
            word_summary: in_own_words.text,
            swapped: in_own_words.swapped,
            dropped: in_own_words.dropped,
            sentences,
            title: row.title,
            query: row.query,
            lang,
            summaries: row.summaries,
        })
    }

    /// Returns the row's own labels if it has them, or else computes one for each of `sentences`.
    pub(crate) fn sentence_labels(&self, row: &Row, sentences: &[String]) -> Vec<bool> {
        match self.by {
            _ if !row.labelled.is_empty() => row.labelled.iter().map(|(_, label)| *label).collect(),
            LabelMethod::Rules => rules::labels(sentences, &row.summaries, row.documents[0].language()),
            LabelMethod::Oracle => by_oracle(row).unwrap_or_else(|| vec![false; sentences.len()]),
        }
    }

    /// Returns the row's own word summary if it has one, or else rewrites its first summary in the document's words.
    pub fn word_summary(&self, row: &Row, sentences: &[String]) -> Option<String> {
        let language = row.documents.first()?.language();
        let made = || {
            Some(words::in_own_words(sentences, row.summaries.first()?, language, self.vectors.as_ref()).text)
        };
        row.word_summary.clone().or_else(made)
    }
}

fn by_oracle(row: &Row) -> Option<Vec<bool>> {
    let oracle = METHODS.iter().find(|method| method.name == "oracle")?;
    let chosen = row.with_input(true, |input| {
        select(input, oracle, &Settings::default(), Budget::default(), Style::default(), &[])
    });
    // Without a budget the oracle appends the remaining sentences with a score of 0, so drop those.
    let picks: Vec<_> = chosen?.ok()?.picks.into_iter().filter(|gather| gather.score > 0.0).collect();
    Some(
        row.body()
            .map(|(source, span)| {
                picks.iter().any(|gather| gather.source == source && gather.span.end == span.end)
            })
            .collect(),
    )
}

fn anonymized(sentences: &[String], summary: &str, word_summary: &str) -> Anonymized {
    let article = TokenizedDocument::new(sentences, true);
    let line = |words: &Vec<Word<'_>>| words.iter().map(|word| &*word.key).collect::<Vec<_>>().join(" ");
    let text = |summary| article.tokenize_summary(summary).iter().map(line).collect::<Vec<_>>().join("\n");
    Anonymized {
        sentences: article.sentences.iter().map(line).collect(),
        summary: text(summary),
        word_summary: text(word_summary),
        entities: article.entities.names.iter().cloned().collect(),
    }
}
