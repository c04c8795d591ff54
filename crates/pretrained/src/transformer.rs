//! A Transformer encoder or decoder: embeddings followed by a stack of layers.

use gistr_kernels::{KvCache, Norm, Result, RotaryEmbedding, Tensor, embedding_lookup};
use rayon::prelude::*;

use crate::layer::{LayerConfig, LayerContext, TransformerLayer};

pub(crate) struct Transformer {
    /// Shape `[vocab_size, hidden_size]`.
    pub token_embeddings: Tensor,
    pub embedding_scale: f32,
    pub position_encoding: PositionEncoding,
    /// BERT's segment embeddings, which mark the first and the second text of a pair.
    pub token_type_embeddings: Option<Tensor>,
    pub embedding_norm: Option<Norm>,
    pub layers: Vec<TransformerLayer>,
    pub final_norm: Option<Norm>,
    pub layer_config: LayerConfig,
    pub local_attention: Option<LocalAttention>,
    /// The context length, in tokens, that the model was trained with.
    pub max_positions: usize,
}

/// The layers that attend within a sliding window, and the settings that they use in place of the
/// Transformer's.
pub(crate) struct LocalAttention {
    /// The indices of those layers.
    pub layers: Vec<usize>,
    pub layer_config: LayerConfig,
    pub rope_frequencies: Vec<f32>,
}

pub(crate) enum PositionEncoding {
    /// A table of shape `[max_positions, hidden_size]` that is added to the token embeddings.
    Learned(Tensor),
    /// Rotary embeddings, with these frequencies.
    Rotary(Vec<f32>),
    /// Positions enter only through the attention's relative position bias.
    Relative,
}

/// One input sequence of a batch.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sequence {
    pub ids: Vec<u32>,
    /// The index at which the second text of a pair starts.
    pub second_segment_start: Option<usize>,
    /// The positions to compute outputs for, in order. There must be at least one. With a causal mask, they
    /// must be the last positions.
    pub output_rows: Vec<usize>,
}

impl Sequence {
    /// Creates a sequence that needs outputs for only its last `count` positions.
    pub fn with_last_outputs(ids: Vec<u32>, count: usize) -> Self {
        Self { output_rows: (ids.len() - count..ids.len()).collect(), second_segment_start: None, ids }
    }
}

/// The KV caches of all layers, for one sequence.
#[derive(Clone, Default)]
pub(crate) struct DecoderCache {
    length: usize,
    layers: Vec<KvCache>,
}

impl Transformer {
    /// Returns the final hidden states of the output rows of all `sequences`, with shape
    /// `[rows, hidden_size]`.
    pub fn forward(&self, sequences: &[Sequence]) -> Result<Tensor> {
        // On the CPU, each thread takes a small group of sequences through all the layers. Their activations
        // stay in that core's cache, and it does not wait for other threads.
        const MIN_GROUP_TOKENS: usize = 200;
        let mut group_tokens = 0;
        let groups: Vec<&[Sequence]> = sequences
            .chunk_by(|last, _| {
                group_tokens += last.ids.len();
                let has_room =
                    group_tokens < MIN_GROUP_TOKENS || !self.layer_config.attention.backend.is_fused();
                group_tokens *= usize::from(has_room);
                has_room
            })
            .collect();
        let results: Result<Vec<_>> =
            groups.into_par_iter().map(|group| self.forward_cached(group, &mut [], &[])).collect();
        Tensor::cat(&results?, 0)
    }

    /// Like [`Self::forward`], but each sequence continues from its entry in `caches`, which is updated.
    /// `caches` may be empty. `encoder_caches` has one entry per layer if there is cross-attention.
    pub fn forward_cached(
        &self,
        sequences: &[Sequence],
        caches: &mut [DecoderCache],
        encoder_caches: &[KvCache],
    ) -> Result<Tensor> {
        let lengths: Vec<usize> = sequences.iter().map(|sequence| sequence.ids.len()).collect();
        let output_counts: Vec<usize> = sequences.iter().map(|sequence| sequence.output_rows.len()).collect();
        let (mut positions, mut output_rows) = (Vec::new(), Vec::new());
        for (i, sequence) in sequences.iter().enumerate() {
            let past_len = caches.get(i).map_or(0, |cache| cache.length);
            output_rows.extend(sequence.output_rows.iter().map(|row| (positions.len() + row) as u32));
            positions.extend(past_len as u32..(past_len + lengths[i]) as u32);
        }
        for (cache, length) in caches.iter_mut().zip(&lengths) {
            cache.length += length;
            cache.layers.resize_with(self.layers.len(), KvCache::default);
        }
        let output_rows = (output_counts != lengths).then_some(&output_rows[..]);
        let new_rotary = |frequencies: &[f32]| {
            RotaryEmbedding::new(frequencies, &positions, &self.layer_config.attention.backend)
        };
        let global_rotary = match &self.position_encoding {
            PositionEncoding::Rotary(frequencies) => Some(new_rotary(frequencies)?),
            _ => None,
        };
        let local_rotary =
            self.local_attention.as_ref().map(|local| new_rotary(&local.rope_frequencies)).transpose()?;
        let mut x = self.embed(sequences, positions)?;
        for (index, layer) in self.layers.iter().enumerate() {
            let (config, rotary) = match &self.local_attention {
                Some(local) if local.layers.contains(&index) => (&local.layer_config, &local_rotary),
                _ => (&self.layer_config, &global_rotary),
            };
            let context = LayerContext {
                lengths: &lengths,
                kv_caches: (!caches.is_empty())
                    .then(|| caches.iter_mut().map(|cache| &mut cache.layers[index]).collect()),
                encoder_cache: encoder_caches.get(index),
                rotary: rotary.as_ref(),
                // Only the last layer can skip rows. Before it, every row supplies keys and values to the
                // next layer.
                output_rows: output_rows
                    .filter(|_| index + 1 == self.layers.len())
                    .map(|rows| (rows, &output_counts[..])),
            };
            x = layer.forward(config, &x, context)?;
        }
        self.final_norm.iter().try_fold(x, |x, norm| norm.forward(&x))
    }

    fn embed(&self, sequences: &[Sequence], positions: Vec<u32>) -> Result<Tensor> {
        let ids = sequences.iter().flat_map(|sequence| sequence.ids.iter().copied()).collect();
        let mut lookups = vec![(&self.token_embeddings, ids, self.embedding_scale)];
        if let Some(table) = &self.token_type_embeddings {
            let token_type_ids = |sequence: &Sequence| {
                let second_segment_start = sequence.second_segment_start.unwrap_or(usize::MAX);
                (0..sequence.ids.len()).map(move |i| u32::from(i >= second_segment_start))
            };
            lookups.push((table, sequences.iter().flat_map(token_type_ids).collect(), 1.0));
        }
        if let PositionEncoding::Learned(table) = &self.position_encoding {
            lookups.push((table, positions, 1.0));
        }
        let x = embedding_lookup(&lookups)?;
        self.embedding_norm.iter().try_fold(x, |x, norm| norm.forward(&x))
    }

    /// Computes each decoder layer's cross-attention keys and values from an encoder's output.
    pub fn cross_attention_cache(&self, encoder_output: &Tensor) -> Result<Vec<KvCache>> {
        self.layers
            .iter()
            .map(|layer| layer.cross_attention_cache(&self.layer_config, encoder_output))
            .collect()
    }
}
