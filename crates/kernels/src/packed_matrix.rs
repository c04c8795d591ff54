//! Matmul on f32 slices. Either operand may be transposed, as the backward pass requires.

use std::cell::Cell;
use std::ops::Range;

use rayon::prelude::*;

use crate::bf16::Bf16;
use crate::matmul::{CacheLine, PANEL_WIDTH, Panels, WIDTH_ALIGN, matmul, matmul_transposed};
use crate::strided::{StridedMatrix, chunk_ranges};
use crate::vectorized;

/// A multiple of the microkernel's row count on every instruction set.
const TILE_ROWS: usize = 48;
/// Blocks of the right-hand side are sized to stay in the L2 cache while a task multiplies its rows by them.
const BLOCK_DEPTH: usize = 384;
const BLOCK_WIDTH: usize = 128;
const TASK_ROWS: usize = 4 * TILE_ROWS;

/// A borrowed row-major matrix, or its transpose.
#[derive(Clone, Copy)]
pub struct MatrixView<'a> {
    stored: StridedMatrix<'a>,
    is_transposed: bool,
}

impl<'a> MatrixView<'a> {
    /// Views `data` as a contiguous row-major matrix.
    pub fn new(data: &'a [f32], rows: usize, columns: usize) -> Self {
        Self {
            stored: StridedMatrix { data, num_rows: rows, width: columns, stride: columns },
            is_transposed: false,
        }
    }

    /// Returns the transpose, without copying.
    #[must_use]
    pub fn t(self) -> Self {
        Self { is_transposed: !self.is_transposed, ..self }
    }

    /// Returns the submatrix with the given rows and columns, without copying.
    #[must_use]
    pub fn slice(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let (rows, columns) = if self.is_transposed { (columns, rows) } else { (rows, columns) };
        Self { stored: self.stored.slice(rows, columns), ..self }
    }

    fn shape(self) -> (usize, usize) {
        let StridedMatrix { num_rows, width, .. } = self.stored;
        if self.is_transposed { (width, num_rows) } else { (num_rows, width) }
    }
}

/// How a matmul writes its result to the output.
#[derive(Clone, Copy)]
pub enum OutputMode<'a> {
    /// `out = result`
    Overwrite,
    /// `out = result + bias`, with the bias added to every row.
    AddBias(&'a [f32]),
    /// `out += result`
    Accumulate,
}

/// The precision at which a matmul reads its operands. Accumulation is always in f32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DType {
    /// The operands are not rounded.
    #[default]
    F32,
    /// The operands are rounded to bf16 if the CPU has bf16 instructions. Otherwise this is the same as
    /// `F32`.
    Bf16,
}

/// The right-hand side of a matmul, packed into the panels that the microkernel reads.
#[derive(Clone, Default)]
pub struct PackedMatrix {
    lines: Vec<CacheLine>,
    depth: usize,
    width: usize,
    /// Set if `lines` holds pairs of bf16 values, which halves the packed depth.
    bf16: Option<Bf16>,
}

impl PackedMatrix {
    /// Packs `matrix` for multiplication at the precision of `dtype`.
    pub fn new(matrix: MatrixView<'_>, dtype: DType) -> Self {
        let mut packed = Self::default();
        packed.repack(matrix, dtype);
        packed
    }

    /// Replaces the contents with `matrix`, reusing the allocation.
    pub fn repack(&mut self, matrix: MatrixView<'_>, dtype: DType) {
        thread_local!(static SCRATCH: Cell<Vec<f32>> = const { Cell::new(Vec::new()) });
        (self.depth, self.width) = matrix.shape();
        self.bf16 = Bf16::detect().filter(|_| dtype == DType::Bf16 && self.depth * self.width > 0);
        let Some(bf16) = self.bf16 else { return self.pack_panels(matrix) };
        let mut scratch = SCRATCH.take();
        scratch.resize(scratch.len().max(self.depth.div_ceil(2) * self.width), 0.0);
        self.pack_panels(MatrixView {
            stored: bf16.pack_pairs(matrix.stored, !matrix.is_transposed, &mut scratch),
            ..matrix
        });
        SCRATCH.set(scratch);
    }

