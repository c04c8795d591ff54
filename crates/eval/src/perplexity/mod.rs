//! `gistr perplexity`: how well a trained model predicts a text.

pub mod articles;
pub mod lines;
pub mod summaries;

use std::path::PathBuf;

use gistr_corpus::ReadOptions;
use serde::Serialize;

pub use self::articles::OfArticles;
pub use self::lines::{Dsae, LatentUse, Lead, OfLines};
pub use self::summaries::OfSummaries;
use gistr_train::data::rows;
use gistr_train::files::open_model;
use gistr_train::run::on_threads;
use gistr_train::{Error, Overrides, Tell};

/// The paper's K, for the LEAD bound of a model that has none.
pub const USUAL_FACTOR: usize = 8;

/// What to measure.
#[derive(Clone, Debug)]
pub struct Measurement {
    /// The model's folder.
    pub model: PathBuf,
    /// Rows with summaries for a writer, and lines for a language model.
    pub data: PathBuf,
    /// How rows are read.
    pub reading: ReadOptions,
    /// The folder of a language model without a latent, for DSAE.
    pub baseline: Option<PathBuf>,
    /// The K of the LEAD bound.
    pub factor: Option<usize>,
    /// For a model that reads ranked passages: what replaces its own `extractor`, `input_tokens` or `corpus`.
    pub extraction: Overrides,
    /// The number of threads.
    pub threads: usize,
}

/// The result.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Perplexity {
    /// Of a writer.
    Summaries(OfSummaries),
    /// Of a writer that reads ranked passages.
    Articles(OfArticles),
    /// Of a language model.
    Lines(Box<OfLines>),
}

impl Measurement {
    /// A writer is scored on the first summary of each row, which for `nn-we` is first put in the document's words.
    pub fn run(&self, tell: Tell<'_>) -> Result<Perplexity, Error> {
        let folder = open_model(&self.model, "transformer-lm`, `latent`, `nn-abs` or `t-dmca")?;
        let (architecture, name) = (folder.architecture, self.model.display());
        if !architecture.reads_ranked() && !self.extraction.is_empty() {
            return Err(Error::Usage(format!(
                "{name} is {}, and --extractor, --input-tokens and --corpus are for seq2seq-att, t-ed, t-d and t-dmca",
                architecture.name()
            )));
        }
        if architecture.reads_lines() {
            return on_threads(self.threads, || self.of_lines(&folder, tell))
                .map(|result| Perplexity::Lines(result.into()));
        }
        if !architecture.writes() {
            return Err(Error::Usage(format!(
                "{name} chooses sentences, and predicts no words; give a writer or a language model"
            )));
        }
        if self.baseline.is_some() || self.factor.is_some() {
            return Err(Error::Usage(format!(
                "{name} writes summaries, and --baseline and --factor are for language models"
            )));
        }
        let reading = ReadOptions { reads_labels: true, ..self.reading.clone() };
        let (tokens, result) = on_threads(self.threads, || {
            let rows =
                rows::read(&self.data, &reading, usize::MAX, &|row| row.fault_for(architecture), tell)?;
            if architecture.reads_ranked() {
                let (result, _) = articles::of_rows(&folder, &self.extraction, &rows, tell)?;
                return Ok((result.tokens, Perplexity::Articles(result)));
            }
            summaries::of_rows(&folder, &rows, tell)
                .map(|result| (result.tokens, Perplexity::Summaries(result)))
        })?;
        if tokens == 0 { Err(Error::NoExamples(self.data.clone())) } else { Ok(result) }
    }
}
