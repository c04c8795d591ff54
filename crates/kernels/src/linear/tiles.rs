//! Splits a linear layer's matmul into tiles and runs them in parallel.

use std::cell::Cell;
use std::ops::Range;

use rayon::prelude::*;

use super::{float, int8};
use crate::matmul::{PANEL_WIDTH, WIDTH_ALIGN};
use crate::strided::{StridedMatrix, chunk_ranges};
use crate::{Precision, Result, Tensor, vectorized};

/// A multiple of the microkernel's row count on every instruction set.
const TILE_ROWS: usize = 48;
/// The number of input rows that one task multiplies by a block of weights.
const TASK_ROWS: usize = 5 * TILE_ROWS;
/// Blocks of weights are sized to stay in the L2 cache while a task multiplies its rows by them.
const BLOCK_BYTES: usize = 256 << 10;
const MAX_BLOCK_WIDTH: usize = 128;

/// A layer's weights, in blocks of output columns.
pub(super) struct PackedWeights {
    weights: Weights,
    bias: Option<Vec<f32>>,
    columns: Vec<Range<usize>>,
}

enum Weights {
    F32(Vec<float::F32Block>),
    Int8(int8::QuantizedWeights),
}

/// A rectangle of the matmul's output, with the bias already added.
pub(super) struct Tile<'a> {
    pub block: usize,
    pub columns: Range<usize>,
    first_row: usize,
    /// The tile's rows, each padded to a multiple of [`WIDTH_ALIGN`].
    pub values: &'a mut [f32],
}

impl Tile<'_> {
    pub fn rows(&mut self) -> impl Iterator<Item = (usize, &mut [f32])> {
        let width = self.columns.len();
        self.padded_rows().map(move |(i, row)| (i, &mut row[..width]))
    }

    pub fn padded_rows(&mut self) -> impl Iterator<Item = (usize, &mut [f32])> {
        (self.first_row..).zip(self.values.chunks_mut(self.columns.len().next_multiple_of(WIDTH_ALIGN)))
    }
}

impl PackedWeights {
    pub fn new(
        weight: &Tensor,
        bias: Option<&Tensor>,
        precision: Precision,
        is_logits: bool,
    ) -> Result<Self> {
        let ([out_features, in_features], weight) = (weight.dims(), weight.matrix()?);
        // Do not quantize a small classifier head: it takes no time, and its rounding error would go straight
        // into the result.
        let precision = if out_features < PANEL_WIDTH { Precision::F32 } else { precision };
        let column_bytes = in_features * if precision == Precision::Int8 { 1 } else { 4 };
        let width =
            (BLOCK_BYTES / column_bytes / WIDTH_ALIGN * WIDTH_ALIGN).clamp(WIDTH_ALIGN, MAX_BLOCK_WIDTH);
        let columns: Vec<_> = chunk_ranges(0..out_features, width).collect();
        let blocks: Vec<StridedMatrix<'_>> =
            columns.iter().map(|block| weight.slice(block.clone(), 0..in_features)).collect();
        let weights = match precision {
            Precision::F32 => Weights::F32(blocks.into_par_iter().map(float::F32Block::new).collect()),
            Precision::Int8 => Weights::Int8(int8::QuantizedWeights::new(weight, &blocks, is_logits)),
        };
        Ok(Self { weights, bias: bias.map(Tensor::to_vec).transpose()?, columns })
    }

    pub fn is_int8(&self) -> bool {
        matches!(self.weights, Weights::Int8(_))
    }

    pub fn num_blocks(&self) -> usize {
        self.columns.len()
    }

    /// Multiplies `x` by the weights, and calls `on_tile` with tiles that cover the output exactly once.
    pub fn for_each_tile(&self, x: StridedMatrix<'_>, on_tile: impl Fn(Tile<'_>) + Sync) -> Result<()> {
        match &self.weights {
            Weights::F32(blocks) => self.run(x.num_rows, on_tile, |block, rows, out| {
                blocks[block].matmul(x.slice(rows, 0..x.width), out);
                Ok(())
            }),
            Weights::Int8(weights) => {
                let row_blocks: Vec<_> = chunk_ranges(0..x.num_rows, TILE_ROWS).collect();
                let quantize = |rows| weights.quantize(x.slice(rows, 0..x.width));
                let row_blocks: Vec<_> = row_blocks.into_par_iter().map(quantize).collect();
                self.run(x.num_rows, on_tile, |block, rows, out| {
                    weights.matmul(block, &row_blocks[rows.start / TILE_ROWS], out)
                })
            }
        }
    }

    fn run(
        &self,
        num_rows: usize,
        on_tile: impl Fn(Tile<'_>) + Sync,
        matmul: impl Fn(usize, Range<usize>, &mut [f32]) -> Result<()> + Sync,
    ) -> Result<()> {
        thread_local!(static SCRATCH: Cell<Vec<f32>> = const { Cell::new(Vec::new()) });
        let tasks_per_block = num_rows.div_ceil(TASK_ROWS);
        (0..self.num_blocks() * tasks_per_block).into_par_iter().try_for_each(|task| {
            let (block, first_row) = (task / tasks_per_block, task % tasks_per_block * TASK_ROWS);
            let columns = &self.columns[block];
            let mut scratch = SCRATCH.take();
            scratch.resize(TILE_ROWS * MAX_BLOCK_WIDTH, 0.0);
            for rows in chunk_ranges(first_row..num_rows.min(first_row + TASK_ROWS), TILE_ROWS) {
                let values = &mut scratch[..rows.len() * columns.len().next_multiple_of(WIDTH_ALIGN)];
                matmul(block, rows.clone(), values)?;
                let mut tile = Tile { block, columns: columns.clone(), first_row: rows.start, values };
                if let Some(bias) = &self.bias {
                    vectorized(
                        #[inline(always)]
                        || {
                            for (_, row) in tile.rows() {
                                row.iter_mut()
                                    .zip(&bias[columns.start..])
                                    .for_each(|(value, bias)| *value += bias);
                            }
                        },
                    );
                }
                on_tile(tile);
            }
            SCRATCH.set(scratch);
            Ok(())
        })
    }
}
