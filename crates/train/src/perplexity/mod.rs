//! `gistr perplexity`: how well a trained model predicts a text.

pub(crate) mod lines;
pub(crate) mod summaries;

use std::path::PathBuf;

use gistr_rows::ReadOptions;
use serde::Serialize;

pub use self::lines::{Dsae, LatentUse, Lead, OfLines};
pub use self::summaries::OfSummaries;
use crate::files::open_model;
use crate::run::on_threads;
use crate::{Error, Tell, corpus};

/// The paper's K, for the LEAD bound of a model that has none.
pub(crate) const USUAL_FACTOR: usize = 8;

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
    /// The number of threads.
    pub threads: usize,
}

/// The result.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Perplexity {
    /// Of a writer.
    Summaries(OfSummaries),
    /// Of a language model.
    Lines(Box<OfLines>),
}

impl Measurement {
    /// A writer is scored on the first summary of each row, which for `nn-we` is first put in the document's words.
    pub fn run(&self, tell: Tell<'_>) -> Result<Perplexity, Error> {
        let folder = open_model(&self.model, "transformer-lm`, `latent`, `nn-we` or `nn-abs")?;
        let (architecture, name) = (folder.architecture, self.model.display());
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
        let result = on_threads(self.threads, || {
            let rows =
                corpus::read(&self.data, &reading, usize::MAX, &|row| row.fault_for(architecture), tell)?;
            summaries::of_rows(&folder, &rows, tell)
        })?;
        if result.tokens == 0 {
            Err(Error::NoExamples(self.data.clone()))
        } else {
            Ok(Perplexity::Summaries(result))
        }
    }
}
