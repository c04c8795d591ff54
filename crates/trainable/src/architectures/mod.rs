//! The architectures, one a file, with what Cheng & Lapata's share (`reader`, `decoder`), Komatsuzaki's (`language`)
//! and Liu et al.'s (`transducer`).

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
mod seq2seq_att;
mod t_d;
mod t_dmca;
mod t_ed;
pub mod transducer;
pub mod transformer_lm;

use std::fmt::Display;
use std::ops::{Range, RangeInclusive};

use gistr_autograd::{Function, Parameters, Tape, Var};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// A kind of model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    /// See [`nn_se`].
    NnSe,
    /// See [`nn_we`].
    NnWe,
    /// See [`nn_abs`].
    NnAbs,
    /// See [`lreg`].
    Lreg,
    /// See [`encoder`].
    Encoder,
    /// See [`lstm_lm`].
    LstmLm,
    /// See [`transformer_lm`].
    TransformerLm,
    /// See [`cot`].
    Cot,
    /// See [`bi_lm`].
    BiLm,
    /// See [`latent`].
    Latent,
    /// An LSTM with attention. For it and the next three, see [`transducer`].
    Seq2seqAtt,
    /// A Transformer's encoder and decoder.
    TEd,
    /// A Transformer's decoder.
    TD,
    /// The same, with local and memory-compressed attention.
    TDmca,
}

impl Architecture {
    /// Each of them.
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

    /// Its name on the command line and in a folder.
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

    /// Whether it learns from lines of text, and not from documents and their summaries.
    pub fn reads_lines(self) -> bool {
        matches!(self, Self::LstmLm | Self::TransformerLm | Self::Cot | Self::BiLm | Self::Latent)
    }

    /// Whether it writes a summary.
    pub fn writes(self) -> bool {
        matches!(self, Self::NnWe | Self::NnAbs) || self.reads_ranked()
    }

    /// Whether it writes from a title and ranked passages.
    pub fn reads_ranked(self) -> bool {
        matches!(self, Self::Seq2seqAtt | Self::TEd | Self::TD | Self::TDmca)
    }
}

/// An architecture's settings: `model` in a folder's configuration.
pub trait Config: Serialize + DeserializeOwned {
    /// Refuses a setting that is out of range.
    fn check(&self) -> Result<()>;
}

/// What a trainer needs of a model.
pub trait Objective: Sync {
    /// A text and what is wanted for it.
    type Example: Target + Send + Sync;

    /// Sets what first weights depend on the examples.
    fn start_from(&self, _parameters: &mut Parameters, _examples: &[Self::Example]) {}

    /// One tape takes examples up to this [`Target::length`] in all, and at least one. It bounds a step's memory.
    fn most_at_once(&self) -> usize {
        usize::MAX
    }

    /// The summed loss of `batch`, which is not empty, at `progress` of the way through the run.
    fn loss(&self, tape: &Tape<'_>, batch: &[&Self::Example], progress: f32) -> Var;

    /// A partner is some of the model's weights that learn in turns with the rest. This is how many steps it has taken
    /// once they have taken `steps`.
    fn partner_steps(&self, _steps: usize) -> usize {
        0
    }

    /// The partner's loss, which gives no other weight a gradient.
    fn partner_loss(&self, _tape: &Tape<'_>, _batch: &[&Self::Example]) -> Option<Var> {
        None
    }

    /// What else there is to watch at a check, by name.
    fn gauges(&self, _parameters: &Parameters, _examples: &[Self::Example]) -> Vec<(&'static str, f32)> {
        Vec::new()
    }
}

/// What a trainer needs of an example.
pub trait Target {
    /// Examples of like length share a batch.
    fn length(&self) -> usize;
    /// The number of predictions that its loss is a sum over. At least 1.
    fn predictions(&self) -> usize;
}

pub(crate) fn within<T: PartialOrd + Display>(name: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::Setting(format!("{name} is {value}, and must be from {} to {}", range.start(), range.end())))
}

fn divides(heads: usize, width: usize) -> Result<()> {
    if width.is_multiple_of(heads) {
        return Ok(());
    }
    Err(Error::Setting(format!("{heads} heads do not divide a width of {width}")))
}

/// For each query of some sequences, the keys of its own sequence.
pub(crate) fn pairing(queries: &[usize], keys: &[usize]) -> Vec<Range<usize>> {
    let mut end = 0;
    let each = queries.iter().zip(keys).flat_map(|(&queries, &keys)| {
        end += keys;
        std::iter::repeat_n(end - keys..end, queries)
    });
    each.collect()
}

/// A result's numbers, unless the weights have overflowed.
pub(crate) fn numbers(result: &Var) -> std::result::Result<Vec<f32>, gistr_pretrained::Error> {
    if result.iter().all(|value| value.is_finite()) {
        Ok(result.to_vec())
    } else {
        Err(gistr_pretrained::Error::NotFinite)
    }
}

fn chances(tape: &Tape<'_>, logits: &Var) -> Result<Vec<f32>> {
    numbers(logits)?;
    Ok(tape.apply(Function::Sigmoid, logits).to_vec())
}
