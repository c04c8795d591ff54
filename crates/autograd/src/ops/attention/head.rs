//! One attention head on one sequence, computed in tiles as in FlashAttention (Dao et al. 2022). A tile fits in the
//! cache, and fully masked tiles are skipped. The backward pass recomputes the tiles, so memory is linear in the
//! length.

use std::ops::Range;

use gistr_kernels::{
    DType, MatrixView, OutputMode, PackedMatrix, WIDTH_ALIGN, exp_minus_max, exp_minus_offsets,
};

use super::AttentionMask;
use crate::Matrix;
use crate::matrix::dot;
use crate::ops::linear::add_weight_grad;

/// The number of queries in a tile.
const QUERY_CHUNK: usize = 96;

/// Selects part of a fused projection. The queries are the first columns of their matrix, and the keys and values are
/// the last columns of theirs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Queries,
    Keys,
    Values,
}

pub(super) struct Head {
    pub queries: Range<usize>,
    pub keys: Range<usize>,
    pub index: usize,
    pub head_dim: usize,
    pub width: usize,
    pub mask: AttentionMask,
    pub dtype: DType,
}

fn chunks(length: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..length).step_by(size).map(move |start| start..length.min(start + size))
}

impl Head {
    /// Returns the rows and columns of `all` that hold this head's `part`.
    fn region(&self, part: Part, all: &Matrix) -> (Range<usize>, Range<usize>) {
        let (rows, first) = match part {
            Part::Queries => (&self.queries, 0),
            Part::Keys => (&self.keys, all.columns - 2 * self.width),
            Part::Values => (&self.keys, all.columns - self.width),
        };
        (rows.clone(), first + self.index * self.head_dim..first + (self.index + 1) * self.head_dim)
    }

