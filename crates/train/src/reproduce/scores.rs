//! One system's ROUGE on each test row.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use gistr::{Options, Request, Source, Span, Summarizer, Writer};
use gistr_rouge::{Config, Limit, Metric, Scorer};
use gistr_rows::ReadOptions;
use gistr_systems::Architecture;
use gistr_text::{count_words, stable_hash};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::corpus::{self, Row};
use crate::files::write_whole;
use crate::{Error, Event, Tell};

/// Rows are scored this many at a time, for the sake of progress.
const STRIDE: usize = 64;
/// References are cut to this too. Against whole ones, 75 bytes could not reach the published recall.
const START_BYTES: usize = 75;

/// How a system is run.
pub(super) struct Summaries {
    pub options: Options,
    pub writes: bool,
    /// Differs if its model does.
    pub version: String,
}

/// `scores/NAME.json`. It is only a saving of time: one that does not fit is made again.
#[derive(Serialize, Deserialize)]
pub(super) struct Scores {
    /// Of the release, the model and the rows.
    key: String,
    pub rows: Vec<Scored>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Scored {
    summary: String,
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

pub(super) struct TestSet(pub Vec<Row>);

impl TestSet {
    pub fn read(
        files: &[PathBuf],
        reading: &ReadOptions,
        most: Option<usize>,
        tell: Tell<'_>,
    ) -> Result<Self, Error> {
        let (mut rows, most) = (Vec::new(), most.unwrap_or(usize::MAX));
        for file in files {
            rows.extend(corpus::read(file, reading, most, &|row| row.fault_for(Architecture::NnAbs), tell)?);
        }
        rows.truncate(most);
        Ok(Self(rows))
    }

    pub fn scores(
        &self,
        name: &str,
        system: &Summaries,
        folder: &Path,
        tell: Tell<'_>,
    ) -> Result<Scores, Error> {
        let rows = stable_hash(self.0.iter().flat_map(|row| row.digest().to_le_bytes()));
        let (key, file) =
            (format!("{} {} {rows:016x}", env!("CARGO_PKG_VERSION"), system.version), format!("{name}.json"));
        let stored = std::fs::read(folder.join(&file))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Scores>(&bytes).ok());
        if let Some(stored) = stored.filter(|stored| stored.key == key && stored.rows.len() == self.0.len()) {
            return Ok(stored);
        }
        let runner = match system.writes {
            true => Runner::Writes(Writer::new(system.options.clone())?.into()),
            false => Runner::Chooses(Summarizer::new(system.options.clone())?.into()),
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
        let mut scores = Scores { key, rows: Vec::new() };
        for some in self.0.chunks(STRIDE) {
            scores.rows.extend(some.par_iter().map(score).collect::<Result<Vec<_>, Error>>()?);
            tell(Event::Scored { done: scores.rows.len(), total: self.0.len() });
        }
        write_whole(folder, &file, serde_json::to_string(&scores))?;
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

enum Runner {
    Chooses(Box<Summarizer>),
    Writes(Box<Writer>),
}

impl Runner {
    /// The summary, and the same with its best sentence first.
    fn run(&self, row: &Row) -> Result<(String, String), gistr::Error> {
        let sources = row.documents.iter().map(|document| Source::text(document.text()));
        let mut request = Request::default();
        (request.title, request.query, request.references) =
            (row.title.clone(), row.query.clone(), row.summaries.clone());
        match self {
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
