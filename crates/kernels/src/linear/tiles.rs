//! Shares a product out among threads, a tile at a time.

use std::cell::Cell;
use std::ops::Range;

use candle_core::{Result, Tensor};
use rayon::prelude::*;

use super::{float, int8};
use crate::Precision;
use crate::product::{PANEL, STEP};
use crate::rows::{Rows, pieces, with_rows};

/// A multiple of the rows that every instruction set takes at once.
const TILE_ROWS: usize = 48;
/// One task runs this many rows past a block of weights.
const TASK_ROWS: usize = 5 * TILE_ROWS;
/// A block of weights stays in the second-level cache while the rows pass.
const BLOCK_BYTES: usize = 256 << 10;
const WIDEST_BLOCK: usize = 128;

/// A layer's weights, in blocks of output columns.
pub(super) struct Packed {
    weights: Weights,
    bias: Option<Vec<f32>>,
    columns: Vec<Range<usize>>,
}

enum Weights {
    Float(Vec<float::Block>),
    Int8(int8::Weights),
}

/// Part of a product, with the bias added.
pub(super) struct Tile<'a> {
    pub block: usize,
    pub columns: Range<usize>,
    first_row: usize,
    /// Its rows, each padded to a multiple of [`STEP`].
    pub values: &'a mut [f32],
}

impl Tile<'_> {
    pub fn rows(&mut self) -> impl Iterator<Item = (usize, &mut [f32])> {
        let width = self.columns.len();
        self.padded_rows().map(move |(at, row)| (at, &mut row[..width]))
    }

    pub fn padded_rows(&mut self) -> impl Iterator<Item = (usize, &mut [f32])> {
        (self.first_row..).zip(self.values.chunks_mut(self.columns.len().next_multiple_of(STEP)))
    }
}

impl Packed {
    pub fn new(
        weight: &Tensor,
        bias: Option<&Tensor>,
        precision: Precision,
        is_logits: bool,
    ) -> Result<Self> {
        let (outputs, inputs) = weight.dims2()?;
        // A few labels take no time, and their rounding would go straight into the result.
        let precision = if outputs < PANEL { Precision::F32 } else { precision };
        let column_bytes = inputs * if precision == Precision::Int8 { 1 } else { 4 };
        let width = (BLOCK_BYTES / column_bytes / STEP * STEP).clamp(STEP, WIDEST_BLOCK);
        let columns: Vec<_> = pieces(0..outputs, width).collect();
        let weights = with_rows(weight, |weight| {
            let blocks: Vec<Rows<'_>> =
                columns.iter().map(|block| weight.part(block.clone(), 0..inputs)).collect();
            Ok(match precision {
                Precision::F32 => Weights::Float(blocks.into_par_iter().map(float::Block::new).collect()),
                Precision::Int8 => Weights::Int8(int8::Weights::new(weight, &blocks, is_logits)),
            })
        })?;
        Ok(Self { weights, bias: bias.map(Tensor::to_vec1).transpose()?, columns })
    }

    pub fn blocks(&self) -> usize {
        self.columns.len()
    }

    /// Calls `take` with tiles that cover the product once.
    pub fn for_each_tile(&self, x: Rows<'_>, take: impl Fn(Tile<'_>) + Sync) -> Result<()> {
        match &self.weights {
            Weights::Float(blocks) => self.run(x.count, take, |block, rows, out| {
                blocks[block].multiply(x.part(rows, 0..x.width), out);
                Ok(())
            }),
            Weights::Int8(weights) => {
                let bands: Vec<_> = pieces(0..x.count, TILE_ROWS).collect();
                let quantize = |rows| weights.quantize(x.part(rows, 0..x.width));
                let bands: Vec<_> = bands.into_par_iter().map(quantize).collect();
                self.run(x.count, take, |block, rows, out| {
                    weights.multiply(block, &bands[rows.start / TILE_ROWS], out)
                })
            }
        }
    }

    fn run(
        &self,
        count: usize,
        take: impl Fn(Tile<'_>) + Sync,
        multiply: impl Fn(usize, Range<usize>, &mut [f32]) -> Result<()> + Sync,
    ) -> Result<()> {
        thread_local!(static SCRATCH: Cell<Vec<f32>> = const { Cell::new(Vec::new()) });
        let per_block = count.div_ceil(TASK_ROWS);
        (0..self.blocks() * per_block).into_par_iter().try_for_each(|task| {
            let (block, first) = (task / per_block, task % per_block * TASK_ROWS);
            let columns = &self.columns[block];
            let mut scratch = SCRATCH.take();
            scratch.resize(TILE_ROWS * WIDEST_BLOCK, 0.0);
            for rows in pieces(first..count.min(first + TASK_ROWS), TILE_ROWS) {
                let values = &mut scratch[..rows.len() * columns.len().next_multiple_of(STEP)];
                multiply(block, rows.clone(), values)?;
                let mut tile = Tile { block, columns: columns.clone(), first_row: rows.start, values };
                if let Some(bias) = &self.bias {
                    for (_, row) in tile.rows() {
                        row.iter_mut().zip(&bias[columns.start..]).for_each(|(value, bias)| *value += bias);
                    }
                }
                take(tile);
            }
            SCRATCH.set(scratch);
            Ok(())
        })
    }
}