    fn view_of<'a>(&self, part: Part, all: &'a Matrix, subset: &Range<usize>) -> MatrixView<'a> {
        let (rows, columns) = self.region(part, all);
        all.view().slice(rows.start + subset.start..rows.start + subset.end, columns)
    }

    pub fn write(&self, part: Part, result: &Matrix, all: &mut Matrix) {
        let (rows, columns) = self.region(part, all);
        for (row, values) in rows.zip(result.chunks(self.head_dim)) {
            all.row_mut(row)[columns.clone()].copy_from_slice(values);
        }
    }

    fn scale(&self) -> f32 {
        (self.head_dim as f32).sqrt().recip()
    }

    fn scaled_queries(&self, x: &Matrix) -> Matrix {
        let ((rows, columns), scale) = (self.region(Part::Queries, x), self.scale());
        let mut queries = Matrix::uninit(rows.len(), self.head_dim);
        vectorized!(for (to, row) in queries.chunks_mut(self.head_dim).zip(rows) {
            to.iter_mut().zip(&x.row(row)[columns.clone()]).for_each(|(to, value)| *to = scale * value);
        });
        queries
    }

    /// Splits the keys into blocks. A wide block is faster, but wastes more masked scores where it crosses the
    /// diagonal.
    fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let is_narrow = self.mask != AttentionMask::Full && self.keys.len() <= 1024;
        chunks(self.keys.len(), if is_narrow { 2 * QUERY_CHUNK } else { 4 * QUERY_CHUNK })
    }

    /// Returns how many keys of `block` the mask lets a query attend to.
    fn visible_keys(&self, query: usize, block: &Range<usize>) -> usize {
        self.mask.visible_keys(query).clamp(block.start, block.end) - block.start
    }

    /// Yields each chunk of queries that attends to any key of `block`, with its masked and padded scores.
    fn tiles(
        &self,
        queries: &Matrix,
        memory: &Matrix,
        block: &Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, Matrix)> {
        let keys = PackedMatrix::new(self.view_of(Part::Keys, memory, block).t(), self.dtype);
        let padded = block.len().next_multiple_of(WIDTH_ALIGN);
        chunks(queries.rows, QUERY_CHUNK).filter(|chunk| self.visible_keys(chunk.end - 1, block) > 0).map(
            move |chunk| {
                let mut scores = Matrix::uninit(chunk.len(), padded);
                keys.matmul(
                    queries.view().slice(chunk.clone(), 0..self.head_dim),
                    &mut scores,
                    padded,
                    OutputMode::Overwrite,
                );
                if self.visible_keys(chunk.start, block) < padded {
                    for (query, row) in chunk.clone().zip(scores.chunks_mut(padded)) {
                        row[self.visible_keys(query, block)..].fill(f32::NEG_INFINITY);
                    }
                }
                (chunk, scores)
            },
        )
    }

    /// Returns the output, and the log-sum-exp of each query's scores.
    pub fn forward(&self, x: &Matrix, memory: &Matrix) -> (Matrix, Vec<f32>) {
        let (queries, head_dim) = (self.scaled_queries(x), self.head_dim);
        let (mut y, mut part) =
            (Matrix::zeros(queries.rows, head_dim), Matrix::uninit(QUERY_CHUNK, head_dim));
        // Online softmax: each query has its maximum score so far, and the sum of exponentials relative to it.
        let (mut totals, mut tile_stats) = (vec![(f32::MIN, 0.0); queries.rows], Vec::new());
        for block in self.blocks() {
            let values = PackedMatrix::new(self.view_of(Part::Values, memory, &block), self.dtype);
            for (chunk, mut tile) in self.tiles(&queries, memory, &block) {
                tile_stats.clear();
                tile_stats.extend((0..chunk.len()).map(|row| exp_minus_max(tile.row_mut(row))));
                values.matmul(
                    tile.view().slice(0..chunk.len(), 0..block.len()),
                    &mut part,
                    head_dim,
                    OutputMode::Overwrite,
                );
                vectorized!(for ((query, &(tile_max, sum)), part) in
                    chunk.zip(&tile_stats).zip(part.chunks(head_dim))
                {
                    let (running_max, total) = &mut totals[query];
                    let rescale =
                        if block.start == 0 { 0.0 } else { (-(tile_max - *running_max).abs()).exp() };
                    let (old, new) = if tile_max > *running_max { (rescale, 1.0) } else { (1.0, rescale) };
                    (*running_max, *total) = (running_max.max(tile_max), old * *total + new * sum);
                    y.row_mut(query).iter_mut().zip(part).for_each(|(y, part)| *y = old * *y + new * part);
                });
            }
        }
        vectorized!(for (row, (_, total)) in y.chunks_mut(head_dim).zip(&totals) {
            let inverse = total.recip();
            row.iter_mut().for_each(|y| *y *= inverse);
        });
        (y, totals.iter().map(|(running_max, total)| running_max + total.ln()).collect())
    }

    /// Returns the gradients of the queries, keys and values.
    pub fn backward(&self, [x, memory, y, grad]: [&Matrix; 4], log_sum_exps: &[f32]) -> [Matrix; 3] {
        let (queries, head_dim, dtype) = (self.scaled_queries(x), self.head_dim, self.dtype);
        let (rows, columns) = self.region(Part::Queries, y);
        let deltas = Vec::from_iter(
            rows.map(|row| dot(&y.row(row)[columns.clone()], &grad.row(row)[columns.clone()])),
        );
        let [mut queries_grad, mut keys_grad, mut values_grad] =
            [queries.rows, self.keys.len(), self.keys.len()].map(|rows| Matrix::zeros(rows, head_dim));
        for block in self.blocks() {
            let [keys, values] =
                [self.view_of(Part::Keys, memory, &block), self.view_of(Part::Values, memory, &block).t()]
                    .map(|view| PackedMatrix::new(view, dtype));
            let (length, first) = (block.len(), block.start * head_dim);
            for (chunk, mut tile) in self.tiles(&queries, memory, &block) {
                let (padded, grad) = (tile.columns, self.view_of(Part::Queries, grad, &chunk));
                exp_minus_offsets(&mut tile, padded, &log_sum_exps[chunk.clone()]);
                let probs = tile.view().slice(0..chunk.len(), 0..length);
                add_weight_grad(&mut values_grad[first..], probs, grad, head_dim, dtype);
                let mut scores_grad = Matrix::uninit(chunk.len(), length);
                values.matmul(grad, &mut scores_grad, length, OutputMode::Overwrite);
                vectorized!(for (row, delta) in deltas[chunk.clone()].iter().enumerate() {
                    let pairs = scores_grad.row_mut(row).iter_mut().zip(tile.row(row));
                    pairs.for_each(|(grad, prob)| *grad = prob * (*grad - delta));
                });
                keys.matmul(
                    scores_grad.view(),
                    &mut queries_grad[chunk.start * head_dim..],
                    head_dim,
                    OutputMode::Accumulate,
                );
                let queries = queries.view().slice(chunk, 0..head_dim);
                add_weight_grad(&mut keys_grad[first..], scores_grad.view(), queries, head_dim, dtype);
            }
        }
        let scale = self.scale();
        vectorized!(queries_grad.iter_mut().for_each(|grad| *grad *= scale));
        [queries_grad, keys_grad, values_grad]
    }
}
