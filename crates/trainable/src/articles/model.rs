//! The parts common to the four article models: the tied embedding and LM head, the loss, and generation.

use std::ops::ControlFlow;

use gistr_autograd::{Parameters, Tape, Var};
use gistr_pretrained::{FinishReason, GenerationConfig, IncrementalDecoder};
use serde::{Deserialize, Serialize};

use super::SubwordTokenizer;
use crate::architectures::finite_values;
use crate::architectures::language::LmHead;
use crate::architectures::seq2seq::{self, Backbone, Config, Example};
use crate::layers::{DecodeStep, Embedding};
use crate::{Architecture, Builder, Folder, Objective, Result, TrainingExample};

/// The beam search's length penalty, as in the paper.
const LENGTH_PENALTY: f32 = 0.6;

/// A network of Liu et al. 2018. It works on token ids, and holds neither parameter values nor a tokenizer.
pub struct ArticleNetwork {
    /// Which of the four article architectures this is.
    pub architecture: Architecture,
    /// Its hyperparameters.
    pub config: Config,
    embedding: Embedding,
    backbone: Box<dyn Backbone>,
    lm_head: LmHead,
}

/// The number of tokens routed to each expert.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ExpertLoad(pub Vec<u64>);

impl ExpertLoad {
    /// Adds the counts of `other` to these.
    pub fn add(&mut self, other: &Self) {
        self.0.resize(other.0.len(), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(sum, count)| *sum += count);
    }

    /// Returns each expert's count divided by the mean count, so 1 is a balanced load.
    pub fn relative_to_mean(&self) -> Vec<f64> {
        let mean = self.0.iter().sum::<u64>().max(1) as f64 / self.0.len() as f64;
        self.0.iter().map(|&count| count as f64 / mean).collect()
    }
}

impl ArticleNetwork {
    /// Builds the network with parameters from `builder`. Fails if `config` does not suit `architecture`.
    pub fn new(
        architecture: Architecture,
        config: Config,
        vocab_size: usize,
        builder: &mut Builder<'_>,
    ) -> Result<Self> {
        config.check_for(architecture)?;
        let mut embedding = Embedding::new(builder, "subwords", vocab_size, config.width)?;
        embedding.position_width =
            if config.uses_induction_init(architecture) { config.width / config.heads } else { 0 };
        builder.parameters[embedding.table].lr_scale = config.embedding_lr_scale as f32;
        let lm_head = LmHead::new(builder, "subwords", embedding.table)?;
        Ok(Self {
            backbone: seq2seq::build(architecture, &config, builder)?,
            architecture,
            config,
            embedding,
            lm_head,
        })
    }

    /// Whether the training loss also covers the source, as it does for the decoder-only models.
    pub fn predicts_source(&self) -> bool {
        matches!(self.architecture, Architecture::TD | Architecture::TDmca)
    }

    /// Returns the loss of each predicted token, in nats, and the experts' load.
    pub fn score(&self, parameters: &Parameters, example: &Example) -> (Vec<f32>, ExpertLoad) {
        let tape = Tape::inference(parameters);
        let ((hidden_states, routing), mut load) =
            (self.backbone.hidden_states(&tape, &self.embedding, &[example]), vec![0; self.config.experts]);
        routing.iter().flat_map(|routing| &routing.experts).for_each(|&expert| load[expert as usize] += 1);
        let targets = Vec::from_iter(example.predicted());
        (
            tape.cross_entropy_per_row(&hidden_states, self.lm_head.weight, self.lm_head.bias, &targets),
            ExpertLoad(load),
        )
    }

    /// Processes `source` and returns the state for incremental decoding. The first token to feed it is the
    /// separator.
    pub fn prefill<'a>(&'a self, tape: &'a Tape<'_>, source: &[u32]) -> impl IncrementalDecoder {
        BeamState { tape, lm_head: self.lm_head, step: self.backbone.prefill(tape, &self.embedding, source) }
    }

    /// Returns the decoding settings that the model uses unless the caller overrides them.
    pub fn default_decoding(&self) -> GenerationConfig {
        let mut decoding = GenerationConfig::with_eos_token(
            SubwordTokenizer::END,
            self.config.min_target_tokens,
            self.config.max_target_tokens,
        );
        decoding.length_penalty = LENGTH_PENALTY;
        decoding
    }
}

impl Objective for ArticleNetwork {
    type Example = Example;

