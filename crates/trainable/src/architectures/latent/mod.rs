//! The latent-variable model of Komatsuzaki 2018: an encoder-decoder Transformer that reconstructs a line
//! from its *plan*, a short sequence of discrete symbols. The symbols are either some of the line's own words
//! or sentences, in their original order, or learned codes.
//!
//! ```text
//! x        [symbols, width]   the decoder's word embeddings, or projected code vectors; plus positions
//! memory   [symbols, width]   the encoder's output
//! logits   [rows, vocab]      the baseline language model, with cross-attention to the memory
//! ```
//!
//! The prior is a separate language model over the symbols, so that new plans can be sampled.

mod compressor;
mod config;
mod controller;
mod semhash;
mod vq_vae;

use gistr_autograd::{Parameters, Tape, Var};

use self::compressor::Compressor;
pub use self::config::{Config, Kind, Unit};
use self::controller::Controller;
use self::vq_vae::VqVae;
use super::Objective;
use super::language::{DecodeStep, LanguageModel, Line, LmHead};
use super::transformer_lm::TransformerLm;
use crate::layers::{EncoderMemory, Linear, StackKind, TransformerStack, add_positional_encoding};
use crate::lines::SymbolUsage;
use crate::text::Vocabulary;
use crate::{Builder, Result};

/// The symbol id of code 0. The ids below it are the special tokens, which the prior needs.
pub const FIRST_CODE: u32 = Vocabulary::END + 1;

/// The output of a discrete bottleneck: a vector and a code per input row, and the bottleneck's own loss if
/// any.
struct Quantized {
    vectors: Var,
    codes: Vec<u32>,
    loss: Option<Var>,
}

/// The learned component that infers the symbols of a line without a plan.
enum SymbolSource {
    Controller(Controller),
    /// A VQ-VAE bottleneck, or semantic hashing if there is no codebook.
    Codes {
        compressor: Compressor,
        codebook: Option<VqVae>,
        input: Linear,
    },
}

/// The embedded plans of a batch, and the bottleneck's losses if it ran.
struct EncoderInput {
    x: Var,
    plans: Vec<Vec<u32>>,
    loss: Option<Var>,
}

/// A language model conditioned on latent symbols.
pub struct Latent {
    /// The model's hyperparameters.
    pub config: Config,
    /// The language model over plans, if one is trained.
    pub prior: Option<TransformerLm>,
    decoder: TransformerLm,
    encoder: Option<TransformerStack>,
    symbol_source: Option<SymbolSource>,
}

impl Latent {
    /// Builds the model with parameters from `builder`.
    pub fn new(config: Config, vocab_size: usize, builder: &mut Builder<'_>) -> Result<Self> {
        let (transformer, kind) = (&config.transformer, config.latent);
        if kind == Kind::None {
            let decoder = TransformerLm::new(transformer, vocab_size, builder)?;
            return Ok(Self { config, prior: None, decoder, encoder: None, symbol_source: None });
        }
        let decoder = TransformerLm::with_prefix(
            "decoder",
            StackKind::DecoderWithCrossAttention { identity_init: !kind.is_code() },
            transformer,
            vocab_size,
            builder,
        )?;
        let encoder = Some(TransformerStack::new(builder, "encoder", transformer, StackKind::Encoder)?);
        let symbol_source = match kind {
            Kind::Rl => Some(SymbolSource::Controller(Controller::new(builder, &config, vocab_size)?)),
            Kind::VqVae | Kind::Semhash => {
                let size = if kind == Kind::VqVae { config.code_size } else { config.bits };
                Some(SymbolSource::Codes {
                    compressor: Compressor::new(builder, &config, size)?,
                    codebook: (kind == Kind::VqVae).then(|| VqVae::new(builder, &config)).transpose()?,
                    input: Linear::fan_in_init(builder, "encoder.input", size, transformer.width)?,
                })
            }
            _ => None,
        };
        let prior_vocab_size =
            if kind.is_code() { FIRST_CODE as usize + (1 << config.bits) } else { vocab_size };
        let prior = config.prior.then(|| {
            TransformerLm::with_prefix("prior", StackKind::Decoder, transformer, prior_vocab_size, builder)
        });
        Ok(Self { prior: prior.transpose()?, config, decoder, encoder, symbol_source })
    }

    /// Returns the plan that each line is conditioned on.
    pub fn plans(&self, tape: &Tape<'_>, batch: &[&Line]) -> Vec<Vec<u32>> {
        self.encoder_input(tape, batch).plans
    }

    /// Embeds the lines' plans, inferring them first if needed. Either every line has a plan or none has.
    fn encoder_input(&self, tape: &Tape<'_>, batch: &[&Line]) -> EncoderInput {
        let given: Vec<Vec<u32>> = batch.iter().map(|line| line.plan.clone()).collect();
        match (&self.symbol_source, given[0].is_empty()) {
            (Some(SymbolSource::Controller(controller)), true) => self.embed_words(
                tape,
                controller.choose(&Tape::inference(tape.parameters), batch, tape.random()).plans,
            ),
            (Some(SymbolSource::Codes { compressor, codebook, input }), true) => {
                let x = compressor.forward(tape, &self.decoder.embedding, batch);
                let Quantized { vectors, codes, loss } = match codebook {
                    Some(codebook) => codebook.forward(tape, &x),
                    None => semhash::forward(tape, &x, self.config.num_symbols),
                };
                let whitening =
                    tape.scale(&compressor.whitening_loss(tape, &x), self.config.whitening_weight as f32);
                let loss = Some(loss.map_or(whitening.clone(), |loss| tape.add(&loss, &whitening)));
                let plans = codes
                    .chunks(self.config.num_symbols)
                    .map(|codes| codes.iter().map(|code| FIRST_CODE + code).collect());
                EncoderInput { x: input.forward(tape, &vectors), plans: plans.collect(), loss }
            }
            (Some(SymbolSource::Codes { codebook, input, .. }), false) => {
                let codes: Vec<u32> = given.iter().flatten().map(|symbol| symbol - FIRST_CODE).collect();
                let vectors = match codebook {
                    Some(codebook) => tape.gather(&codebook.codebook(tape), &codes),
                    None => semhash::vectors(tape, &codes, self.config.bits),
                };
                EncoderInput { x: input.forward(tape, &vectors), plans: given, loss: None }
            }
            _ => self.embed_words(tape, given),
        }
    }

