//! One system's ROUGE on each test row.

use std::path::{Path, PathBuf};
use std::time::Duration;

use gistr::{Options, Request, Source, Summarizer, Writer};
use gistr_corpus::ReadOptions;
use gistr_eval::{Estimate, Output, System};
use gistr_rouge::{Config, Limit, Metric, Scorer};
use gistr_text::{Document, Layout, count_words, each_word, stable_hash};
use gistr_train::data::rows::{self, Row};
use gistr_train::{Error, Event, OnEvent};
use gistr_trainable::Architecture;
use gistr_trainable::articles::Extraction;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::reproduction::cached;

/// The number of rows that are scored between progress events.
const CHUNK_SIZE: usize = 64;
/// The byte limit of limited-length recall.
const LIMIT_BYTES: usize = 75;

/// How a system is run.
pub(crate) struct SystemConfig {
    pub kind: SystemKind,
    /// Changes when the model or its settings do, for cache keys.
    pub version: String,
}

pub(crate) enum SystemKind {
    Method(Options),
    Writer(Options),
    /// Takes this many words from the start of the ranked passages.
    Ranking(Extraction, usize),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Scores {
    pub rows: Vec<RowScore>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct RowScore {
    pub summary: String,
    pub words: usize,
    /// The F1 of ROUGE-1, -2 and -Lsum.
    pub f1: [f64; 3],
    /// The recall of the same metrics at [`LIMIT_BYTES`] as ROUGE-1.5.5 gives it, with the best sentence first.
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
        read_options: &ReadOptions,
        max_rows: Option<usize>,
        on_event: OnEvent<'_>,
    ) -> Result<Self, Error> {
        let (mut rows, max_rows) = (Vec::new(), max_rows.unwrap_or(usize::MAX));
        for file in files {
            rows.extend(rows::read(
                file,
                read_options,
                max_rows,
                &|row| row.unusable_for(Architecture::NnAbs),
                on_event,
            )?);
        }
        rows.truncate(max_rows);
        Ok(Self(rows))
    }

    /// Returns a hash of the rows, for cache keys.
    pub fn key(&self) -> u64 {
        stable_hash(self.0.iter().flat_map(|row| row.digest().to_le_bytes()))
    }

    pub fn scores(
        &self,
        name: &str,
        system: &SystemConfig,
        out: &Path,
        on_event: OnEvent<'_>,
    ) -> Result<Scores, Error> {
        cached(out, name, &format!("{} {} rouge-1.5.5", system.version, self.key()), || {
            self.score(name, &system.kind, on_event)
        })
    }

    fn score(&self, name: &str, kind: &SystemKind, on_event: OnEvent<'_>) -> Result<Scores, Error> {
        let runner = match kind {
            SystemKind::Method(options) => {
                Runner::System(System::extractive(Summarizer::new(options.clone())?))
            }
            SystemKind::Writer(options) => {
                Runner::System(System::abstractive(name, Writer::new(options.clone())?))
            }
            SystemKind::Ranking(extraction, words) => Runner::Ranking(extraction, *words),
        };
        let metrics = vec![Metric::N(1), Metric::N(2), Metric::Lsum];
        let scorers = [None, Some(Limit::Bytes(LIMIT_BYTES))].map(|limit| {
            Scorer::new(Config {
                stem: true,
                limit,
                perl: limit.is_some(),
                metrics: metrics.clone(),
                ..Config::default()
            })
        });
        let score = |row: &Row| {
            let Output { scored_text: summary, best_first, words, .. } = runner.run(row)?;
            let (whole, limited) =
                (scorers[0].score(&summary, &row.summaries), scorers[1].score(&best_first, &row.summaries));
            let (f1, recall) = (
                std::array::from_fn(|index| whole[index].f1),
                std::array::from_fn(|index| limited[index].recall),
            );
            Ok(RowScore { words, summary, f1, recall })
        };
        let mut scores = Scores { rows: Vec::new() };
        for chunk in self.0.chunks(CHUNK_SIZE) {
            scores.rows.extend(chunk.par_iter().map(score).collect::<Result<Vec<_>, Error>>()?);
            on_event(Event::Scored { done: scores.rows.len(), total: self.0.len() });
        }
        Ok(scores)
    }
}

/// Estimates the mean of fractions and its interval, in percent.
pub(crate) fn percent(values: &[f64]) -> Estimate {
    Estimate::of(values, 0).in_percent()
}

/// Returns the first `max_words` words of the passages, with one sentence on each line.
fn first_words(row: &Row, passages: &[&str], mut max_words: usize) -> String {
    let (language, mut lines) = (row.documents.first().map(Document::language), Vec::new());
    for passage in passages.iter().flat_map(|&text| Document::new(text.to_owned(), &Layout::Plain, language))
    {
        for text in passage.sentences().iter().map(|sentence| passage.slice(sentence.span)) {
            let mut ends = Vec::new();
            each_word(text, |word| ends.push(word.end));
            ends.truncate(max_words);
            max_words -= ends.len();
            lines.extend(ends.last().map(|&end| Vec::from_iter(text[..end].split_whitespace()).join(" ")));
        }
        if max_words == 0 {
            break;
        }
    }
    lines.join("\n")
}

enum Runner<'a> {
    Ranking(&'a Extraction, usize),
    System(System),
}

impl Runner<'_> {
    fn run(&self, row: &Row) -> Result<Output, Error> {
        match self {
            Self::Ranking(extraction, words) => {
                let passages = row
                    .ranked(extraction)
                    .map_err(|error| Error::usage(format!("row {}: {error}", row.id)))?;
                let text = first_words(row, &passages, *words);
                let words = count_words(&text);
                Ok(Output::plain(text, words, Duration::ZERO))
            }
            Self::System(system) => {
                let read = |document: &Document| {
                    let language =
                        document.language_is_certain().then(|| document.language().code().to_owned());
                    system.read(language.into_iter().fold(Source::text(document.text()), Source::with_lang))
                };
                let documents = row.documents.iter().map(read).collect::<Result<Vec<_>, _>>()?;
                let mut request = Request::default();
                (request.title, request.query, request.references) =
                    (row.title.clone(), row.query.clone(), row.summaries.clone());
                Ok(system.run(&documents, &request)?)
            }
        }
    }
}
