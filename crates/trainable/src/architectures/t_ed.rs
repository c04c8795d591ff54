//! T-ED (Liu et al. 2018): the encoder-decoder Transformer of Vaswani et al. 2017.
//!
//! ```text
//! memory   [source, width]   bidirectional self-attention over the source
//! hidden   [target, width]   causal self-attention over the shifted target, and cross-attention
//! ```

use gistr_autograd::{Parameters, Tape, Var};

use super::seq2seq::{Backbone, Config, Example, sources_and_decoder_inputs};
use crate::layers::{
    DecodeStep, Embedding, EncoderMemory, StackConfig, StackKind, StackOutput, TransformerStack,
};
use crate::{Builder, Result};

pub(super) struct TEd {
    encoder: TransformerStack,
    decoder: TransformerStack,
}

impl TEd {
    pub fn new(config: &Config, builder: &mut Builder<'_>) -> Result<Self> {
        let sizes = config.stack_config();
        Ok(Self {
            encoder: TransformerStack::from_config(
                builder,
                "encoder",
                StackConfig { experts: None, ..sizes },
                StackKind::Encoder,
            )?,
            decoder: TransformerStack::from_config(
                builder,
                "decoder",
                sizes,
                StackKind::DecoderWithCrossAttention { identity_init: false },
            )?,
        })
    }

    fn encode(&self, tape: &Tape<'_>, embedding: &Embedding, ids: &[u32], lengths: &[usize]) -> Var {
        self.encoder.forward(tape, embedding.forward(tape, ids, lengths), lengths, None)
    }
}

impl Backbone for TEd {
    fn hidden_states(&self, tape: &Tape<'_>, embedding: &Embedding, batch: &[&Example]) -> StackOutput {
        let [(source, source_lengths), (decoder_input, lengths)] = sources_and_decoder_inputs(batch);
        let memory = EncoderMemory {
            states: self.encode(tape, embedding, &source, &source_lengths),
            lengths: source_lengths,
        };
        self.decoder.forward_with_routing(
            tape,
            embedding.forward(tape, &decoder_input, &lengths),
            &lengths,
            Some(&memory),
        )
    }

    fn init_induction_heads(&self, parameters: &mut Parameters) {
        self.encoder.init_previous_token_head(parameters);
        self.decoder.init_previous_token_head(parameters);
        self.decoder.init_matching_heads(parameters);
    }

    fn prefill<'a>(&'a self, tape: &'a Tape<'_>, embedding: &'a Embedding, source: &[u32]) -> DecodeStep<'a> {
        let lengths = vec![source.len()];
        let memory = EncoderMemory { states: self.encode(tape, embedding, source, &lengths), lengths };
        self.decoder.decode_with_cache(tape, embedding, 1, Some(&memory))
    }
}
