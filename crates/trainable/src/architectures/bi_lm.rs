//! The bidirectional language model of Komatsuzaki 2018, section 5.1: two causal Transformers that are joined
//! only at the LM head. It does not predict the end token, because the backward direction starts there.
//!
//! ```text
//! before   [rows, width]       a left-to-right Transformer over the preceding words
//! after    [rows, width]       a right-to-left Transformer over the following words
//! logits   [rows, vocab]       W [before, after] + bias
//! ```

use gistr_autograd::{Tape, Var};

use super::Objective;
use super::language::{Config, DecodeStep, LanguageModel, Line, LmHead, lengths, shift_right};
use crate::layers::{Embedding, StackKind, TransformerStack};
use crate::{Builder, Result};

struct Direction {
    embedding: Embedding,
    stack: TransformerStack,
}

impl Direction {
    fn new(name: &str, config: &Config, vocab_size: usize, builder: &mut Builder<'_>) -> Result<Self> {
        let embedding = Embedding::new(builder, &format!("{name}.words"), vocab_size, config.width)?;
        Ok(Self { embedding, stack: TransformerStack::new(builder, name, config, StackKind::Decoder)? })
    }

    fn hidden_states(&self, tape: &Tape<'_>, batch: &[&Line]) -> Var {
        let lengths = lengths(batch);
        self.stack.forward(tape, self.embedding.forward(tape, &shift_right(batch), &lengths), &lengths, None)
    }
}

/// The bidirectional language model.
pub struct BiLm {
    forward: Direction,
    backward: Direction,
    lm_head: LmHead,
}

impl BiLm {
    /// Builds the model with parameters from `builder`.
    pub fn new(config: &Config, vocab_size: usize, builder: &mut Builder<'_>) -> Result<Self> {
        let (forward, backward) = (
            Direction::new("forward", config, vocab_size, builder)?,
            Direction::new("backward", config, vocab_size, builder)?,
        );
        builder.init_range = 0.5 / (config.width as f32).sqrt();
        let weight = builder.weight("both.output.weight", vocab_size, 2 * config.width)?;
        Ok(Self { forward, backward, lm_head: LmHead::new(builder, "both", weight)? })
    }
}

impl LanguageModel for BiLm {
    fn hidden_states(&self, tape: &Tape<'_>, batch: &[&Line]) -> Var {
        let (mut reversed, mut rows) = (Vec::new(), Vec::new());
        for line in batch {
            reversed.push(Line { ids: line.ids.iter().rev().copied().collect(), plan: Vec::new() });
            rows.extend((rows.len() as u32..(rows.len() + line.ids.len()) as u32).rev());
        }
        let after = self.backward.hidden_states(tape, &Vec::from_iter(&reversed));
        tape.concat(&self.forward.hidden_states(tape, batch), &tape.gather(&after, &rows))
    }

    fn start_decoding<'a>(&'a self, _: &'a Tape<'_>, _: &[&Line]) -> Option<DecodeStep<'a>> {
        None
    }

    fn lm_head(&self) -> LmHead {
        self.lm_head
    }
}

impl Objective for BiLm {
    type Example = Line;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Line], _: f32) -> Var {
        self.lm_head.loss(tape, &self.hidden_states(tape, batch), batch)
    }
}
