//! Code shared by the four article models of Liu et al. 2018. Each reads a source, which is a title and
//! ranked passages, and predicts a target. Both are sequences of subwords, whose embedding is tied to the LM
//! head.

use gistr_autograd::{Parameters, Tape};
use serde::{Deserialize, Serialize};

use super::seq2seq_att::Seq2seqAtt;
use super::t_d::TD;
use super::t_ed::TEd;
use super::{Architecture, TrainingExample, check_heads, check_range, t_dmca};
use crate::articles::{Extraction, SubwordTokenizer};
use crate::layers::{DecodeStep, Embedding, StackConfig, StackOutput};
use crate::{Builder, Error, Result};

/// The hyperparameters of an article model. Those that an architecture does not use stay at 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The settings of the extractive stage, which produces the source.
    #[serde(flatten)]
    pub extraction: Extraction,
    /// The maximum number of subwords in the vocabulary.
    #[serde(rename = "subwords")]
    pub max_vocab_size: usize,
    /// The size of the embeddings and hidden states (`d_model`).
    pub width: usize,
    /// The hidden size of a feed-forward sublayer or an expert (`d_ff`). For `seq2seq-att`, that of its
    /// attention.
    #[serde(rename = "inner")]
    pub ffn_width: usize,
    /// The number of layers in the decoder, and in the encoder if there is one.
    pub layers: usize,
    /// The learning-rate multiplier of the embedding table.
    #[serde(rename = "subword_pace")]
    pub embedding_lr_scale: f64,
    /// The dropout probability on each layer's output.
    pub dropout: f64,
    /// The maximum number of target tokens in training, scoring and generation.
    #[serde(rename = "longest_target")]
    pub max_target_tokens: usize,
    /// The minimum number of tokens to generate, if the budget allows. Training sets it from the targets.
    #[serde(default, rename = "shortest_target")]
    pub min_target_tokens: usize,
    /// The number of attention heads in a Transformer.
    #[serde(default)]
    pub heads: usize,
    /// Whether a Transformer is initialized with induction heads, so that it can copy phrases from the start.
    /// The positional encoding then has columns of its own.
    #[serde(default, rename = "primed")]
    pub induction_init: bool,
    /// The number of experts in the decoder's middle layer, or 0 for a dense layer.
    #[serde(default)]
    pub experts: usize,
    /// The number of experts that each token is routed to. It is capped at `experts - 1`.
    #[serde(default, rename = "chosen")]
    pub experts_per_token: usize,
    /// The weight of the experts' load-balancing loss.
    #[serde(default, rename = "balance")]
    pub balance_weight: f64,
    /// The number of positions in a block of local attention.
    #[serde(default, rename = "block")]
    pub block_size: usize,
    /// The number of positions that memory-compressed attention merges into one.
    #[serde(default)]
    pub stride: usize,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        self.extraction.check()?;
        check_range("subwords", self.max_vocab_size, SubwordTokenizer::MIN_VOCAB_SIZE..=1 << 18)?;
        check_range("width", self.width, 2..=8192)?;
        check_range("inner", self.ffn_width, 1..=1 << 16)?;
        check_range("layers", self.layers, 1..=100)?;
        check_range("subword_pace", self.embedding_lr_scale, 0.01..=100.0)?;
        check_range("dropout", self.dropout, 0.0..=0.9)?;
        check_range("longest_target", self.max_target_tokens, 1..=20_000)?;
        check_range("shortest_target", self.min_target_tokens, 0..=self.max_target_tokens)?;
        if self.experts > 0 {
            check_range("experts", self.experts, 2..=1024)?;
            check_range("chosen", self.experts_per_token, 1..=1024)?;
        }
        check_range("balance", self.balance_weight, 0.0..=100.0)
    }
}

