//! The product of plain f32 slices, with either side transposed, as gradients need it.

use std::cell::Cell;
use std::ops::Range;

use rayon::prelude::*;

use crate::bf16::Bf16;
use crate::product::{Line, PANEL, Panels, STEP, multiply, multiply_transposed};
use crate::rows::{Rows, pieces};
use crate::vectorized;

/// A multiple of the rows that every instruction set takes at once.
const TILE_ROWS: usize = 48;
/// A block of the right-hand side stays in the second-level cache while a task's rows pass.
const BLOCK_DEPTH: usize = 384;
const BLOCK_WIDTH: usize = 128;
const TASK_ROWS: usize = 4 * TILE_ROWS;

/// A matrix in a slice, or its transpose.
#[derive(Clone, Copy)]
pub struct View<'a> {
    stored: Rows<'a>,
    is_transposed: bool,
}

impl<'a> View<'a> {
    /// `data` has the rows one after another.
    pub fn new(data: &'a [f32], rows: usize, columns: usize) -> Self {
        Self { stored: Rows { data, count: rows, width: columns, stride: columns }, is_transposed: false }
    }

    /// Its transpose.
    #[must_use]
    pub fn t(self) -> Self {
        Self { is_transposed: !self.is_transposed, ..self }
    }

    /// Some of its rows and columns.
    #[must_use]
    pub fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let (rows, columns) = if self.is_transposed { (columns, rows) } else { (rows, columns) };
        Self { stored: self.stored.part(rows, columns), ..self }
    }

    fn shape(self) -> (usize, usize) {
        let Rows { count, width, .. } = self.stored;
        if self.is_transposed { (width, count) } else { (count, width) }
    }
}

/// What a product is added to.
#[derive(Clone, Copy)]
pub enum Onto<'a> {
    /// Nothing: it replaces the output.
    Nothing,
    /// This row, in each row.
    Row(&'a [f32]),
    /// What the output holds.
    Itself,
}

/// How exactly the two sides of a product are read. Sums are in f32 either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Digits {
    /// As they are.
    #[default]
    F32,
    /// Rounded to bf16 on a processor that multiplies those, and as they are on any other.
    Bf16,
}

/// The right-hand side of a product, laid out for it.
#[derive(Clone, Default)]
pub struct Factor {
    lines: Vec<Line>,
    depth: usize,
    width: usize,
    /// With it, `lines` hold pairs, and are half as deep.
    pairs: Option<Bf16>,
}

impl Factor {
    /// Lays out `matrix`.
    pub fn new(matrix: View<'_>, digits: Digits) -> Self {
        let mut factor = Self::default();
        factor.set(matrix, digits);
        factor
    }

    /// Lays out `matrix` in the same memory.
    pub fn set(&mut self, matrix: View<'_>, digits: Digits) {
        thread_local!(static SCRATCH: Cell<Vec<f32>> = const { Cell::new(Vec::new()) });
        (self.depth, self.width) = matrix.shape();
        self.pairs = Bf16::detect().filter(|_| digits == Digits::Bf16 && self.depth * self.width > 0);
        let Some(pairs) = self.pairs else { return self.lay_out(matrix) };
        let mut scratch = SCRATCH.take();
        scratch.resize(scratch.len().max(self.depth.div_ceil(2) * self.width), 0.0);
        self.lay_out(View {
            stored: pairs.pair_up(matrix.stored, !matrix.is_transposed, &mut scratch),
            ..matrix
        });
        SCRATCH.set(scratch);
    }

