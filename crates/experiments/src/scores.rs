//! One system's ROUGE on each test row.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use gistr::{Options, Request, Source, Span, Summarizer, Writer};
use gistr_corpus::ReadOptions;
use gistr_rouge::{Config, Limit, Metric, Scorer};
use gistr_text::{Document, Layout, count_words, each_word, stable_hash};
use gistr_trainable::Architecture;
use gistr_trainable::articles::Extraction;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::reproduction::remembered;
use gistr_train::data::rows::{self, Row};
use gistr_train::{Error, Event, Tell};

/// Rows are scored this many at a time, for the sake of progress.
const STRIDE: usize = 64;
/// References are cut to this too. Against whole ones, 75 bytes could not reach the published recall.
const START_BYTES: usize = 75;

/// How a system is run.
pub(crate) struct Summaries {
    pub by: By,
    /// Differs if its model does.
    pub version: String,
}

pub(crate) enum By {
    Method(Options),
    Writer(Options),
    /// The first so many words of the ranked passages.
    Ranking(Extraction, usize),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Scores {
    pub rows: Vec<Scored>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Scored {
    pub summary: String,
    pub words: usize,
    /// ROUGE-1, -2 and -Lsum.
    pub f1: [f64; 3],
    /// The same, of the start of both texts, with the best sentence first.
    pub recall: [f64; 3],
}

impl Scores {
    pub fn mean_f1s(&self) -> Vec<f64> {
        self.rows.iter().map(|row| row.f1.iter().sum::<f64>() / 3.0).collect()
    }
}

pub(crate) struct TestSet(pub Vec<Row>);

impl TestSet {
    pub fn read(
        files: &[PathBuf],
        reading: &ReadOptions,
        most: Option<usize>,
        tell: Tell<'_>,
    ) -> Result<Self, Error> {
        let (mut rows, most) = (Vec::new(), most.unwrap_or(usize::MAX));
        for file in files {
            rows.extend(rows::read(file, reading, most, &|row| row.fault_for(Architecture::NnAbs), tell)?);
        }
        rows.truncate(most);
        Ok(Self(rows))
    }

    /// Differs if the rows do.
    pub fn key(&self) -> u64 {
        stable_hash(self.0.iter().flat_map(|row| row.digest().to_le_bytes()))
    }

    pub fn scores(
        &self,
        name: &str,
        system: &Summaries,
        out: &Path,
        tell: Tell<'_>,
    ) -> Result<Scores, Error> {
        remembered(out, name, &format!("{} {}", system.version, self.key()), || self.score(&system.by, tell))
    }

    fn score(&self, by: &By, tell: Tell<'_>) -> Result<Scores, Error> {
        let runner = match by {
            By::Method(options) => Runner::Chooses(Summarizer::new(options.clone())?.into()),
            By::Writer(options) => Runner::Writes(Writer::new(options.clone())?.into()),
            By::Ranking(extraction, words) => Runner::Ranks(extraction, *words),
        };
        let metrics = vec![Metric::N(1), Metric::N(2), Metric::Lsum];
        let scorers = [None, Some(Limit::Bytes(START_BYTES))]
            .map(|limit| Scorer::new(Config { stem: true, ascii: false, limit, metrics: metrics.clone() }));
        let score = |row: &Row| {
            let (summary, best_first) = runner.run(row)?;
            let starts: Vec<_> =
                row.summaries.iter().map(|text| &text[..text.floor_char_boundary(START_BYTES)]).collect();
            let (whole, start) =
                (scorers[0].score(&summary, &row.summaries), scorers[1].score(&best_first, &starts));
            let (f1, recall) =
                (std::array::from_fn(|at| whole[at].f1), std::array::from_fn(|at| start[at].recall));
            Ok(Scored { words: count_words(&summary), summary, f1, recall })
        };
        let mut scores = Scores { rows: Vec::new() };
        for some in self.0.chunks(STRIDE) {
            scores.rows.extend(some.par_iter().map(score).collect::<Result<Vec<_>, Error>>()?);
            tell(Event::Scored { done: scores.rows.len(), total: self.0.len() });
        }
        Ok(scores)
    }
}

/// ROUGE-Lsum needs that of chosen words too, which are printed with the source's own line breaks.
fn a_sentence_a_line(row: &Row, spans: &[Span]) -> String {
    let sentence = |span: &Span| {
        let sentences = row.documents[span.source].sentences();
        (span.source, sentences.partition_point(|sentence| sentence.span.start as usize <= span.start))
    };
    let line =
        |own: &[Span]| own.iter().flat_map(|span| span.text.split_whitespace()).collect::<Vec<_>>().join(" ");
    spans.chunk_by(|a, b| sentence(a) == sentence(b)).map(line).collect::<Vec<_>>().join("\n")
}

/// The first `most` words of the passages, a sentence a line.
fn first_words(row: &Row, passages: &[&str], mut most: usize) -> String {
    let (language, mut lines) = (row.documents.first().map(Document::language), Vec::new());
    for passage in passages.iter().flat_map(|&text| Document::new(text.to_owned(), &Layout::Plain, language))
    {
        for text in passage.sentences().iter().map(|sentence| passage.slice(sentence.span)) {
            let mut ends = Vec::new();
            each_word(text, |word| ends.push(word.end));
            ends.truncate(most);
            most -= ends.len();
            lines.extend(ends.last().map(|&end| Vec::from_iter(text[..end].split_whitespace()).join(" ")));
        }
        if most == 0 {
            break;
        }
    }
    lines.join("\n")
}

enum Runner<'a> {
    Ranks(&'a Extraction, usize),
    Chooses(Box<Summarizer>),
    Writes(Box<Writer>),
}

impl Runner<'_> {
    /// The summary, and the same with its best sentence first.
    fn run(&self, row: &Row) -> Result<(String, String), Error> {
        let sources = row.documents.iter().map(|document| {
            let language = document.language_is_certain().then(|| document.language().code().to_owned());
            language.into_iter().fold(Source::text(document.text()), Source::with_lang)
        });
        let mut request = Request::default();
        (request.title, request.query, request.references) =
            (row.title.clone(), row.query.clone(), row.summaries.clone());
        match self {
            Self::Ranks(extraction, words) => {
                let passages = row
                    .ranked(extraction)
                    .map_err(|error| Error::Usage(format!("row {}: {error}", row.id)))?;
                let text = first_words(row, &passages, *words);
                Ok((text.clone(), text))
            }
            Self::Chooses(summarizer) => {
                let documents =
                    sources.map(|source| summarizer.read(source)).collect::<Result<Vec<_>, _>>()?;
                let mut summary = summarizer.summarize_documents(&documents, &request)?;
                let text = a_sentence_a_line(row, &summary.spans);
                summary.spans.sort_by_key(|span| span.rank);
                Ok((text, summary.spans.into_iter().map(|span| span.text).collect::<Vec<_>>().join(" ")))
            }
            Self::Writes(writer) => {
                let documents = sources.map(|source| writer.read(source)).collect::<Result<Vec<_>, _>>()?;
                let text = writer.write_documents(&documents, &request, |_| ControlFlow::Continue(()))?.text;
                Ok((text.clone(), text))
            }
        }
    }
}
