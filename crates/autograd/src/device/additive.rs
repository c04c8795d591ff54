//! Additive attention. Neighbouring queries with the same keys are computed together, as one dense block.

use std::ops::Range;

use candle_core::{Result, Tensor};
use gistr_kernels::device::log_softmax;

use super::DeviceTape;
use crate::{KeyRanges, Parameter, Var};

/// A run of queries that attend to the same keys.
#[derive(Clone)]
pub(super) struct Block {
    queries: Range<usize>,
    keys: Range<usize>,
    /// The index of its first score.
    start: usize,
}

impl Block {
    pub fn all(key_ranges: &KeyRanges) -> Vec<Self> {
        let (mut query, mut start) = (0, 0);
        let block = |same: &KeyRanges| {
            let block = Self { queries: query..query + same.len(), keys: same[0].clone(), start };
            (query, start) = (block.queries.end, start + same.len() * block.keys.len());
            block
        };
        key_ranges.chunk_by(|a, b| a == b).map(block).collect()
    }

    /// Returns this block's part of a column of scores, as `[queries, keys]`.
    pub fn scores(&self, all: &Tensor) -> Result<Tensor> {
        let shape = (self.queries.len(), self.keys.len());
        all.narrow(0, self.start, shape.0 * shape.1)?.reshape(shape)
    }
}

/// Concatenates the rows that `compute` returns for each block.
pub(super) fn for_blocks(blocks: &[Block], compute: impl Fn(&Block) -> Result<Tensor>) -> Result<Tensor> {
    Tensor::cat(&blocks.iter().map(compute).collect::<Result<Vec<_>>>()?, 0)
}

impl DeviceTape<'_, '_> {
    pub fn additive_scores(self, queries: &Var, keys: &Var, v: Parameter, key_ranges: &KeyRanges) -> Var {
        // Each block is a node of its own, so that the backward pass holds the tanh of only one at a time.
        let scores = Block::all(key_ranges).into_iter().map(|block| {
            let shape = [block.queries.len() * block.keys.len(), 1];
            let (queries, keys) = (self.narrow(queries, 0, block.queries), self.narrow(keys, 0, block.keys));
            self.differentiate(shape, &[&queries, &keys], &[v], |x| {
                x[0].unsqueeze(1)?
                    .broadcast_add(&x[1].unsqueeze(0)?)?
                    .tanh()?
                    .flatten_to(1)?
                    .matmul(&x[2].t()?)
            })
        });
        self.tape.concat_rows(&Vec::from_iter(scores))
    }

    pub fn attention_pool(self, scores: &Var, values: &Var, key_ranges: &KeyRanges) -> Var {
        let blocks = Block::all(key_ranges);
        self.differentiate([key_ranges.len(), values.columns], &[scores, values], &[], move |x| {
            for_blocks(&blocks, |block| {
                log_softmax(&block.scores(&x[0])?)?
                    .exp()?
                    .matmul(&x[1].narrow(0, block.keys.start, block.keys.len())?.contiguous()?)
            })
        })
    }
}
