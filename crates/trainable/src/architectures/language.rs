//! What Komatsuzaki's models share. Each predicts the words of a line: a sentence, or a paragraph.

use gistr_autograd::{Parameter, Tape, Var};
use serde::{Deserialize, Serialize};

use super::{Target, divides, within};
use crate::text::Vocabulary;
use crate::{Builder, Result};

/// The most words that a line may have.
pub const LONGEST_LINE: usize = 1024;

/// Their settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The most words that it knows.
    pub vocabulary: usize,
    /// The size of a word's vector, and of each layer's.
    pub width: usize,
    /// The size inside a Transformer's feed-forward layer.
    pub inner: usize,
    /// The layers of each Transformer or LSTM.
    pub layers: usize,
    /// The heads of a Transformer's attention.
    pub heads: usize,
    /// The share of each layer's result that is dropped.
    pub dropout: f64,
    /// The words of the longest line that it was trained on.
    pub longest: usize,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        within("vocabulary", self.vocabulary, 1..=1 << 20)?;
        within("width", self.width, 2..=8192)?;
        within("inner", self.inner, 1..=1 << 16)?;
        within("layers", self.layers, 1..=100)?;
        within("dropout", self.dropout, 0.0..=0.9)?;
        within("longest", self.longest, 1..=LONGEST_LINE)?;
        divides(self.heads, self.width)
    }
}

/// A text to predict.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// Its words, and then its end, unless the model reads from both sides.
    pub ids: Vec<u32>,
    /// The symbols that it is predicted from. A learned latent makes its own if there are none.
    pub plan: Vec<u32>,
}

impl Line {
    /// Of these words and an end.
    pub fn ended(words: &[u32]) -> Self {
        Self { ids: [words, &[Vocabulary::END]].concat(), plan: Vec::new() }
    }

    /// Without its end.
    pub fn words(&self) -> &[u32] {
        self.ids.strip_suffix(&[Vocabulary::END]).unwrap_or(&self.ids)
    }
}

impl Target for Line {
    fn length(&self) -> usize {
        self.ids.len()
    }

    fn predictions(&self) -> usize {
        self.ids.len()
    }
}

pub(crate) fn lengths(batch: &[&Line]) -> Vec<usize> {
    batch.iter().map(|line| line.ids.len()).collect()
}

pub(crate) fn targets(batch: &[&Line]) -> Vec<u32> {
    batch.iter().flat_map(|line| &line.ids).copied().collect()
}

/// For each target, the word before it.
pub(crate) fn shifted(batch: &[&Line]) -> Vec<u32> {
    let of_line = |line: &&Line| [&[Vocabulary::START], &line.ids[..line.ids.len() - 1]].concat();
    batch.iter().flat_map(of_line).collect()
}

/// The layer before the softmax.
#[derive(Clone, Copy)]
pub struct Output {
    pub(crate) weight: Parameter,
    pub(crate) bias: Parameter,
}

impl Output {
    pub(crate) fn new(builder: &mut Builder<'_>, name: &str, weight: Parameter) -> Result<Self> {
        let words = builder.parameters[weight].shape[0];
        Ok(Self { weight, bias: builder.row(&format!("{name}.output.bias"), words, 0.0)? })
    }

    pub(crate) fn loss(self, tape: &Tape<'_>, states: &Var, batch: &[&Line]) -> Var {
        tape.vocabulary_loss(states, self.weight, self.bias, &targets(batch))
    }

    pub(crate) fn losses(self, tape: &Tape<'_>, states: &Var, batch: &[&Line]) -> Vec<f32> {
        tape.row_losses(states, self.weight, self.bias, &targets(batch))
    }
}

/// A model of lines.
pub trait Predictor: Send + Sync {
    /// A row for each id of `batch`, that it is predicted from.
    fn states(&self, tape: &Tape<'_>, batch: &[&Line]) -> Var;

    /// What turns those into logits.
    fn output(&self) -> Output;

    /// The loss of each id, in nats.
    fn losses(&self, tape: &Tape<'_>, batch: &[&Line]) -> Vec<f32> {
        self.output().losses(tape, &self.states(tape, batch), batch)
    }
}
