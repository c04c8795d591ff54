//! One head of one sequence, a tile of scores at a time (Dao et al. 2022). A tile stays in the cache, one that is all
//! masked is never made, and each is made again going back, so memory grows with the length and not with its square.

use std::ops::Range;

use gistr_kernels::{Digits, Factor, Onto, STEP, View, exponentials, exponentials_under};

use super::Sight;
use crate::Matrix;
use crate::matrix::dot;
use crate::ops::linear::add_weight_slope;

/// The queries of a tile.
const BAND: usize = 96;

/// The queries are the first columns of their matrix, and the keys and values the last of theirs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Queries,
    Keys,
    Values,
}

pub(super) struct Head {
    pub queries: Range<usize>,
    pub keys: Range<usize>,
    pub at: usize,
    pub size: usize,
    pub width: usize,
    pub sight: Sight,
    pub digits: Digits,
}

fn pieces(length: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..length).step_by(size).map(move |start| start..length.min(start + size))
}

impl Head {
    /// Its rows and columns of `all`.
    fn place(&self, part: Part, all: &Matrix) -> (Range<usize>, Range<usize>) {
        let (rows, first) = match part {
            Part::Queries => (&self.queries, 0),
            Part::Keys => (&self.keys, all.columns - 2 * self.width),
            Part::Values => (&self.keys, all.columns - self.width),
        };
        (rows.clone(), first + self.at * self.size..first + (self.at + 1) * self.size)
    }