impl Config {
    /// Fails if a setting is invalid for this particular architecture.
    pub fn check_for(&self, architecture: Architecture) -> Result<()> {
        if architecture == Architecture::TDmca {
            check_range("block", self.block_size, 1..=1 << 16)?;
            check_range("stride", self.stride, 1..=64)?;
        }
        if self.uses_induction_init(architecture) && self.heads < 2 {
            return Err(Error::Setting(
                "primed needs at least 2 heads; raise heads, or set primed=false".to_owned(),
            ));
        }
        if architecture == Architecture::Seq2seqAtt { Ok(()) } else { check_heads(self.heads, self.width) }
    }

    pub(crate) fn uses_induction_init(&self, architecture: Architecture) -> bool {
        self.induction_init && architecture != Architecture::Seq2seqAtt
    }

    /// Returns the hyperparameters of a Transformer decoder.
    pub(super) fn stack_config(&self) -> StackConfig {
        let &Self { width, ffn_width, layers, heads, experts, .. } = self;
        let experts = (experts > 0).then(|| [experts, self.experts_per_token.min(experts - 1)]);
        StackConfig { width, ffn_width, layers, heads, dropout: self.dropout as f32, experts }
    }
}

/// A source and its target. Neither is empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Example {
    /// The token ids of the title and the passages.
    pub source: Vec<u32>,
    /// The target's token ids, which finish with the end token unless they were truncated.
    pub target: Vec<u32>,
    /// Whether the loss also covers the source, as when a decoder-only model is trained.
    pub predicts_source: bool,
}

impl Example {
    /// Returns the decoder's input for teacher forcing: the target shifted right by one, after the separator.
    pub(super) fn shift_right(&self) -> impl Iterator<Item = u32> {
        [SubwordTokenizer::SEPARATOR].into_iter().chain(self.target[..self.target.len() - 1].iter().copied())
    }

    /// Returns the tokens that the loss covers.
    pub(crate) fn predicted(&self) -> impl Iterator<Item = u32> {
        let source =
            self.source.iter().chain([&SubwordTokenizer::SEPARATOR]).skip(1).filter(|_| self.predicts_source);
        source.chain(&self.target).copied()
    }
}

impl TrainingExample for Example {
    fn length(&self) -> usize {
        self.source.len() + self.target.len()
    }

    fn num_predictions(&self) -> usize {
        if self.predicts_source { self.length() } else { self.target.len() }
    }
}

/// Returns the concatenated sources of a batch and its concatenated shifted targets, each with their lengths.
pub(super) fn sources_and_decoder_inputs(batch: &[&Example]) -> [(Vec<u32>, Vec<usize>); 2] {
    let sources = batch.iter().flat_map(|example| &example.source).copied().collect();
    let targets = batch.iter().flat_map(|example| example.shift_right()).collect();
    let (source_lengths, target_lengths) =
        batch.iter().map(|example| (example.source.len(), example.target.len())).unzip();
    [(sources, source_lengths), (targets, target_lengths)]
}

/// The layers of an article model between the embedding and the LM head.
pub(crate) trait Backbone: Send + Sync {
    /// Returns one hidden state for each token of [`Example::predicted`].
    fn hidden_states(&self, tape: &Tape<'_>, embedding: &Embedding, batch: &[&Example]) -> StackOutput;

    /// Applies the initialization that [`Config::induction_init`] asks for.
    fn init_induction_heads(&self, _parameters: &mut Parameters) {}

    /// Processes `source` and returns a function that decodes one token at a time, starting with the
    /// separator.
    fn prefill<'a>(&'a self, tape: &'a Tape<'_>, embedding: &'a Embedding, source: &[u32]) -> DecodeStep<'a>;
}

pub(crate) fn build(
    architecture: Architecture,
    config: &Config,
    builder: &mut Builder<'_>,
) -> Result<Box<dyn Backbone>> {
    Ok(match architecture {
        Architecture::Seq2seqAtt => Box::new(Seq2seqAtt::new(config, builder)?),
        Architecture::TEd => Box::new(TEd::new(config, builder)?),
        Architecture::TD => Box::new(TD::new(config, builder)?),
        Architecture::TDmca => Box::new(t_dmca::new(config, builder)?),
        _ => return Err(Error::OtherModelKind),
    })
}