    fn lay_out(&mut self, matrix: View<'_>) {
        let ((depth, width), stored) = (matrix.shape(), matrix.stored);
        let needed = width.next_multiple_of(STEP) / PANEL * depth;
        self.lines.resize(needed.max(self.lines.len()), Line::default());
        self.lines[width / PANEL * depth..needed].fill(Line::default());
        // A stretch of rows at a time, so that what is read is still in the cache for the next panel.
        for stretch in pieces(0..depth, if matrix.is_transposed { 256 } else { 16 }) {
            for (panel, columns) in pieces(0..width, PANEL).enumerate() {
                let lines = &mut self.lines[panel * depth..][stretch.clone()];
                if matrix.is_transposed {
                    for (lane, column) in columns.enumerate().take(PANEL) {
                        let values = &stored.row(column)[stretch.clone()];
                        lines.iter_mut().zip(values).for_each(|(line, &value)| line.0[lane] = value);
                    }
                    continue;
                }
                for (line, row) in lines.iter_mut().zip(stretch.clone()) {
                    let values = &stored.row(row)[columns.clone()];
                    match values.try_into() {
                        Ok(whole) => line.0 = whole,
                        Err(_) => line.0[..values.len()].copy_from_slice(values),
                    }
                }
            }
        }
    }

    /// Puts `left` times this in `out`, whose rows start `stride` apart. Rows are shared out among threads, and no
    /// sum's order depends on that.
    pub fn times(&self, left: View<'_>, out: &mut [f32], stride: usize, onto: Onto<'_>) {
        let (count, depth) = left.shape();
        assert!(depth == self.depth && depth > 0 && self.width <= stride);
        if count <= TASK_ROWS {
            return self.times_on_this_thread(left, out, stride, onto);
        }
        let size = count.div_ceil(count.div_ceil(TASK_ROWS)).next_multiple_of(TILE_ROWS / 4);
        let tasks = out.par_chunks_mut(size * stride).take(count.div_ceil(size)).enumerate();
        tasks.for_each(|(task, out)| {
            let rows = task * size..count.min((task + 1) * size);
            self.times_on_this_thread(left.part(rows, 0..depth), out, stride, onto);
        });
    }

    fn times_on_this_thread(&self, left: View<'_>, out: &mut [f32], stride: usize, onto: Onto<'_>) {
        thread_local!(static SCRATCH: Cell<Vec<f32>> = const { Cell::new(Vec::new()) });
        let mut scratch = SCRATCH.take();
        scratch.resize(TILE_ROWS * BLOCK_WIDTH + TASK_ROWS * BLOCK_DEPTH, 0.0);
        let (tile, copies) = scratch.split_at_mut(TILE_ROWS * BLOCK_WIDTH);
        let tiles = pieces(0..left.shape().0, TILE_ROWS);
        let per_line = if self.pairs.is_some() { 2 } else { 1 };
        let depth = self.depth.div_ceil(per_line);
        for depths in pieces(0..depth, depth.div_ceil(depth.div_ceil(BLOCK_DEPTH))) {
            let onto = if depths.start == 0 { onto } else { Onto::Itself };
            let along = per_line * depths.start..self.depth.min(per_line * depths.end);
            let mut lefts = [left.stored; TASK_ROWS / TILE_ROWS];
            let copies = copies.chunks_mut(TILE_ROWS * BLOCK_DEPTH);
            for ((rows, copy), ready) in tiles.clone().zip(copies).zip(&mut lefts) {
                *ready = self.make_ready(left.part(rows, along.clone()), copy);
            }
            for columns in pieces(0..self.width, BLOCK_WIDTH) {
                let width = columns.len().next_multiple_of(STEP);
                let lines = &self.lines[columns.start / PANEL * depth + depths.start..];
                let right = Panels { lines, panel_stride: depth, row_stride: 1, width };
                for (rows, ready) in tiles.clone().zip(lefts) {
                    match (self.pairs, left.is_transposed) {
                        (None, false) => multiply(ready, right, tile),
                        (None, true) => multiply_transposed(ready, right, tile),
                        (Some(pairs), false) => pairs.multiply::<false>(ready, right, tile),
                        (Some(pairs), true) => pairs.multiply::<true>(ready, right, tile),
                    }
                    let sums = Rows { data: tile, count: rows.len(), width: columns.len(), stride: width };
                    store(sums, &mut out[rows.start * stride + columns.start..], stride, onto, columns.start);
                }
            }
        }
        SCRATCH.set(scratch);
    }

