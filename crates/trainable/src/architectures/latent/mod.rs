//! A line predicted from a few symbols (Komatsuzaki 2018): an encoder-decoder Transformer. The symbols are some of its own
//! words or sentences, in their order, or learned codes.
//!
//! ```text
//! x        [symbols, width]   the decoder's own words, or a linear layer of the codes' vectors; plus positions
//! memory   [symbols, width]   the encoder
//! logits   [rows, words]      the baseline's decoder, which also attends to the memory
//! ```
//!
//! Beside it, with weights of its own, the prior learns to predict the symbols, so that new ones can be drawn.

mod compressor;
mod config;
mod controller;
mod semhash;
mod vq_vae;

use gistr_autograd::{Matrix, Parameters, Tape, Var};

use self::compressor::Compressor;
pub use self::config::{Config, Kind, Unit};
use self::controller::Controller;
use self::vq_vae::VqVae;
use super::Objective;
use super::language::{Line, Output, Predictor};
use super::transformer_lm::TransformerLm;
use crate::layers::{Linear, Memory, Role, Stack, with_positions};
use crate::lines::Spread;
use crate::text::Vocabulary;
use crate::{Builder, Result};

/// A code's symbol is this plus its number, which leaves the prior its start and end.
pub const FIRST_CODE: u32 = Vocabulary::END + 1;

/// What a bottleneck makes of some vectors.
struct Coded {
    vectors: Var,
    codes: Vec<u32>,
    loss: Option<Var>,
}

/// What makes the symbols of a line that has none.
enum Maker {
    Controller(Controller),
    /// Without a codebook, the codes are bits.
    Codes {
        compressor: Compressor,
        codebook: Option<VqVae>,
        input: Linear,
    },
}

/// The encoder's input for some lines.
struct Symbols {
    x: Var,
    plans: Vec<Vec<u32>>,
    loss: Option<Var>,
}

/// The sequence-to-sequence model.
pub struct Latent {
    /// Its settings.
    pub config: Config,
    /// The language model of its symbols.
    pub prior: Option<TransformerLm>,
    decoder: TransformerLm,
    encoder: Option<Stack>,
    maker: Option<Maker>,
}

impl Latent {
    /// For a vocabulary of this many `words`.
    pub fn new(config: Config, words: usize, builder: &mut Builder<'_>) -> Result<Self> {
        let (shape, kind) = (&config.shape, config.latent);
        if kind == Kind::None {
            let decoder = TransformerLm::new(shape, words, builder)?;
            return Ok(Self { config, prior: None, decoder, encoder: None, maker: None });
        }
        let decoder = TransformerLm::named(
            "decoder",
            Role::DecoderWithMemory { copies: !kind.is_code() },
            shape,
            words,
            builder,
        )?;
        let encoder = Some(Stack::new(builder, "encoder", shape, Role::Encoder)?);
        let maker = match kind {
            Kind::Rl => Some(Maker::Controller(Controller::new(builder, &config, words)?)),
            Kind::VqVae | Kind::Semhash => {
                let size = if kind == Kind::VqVae { config.code_size } else { config.bits };
                Some(Maker::Codes {
                    compressor: Compressor::new(builder, &config, size)?,
                    codebook: (kind == Kind::VqVae).then(|| VqVae::new(builder, &config)).transpose()?,
                    input: Linear::scaled(builder, "encoder.input", size, shape.width)?,
                })
            }
            _ => None,
        };
        let symbols = if kind.is_code() { FIRST_CODE as usize + (1 << config.bits) } else { words };
        let prior =
            config.prior.then(|| TransformerLm::named("prior", Role::Decoder, shape, symbols, builder));
        Ok(Self { prior: prior.transpose()?, config, decoder, encoder, maker })
    }

    /// The symbols that each line is predicted from.
    pub fn plans(&self, tape: &Tape<'_>, batch: &[&Line]) -> Vec<Vec<u32>> {
        self.symbols(tape, batch).plans
    }

