//! T-D (Liu et al. 2018): a decoder-only Transformer, trained as a language model on source and target
//! together.
//!
//! ```text
//! x        [source + target, width]   the source, then the target shifted right after a separator
//! hidden   [source + target, width]   causal self-attention layers
//! ```

use gistr_autograd::{AttentionMask, KvCache, Matrix, Parameters, Tape, Var};

use super::TrainingExample;
use super::seq2seq::{Backbone, Config, Example};
use crate::layers::{DecodeStep, Embedding, StackKind, StackOutput, TransformerStack};
use crate::{Builder, Result};

/// One layer's decoding cache for one beam.
#[derive(Clone, Default)]
pub(super) struct LayerCache {
    /// The keys and values that the latest position attends to.
    pub kv_cache: KvCache,
    /// For memory-compressed attention, the keys and values of the window that is not yet in the cache.
    pub pending: Vec<f32>,
}

/// The causal attention pattern of one layer.
pub(super) trait Attention: Send + Sync {
    /// Maps the concatenated queries, keys and values of whole sequences, `[rows, 3 * width]`, to
    /// `[rows, width]`.
    fn forward(&self, tape: &Tape<'_>, x: &Var, heads: usize, lengths: &[usize]) -> Var;

    /// Records the concatenated key and value of the next `position`.
    fn update_cache(&self, tape: &Tape<'_>, cache: &mut LayerCache, position: usize, kv: &[f32]);
}

struct FullAttention;

impl Attention for FullAttention {
    fn forward(&self, tape: &Tape<'_>, x: &Var, heads: usize, lengths: &[usize]) -> Var {
        tape.self_attention(x, heads, lengths, AttentionMask::Causal)
    }

    fn update_cache(&self, _: &Tape<'_>, cache: &mut LayerCache, _: usize, kv: &[f32]) {
        cache.kv_cache.push(kv);
    }
}

pub(super) struct TD {
    stack: TransformerStack,
    attentions: Vec<Box<dyn Attention>>,
}

impl TD {
    pub fn new(config: &Config, builder: &mut Builder<'_>) -> Result<Self> {
        Self::with_attention(
            (0..config.layers).map(|_| Box::new(FullAttention) as _).collect(),
            config,
            builder,
        )
    }

    /// Builds a decoder that has one of `attentions` in each layer.
    pub fn with_attention(
        attentions: Vec<Box<dyn Attention>>,
        config: &Config,
        builder: &mut Builder<'_>,
    ) -> Result<Self> {
        Ok(Self {
            stack: TransformerStack::from_config(
                builder,
                "decoder",
                config.stack_config(),
                StackKind::Decoder,
            )?,
            attentions,
        })
    }
}

impl Backbone for TD {
    fn hidden_states(&self, tape: &Tape<'_>, embedding: &Embedding, batch: &[&Example]) -> StackOutput {
        let (mut ids, mut lengths, mut predicted_rows) = (Vec::new(), Vec::new(), Vec::new());
        for example in batch {
            ids.extend(example.source.iter().copied().chain(example.shift_right()));
            lengths.push(example.length());
            predicted_rows.extend((ids.len() - example.num_predictions()) as u32..ids.len() as u32);
        }
        let (hidden_states, routing) =
            self.stack.forward_with_attention(tape, embedding.forward(tape, &ids, &lengths), |site, qkv| {
                self.attentions[site.layer_index].forward(tape, qkv, self.stack.heads, &lengths)
            });
        (
            if predicted_rows.len() == hidden_states.rows {
                hidden_states
            } else {
                tape.gather(&hidden_states, &predicted_rows)
            },
            routing,
        )
    }

    fn init_induction_heads(&self, parameters: &mut Parameters) {
        self.stack.init_previous_token_head(parameters);
        self.stack.init_matching_heads(parameters);
    }

    fn prefill<'a>(&'a self, tape: &'a Tape<'_>, embedding: &'a Embedding, source: &[u32]) -> DecodeStep<'a> {
        let (mut prefilled, lengths) = (vec![LayerCache::default(); self.attentions.len()], [source.len()]);
        let x = embedding.forward(tape, source, &lengths);
        let (width, heads) = (x.columns, self.stack.heads);
        self.stack.forward_with_attention(tape, x, |site, qkv| {
            let attention = &self.attentions[site.layer_index];
            (0..qkv.rows).for_each(|row| {
                attention.update_cache(tape, &mut prefilled[site.layer_index], row, &qkv.row(row)[width..])
            });
            attention.forward(tape, qkv, heads, &lengths)
        });
        let (mut beams, mut position) = (vec![prefilled], source.len());
        Box::new(move |parents, ids| {
            beams = parents.iter().map(|&parent| beams[parent as usize].clone()).collect();
            let (hidden_states, _) = self.stack.forward_with_attention(
                tape,
                embedding.forward_at(tape, ids, position),
                |site, qkv| {
                    let mut attended = Matrix::zeros(ids.len(), width);
                    for (row, layers) in beams.iter_mut().enumerate() {
                        let ((query, kv), cache) =
                            (qkv.row(row).split_at(width), &mut layers[site.layer_index]);
                        self.attentions[site.layer_index].update_cache(tape, cache, position, kv);
                        cache.kv_cache.attend(query, heads, attended.row_mut(row));
                    }
                    attended.into()
                },
            );
            position += 1;
            hidden_states
        })
    }
}
