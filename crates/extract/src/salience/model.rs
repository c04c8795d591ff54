//! The model's shapes and parameters. A change to any shape or feature needs a new format version.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::mlp::Mlp;

/// The width of a word's embedding. A word has one for salience and one for shortening.
pub const EMBEDDING: usize = 16;
/// What the sentence network tells the terms of each sentence, beside its score.
pub(super) const CHANNELS: usize = 7;
/// The channels and the score.
pub(super) const POOLED: usize = CHANNELS + 1;
/// A term's logits: of one use in the summary, of a second given one, and of each further one.
pub(super) const USES: usize = 3;
/// Those, and what the term network tells the pairs.
pub(super) const TERM_OUTPUTS: usize = 8;

pub(super) const INPUT_FEATURES: usize = 8;
pub(super) const SENTENCE_FEATURES: usize = 46;
pub(super) const MATCH_FEATURES: usize = 26;
pub(super) const TERM_FEATURES: usize = 27;
pub(super) const PAIR_FEATURES: usize = 8;
pub(super) const WORD_FEATURES: usize = 30;
/// A word's neighbours, itself, the first words of three clauses, and its clause's mean.
pub(super) const WORD_EMBEDDINGS: usize = 8;

pub(super) const SENTENCE_NET: Mlp = Mlp {
    name: "sentence",
    widths: &[2 * EMBEDDING + INPUT_FEATURES + SENTENCE_FEATURES + MATCH_FEATURES, 64, 32, POOLED],
    offset: 0,
};
pub(super) const TERM_NET: Mlp = Mlp {
    name: "term",
    widths: &[EMBEDDING + POOLED + INPUT_FEATURES + TERM_FEATURES, 32, 16, TERM_OUTPUTS],
    offset: SENTENCE_NET.end(),
};
pub(super) const PAIR_NET: Mlp =
    Mlp { name: "pair", widths: &[2 * TERM_OUTPUTS + POOLED + PAIR_FEATURES, 16, 1], offset: TERM_NET.end() };
pub(super) const WORD_NET: Mlp = Mlp {
    name: "word",
    widths: &[WORD_EMBEDDINGS * EMBEDDING + WORD_FEATURES, 64, 32, 1],
    offset: PAIR_NET.end(),
};
pub(super) const NETS: [Mlp; 4] = [SENTENCE_NET, TERM_NET, PAIR_NET, WORD_NET];

/// The row of every word that is not in the vocabulary. Its embeddings stay zero.
pub(super) const UNKNOWN: u32 = 0;

/// `[rows, 2, EMBEDDING]`: for each word of the vocabulary, its two embeddings.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Embeddings {
    /// In training.
    Exact(Vec<f32>),
    /// As stored: signed bytes, and what 1 is worth. Widening them all would double the time to start.
    Rounded(Cow<'static, [u8]>, f32),
}

/// A salience model.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The networks' weights and biases.
    pub dense: Vec<f32>,
    pub(super) embeddings: Embeddings,
    /// Each row's term key.
    pub(super) keys: Vec<u64>,
    /// Each row's idf in the training texts of its language.
    pub(super) rarities: Vec<f32>,
    pub(super) rows: FxHashMap<u64, u32>,
}

impl Model {
    /// An untrained model for `vocabulary`: each term's key and idf.
    pub fn untrained(vocabulary: &[(u64, f32)], seed: u64) -> Self {
        const UNKNOWN_RARITY: f32 = 8.0;
        let mut random = fastrand::Rng::with_seed(seed);
        let mut dense = vec![0.0; WORD_NET.end()];
        for layer in NETS.iter().flat_map(Mlp::layers) {
            let bound = (3.0 / layer.inputs as f32).sqrt();
            dense[layer.weights].fill_with(|| (2.0 * random.f32() - 1.0) * bound);
        }
        // Few terms and fewer pairs are in a summary.
        dense[TERM_NET.end() - TERM_OUTPUTS] = -2.0;
        dense[PAIR_NET.end() - 1] = -4.0;
        let (keys, rarities): (Vec<_>, Vec<_>) =
            [(1, UNKNOWN_RARITY)].iter().chain(vocabulary).copied().unzip();
        Self::new(dense, Embeddings::Exact(vec![0.0; keys.len() * 2 * EMBEDDING]), keys, rarities)
    }

    pub(super) fn new(dense: Vec<f32>, embeddings: Embeddings, keys: Vec<u64>, rarities: Vec<f32>) -> Self {
        let rows = keys.iter().copied().zip(0..).skip(1).collect();
        Self { dense, embeddings, keys, rarities, rows }
    }

    pub(super) fn row(&self, key: u64) -> u32 {
        self.rows.get(&key).copied().unwrap_or(UNKNOWN)
    }

    /// `slot` is twice a row for its salience embedding, and one more for its shortening embedding.
    #[inline]
    pub(super) fn embedding(&self, slot: u32) -> [f32; EMBEDDING] {
        match &self.embeddings {
            Embeddings::Exact(values) => values.as_chunks().0[slot as usize],
            Embeddings::Rounded(bytes, step) => {
                let bytes: &[u8; EMBEDDING] = &bytes.as_chunks().0[slot as usize];
                std::array::from_fn(|at| f32::from(bytes[at].cast_signed()) * step)
            }
        }
    }

    /// The salience embeddings of `rows`.
    pub(super) fn gather(&self, rows: &[u32]) -> Vec<[f32; EMBEDDING]> {
        let Embeddings::Rounded(bytes, step) = &self.embeddings else {
            return rows.iter().map(|row| self.embedding(2 * row)).collect();
        };
        // Copying first lets the misses in the processor's cache overlap.
        let copied: Vec<[u8; EMBEDDING]> =
            rows.iter().map(|&row| bytes.as_chunks().0[2 * row as usize]).collect();
        let mut widened = vec![[0.0; EMBEDDING]; rows.len()];
        let pairs = widened.as_flattened_mut().iter_mut().zip(copied.as_flattened());
        pairs.for_each(|(value, byte)| *value = f32::from(byte.cast_signed()) * step);
        widened
    }

    /// The networks' weights and the embeddings, for training to change.
    pub fn parameters_mut(&mut self) -> (&mut Vec<f32>, &mut Vec<f32>) {
        if let Embeddings::Rounded(..) = self.embeddings {
            self.embeddings = Embeddings::Exact(self.all_embeddings().collect());
        }
        match &mut self.embeddings {
            Embeddings::Exact(values) => (&mut self.dense, values),
            Embeddings::Rounded(..) => unreachable!("they were widened above"),
        }
    }

    pub(super) fn all_embeddings(&self) -> impl Iterator<Item = f32> {
        (0..2 * self.keys.len() as u32).flat_map(|slot| self.embedding(slot))
    }
}
