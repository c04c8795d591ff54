//! An LSTM language model. Like the Transformer it has residual connections, a final layer norm and a tied LM
//! head, so the two differ only in how they use the context.
//!
//! ```text
//! x        [rows, width]   the previous word's embedding; then x + LSTM(x), for each layer
//! logits   [rows, vocab]   norm(x) · embedding table + bias
//! ```

use gistr_autograd::{Tape, Var};

use super::Objective;
use super::language::{Config, LanguageModel, Line, LmHead, lengths, shift_right};
use crate::layers::{Embedding, LayerNorm, Lstm, LstmState, PackedSequence};
use crate::{Builder, Result};

/// The LSTM language model.
pub struct LstmLm {
    embedding: Embedding,
    layers: Vec<Lstm>,
    norm: LayerNorm,
    lm_head: LmHead,
    dropout: f32,
}

impl LstmLm {
    /// Builds the model with parameters from `builder`.
    pub fn new(config: &Config, vocab_size: usize, builder: &mut Builder<'_>) -> Result<Self> {
        Self::with_prefix("lstm", config, vocab_size, builder)
    }

    /// Builds the model as a part of another. The names of its tensors start with `prefix`.
    pub(super) fn with_prefix(
        prefix: &str,
        config: &Config,
        vocab_size: usize,
        builder: &mut Builder<'_>,
    ) -> Result<Self> {
        let width = config.width;
        let embedding = Embedding::new(builder, &format!("{prefix}.words"), vocab_size, width)?;
        let layers =
            (0..config.layers).map(|layer| Lstm::new(builder, &format!("{prefix}.{layer}"), width, width));
        Ok(Self {
            layers: layers.collect::<Result<_>>()?,
            norm: LayerNorm::new(builder, &format!("{prefix}.norm"), width)?,
            lm_head: LmHead::new(builder, prefix, embedding.table)?,
            embedding,
            dropout: config.dropout as f32,
        })
    }

    /// Returns the initial state of each layer.
    pub(super) fn zero_state(&self, batch_size: usize) -> Vec<LstmState> {
        self.layers.iter().map(|layer| layer.zero_state(batch_size)).collect()
    }

    /// Feeds one more token of each line, and returns the hidden states that predict the next tokens.
    pub(super) fn step(&self, tape: &Tape<'_>, ids: &[u32], states: &mut [LstmState]) -> Var {
        let mut x = self.embedding.embed(tape, ids);
        for (layer, state) in self.layers.iter().zip(states) {
            *state = layer.step(tape, &tape.linear(&x, layer.input, None), state);
            x = tape.add(&x, &state.hidden);
        }
        self.norm.forward(tape, &x)
    }
}

impl LanguageModel for LstmLm {
    fn hidden_states(&self, tape: &Tape<'_>, batch: &[&Line]) -> Var {
        let (mut x, packed) =
            (self.embedding.embed(tape, &shift_right(batch)), PackedSequence::new(&lengths(batch)));
        for layer in &self.layers {
            let (outputs, _) = layer.forward(tape, &x, &packed, &layer.zero_state(batch.len()));
            x = tape.add(&x, &tape.dropout(&outputs, self.dropout));
        }
        self.norm.forward(tape, &x)
    }

    fn lm_head(&self) -> LmHead {
        self.lm_head
    }
}

impl Objective for LstmLm {
    type Example = Line;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Line], _: f32) -> Var {
        self.lm_head.loss(tape, &self.hidden_states(tape, batch), batch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stepwise_decoding_equals_the_full_forward_pass() {
        let config = Config {
            max_vocab_size: 9,
            width: 4,
            ffn_width: 1,
            layers: 2,
            heads: 1,
            dropout: 0.0,
            max_length: 3,
        };
        let mut builder = Builder::from_seed(0);
        let (model, line) = (LstmLm::new(&config, 9, &mut builder).unwrap(), Line::with_end(&[5, 8, 4]));
        let (tape, mut states) = (Tape::inference(&builder.parameters), model.zero_state(1));
        let rows =
            Vec::from_iter(shift_right(&[&line]).into_iter().map(|id| model.step(&tape, &[id], &mut states)));
        assert_eq!(tape.concat_rows(&rows)[..], model.hidden_states(&tape, &[&line])[..]);
    }
}
