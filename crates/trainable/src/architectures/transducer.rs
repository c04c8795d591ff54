//! What the models of Liu et al. 2018 share. Each reads a source, which is a title and ranked passages, and predicts a
//! target, in subwords whose table is also its output layer.

use gistr_autograd::{Parameters, Tape, Var};
use serde::{Deserialize, Serialize};

use super::seq2seq_att::Seq2seqAtt;
use super::t_d::TD;
use super::t_ed::TEd;
use super::{Architecture, Target, divides, t_dmca, within};
use crate::articles::{Extraction, Subwords};
use crate::layers::{Embedding, Passed, Shape};
use crate::{Builder, Error, Result};

/// Their settings. An architecture that has no use for one leaves it at 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// What it reads.
    #[serde(flatten)]
    pub extraction: Extraction,
    /// The most subwords that it knows.
    pub subwords: usize,
    /// The size of a subword's vector, and of each layer's.
    pub width: usize,
    /// The size inside a feed-forward layer or an expert, or inside the LSTM's attention.
    pub inner: usize,
    /// The layers of the decoder, and of the encoder if there is one.
    pub layers: usize,
    /// How many times as fast as the rest the subwords' vectors learn.
    pub subword_pace: f64,
    /// The share of each layer's result that is dropped.
    pub dropout: f64,
    /// It is trained on, scored on and writes at most this many tokens of a target.
    pub longest_target: usize,
    /// It writes at least this many, if the budget allows. Training sets it from the targets.
    #[serde(default)]
    pub shortest_target: usize,
    /// The heads of a Transformer's attention.
    #[serde(default)]
    pub heads: usize,
    /// Whether a Transformer starts able to copy phrases, with its positions in columns of their own.
    #[serde(default)]
    pub primed: bool,
    /// The experts in the decoder's middle layer, if any.
    #[serde(default)]
    pub experts: usize,
    /// How many of them a token goes to, but never all.
    #[serde(default)]
    pub chosen: usize,
    /// The weight of the losses that keep their load even.
    #[serde(default)]
    pub balance: f64,
    /// The positions in a block of local attention.
    #[serde(default)]
    pub block: usize,
    /// The positions that memory-compressed attention makes into one.
    #[serde(default)]
    pub stride: usize,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        self.extraction.check()?;
        within("subwords", self.subwords, Subwords::FEWEST..=1 << 18)?;
        within("width", self.width, 2..=8192)?;
        within("inner", self.inner, 1..=1 << 16)?;
        within("layers", self.layers, 1..=100)?;
        within("subword_pace", self.subword_pace, 0.01..=100.0)?;
        within("dropout", self.dropout, 0.0..=0.9)?;
        within("longest_target", self.longest_target, 1..=20_000)?;
        within("shortest_target", self.shortest_target, 0..=self.longest_target)?;
        if self.experts > 0 {
            within("experts", self.experts, 2..=1024)?;
            within("chosen", self.chosen, 1..=1024)?;
        }
        within("balance", self.balance, 0.0..=100.0)
    }
}

impl Config {
    /// Refuses what is out of range for one of the four.
    pub fn check_for(&self, architecture: Architecture) -> Result<()> {
        if architecture == Architecture::TDmca {
            within("block", self.block, 1..=1 << 16)?;
            within("stride", self.stride, 1..=64)?;
        }
        if self.is_primed(architecture) && self.heads < 2 {
            return Err(Error::Setting(
                "primed needs at least 2 heads; raise heads, or set primed=false".to_owned(),
            ));
        }
        if architecture == Architecture::Seq2seqAtt { Ok(()) } else { divides(self.heads, self.width) }
    }

    pub(crate) fn is_primed(&self, architecture: Architecture) -> bool {
        self.primed && architecture != Architecture::Seq2seqAtt
    }

    /// Of a Transformer's decoder.
    pub(super) fn shape(&self) -> Shape {
        let &Self { width, inner, layers, heads, experts, .. } = self;
        let experts = (experts > 0).then(|| [experts, self.chosen.min(experts - 1)]);
        Shape { width, inner, layers, heads, dropout: self.dropout as f32, experts }
    }
}

/// A source and its target. Neither is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Example {
    /// The title and the passages.
    pub source: Vec<u32>,
    /// With its end, unless it was cut.
    pub target: Vec<u32>,
    /// Whether the source is predicted too, as when a decoder alone is trained.
    pub predicts_source: bool,
}

impl Example {
    /// What a decoder reads of the target: for each token, the one before it.
    pub(super) fn shifted(&self) -> impl Iterator<Item = u32> {
        [Subwords::SEPARATOR].into_iter().chain(self.target[..self.target.len() - 1].iter().copied())
    }

    pub(crate) fn predicted(&self) -> impl Iterator<Item = u32> {
        let source =
            self.source.iter().chain([&Subwords::SEPARATOR]).skip(1).filter(|_| self.predicts_source);
        source.chain(&self.target).copied()
    }
}

impl Target for Example {
    fn length(&self) -> usize {
        self.source.len() + self.target.len()
    }

    fn predictions(&self) -> usize {
        if self.predicts_source { self.length() } else { self.target.len() }
    }
}

/// The ids of a batch's sources, and of its shifted targets, each with their lengths.
pub(super) fn sides(batch: &[&Example]) -> [(Vec<u32>, Vec<usize>); 2] {
    let sources = batch.iter().flat_map(|example| &example.source).copied().collect();
    let targets = batch.iter().flat_map(|example| example.shifted()).collect();
    let (of_sources, of_targets) =
        batch.iter().map(|example| (example.source.len(), example.target.len())).unzip();
    [(sources, of_sources), (targets, of_targets)]
}

/// Takes each beam's parent and next token, and gives a state for each.
pub(crate) type Advance<'a> = Box<dyn FnMut(&[u32], &[u32]) -> Var + 'a>;

/// One of the four, up to its output layer.
pub(crate) trait Transducer: Send + Sync {
    /// A state for each of [`Example::predicted`].
    fn states(&self, tape: &Tape<'_>, words: &Embedding, batch: &[&Example]) -> Passed;

    /// Sets the first weights of a Transformer that is [`Config::primed`].
    fn prime(&self, _parameters: &mut Parameters) {}

    /// Reads a source, to go on a token at a time. The first is the separator.
    fn begin<'a>(&'a self, tape: &'a Tape<'_>, words: &'a Embedding, source: &[u32]) -> Advance<'a>;
}

pub(crate) fn build(
    architecture: Architecture,
    config: &Config,
    builder: &mut Builder<'_>,
) -> Result<Box<dyn Transducer>> {
    Ok(match architecture {
        Architecture::Seq2seqAtt => Box::new(Seq2seqAtt::new(config, builder)?),
        Architecture::TEd => Box::new(TEd::new(config, builder)?),
        Architecture::TD => Box::new(TD::new(config, builder)?),
        Architecture::TDmca => Box::new(t_dmca::new(config, builder)?),
        _ => return Err(Error::Other),
    })
}
