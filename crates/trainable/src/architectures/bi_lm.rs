//! The bidirectional language model of Komatsuzaki 2018, section 5.1: two Transformers that meet only before the
//! softmax. It predicts no end, since reading backwards starts from there.
//!
//! ```text
//! before   [rows, width]       one Transformer, over the words before each
//! after    [rows, width]       another, from the end back to the word after each
//! logits   [rows, words]       W [before, after] + bias
//! ```

use gistr_autograd::{Tape, Var};

use super::Objective;
use super::language::{Config, Line, Output, Predictor, lengths, shifted};
use crate::layers::{Embedding, Role, Stack};
use crate::{Builder, Result};

struct Side {
    words: Embedding,
    stack: Stack,
}

impl Side {
    fn new(name: &str, config: &Config, words: usize, builder: &mut Builder<'_>) -> Result<Self> {
        let words = Embedding::new(builder, &format!("{name}.words"), words, config.width)?;
        Ok(Self { words, stack: Stack::new(builder, name, config, Role::Decoder)? })
    }

    fn read(&self, tape: &Tape<'_>, batch: &[&Line]) -> Var {
        let lengths = lengths(batch);
        self.stack.forward(tape, self.words.forward(tape, &shifted(batch), &lengths), &lengths, None)
    }
}

/// The bidirectional language model.
pub struct BiLm {
    forward: Side,
    backward: Side,
    output: Output,
}

impl BiLm {
    /// For a vocabulary of this many `words`.
    pub fn new(config: &Config, words: usize, builder: &mut Builder<'_>) -> Result<Self> {
        let (forward, backward) =
            (Side::new("forward", config, words, builder)?, Side::new("backward", config, words, builder)?);
        builder.spread = 0.5 / (config.width as f32).sqrt();
        let weight = builder.weight("both.output.weight", words, 2 * config.width)?;
        Ok(Self { forward, backward, output: Output::new(builder, "both", weight)? })
    }
}

impl Predictor for BiLm {
    fn states(&self, tape: &Tape<'_>, batch: &[&Line]) -> Var {
        let (mut mirrored, mut rows) = (Vec::new(), Vec::new());
        for line in batch {
            mirrored.push(Line { ids: line.ids.iter().rev().copied().collect(), plan: Vec::new() });
            rows.extend((rows.len() as u32..(rows.len() + line.ids.len()) as u32).rev());
        }
        let after = self.backward.read(tape, &Vec::from_iter(&mirrored));
        tape.beside(&self.forward.read(tape, batch), &tape.pick(&after, &rows))
    }

    fn output(&self) -> Output {
        self.output
    }
}

impl Objective for BiLm {
    type Example = Line;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Line], _: f32) -> Var {
        self.output.loss(tape, &self.states(tape, batch), batch)
    }
}