    /// Applies the induction initialization if it is on, and sets the output bias to the log unigram
    /// frequencies, which a short run would otherwise spend many of its steps learning.
    fn init_parameters(&self, parameters: &mut Parameters, examples: &mut dyn Iterator<Item = Example>) {
        if self.config.uses_induction_init(self.architecture) {
            self.backbone.init_induction_heads(parameters);
        }
        let biases = parameters[self.lm_head.bias].values_mut();
        let mut counts = vec![1u64; biases.len()];
        examples.for_each(|example| example.predicted().for_each(|id| counts[id as usize] += 1));
        let mean = counts.iter().sum::<u64>() as f32 / counts.len() as f32;
        biases.iter_mut().zip(counts).for_each(|(bias, count)| *bias = (count as f32 / mean).ln());
    }

    /// An LSTM is faster with many sequences per step. A Transformer is faster when its activations fit the
    /// CPU cache.
    fn max_microbatch_length(&self) -> usize {
        if self.architecture == Architecture::Seq2seqAtt { 12_000 } else { 1000 }
    }

    fn loss(&self, tape: &Tape<'_>, batch: &[&Example], _: f32) -> Var {
        let (hidden_states, routing) = self.backbone.hidden_states(tape, &self.embedding, batch);
        let targets = Vec::from_iter(batch.iter().flat_map(|example| example.predicted()));
        let loss =
            tape.linear_cross_entropy(&hidden_states, self.lm_head.weight, self.lm_head.bias, &targets);
        let Some(imbalance) = routing.and_then(|routing| routing.balance_loss) else { return loss };
        tape.add(&loss, &tape.scale(&imbalance, self.config.balance_weight as f32 * targets.len() as f32))
    }

    fn metrics(&self, parameters: &Parameters, examples: &[Example]) -> Vec<(&'static str, f32)> {
        const SAMPLE_TOKENS: usize = 30_000;
        if self.config.experts == 0 {
            return Vec::new();
        }
        let mut load = ExpertLoad::default();
        let sample =
            examples.iter().take(SAMPLE_TOKENS.div_ceil(examples.first().map_or(1, TrainingExample::length)));
        sample.for_each(|example| load.add(&self.score(parameters, example).1));
        let percents = load.relative_to_mean().into_iter().map(|ratio| 100.0 * ratio as f32);
        vec![
            ("least_load_percent", percents.clone().fold(f32::MAX, f32::min)),
            ("most_load_percent", percents.fold(0.0, f32::max)),
        ]
    }
}

/// Adapts a backbone's decoding step to the shared beam search.
struct BeamState<'a, 't> {
    tape: &'a Tape<'t>,
    lm_head: LmHead,
    step: DecodeStep<'a>,
}

impl IncrementalDecoder for BeamState<'_, '_> {
    fn step(&mut self, next: &[(usize, u32)]) -> std::result::Result<Vec<f32>, gistr_pretrained::Error> {
        let (parents, ids): (Vec<_>, Vec<_>) = next.iter().map(|&(parent, id)| (parent as u32, id)).unzip();
        finite_values(&self.tape.linear(
            &(self.step)(&parents, &ids),
            self.lm_head.weight,
            Some(self.lm_head.bias),
        ))
    }
}

/// A trained article model, ready for inference.
pub struct ArticleModel {
    /// The network's layers.
    pub network: ArticleNetwork,
    /// Its trained parameters.
    pub parameters: Parameters,
    /// Its tokenizer.
    pub tokenizer: SubwordTokenizer,
}

impl ArticleModel {
    /// Loads a trained model from its folder.
    pub fn load(folder: &Folder) -> Result<Self> {
        let tokenizer = SubwordTokenizer::load(&folder.path)?;
        let (network, parameters) = folder.load(|config, builder| {
            ArticleNetwork::new(folder.architecture, config, tokenizer.vocab_size(), builder)
        })?;
        Ok(Self { network, parameters, tokenizer })
    }

    /// Generates a target for `source`. Calls `on_token` with each token once it is final, and stops if that
    /// breaks.
    pub fn generate(
        &self,
        source: &[u32],
        decoding: &GenerationConfig,
        on_token: &mut dyn FnMut(u32) -> ControlFlow<()>,
    ) -> Result<FinishReason> {
        let tape = Tape::inference(&self.parameters);
        Ok(gistr_pretrained::decode(
            &mut self.network.prefill(&tape, source),
            SubwordTokenizer::SEPARATOR,
            &[],
            decoding,
            on_token,
        )?)
    }
}
