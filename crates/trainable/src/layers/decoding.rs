//! Decodes with a Transformer one token at a time, from a KV cache.

use std::rc::Rc;

use gistr_autograd::{KvCache, Matrix, Tape, Var};

use super::{Embedding, EncoderMemory, TransformerStack};

/// One decoding step. For each sequence that goes on, it takes that sequence's index in the step before and its next
/// token. It returns their hidden states. Several may continue the same sequence, as the beams of a search do.
pub type DecodeStep<'a> = Box<dyn FnMut(&[u32], &[u32]) -> Var + 'a>;

/// One sequence's caches, each with an entry for each layer.
#[derive(Clone, Default)]
struct Caches {
    own: Vec<KvCache>,
    cross: Rc<Vec<KvCache>>,
}

impl TransformerStack {
    /// Starts to decode `count` sequences. If there is a `memory`, it has one sequence for each of them.
    pub fn decode_with_cache<'a>(
        &'a self,
        tape: &'a Tape<'_>,
        embedding: &'a Embedding,
        count: usize,
        memory: Option<&EncoderMemory>,
    ) -> DecodeStep<'a> {
        let mut sequences =
            vec![Caches { own: vec![KvCache::default(); self.num_layers()], ..Caches::default() }; count];
        if let Some(EncoderMemory { states, lengths }) = memory {
            for projected in self.cross_attention_kv(tape, states) {
                let mut rows = projected.chunks(projected.columns);
                for (caches, &length) in sequences.iter_mut().zip(lengths) {
                    let mut cache = KvCache::default();
                    rows.by_ref().take(length).for_each(|kv| cache.push(kv));
                    Rc::make_mut(&mut caches.cross).push(cache);
                }
            }
        }
        let mut position = 0;
        Box::new(move |parents, ids| {
            sequences = parents.iter().map(|&parent| sequences[parent as usize].clone()).collect();
            let x = embedding.forward_at(tape, ids, position);
            let width = x.columns;
            let (states, _) = self.forward_with_attention(tape, x, |site, projected| {
                let mut attended = Matrix::zeros(ids.len(), width);
                for (row, caches) in sequences.iter_mut().enumerate() {
                    let (query, kv) = projected.row(row).split_at(width);
                    let cache = if site.memory_proj.is_some() {
                        &caches.cross[site.layer_index]
                    } else {
                        caches.own[site.layer_index].push(kv);
                        &caches.own[site.layer_index]
                    };
                    cache.attend(query, self.heads, attended.row_mut(row));
                }
                attended.into()
            });
            position += 1;
            states
        })
    }
}