    fn pack_panels(&mut self, matrix: MatrixView<'_>) {
        let ((depth, width), stored) = (matrix.shape(), matrix.stored);
        let needed = width.next_multiple_of(WIDTH_ALIGN) / PANEL_WIDTH * depth;
        self.lines.resize(needed.max(self.lines.len()), CacheLine::default());
        self.lines[width / PANEL_WIDTH * depth..needed].fill(CacheLine::default());
        // Pack a few rows at a time, so that they are still in the cache when the next panel reads them.
        for row_range in chunk_ranges(0..depth, if matrix.is_transposed { 256 } else { 16 }) {
            for (panel, columns) in chunk_ranges(0..width, PANEL_WIDTH).enumerate() {
                let lines = &mut self.lines[panel * depth..][row_range.clone()];
                if matrix.is_transposed {
                    for (lane, column) in columns.enumerate().take(PANEL_WIDTH) {
                        let values = &stored.row(column)[row_range.clone()];
                        lines.iter_mut().zip(values).for_each(|(line, &value)| line.0[lane] = value);
                    }
                    continue;
                }
                for (line, row) in lines.iter_mut().zip(row_range.clone()) {
                    let values = &stored.row(row)[columns.clone()];
                    match values.try_into() {
                        Ok(full) => line.0 = full,
                        Err(_) => line.0[..values.len()].copy_from_slice(values),
                    }
                }
            }
        }
    }

    /// Computes `lhs * self` and writes it to `out`, whose rows start `stride` elements apart.
    ///
    /// Rows are divided among threads. The order of summation does not depend on how they are divided.
    pub fn matmul(&self, lhs: MatrixView<'_>, out: &mut [f32], stride: usize, mode: OutputMode<'_>) {
        let (num_rows, depth) = lhs.shape();
        assert!(depth == self.depth && depth > 0 && self.width <= stride);
        if num_rows <= TASK_ROWS {
            return self.matmul_serial(lhs, out, stride, mode);
        }
        let rows_per_task = num_rows.div_ceil(num_rows.div_ceil(TASK_ROWS)).next_multiple_of(TILE_ROWS / 4);
        let tasks =
            out.par_chunks_mut(rows_per_task * stride).take(num_rows.div_ceil(rows_per_task)).enumerate();
        tasks.for_each(|(task, out)| {
            let rows = task * rows_per_task..num_rows.min((task + 1) * rows_per_task);
            self.matmul_serial(lhs.slice(rows, 0..depth), out, stride, mode);
        });
    }

    fn matmul_serial(&self, lhs: MatrixView<'_>, out: &mut [f32], stride: usize, mode: OutputMode<'_>) {
        thread_local!(static SCRATCH: Cell<Vec<f32>> = const { Cell::new(Vec::new()) });
        let mut scratch = SCRATCH.take();
        scratch.resize(TILE_ROWS * BLOCK_WIDTH + TASK_ROWS * BLOCK_DEPTH, 0.0);
        let (tile, buffers) = scratch.split_at_mut(TILE_ROWS * BLOCK_WIDTH);
        let tiles = chunk_ranges(0..lhs.shape().0, TILE_ROWS);
        let values_per_lane = if self.bf16.is_some() { 2 } else { 1 };
        let depth = self.depth.div_ceil(values_per_lane);
        for depths in chunk_ranges(0..depth, depth.div_ceil(depth.div_ceil(BLOCK_DEPTH))) {
            let mode = if depths.start == 0 { mode } else { OutputMode::Accumulate };
            let depth_range = values_per_lane * depths.start..self.depth.min(values_per_lane * depths.end);
            let mut lhs_tiles = [lhs.stored; TASK_ROWS / TILE_ROWS];
            let buffers = buffers.chunks_mut(TILE_ROWS * BLOCK_DEPTH);
            for ((rows, buffer), lhs_tile) in tiles.clone().zip(buffers).zip(&mut lhs_tiles) {
                *lhs_tile = self.prepare_lhs_tile(lhs.slice(rows, depth_range.clone()), buffer);
            }
            for columns in chunk_ranges(0..self.width, BLOCK_WIDTH) {
                let width = columns.len().next_multiple_of(WIDTH_ALIGN);
                let lines = &self.lines[columns.start / PANEL_WIDTH * depth + depths.start..];
                let rhs = Panels { lines, panel_stride: depth, row_stride: 1, width };
                for (rows, lhs_tile) in tiles.clone().zip(lhs_tiles) {
                    match (self.bf16, lhs.is_transposed) {
                        (None, false) => matmul(lhs_tile, rhs, tile),
                        (None, true) => matmul_transposed(lhs_tile, rhs, tile),
                        (Some(bf16), false) => bf16.matmul::<false>(lhs_tile, rhs, tile),
                        (Some(bf16), true) => bf16.matmul::<true>(lhs_tile, rhs, tile),
                    }
                    let sums = StridedMatrix {
                        data: tile,
                        num_rows: rows.len(),
                        width: columns.len(),
                        stride: width,
                    };
                    store(sums, &mut out[rows.start * stride + columns.start..], stride, mode, columns.start);
                }
            }
        }
        SCRATCH.set(scratch);
    }

