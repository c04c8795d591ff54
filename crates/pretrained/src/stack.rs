//! Embeddings and layers: an encoder, or a decoder.

use candle_core::{Result, Tensor};
use gistr_kernels::{Memory, Norm, Rotary, look_up};
use rayon::prelude::*;

use crate::block::{Block, Design, Sight};

pub(crate) struct Stack {
    /// `[vocabulary, width]`
    pub tokens: Tensor,
    pub token_scale: f32,
    pub positions: Positions,
    /// BERT's embeddings for the first and second text of a pair.
    pub segments: Option<Tensor>,
    pub first_norm: Option<Norm>,
    pub blocks: Vec<Block>,
    pub last_norm: Option<Norm>,
    pub design: Design,
    /// The most tokens of a sequence that it was trained on.
    pub window: usize,
}

pub(crate) enum Positions {
    /// `[window, width]`, added to the tokens.
    Learned(Tensor),
    /// The frequencies that queries and keys turn at.
    Rotary(Vec<f32>),
    /// Only the attention's bias knows them.
    Relative,
}

/// Tokens that attend to each other.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sequence {
    pub ids: Vec<u32>,
    /// Where the second text of a pair starts.
    pub second: Option<usize>,
    /// The rows whose results are needed, in order; at least one. Where attention goes by position, the last ones.
    pub wanted: Vec<usize>,
}

impl Sequence {
    /// With the last `count` rows wanted.
    pub fn ending(ids: Vec<u32>, count: usize) -> Self {
        Self { wanted: (ids.len() - count..ids.len()).collect(), second: None, ids }
    }
}

/// What a decoder has read of one sequence.
#[derive(Clone, Default)]
pub(crate) struct Cache {
    length: usize,
    layers: Vec<Memory>,
}

impl Stack {
    /// The wanted rows of all `sequences`: `[rows, width]`.
    pub fn forward(&self, sequences: &[Sequence]) -> Result<Tensor> {
        // A thread that takes a few sequences through all the layers keeps them in its own cache, and waits for no other.
        const GROUP_TOKENS: usize = 200;
        let mut held = 0;
        let groups: Vec<&[Sequence]> = sequences
            .chunk_by(|last, _| {
                held += last.ids.len();
                let goes_on = held < GROUP_TOKENS || !self.design.attention.backend.is_fused();
                held *= usize::from(goes_on);
                goes_on
            })
            .collect();
        let results: Result<Vec<_>> =
            groups.into_par_iter().map(|group| self.go_on(group, &mut [], &[])).collect();
        Tensor::cat(&results?, 0)
    }

    /// As [`Self::forward`], with each sequence following what its cache has read, if there are caches.
    pub fn go_on(&self, sequences: &[Sequence], caches: &mut [Cache], source: &[Memory]) -> Result<Tensor> {
        let lengths: Vec<usize> = sequences.iter().map(|sequence| sequence.ids.len()).collect();
        let counts: Vec<usize> = sequences.iter().map(|sequence| sequence.wanted.len()).collect();
        let (mut positions, mut wanted) = (Vec::new(), Vec::new());
        for (at, sequence) in sequences.iter().enumerate() {
            let first = caches.get(at).map_or(0, |cache| cache.length);
            wanted.extend(sequence.wanted.iter().map(|row| (positions.len() + row) as u32));
            positions.extend(first as u32..(first + lengths[at]) as u32);
        }
        for (cache, length) in caches.iter_mut().zip(&lengths) {
            cache.length += length;
            cache.layers.resize_with(self.blocks.len(), Memory::default);
        }
        let wanted = (counts != lengths).then(|| Tensor::new(wanted, self.tokens.device())).transpose()?;
        let rotary = match &self.positions {
            Positions::Rotary(frequencies) => {
                Some(Rotary::new(frequencies, &positions, &self.design.attention.backend)?)
            }
            _ => None,
        };
        let mut x = self.embed(sequences, positions)?;
        for (layer, block) in self.blocks.iter().enumerate() {
            let sight = Sight {
                lengths: &lengths,
                memories: (!caches.is_empty())
                    .then(|| caches.iter_mut().map(|cache| &mut cache.layers[layer]).collect()),
                source: source.get(layer),
                rotary: rotary.as_ref(),
                // Up to the last layer, every row is another's context.
                wanted: wanted
                    .as_ref()
                    .filter(|_| layer + 1 == self.blocks.len())
                    .map(|rows| (rows, &counts[..])),
            };
            x = block.forward(&self.design, &x, sight)?;
        }
        self.last_norm.iter().try_fold(x, |x, norm| norm.forward(&x))
    }

    fn embed(&self, sequences: &[Sequence], positions: Vec<u32>) -> Result<Tensor> {
        let ids = sequences.iter().flat_map(|sequence| sequence.ids.iter().copied()).collect();
        let mut parts = vec![(&self.tokens, ids, self.token_scale)];
        if let Some(table) = &self.segments {
            let is_second = |sequence: &Sequence| {
                let second = sequence.second.unwrap_or(usize::MAX);
                (0..sequence.ids.len()).map(move |at| u32::from(at >= second))
            };
            parts.push((table, sequences.iter().flat_map(is_second).collect(), 1.0));
        }
        if let Positions::Learned(table) = &self.positions {
            parts.push((table, positions, 1.0));
        }
        let x = look_up(&parts, &self.design.attention.backend)?;
        self.first_norm.iter().try_fold(x, |x, norm| norm.forward(&x))
    }

    /// What each layer of this decoder needs of an encoder's output.
    pub fn remember_source(&self, encoded: &Tensor) -> Result<Vec<Memory>> {
        self.blocks.iter().map(|block| block.remember_source(&self.design, encoded)).collect()
    }
}
