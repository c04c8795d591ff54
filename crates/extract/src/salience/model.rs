//! The model's shapes and parameters. A change to any shape or feature needs a new format version.

use std::borrow::Cow;

use super::mlp::Mlp;

/// The width of a word's embedding. A word has one for salience and one for shortening.
pub const EMBEDDING_DIM: usize = 16;
/// The number of hidden channels that the sentence network passes to the terms of each sentence, beside its score.
pub(super) const CHANNELS: usize = 7;
/// The width of a sentence's message: its score and the channels.
pub(crate) const MESSAGE_WIDTH: usize = CHANNELS + 1;
/// The number of a term's logits: for a first use in the summary, for a second given the first, and for each later one.
pub const USE_LOGITS: usize = 3;
/// The width of the term network's output: those logits, and hidden channels for the pair network.
pub(super) const TERM_OUTPUTS: usize = 8;

pub(super) const INPUT_FEATURES: usize = 8;
pub(super) const SENTENCE_FEATURES: usize = 46;
pub(super) const MATCH_FEATURES: usize = 26;
pub(super) const TERM_FEATURES: usize = 27;
pub(super) const PAIR_FEATURES: usize = 8;
pub(super) const WORD_FEATURES: usize = 30;
/// The number of embeddings that the word network reads: a window of four words, the first words of three clauses, and
/// the mean of the word's clause.
pub(super) const WORD_EMBEDDINGS: usize = 8;

pub(super) const SENTENCE_MLP: Mlp = Mlp {
    name: "sentence",
    widths: &[2 * EMBEDDING_DIM + INPUT_FEATURES + SENTENCE_FEATURES + MATCH_FEATURES, 64, 32, MESSAGE_WIDTH],
    offset: 0,
};
pub(super) const TERM_MLP: Mlp = Mlp {
    name: "term",
    widths: &[EMBEDDING_DIM + MESSAGE_WIDTH + INPUT_FEATURES + TERM_FEATURES, 32, 16, TERM_OUTPUTS],
    offset: SENTENCE_MLP.end(),
};
pub(super) const PAIR_MLP: Mlp = Mlp {
    name: "pair",
    widths: &[2 * TERM_OUTPUTS + MESSAGE_WIDTH + PAIR_FEATURES, 16, 1],
    offset: TERM_MLP.end(),
};
pub(super) const WORD_MLP: Mlp = Mlp {
    name: "word",
    widths: &[WORD_EMBEDDINGS * EMBEDDING_DIM + WORD_FEATURES, 64, 32, 1],
    offset: PAIR_MLP.end(),
};
/// The sentence, term, pair and word networks, in the order of their weights in [`Model::dense`].
pub const MLPS: [Mlp; 4] = [SENTENCE_MLP, TERM_MLP, PAIR_MLP, WORD_MLP];

/// The row of every word that is not in the vocabulary. Its embeddings stay zero.
pub const UNKNOWN: u32 = 0;

/// `[rows, 2, EMBEDDING_DIM]`: for each word of the vocabulary, its two embeddings.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Embeddings {
    /// Full precision, for training.
    Float(Vec<f32>),
    /// As stored: int8 values and their scale. Dequantizing them all on load would double the start-up time.
    Quantized(Cow<'static, [u8]>, f32),
}

/// A salience model.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The networks' weights and biases.
    pub dense: Vec<f32>,
    pub(super) embeddings: Embeddings,
    /// Each row's term key.
    pub(super) keys: Vec<u64>,
    /// Each row's IDF in the training texts of its language.
    pub(super) idfs: Vec<f32>,
    /// An open-addressing table of the rows, by their keys, with [`UNKNOWN`] in its empty slots. A `HashMap` is twice as
    /// large, and building it was a tenth of a short run.
    index: Vec<u32>,
}