    fn embed_words(&self, tape: &Tape<'_>, plans: Vec<Vec<u32>>) -> EncoderInput {
        EncoderInput { x: self.decoder.embedding.embed(tape, &plans.concat()), plans, loss: None }
    }

    fn encode(&self, tape: &Tape<'_>, encoder_input: &EncoderInput) -> Option<EncoderMemory> {
        self.encoder.as_ref().map(|encoder| {
            let lengths: Vec<usize> = encoder_input.plans.iter().map(Vec::len).collect();
            // A code gets the position of the words that it summarizes.
            let stride = if self.config.latent.is_code() { self.config.compression_factor } else { 1 };
            EncoderMemory {
                states: encoder.forward(
                    tape,
                    add_positional_encoding(tape, &encoder_input.x, &lengths, stride),
                    &lengths,
                    None,
                ),
                lengths,
            }
        })
    }

    fn decode(&self, tape: &Tape<'_>, batch: &[&Line], encoder_input: &EncoderInput) -> Var {
        self.decoder.decode(tape, batch, self.encode(tape, encoder_input).as_ref())
    }

    /// Returns the reconstruction loss, and the total that adds the losses of the bottleneck and the prior.
    pub fn reconstruction_and_total_loss(&self, tape: &Tape<'_>, batch: &[&Line]) -> [Var; 2] {
        let encoder_input = self.encoder_input(tape, batch);
        let reconstruction = self.lm_head().loss(tape, &self.decode(tape, batch, &encoder_input), batch);
        let plans: Vec<Line> = encoder_input.plans.iter().map(|plan| Line::with_end(plan)).collect();
        let prior_loss = self.prior.as_ref().map(|prior| prior.loss(tape, &Vec::from_iter(&plans), 0.0));
        let total = encoder_input
            .loss
            .iter()
            .chain(&prior_loss)
            .fold(reconstruction.clone(), |sum, loss| tape.add(&sum, loss));
        [reconstruction, total]
    }
}

impl LanguageModel for Latent {
    fn hidden_states(&self, tape: &Tape<'_>, batch: &[&Line]) -> Var {
        self.decode(tape, batch, &self.encoder_input(tape, batch))
    }

    fn start_decoding<'a>(&'a self, tape: &'a Tape<'_>, batch: &[&Line]) -> Option<DecodeStep<'a>> {
        let memory = self.encode(tape, &self.encoder_input(tape, batch));
        Some(self.decoder.decoder(tape, batch.len(), memory.as_ref()))
    }

    fn lm_head(&self) -> LmHead {
        self.decoder.lm_head()
    }
}

impl Objective for Latent {
    type Example = Line;

    /// Has the value of the reconstruction loss, which is what gets reported, and the gradient of the total
    /// loss.
    fn loss(&self, tape: &Tape<'_>, batch: &[&Line], _: f32) -> Var {
        let [reconstruction, total] = self.reconstruction_and_total_loss(tape, batch);
        tape.straight_through(&total, &reconstruction)
    }

    fn auxiliary_steps(&self, steps: usize) -> usize {
        if self.config.latent == Kind::Rl {
            steps / self.config.controller_interval * (self.config.controller_interval / 2)
        } else {
            0
        }
    }

    fn auxiliary_loss(&self, tape: &Tape<'_>, batch: &[&Line]) -> Option<Var> {
        let Some(SymbolSource::Controller(controller)) = &self.symbol_source else { return None };
        let (selection, inference_tape) =
            (controller.choose(tape, batch, tape.random()), Tape::inference(tape.parameters));
        let hidden_states =
            self.decode(&inference_tape, batch, &self.embed_words(&inference_tape, selection.plans.clone()));
        let mut losses = self.lm_head().losses(&inference_tape, &hidden_states, batch).into_iter();
        let reward =
            |line: &&Line| -losses.by_ref().take(line.ids.len()).sum::<f32>() / line.ids.len() as f32;
        Some(controller.loss(tape, &selection, &batch.iter().map(reward).collect::<Vec<_>>()))
    }

    fn metrics(&self, parameters: &Parameters, examples: &[Line]) -> Vec<(&'static str, f32)> {
        if !self.config.latent.is_code() {
            return Vec::new();
        }
        let plans = examples
            .chunks(64)
            .flat_map(|batch| self.plans(&Tape::inference(parameters), &Vec::from_iter(batch)));
        let usage = SymbolUsage::from_symbols(plans.flatten());
        vec![("codes_used", usage.used as f32), ("code_perplexity", usage.perplexity as f32)]
    }
}
