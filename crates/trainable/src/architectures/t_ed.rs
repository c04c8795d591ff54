//! T-ED (Liu et al. 2018): the encoder-decoder Transformer of Vaswani et al. 2017.
//!
//! ```text
//! memory   [source, width]   bidirectional self-attention over the source
//! hidden   [target, width]   causal self-attention over the shifted target, and cross-attention
//! ```

use gistr_autograd::{KvCache, Matrix, Parameters, Tape, Var};

use super::seq2seq::{Backbone, Config, DecodeStep, Example, sources_and_decoder_inputs};
use crate::layers::{Embedding, EncoderMemory, StackConfig, StackKind, StackOutput, TransformerStack};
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
        let to_cache = |all_kv: Var| {
            let mut cache = KvCache::default();
            all_kv.chunks(all_kv.columns).for_each(|kv| cache.push(kv));
            cache
        };
        let states = self.encode(tape, embedding, source, &[source.len()]);
        let cross_caches = Vec::from_iter(self.decoder.cross_attention_kv(tape, &states).map(to_cache));
        // Each beam has a self-attention KV cache per layer. The cross-attention caches are shared.
        let (mut beams, mut position, width) =
            (vec![vec![KvCache::default(); cross_caches.len()]], 0, states.columns);
        Box::new(move |parents, ids| {
            beams = parents.iter().map(|&parent| beams[parent as usize].clone()).collect();
            let (states, _) = self.decoder.forward_with_attention(
                tape,
                embedding.forward_at(tape, ids, position),
                |site, projected| {
                    let mut attended = Matrix::zeros(ids.len(), width);
                    for (row, caches) in beams.iter_mut().enumerate() {
                        let (query, kv) = projected.row(row).split_at(width);
                        let cache = if site.memory_proj.is_some() {
                            &cross_caches[site.layer_index]
                        } else {
                            caches[site.layer_index].push(kv);
                            &caches[site.layer_index]
                        };
                        cache.attend(query, self.decoder.heads, attended.row_mut(row));
                    }
                    attended.into()
                },
            );
            position += 1;
            states
        })
    }
}
