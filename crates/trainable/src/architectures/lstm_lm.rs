//! An LSTM language model. Like the Transformer it has residual connections, a final layer norm and a tied LM
//! head, so the two differ only in how they use the context.
//!
//! ```text
//! x        [rows, width]   the previous word's embedding; then x + LSTM(x), for each layer
//! logits   [rows, vocab]   norm(x) · embedding table + bias
//! ```

use gistr_autograd::{Tape, Var};

use super::Objective;
use super::language::{Config, DecodeStep, LanguageModel, Line, LmHead, lengths, shift_right};
use crate::layers::{Embedding, LayerNorm, Lstm, PackedSequence};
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

    /// Starts to decode `count` lines.
    pub(super) fn decoder<'a>(&'a self, tape: &'a Tape<'_>, count: usize) -> DecodeStep<'a> {
        let mut states = Vec::from_iter(self.layers.iter().map(|layer| layer.zero_state(count)));
        Box::new(move |parents, ids| {
            let (mut x, is_unmoved) =
                (self.embedding.embed(tape, ids), (0..parents.len() as u32).eq(parents.iter().copied()));
            for (layer, state) in self.layers.iter().zip(&mut states) {
                let before = if is_unmoved { state.clone() } else { state.gather(tape, parents) };
                *state = layer.step(tape, &tape.linear(&x, layer.input, None), &before);
                x = tape.add(&x, &state.hidden);
            }
            self.norm.forward(tape, &x)
        })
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

    fn start_decoding<'a>(&'a self, tape: &'a Tape<'_>, batch: &[&Line]) -> Option<DecodeStep<'a>> {
        Some(self.decoder(tape, batch.len()))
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
