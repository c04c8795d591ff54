//! The architectures, one per file, and the code that the models of each paper share: [`reader`] and
//! [`decoder`] for Cheng & Lapata 2016, [`language`] for Komatsuzaki 2018, and [`seq2seq`] for Liu et al.
//! 2018.

pub mod bi_lm;
pub mod cot;
pub mod decoder;
pub mod encoder;
pub mod language;
pub mod latent;
pub mod lreg;
pub mod lstm_lm;
pub mod nn_abs;
pub mod nn_se;
pub mod nn_we;
pub mod reader;
pub mod seq2seq;
mod seq2seq_att;
mod t_d;
mod t_dmca;
mod t_ed;
pub mod transformer_lm;

use std::fmt::Display;
use std::ops::{Range, RangeInclusive};

use gistr_autograd::{Function, Parameters, Tape, Var};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// A kind of model that gistr can train.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    /// The neural sentence extractor. See [`nn_se`].
    NnSe,
    /// The neural word extractor. See [`nn_we`].
    NnWe,
    /// The neural abstractive baseline. See [`nn_abs`].
    NnAbs,
    /// Logistic regression on sentence features. See [`lreg`].
    Lreg,
    /// A fine-tuned pretrained encoder. See [`encoder`].
    Encoder,
    /// An LSTM language model. See [`lstm_lm`].
    LstmLm,
    /// A Transformer language model. See [`transformer_lm`].
    TransformerLm,
    /// An LSTM language model with cooperative training. See [`cot`].
    Cot,
    /// A bidirectional language model. See [`bi_lm`].
    BiLm,
    /// A language model conditioned on latent symbols. See [`latent`].
    Latent,
    /// An LSTM encoder-decoder with attention. See [`seq2seq`] for this and the next three.
    Seq2seqAtt,
    /// An encoder-decoder Transformer.
    TEd,
    /// A decoder-only Transformer.
    TD,
    /// A decoder-only Transformer with local and memory-compressed attention.
    TDmca,
}

impl Architecture {
    /// Every architecture.
    pub const ALL: [Self; 14] = [
        Self::Lreg,
        Self::NnSe,
        Self::NnWe,
        Self::NnAbs,
        Self::Encoder,
        Self::LstmLm,
        Self::TransformerLm,
        Self::Cot,
        Self::BiLm,
        Self::Latent,
        Self::Seq2seqAtt,
        Self::TEd,
        Self::TD,
        Self::TDmca,
    ];

    /// Returns the name used on the command line and in `config.json`.
    pub fn name(self) -> &'static str {
        match self {
            Self::NnSe => "nn-se",
            Self::NnWe => "nn-we",
            Self::NnAbs => "nn-abs",
            Self::Lreg => "lreg",
            Self::Encoder => "encoder",
            Self::LstmLm => "lstm-lm",
            Self::TransformerLm => "transformer-lm",
            Self::Cot => "cot",
            Self::BiLm => "bi-lm",
            Self::Latent => "latent",
            Self::Seq2seqAtt => "seq2seq-att",
            Self::TEd => "t-ed",
            Self::TD => "t-d",
            Self::TDmca => "t-dmca",
        }
    }

    /// Whether it trains on lines of plain text instead of documents and their summaries.
    pub fn is_language_model(self) -> bool {
        matches!(self, Self::LstmLm | Self::TransformerLm | Self::Cot | Self::BiLm | Self::Latent)
    }

    /// Whether it generates a summary token by token.
    pub fn generates_summaries(self) -> bool {
        matches!(self, Self::NnWe | Self::NnAbs) || self.is_article_model()
    }

    /// Whether it is a model of Liu et al. 2018, which generates from a title and ranked passages.
    pub fn is_article_model(self) -> bool {
        matches!(self, Self::Seq2seqAtt | Self::TEd | Self::TD | Self::TDmca)
    }
}

/// An architecture's hyperparameters, stored under `model` in `config.json`.
pub trait Config: Serialize + DeserializeOwned {
    /// Fails if a setting is out of range.
    fn check(&self) -> Result<()>;
}

/// A model as the trainer sees it: a loss over batches of examples.
pub trait Objective: Sync {
    /// One training example, with its input and labels.
    type Example: TrainingExample + Send + Sync;

    /// Applies any initialization that needs the finished model or the training data, before the first step.
    fn init_parameters(
        &self,
        _parameters: &mut Parameters,
        _examples: &mut dyn Iterator<Item = Self::Example>,
    ) {
    }

    /// The largest total [`TrainingExample::length`] of one forward pass on the CPU, which bounds a step's
    /// memory. A larger batch is split into microbatches of at least one example, and their gradients are accumulated.
    fn max_microbatch_length(&self) -> usize {
        usize::MAX
    }

    /// Returns the loss summed over `batch`, which is not empty. `progress` goes from 0 to 1 over the
    /// training run, for schedules such as teacher forcing.
    fn loss(&self, tape: &Tape<'_>, batch: &[&Self::Example], progress: f32) -> Var;

    /// Returns the total number of auxiliary steps that are due after `steps` main steps. Auxiliary steps
    /// alternate with the main ones and train a separate part of the model, such as CoT's generator.
    fn auxiliary_steps(&self, _steps: usize) -> usize {
        0
    }

    /// Returns the loss of an auxiliary step. Its gradient reaches only the separately trained part of the
    /// model.
    fn auxiliary_loss(&self, _tape: &Tape<'_>, _batch: &[&Self::Example]) -> Option<Var> {
        None
    }

    /// Returns named metrics to log at each validation, besides the loss.
    fn metrics(&self, _parameters: &Parameters, _examples: &[Self::Example]) -> Vec<(&'static str, f32)> {
        Vec::new()
    }
}

/// What the trainer needs to know about an example.
pub trait TrainingExample {
    /// The example's length. Examples of similar length are batched together.
    fn length(&self) -> usize;
    /// The number of predictions that the example's loss sums over. It is at least 1.
    fn num_predictions(&self) -> usize;
}

/// Fails if `value` is outside `range`. `name` is the setting as the user writes it.
pub(crate) fn check_range<T: PartialOrd + Display>(
    name: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::Setting(format!("{name} is {value}, and must be from {} to {}", range.start(), range.end())))
}

fn check_heads(heads: usize, width: usize) -> Result<()> {
    if width.is_multiple_of(heads) {
        return Ok(());
    }
    Err(Error::Setting(format!("{heads} heads do not divide a width of {width}")))
}

/// Given each sequence's numbers of queries and of keys, returns the range of key rows that each query
/// attends to.
pub(crate) fn key_ranges(queries: &[usize], keys: &[usize]) -> Vec<Range<usize>> {
    let mut end = 0;
    let ranges = queries.iter().zip(keys).flat_map(|(&queries, &keys)| {
        end += keys;
        std::iter::repeat_n(end - keys..end, queries)
    });
    ranges.collect()
}

/// Returns the values of `output`, or an error if any is NaN or infinite.
pub(crate) fn finite_values(output: &Var) -> std::result::Result<Vec<f32>, gistr_pretrained::Error> {
    if output.iter().all(|value| value.is_finite()) {
        Ok(output.to_vec())
    } else {
        Err(gistr_pretrained::Error::NotFinite)
    }
}

/// Returns the sigmoid of `logits`, or an error if any is not finite.
fn probabilities(tape: &Tape<'_>, logits: &Var) -> Result<Vec<f32>> {
    finite_values(logits)?;
    Ok(tape.apply(Function::Sigmoid, logits).to_vec())
}
