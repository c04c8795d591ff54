//! The sentence vectors of a document, kept from one query to the next.

use std::sync::{Arc, Mutex, PoisonError};

use gistr_embeddings::Vector;
use rustc_hash::FxHashMap;

/// The vectors of the sentences of one document that the encoder has read. Its clones share them.
#[derive(Clone, Default)]
pub struct EmbeddingCache(Arc<Mutex<FxHashMap<Vec<u16>, Box<Vector>>>>);

impl EmbeddingCache {
    /// The number of sentences that have been encoded.
    pub fn encoded(&self) -> usize {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).len()
    }
}

impl std::fmt::Debug for EmbeddingCache {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("EmbeddingCache").field("encoded", &self.encoded()).finish()
    }
}

/// The vector of each text, which is encoded only if it has no cache or is not in it.
pub(super) fn encode(texts: Vec<(Option<&EmbeddingCache>, Vec<u16>)>) -> Vec<Vector> {
    let look_up = |(cache, ids): &(Option<&EmbeddingCache>, Vec<u16>)| {
        cache.as_ref()?.0.lock().unwrap_or_else(PoisonError::into_inner).get(ids).map(|vector| **vector)
    };
    let mut vectors = Vec::from_iter(texts.iter().map(look_up));
    let missing = Vec::from_iter((0..texts.len()).filter(|&index| vectors[index].is_none()));
    let encoded =
        gistr_embeddings::encode(&Vec::from_iter(missing.iter().map(|&index| texts[index].1.clone())));
    for (index, vector) in missing.into_iter().zip(encoded) {
        if let (Some(cache), ids) = &texts[index] {
            cache.0.lock().unwrap_or_else(PoisonError::into_inner).insert(ids.clone(), Box::new(vector));
        }
        vectors[index] = Some(vector);
    }
    vectors.into_iter().flatten().collect()
}