impl Model {
    /// Creates a randomly initialized model. `vocabulary` has each term's key and IDF.
    pub fn untrained(vocabulary: &[(u64, f32)], seed: u64) -> Self {
        const UNKNOWN_IDF: f32 = 8.0;
        let mut random = fastrand::Rng::with_seed(seed);
        let mut dense = vec![0.0; WORD_MLP.end()];
        for layer in MLPS.iter().flat_map(Mlp::layers) {
            let bound = (3.0 / layer.inputs as f32).sqrt();
            dense[layer.weights].fill_with(|| (2.0 * random.f32() - 1.0) * bound);
        }
        // Start the output biases low, since few terms and fewer pairs are in a summary.
        dense[TERM_MLP.end() - TERM_OUTPUTS] = -2.0;
        dense[PAIR_MLP.end() - 1] = -4.0;
        let (keys, idfs): (Vec<_>, Vec<_>) = [(1, UNKNOWN_IDF)].iter().chain(vocabulary).copied().unzip();
        Self::new(dense, Embeddings::Float(vec![0.0; keys.len() * 2 * EMBEDDING_DIM]), keys, idfs)
    }

    pub(super) fn new(dense: Vec<f32>, embeddings: Embeddings, keys: Vec<u64>, idfs: Vec<f32>) -> Self {
        let mut this = Self {
            index: vec![UNKNOWN; (2 * keys.len()).next_power_of_two()],
            dense,
            embeddings,
            keys,
            idfs,
        };
        for row in 1..this.keys.len() {
            let slot = this.slot_of(this.keys[row]);
            this.index[slot] = row as u32;
        }
        this
    }

    /// The slot of the index that has `key`, or else the empty one where it belongs.
    #[inline]
    fn slot_of(&self, key: u64) -> usize {
        let mask = self.index.len() - 1;
        let mut slot = (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize & mask;
        while self.index[slot] != UNKNOWN && self.keys[self.index[slot] as usize] != key {
            slot = (slot + 1) & mask;
        }
        slot
    }

    #[inline]
    pub(super) fn row(&self, key: u64) -> u32 {
        self.index[self.slot_of(key)]
    }

    /// `slot` is twice a row for its salience embedding, and one more for its shortening embedding.
    #[inline(always)]
    pub(super) fn embedding(&self, slot: u32) -> [f32; EMBEDDING_DIM] {
        match &self.embeddings {
            Embeddings::Float(values) => values.as_chunks().0[slot as usize],
            Embeddings::Quantized(bytes, scale) => {
                let bytes: &[u8; EMBEDDING_DIM] = &bytes.as_chunks().0[slot as usize];
                std::array::from_fn(|at| f32::from(bytes[at].cast_signed()) * scale)
            }
        }
    }

    /// The salience embeddings of `rows`.
    pub(super) fn gather(&self, rows: &[u32]) -> Vec<[f32; EMBEDDING_DIM]> {
        let Embeddings::Quantized(bytes, scale) = &self.embeddings else {
            return rows.iter().map(|row| self.embedding(2 * row)).collect();
        };
        // Copying first lets the CPU overlap the cache misses.
        let copied: Vec<[u8; EMBEDDING_DIM]> =
            rows.iter().map(|&row| bytes.as_chunks().0[2 * row as usize]).collect();
        let mut dequantized = vec![[0.0; EMBEDDING_DIM]; rows.len()];
        let pairs = dequantized.as_flattened_mut().iter_mut().zip(copied.as_flattened());
        pairs.for_each(|(value, byte)| *value = f32::from(byte.cast_signed()) * scale);
        dequantized
    }

    /// Returns the networks' weights and the embeddings mutably, after dequantizing the embeddings.
    pub fn parameters_mut(&mut self) -> (&mut Vec<f32>, &mut Vec<f32>) {
        if let Embeddings::Quantized(..) = self.embeddings {
            self.embeddings = Embeddings::Float(self.all_embeddings().collect());
        }
        match &mut self.embeddings {
            Embeddings::Float(values) => (&mut self.dense, values),
            Embeddings::Quantized(..) => unreachable!("they were dequantized above"),
        }
    }

    /// All the embeddings as floats, in the layout `[rows, 2, EMBEDDING_DIM]`.
    pub fn all_embeddings(&self) -> impl Iterator<Item = f32> {
        (0..2 * self.keys.len() as u32).flat_map(|slot| self.embedding(slot))
    }
}
