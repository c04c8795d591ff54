//! Code shared by the language models of Komatsuzaki 2018. Each predicts the words of a *line*, which is a
//! sentence or a paragraph.

use gistr_autograd::{Parameter, Tape, Var};
use serde::{Deserialize, Serialize};

use super::{TrainingExample, check_heads, check_range};
pub use crate::layers::DecodeStep;
use crate::text::Vocabulary;
use crate::{Builder, Result};

/// The maximum number of words in a line.
pub const MAX_LINE_WORDS: usize = 1024;

/// The hyperparameters of a language model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The maximum number of words in the vocabulary.
    #[serde(rename = "vocabulary")]
    pub max_vocab_size: usize,
    /// The size of the embeddings and hidden states (`d_model`).
    pub width: usize,
    /// The hidden size of a Transformer's feed-forward sublayers (`d_ff`).
    #[serde(rename = "inner")]
    pub ffn_width: usize,
    /// The number of layers in each Transformer or LSTM.
    pub layers: usize,
    /// The number of attention heads in a Transformer.
    pub heads: usize,
    /// The dropout probability on each layer's output.
    pub dropout: f64,
    /// The number of words in the longest training line.
    #[serde(rename = "longest")]
    pub max_length: usize,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        check_range("vocabulary", self.max_vocab_size, 1..=1 << 20)?;
        check_range("width", self.width, 2..=8192)?;
        check_range("inner", self.ffn_width, 1..=1 << 16)?;
        check_range("layers", self.layers, 1..=100)?;
        check_range("dropout", self.dropout, 0.0..=0.9)?;
        check_range("longest", self.max_length, 1..=MAX_LINE_WORDS)?;
        check_heads(self.heads, self.width)
    }
}

/// One sequence for a language model to predict.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    /// The ids of its words, followed by the end token unless the model is bidirectional.
    pub ids: Vec<u32>,
    /// The latent symbols that the line is conditioned on. If this is empty, a learned latent infers them
    /// from the line.
    pub plan: Vec<u32>,
}

impl Line {
    /// Creates a line of `words` and the end token, without a plan.
    pub fn with_end(words: &[u32]) -> Self {
        Self { ids: [words, &[Vocabulary::END]].concat(), plan: Vec::new() }
    }

    /// Returns the ids without the end token.
    pub fn words(&self) -> &[u32] {
        self.ids.strip_suffix(&[Vocabulary::END]).unwrap_or(&self.ids)
    }
}

impl TrainingExample for Line {
    fn length(&self) -> usize {
        self.ids.len()
    }

    fn num_predictions(&self) -> usize {
        self.ids.len()
    }
}

pub(crate) fn lengths(batch: &[&Line]) -> Vec<usize> {
    batch.iter().map(|line| line.ids.len()).collect()
}

pub(crate) fn targets(batch: &[&Line]) -> Vec<u32> {
    batch.iter().flat_map(|line| &line.ids).copied().collect()
}

/// Returns the inputs for teacher forcing: each line shifted right by one, after a start token.
pub(crate) fn shift_right(batch: &[&Line]) -> Vec<u32> {
    let shift_line = |line: &&Line| [&[Vocabulary::START], &line.ids[..line.ids.len() - 1]].concat();
    batch.iter().flat_map(shift_line).collect()
}

/// The linear layer from hidden states to vocabulary logits.
#[derive(Clone, Copy)]
pub struct LmHead {
    pub(crate) weight: Parameter,
    pub(crate) bias: Parameter,
}

impl LmHead {
    /// Adds a bias to `weight`, which is usually the tied embedding table.
    pub(crate) fn new(builder: &mut Builder<'_>, name: &str, weight: Parameter) -> Result<Self> {
        let vocab_size = builder.parameters[weight].shape[0];
        Ok(Self { weight, bias: builder.constant_row(&format!("{name}.output.bias"), vocab_size, 0.0)? })
    }

    /// Returns the cross-entropy summed over the batch.
    pub(crate) fn loss(self, tape: &Tape<'_>, hidden_states: &Var, batch: &[&Line]) -> Var {
        tape.linear_cross_entropy(hidden_states, self.weight, self.bias, &targets(batch))
    }

    /// Returns the cross-entropy of each token, without a gradient.
    pub(crate) fn losses(self, tape: &Tape<'_>, hidden_states: &Var, batch: &[&Line]) -> Vec<f32> {
        tape.cross_entropy_per_row(hidden_states, self.weight, self.bias, &targets(batch))
    }
}

/// A model that assigns a probability to each token of a line.
pub trait LanguageModel: Send + Sync {
    /// Returns, for each token of `batch`, the hidden state that it is predicted from.
    fn hidden_states(&self, tape: &Tape<'_>, batch: &[&Line]) -> Var;

    /// Starts to decode the lines of `batch`, of which only the plans are read. The first token to feed is the start
    /// token. Returns `None` if the model does not read from left to right.
    fn start_decoding<'a>(&'a self, tape: &'a Tape<'_>, batch: &[&Line]) -> Option<DecodeStep<'a>>;

    /// Returns the layer that turns hidden states into logits.
    fn lm_head(&self) -> LmHead;

    /// Returns the loss of each token, in nats.
    fn losses(&self, tape: &Tape<'_>, batch: &[&Line]) -> Vec<f32> {
        self.lm_head().losses(tape, &self.hidden_states(tape, batch), batch)
    }
}
