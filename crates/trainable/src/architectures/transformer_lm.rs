//! A Transformer language model: the baseline of Komatsuzaki 2018. Its words are also its output layer, as in Vaswani et
//! al. 2017.
//!
//! ```text
//! x        [rows, width]   the word before each, plus its position
//! states   [rows, width]   layers that see only the past, and a memory if there is one
//! logits   [rows, words]   states · the table of words + bias
//! ```

use gistr_autograd::{Tape, Var};

use super::Objective;
use super::language::{Config, Line, Output, Predictor, lengths, shifted};
use crate::layers::{Embedding, Memory, Role, Stack};
use crate::{Builder, Result};

/// The Transformer language model.
pub struct TransformerLm {
    pub(super) words: Embedding,
    stack: Stack,
    output: Output,
}

impl TransformerLm {
    /// For a vocabulary of this many `words`.
    pub fn new(config: &Config, words: usize, builder: &mut Builder<'_>) -> Result<Self> {
        Self::named("decoder", Role::Decoder, config, words, builder)
    }

    pub(super) fn named(
        name: &str,
        role: Role,
        config: &Config,
        words: usize,
        builder: &mut Builder<'_>,
    ) -> Result<Self> {
        let words = Embedding::new(builder, &format!("{name}.words"), words, config.width)?;
        let output = Output::new(builder, name, words.table)?;
        Ok(Self { words, stack: Stack::new(builder, name, config, role)?, output })
    }

    pub(super) fn decode(&self, tape: &Tape<'_>, batch: &[&Line], memory: Option<&Memory>) -> Var {
        let lengths = lengths(batch);
        self.stack.forward(tape, self.words.forward(tape, &shifted(batch), &lengths), &lengths, memory)
    }
}

impl Predictor for TransformerLm {
    fn states(&self, tape: &Tape<'_>, batch: &[&Line]) -> Var {
        self.decode(tape, batch, None)
    }

    fn output(&self) -> Output {
        self.output
    }
}

impl Objective for TransformerLm {
    type Example = Line;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Line], _: f32) -> Var {
        self.output.loss(tape, &self.states(tape, batch), batch)
    }
}