    /// Either every line has a plan, or none has.
    fn symbols(&self, tape: &Tape<'_>, batch: &[&Line]) -> Symbols {
        let given: Vec<Vec<u32>> = batch.iter().map(|line| line.plan.clone()).collect();
        match (&self.maker, given[0].is_empty()) {
            (Some(Maker::Controller(controller)), true) => self.of_words(
                tape,
                controller.choose(&Tape::reading(tape.parameters), batch, tape.random()).plans,
            ),
            (Some(Maker::Codes { compressor, codebook, input }), true) => {
                let x = compressor.forward(tape, &self.decoder.words, batch);
                let Coded { vectors, codes, loss } = match codebook {
                    Some(codebook) => codebook.forward(tape, &x),
                    None => semhash::forward(tape, &x, self.config.symbols),
                };
                let whiteness = tape.scale(&compressor.collapse_loss(tape, &x), self.config.whiteness as f32);
                let loss = Some(loss.map_or(whiteness.clone(), |loss| tape.add(&loss, &whiteness)));
                let plans = codes
                    .chunks(self.config.symbols)
                    .map(|codes| codes.iter().map(|code| FIRST_CODE + code).collect());
                Symbols { x: input.forward(tape, &vectors), plans: plans.collect(), loss }
            }
            (Some(Maker::Codes { codebook, input, .. }), false) => {
                let codes: Vec<u32> = given.iter().flatten().map(|symbol| symbol - FIRST_CODE).collect();
                let vectors = match codebook {
                    Some(codebook) => tape.pick(&codebook.codebook(tape), &codes),
                    None => semhash::vectors(tape, &codes, self.config.bits),
                };
                Symbols { x: input.forward(tape, &vectors), plans: given, loss: None }
            }
            _ => self.of_words(tape, given),
        }
    }

    fn of_words(&self, tape: &Tape<'_>, plans: Vec<Vec<u32>>) -> Symbols {
        Symbols { x: self.decoder.words.look_up(tape, &plans.concat()), plans, loss: None }
    }

    fn decode(&self, tape: &Tape<'_>, batch: &[&Line], symbols: &Symbols) -> Var {
        let memory = self.encoder.as_ref().map(|encoder| {
            let lengths: Vec<usize> = symbols.plans.iter().map(Vec::len).collect();
            // A code stands where the words that it was made of do.
            let stride = if self.config.latent.is_code() { self.config.factor } else { 1 };
            Memory {
                states: encoder.forward(
                    tape,
                    with_positions(tape, &symbols.x, &lengths, stride),
                    &lengths,
                    None,
                ),
                lengths,
            }
        });
        self.decoder.decode(tape, batch, memory.as_ref())
    }

    /// The lines' own loss, and that plus the bottleneck's and the prior's.
    pub fn own_and_total_loss(&self, tape: &Tape<'_>, batch: &[&Line]) -> [Var; 2] {
        let symbols = self.symbols(tape, batch);
        let own = self.output().loss(tape, &self.decode(tape, batch, &symbols), batch);
        let plans: Vec<Line> = symbols.plans.iter().map(|plan| Line::ended(plan)).collect();
        let of_prior = self.prior.as_ref().map(|prior| prior.loss(tape, &Vec::from_iter(&plans), 0.0));
        let total = symbols.loss.iter().chain(&of_prior).fold(own.clone(), |sum, loss| tape.add(&sum, loss));
        [own, total]
    }
}

impl Predictor for Latent {
    fn states(&self, tape: &Tape<'_>, batch: &[&Line]) -> Var {
        self.decode(tape, batch, &self.symbols(tape, batch))
    }

    fn output(&self) -> Output {
        self.decoder.output()
    }
}

impl Objective for Latent {
    type Example = Line;

    /// The lines' own, with the gradient of the total.
    fn loss(&self, tape: &Tape<'_>, batch: &[&Line], _: f32) -> Var {
        let [own, total] = self.own_and_total_loss(tape, batch);
        tape.stand_in(&total, Matrix::clone(&own))
    }

    fn partner_steps(&self, steps: usize) -> usize {
        if self.config.latent == Kind::Rl { steps / self.config.turn * (self.config.turn / 2) } else { 0 }
    }

    fn partner_loss(&self, tape: &Tape<'_>, batch: &[&Line]) -> Option<Var> {
        let Some(Maker::Controller(controller)) = &self.maker else { return None };
        let (choice, reading) =
            (controller.choose(tape, batch, tape.random()), Tape::reading(tape.parameters));
        let states = self.decode(&reading, batch, &self.of_words(&reading, choice.plans.clone()));
        let mut losses = self.output().losses(&reading, &states, batch).into_iter();
        let reward =
            |line: &&Line| -losses.by_ref().take(line.ids.len()).sum::<f32>() / line.ids.len() as f32;
        Some(controller.loss(tape, &choice, &batch.iter().map(reward).collect::<Vec<_>>()))
    }

    fn gauges(&self, parameters: &Parameters, examples: &[Line]) -> Vec<(&'static str, f32)> {
        if !self.config.latent.is_code() {
            return Vec::new();
        }
        let plans = examples
            .chunks(64)
            .flat_map(|some| self.plans(&Tape::reading(parameters), &Vec::from_iter(some)));
        let spread = Spread::of(plans.flatten());
        vec![("codes_used", spread.used as f32), ("code_perplexity", spread.perplexity as f32)]
    }
}
