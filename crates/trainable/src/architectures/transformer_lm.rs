//! A Transformer language model, the baseline of Komatsuzaki 2018. Its embedding and LM head are tied, as in
//! Vaswani et al. 2017.
//!
//! ```text
//! x        [rows, width]   the previous word's embedding, plus a positional encoding
//! hidden   [rows, width]   causal self-attention layers, with cross-attention if there is an encoder
//! logits   [rows, vocab]   hidden · embedding table + bias
//! ```

use gistr_autograd::{Tape, Var};

use super::Objective;
use super::language::{Config, DecodeStep, LanguageModel, Line, LmHead, lengths, shift_right};
use crate::layers::{Embedding, EncoderMemory, StackKind, TransformerStack};
use crate::{Builder, Result};

/// The Transformer language model.
pub struct TransformerLm {
    pub(super) embedding: Embedding,
    stack: TransformerStack,
    lm_head: LmHead,
}

impl TransformerLm {
    /// Builds the model with parameters from `builder`.
    pub fn new(config: &Config, vocab_size: usize, builder: &mut Builder<'_>) -> Result<Self> {
        Self::with_prefix("decoder", StackKind::Decoder, config, vocab_size, builder)
    }

    /// Builds the model as a part of another. The names of its tensors start with `prefix`.
    pub(super) fn with_prefix(
        prefix: &str,
        kind: StackKind,
        config: &Config,
        vocab_size: usize,
        builder: &mut Builder<'_>,
    ) -> Result<Self> {
        let embedding = Embedding::new(builder, &format!("{prefix}.words"), vocab_size, config.width)?;
        let lm_head = LmHead::new(builder, prefix, embedding.table)?;
        Ok(Self { embedding, stack: TransformerStack::new(builder, prefix, config, kind)?, lm_head })
    }

    pub(super) fn decode(&self, tape: &Tape<'_>, batch: &[&Line], memory: Option<&EncoderMemory>) -> Var {
        let lengths = lengths(batch);
        self.stack.forward(
            tape,
            self.embedding.forward(tape, &shift_right(batch), &lengths),
            &lengths,
            memory,
        )
    }

    pub(super) fn decoder<'a>(
        &'a self,
        tape: &'a Tape<'_>,
        count: usize,
        memory: Option<&EncoderMemory>,
    ) -> DecodeStep<'a> {
        self.stack.decode_with_cache(tape, &self.embedding, count, memory)
    }
}

impl LanguageModel for TransformerLm {
    fn hidden_states(&self, tape: &Tape<'_>, batch: &[&Line]) -> Var {
        self.decode(tape, batch, None)
    }

    fn start_decoding<'a>(&'a self, tape: &'a Tape<'_>, batch: &[&Line]) -> Option<DecodeStep<'a>> {
        Some(self.decoder(tape, batch.len(), None))
    }

    fn lm_head(&self) -> LmHead {
        self.lm_head
    }
}

impl Objective for TransformerLm {
    type Example = Line;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Line], _: f32) -> Var {
        self.lm_head.loss(tape, &self.hidden_states(tape, batch), batch)
    }
}