    fn of<'a>(&self, part: Part, all: &'a Matrix, some: &Range<usize>) -> View<'a> {
        let (rows, columns) = self.place(part, all);
        all.view().part(rows.start + some.start..rows.start + some.end, columns)
    }

    pub fn put(&self, part: Part, result: &Matrix, all: &mut Matrix) {
        let (rows, columns) = self.place(part, all);
        for (row, values) in rows.zip(result.chunks(self.size)) {
            all.row_mut(row)[columns.clone()].copy_from_slice(values);
        }
    }

    fn scale(&self) -> f32 {
        (self.size as f32).sqrt().recip()
    }

    fn scaled_queries(&self, x: &Matrix) -> Matrix {
        let ((rows, columns), scale) = (self.place(Part::Queries, x), self.scale());
        let mut queries = Matrix::stale(rows.len(), self.size);
        wide!(for (to, row) in queries.chunks_mut(self.size).zip(rows) {
            to.iter_mut().zip(&x.row(row)[columns.clone()]).for_each(|(to, value)| *to = scale * value);
        });
        queries
    }

    /// The keys of each tile. A wide one is quicker, but has more masked scores where it crosses the diagonal.
    fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let is_narrow = self.sight != Sight::All && self.keys.len() <= 1024;
        pieces(self.keys.len(), if is_narrow { 2 * BAND } else { 4 * BAND })
    }

    /// How many keys of `block` a query sees.
    fn seen(&self, query: usize, block: &Range<usize>) -> usize {
        let end = match self.sight {
            Sight::All => block.end,
            Sight::Past => query + 1,
            Sight::Strided(stride) => query / stride + 1,
        };
        end.clamp(block.start, block.end) - block.start
    }

    /// Each band of queries that sees any of `block`, and its scores, which are masked and padded.
    fn tiles(
        &self,
        queries: &Matrix,
        memory: &Matrix,
        block: &Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, Matrix)> {
        let keys = Factor::new(self.of(Part::Keys, memory, block).t(), self.digits);
        let padded = block.len().next_multiple_of(STEP);
        pieces(queries.rows, BAND).filter(|band| self.seen(band.end - 1, block) > 0).map(move |band| {
            let mut scores = Matrix::stale(band.len(), padded);
            keys.times(queries.view().part(band.clone(), 0..self.size), &mut scores, padded, Onto::Nothing);
            if self.seen(band.start, block) < padded {
                for (query, row) in band.clone().zip(scores.chunks_mut(padded)) {
                    row[self.seen(query, block)..].fill(f32::NEG_INFINITY);
                }
            }
            (band, scores)
        })
    }

    /// The result, and for each query the logarithm of what its softmax divides by.
    pub fn forward(&self, x: &Matrix, memory: &Matrix) -> (Matrix, Vec<f32>) {
        let (queries, size) = (self.scaled_queries(x), self.size);
        let (mut y, mut part) = (Matrix::zeros(queries.rows, size), Matrix::stale(BAND, size));
        // For each query, its highest score so far and the sum of the exponentials under that.
        let (mut totals, mut own) = (vec![(f32::MIN, 0.0); queries.rows], Vec::new());
        for block in self.blocks() {
            let values = Factor::new(self.of(Part::Values, memory, &block), self.digits);
            for (band, mut tile) in self.tiles(&queries, memory, &block) {
                own.clear();
                own.extend((0..band.len()).map(|row| exponentials(tile.row_mut(row))));
                values.times(tile.view().part(0..band.len(), 0..block.len()), &mut part, size, Onto::Nothing);
                wide!(for ((query, &(top, sum)), part) in band.zip(&own).zip(part.chunks(size)) {
                    let (most, total) = &mut totals[query];
                    let lower = if block.start == 0 { 0.0 } else { (-(top - *most).abs()).exp() };
                    let (old, new) = if top > *most { (lower, 1.0) } else { (1.0, lower) };
                    (*most, *total) = (most.max(top), old * *total + new * sum);
                    y.row_mut(query).iter_mut().zip(part).for_each(|(y, part)| *y = old * *y + new * part);
                });
            }
        }
        wide!(for (row, (_, total)) in y.chunks_mut(size).zip(&totals) {
            let share = total.recip();
            row.iter_mut().for_each(|y| *y *= share);
        });
        (y, totals.iter().map(|(most, total)| most + total.ln()).collect())
    }

    /// The slopes of the queries, keys and values.
    pub fn backward(&self, [x, memory, y, slope]: [&Matrix; 4], tops: &[f32]) -> [Matrix; 3] {
        let (queries, size, digits) = (self.scaled_queries(x), self.size, self.digits);
        let (rows, columns) = self.place(Part::Queries, y);
        let means = Vec::from_iter(
            rows.map(|row| dot(&y.row(row)[columns.clone()], &slope.row(row)[columns.clone()])),
        );
        let [mut of_queries, mut of_keys, mut of_values] =
            [queries.rows, self.keys.len(), self.keys.len()].map(|rows| Matrix::zeros(rows, size));
        for block in self.blocks() {
            let [keys, values] =
                [self.of(Part::Keys, memory, &block), self.of(Part::Values, memory, &block).t()]
                    .map(|view| Factor::new(view, digits));
            let (length, first) = (block.len(), block.start * size);
            for (band, mut tile) in self.tiles(&queries, memory, &block) {
                let (padded, slope) = (tile.columns, self.of(Part::Queries, slope, &band));
                exponentials_under(&mut tile, padded, &tops[band.clone()]);
                let chances = tile.view().part(0..band.len(), 0..length);
                add_weight_slope(&mut of_values[first..], chances, slope, size, digits);
                let mut of_scores = Matrix::stale(band.len(), length);
                values.times(slope, &mut of_scores, length, Onto::Nothing);
                wide!(for (row, mean) in means[band.clone()].iter().enumerate() {
                    let pairs = of_scores.row_mut(row).iter_mut().zip(tile.row(row));
                    pairs.for_each(|(slope, chance)| *slope = chance * (*slope - mean));
                });
                keys.times(of_scores.view(), &mut of_queries[band.start * size..], size, Onto::Itself);
                let queries = queries.view().part(band, 0..size);
                add_weight_slope(&mut of_keys[first..], of_scores.view(), queries, size, digits);
            }
        }
        let scale = self.scale();
        wide!(of_queries.iter_mut().for_each(|slope| *slope *= scale));
        [of_queries, of_keys, of_values]
    }
}
