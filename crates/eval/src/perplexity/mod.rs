//! `gistr perplexity`: how well a trained model predicts a text.

pub mod articles;
pub mod lines;
pub mod summaries;

use std::path::PathBuf;

use gistr_corpus::ReadOptions;
use gistr_train::data::rows;
use gistr_train::device::{self, Device};
use gistr_train::files::open_model;
use gistr_train::run::with_thread_pool;
use gistr_train::{Error, OnEvent, Overrides};
use serde::Serialize;

pub use self::articles::ArticlePerplexity;
pub use self::lines::{Dsae, LatentStats, Lead, LinePerplexity};
pub use self::summaries::SummaryPerplexity;

/// The paper's K, for the LEAD bound of a model that has none.
pub const DEFAULT_FACTOR: usize = 8;

/// The inputs of a perplexity measurement.
#[derive(Clone, Debug)]
pub struct Measurement {
    /// The model's folder.
    pub model: PathBuf,
    /// Rows with summaries for a writer, and lines for a language model.
    pub data: PathBuf,
    /// The options for reading rows.
    pub read_options: ReadOptions,
    /// The folder of a language model without a latent, for DSAE.
    pub baseline: Option<PathBuf>,
    /// The K of the LEAD bound.
    pub factor: Option<usize>,
    /// Overrides of an article model's `extractor`, `input_tokens` or `corpus`.
    pub extraction: Overrides,
    /// The number of threads.
    pub threads: usize,
    /// The GPU to run on, or `None` for the CPU.
    pub device: Option<Device>,
}

/// The result of a [`Measurement`], which depends on the kind of model.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Perplexity {
    /// The result for `nn-we` or `nn-abs`.
    Summaries(SummaryPerplexity),
    /// The result for an article model.
    Articles(ArticlePerplexity),
    /// The result for a language model or a latent model.
    Lines(Box<LinePerplexity>),
}

impl Measurement {
    /// Measures the perplexity. A writer is scored on the first summary of each row, which for `nn-we` is first
    /// rewritten in the document's words.
    pub fn run(&self, on_event: OnEvent<'_>) -> Result<Perplexity, Error> {
        device::checked(self.device.as_ref(), self.measure(on_event))
    }

    fn measure(&self, on_event: OnEvent<'_>) -> Result<Perplexity, Error> {
        let folder = open_model(&self.model, "transformer-lm`, `latent`, `nn-abs` or `t-dmca")?
            .on(self.device.as_ref());
        let (architecture, name) = (folder.architecture, self.model.display());
        if !architecture.is_article_model() && !self.extraction.is_empty() {
            return Err(Error::usage(format!(
                "{name} is {}, and --extractor, --input-tokens and --corpus are for seq2seq-att, t-ed, t-d and t-dmca",
                architecture.name()
            )));
        }
        if architecture.is_language_model() {
            return with_thread_pool(self.threads, || self.score_lines(&folder, on_event))
                .map(|result| Perplexity::Lines(result.into()));
        }
        if !architecture.generates_summaries() {
            return Err(Error::usage(format!(
                "{name} chooses sentences, and predicts no words; give a writer or a language model"
            )));
        }
        if self.baseline.is_some() || self.factor.is_some() {
            return Err(Error::usage(format!(
                "{name} writes summaries, and --baseline and --factor are for language models"
            )));
        }
        let read_options = ReadOptions { reads_labels: true, ..self.read_options.clone() };
        let (tokens, result) = with_thread_pool(self.threads, || {
            let rows = rows::read(
                &self.data,
                &read_options,
                usize::MAX,
                &|row| row.unusable_for(architecture),
                on_event,
            )?;
            if architecture.is_article_model() {
                let (result, _) = articles::score(&folder, &self.extraction, &rows, on_event)?;
                return Ok((result.tokens, Perplexity::Articles(result)));
            }
            summaries::score(&folder, &rows, on_event)
                .map(|result| (result.tokens, Perplexity::Summaries(result)))
        })?;
        if tokens == 0 { Err(Error::NoExamples(self.data.clone())) } else { Ok(result) }
    }
}