    /// A tile of the left-hand side, as the product reads it.
    fn make_ready<'a>(&self, tile: View<'a>, copy: &'a mut [f32]) -> Rows<'a> {
        let stored = tile.stored;
        match self.pairs {
            Some(pairs) => pairs.pair_up(stored, tile.is_transposed, copy),
            // A transpose is read down its columns, which far-apart rows would push out of the cache.
            None if tile.is_transposed => {
                for (at, copy) in copy.chunks_mut(TILE_ROWS).take(stored.count).enumerate() {
                    copy[..stored.width].copy_from_slice(stored.row(at));
                }
                Rows { data: copy, stride: TILE_ROWS, ..stored }
            }
            None => stored,
        }
    }
}

fn store(sums: Rows<'_>, out: &mut [f32], stride: usize, onto: Onto<'_>, first_column: usize) {
    vectorized(
        #[inline(always)]
        || {
            for row in 0..sums.count {
                let pairs = out[row * stride..][..sums.width].iter_mut().zip(sums.row(row));
                match onto {
                    Onto::Nothing => pairs.for_each(|(out, sum)| *out = *sum),
                    Onto::Itself => pairs.for_each(|(out, sum)| *out += sum),
                    Onto::Row(added) => {
                        pairs.zip(&added[first_column..]).for_each(|((out, sum), added)| *out = sum + added)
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
    fn each_side_may_be_transposed_and_the_shapes_may_cross_every_block() {
        let whole =
            |count: usize, period: usize| (0..count).map(|at| (at * 7 % period) as f32 - 3.0).collect();
        let mut factor = Factor::default();
        for (rows, depth, columns) in [(205, 781, 150), (1, 1, 1), (7, 33, 17)] {
            let (a, b, bias): (Vec<f32>, Vec<f32>, Vec<f32>) =
                (whole(rows * depth, 11), whole(depth * columns, 13), whole(columns, 5));
            // Small whole numbers are exact in bf16 too.
            for (is_transposed, digits) in
                [Digits::F32, Digits::Bf16].into_iter().flat_map(|digits| [(false, digits), (true, digits)])
            {
                let view = |data, rows, columns| match is_transposed {
                    true => View::new(data, columns, rows).t(),
                    false => View::new(data, rows, columns),
                };
                let at = |data: &[f32], row, column, rows, columns| match is_transposed {
                    true => data[column * rows + row],
                    false => data[row * columns + column],
                };
                factor.set(view(&b, depth, columns), digits);
                let mut out = vec![f32::NAN; rows * columns];
                factor.times(view(&a, rows, depth), &mut out, columns, Onto::Row(&bias));
                factor.times(view(&a, rows, depth), &mut out, columns, Onto::Itself);
                for (index, &found) in out.iter().enumerate() {
                    let (row, column) = (index / columns, index % columns);
                    let term = |k| at(&a, row, k, rows, depth) * at(&b, k, column, depth, columns);
                    assert_eq!(found, bias[column] + 2.0 * (0..depth).map(term).sum::<f32>());
                }
            }
        }
    }

    #[test]
    fn only_bf16_rounds_and_to_the_nearest() {
        let fine = [1.0 + 3.0 / 512.0];
        let square = |digits| {
            let (view, mut out) = (View::new(&fine, 1, 1), [0.0]);
            Factor::new(view, digits).times(view, &mut out, 1, Onto::Nothing);
            out[0]
        };
        let read = if Bf16::detect().is_some() { 1.0 + 1.0 / 128.0 } else { fine[0] };
        assert_eq!([square(Digits::F32), square(Digits::Bf16)], [fine[0] * fine[0], read * read]);
    }
}