    /// Returns a tile of the left-hand side in the layout that the microkernel reads, copying it into
    /// `buffer` if necessary.
    fn prepare_lhs_tile<'a>(&self, tile: MatrixView<'a>, buffer: &'a mut [f32]) -> StridedMatrix<'a> {
        let stored = tile.stored;
        match self.bf16 {
            Some(bf16) => bf16.pack_pairs(stored, tile.is_transposed, buffer),
            // A transposed tile is read column by column. Copy its rows close together, because a large
            // stride would evict them from the cache.
            None if tile.is_transposed => {
                for (i, buffer) in buffer.chunks_mut(TILE_ROWS).take(stored.num_rows).enumerate() {
                    buffer[..stored.width].copy_from_slice(stored.row(i));
                }
                StridedMatrix { data: buffer, stride: TILE_ROWS, ..stored }
            }
            None => stored,
        }
    }
}

/// Writes a tile of results to `out` as `mode` specifies.
fn store(sums: StridedMatrix<'_>, out: &mut [f32], stride: usize, mode: OutputMode<'_>, first_column: usize) {
    vectorized(
        #[inline(always)]
        || {
            for row in 0..sums.num_rows {
                let elements = out[row * stride..][..sums.width].iter_mut().zip(sums.row(row));
                match mode {
                    OutputMode::Overwrite => elements.for_each(|(out, sum)| *out = *sum),
                    OutputMode::Accumulate => elements.for_each(|(out, sum)| *out += sum),
                    OutputMode::AddBias(bias) => {
                        elements.zip(&bias[first_column..]).for_each(|((out, sum), bias)| *out = sum + bias)
                    }
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matmul_is_exact_with_transposes_and_across_block_boundaries() {
        let integers = |len: usize, period: usize| (0..len).map(|i| (i * 7 % period) as f32 - 3.0).collect();
        let mut packed = PackedMatrix::default();
        for (rows, depth, columns) in [(205, 781, 150), (1, 1, 1), (7, 33, 17)] {
            let (a, b, bias): (Vec<f32>, Vec<f32>, Vec<f32>) =
                (integers(rows * depth, 11), integers(depth * columns, 13), integers(columns, 5));
            // Small integers are exact in bf16 too.
            for (is_transposed, dtype) in
                [DType::F32, DType::Bf16].into_iter().flat_map(|dtype| [(false, dtype), (true, dtype)])
            {
                let view = |data, rows, columns| match is_transposed {
                    true => MatrixView::new(data, columns, rows).t(),
                    false => MatrixView::new(data, rows, columns),
                };
                let get = |data: &[f32], row, column, rows, columns| match is_transposed {
                    true => data[column * rows + row],
                    false => data[row * columns + column],
                };
                packed.repack(view(&b, depth, columns), dtype);
                let mut out = vec![f32::NAN; rows * columns];
                packed.matmul(view(&a, rows, depth), &mut out, columns, OutputMode::AddBias(&bias));
                packed.matmul(view(&a, rows, depth), &mut out, columns, OutputMode::Accumulate);
                for (index, &found) in out.iter().enumerate() {
                    let (row, column) = (index / columns, index % columns);
                    let term = |k| get(&a, row, k, rows, depth) * get(&b, k, column, depth, columns);
                    assert_eq!(found, bias[column] + 2.0 * (0..depth).map(term).sum::<f32>());
                }
            }
        }
    }

    #[test]
    fn only_bf16_rounds_and_it_rounds_to_nearest() {
        let value = [1.0 + 3.0 / 512.0];
        let square = |dtype| {
            let (view, mut out) = (MatrixView::new(&value, 1, 1), [0.0]);
            PackedMatrix::new(view, dtype).matmul(view, &mut out, 1, OutputMode::Overwrite);
            out[0]
        };
        let rounded = if Bf16::detect().is_some() { 1.0 + 1.0 / 128.0 } else { value[0] };
        assert_eq!([square(DType::F32), square(DType::Bf16)], [value[0] * value[0], rounded * rounded]);
    }
}
