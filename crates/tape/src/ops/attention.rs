//! Multi-head self-attention. The chances are made a band of queries at a time, and made again going back, so memory
//! grows with a sequence's length and not with its square.

use std::ops::Range;

use gistr_kernels::{Digits, Factor, Onto, STEP, View};
use rayon::prelude::*;

use super::linear::add_weight_slope;
use super::{softmax, stretches};
use crate::matrix::dot;
use crate::{Matrix, Tape, Var};

const BAND: usize = 96;

impl Tape<'_> {
    /// `[rows, 3 * width]`, the queries, keys and values side by side, to `[rows, width]`. Each row sees all of its own
    /// sequence.
    pub fn attend(&self, x: &Var, heads: usize, lengths: &[usize]) -> Var {
        let (width, size) = (x.columns / 3, x.columns / 3 / heads);
        let digits = self.parameters.digits;
        let of_sequence = |rows: Range<usize>| {
            (0..heads).map(move |at| Head { rows: rows.clone(), at, size, width, digits })
        };
        let tasks: Vec<Head> = stretches(lengths).flat_map(of_sequence).collect();
        let (mut y, all): (_, &Matrix) = (Matrix::stale(x.rows, width), x);
        let results: Vec<_> = tasks.par_iter().map(|head| head.forward(all)).collect();
        tasks.iter().zip(results).for_each(|(head, result)| head.put(&result, &mut y, 0));
        let x = x.clone();
        self.record(y, self.follows(&[&x], &[]), move |slope, slopes| {
            let (mut of_x, all): (_, &Matrix) = (Matrix::stale(x.rows, x.columns), &x);
            let results: Vec<_> = tasks.par_iter().map(|head| head.backward(all, &slope)).collect();
            for (head, results) in tasks.iter().zip(results) {
                results.iter().enumerate().for_each(|(third, result)| head.put(result, &mut of_x, third));
            }
            slopes.add(x.slot, of_x);
        })
    }
}

/// One head of one sequence.
struct Head {
    rows: Range<usize>,
    at: usize,
    size: usize,
    width: usize,
    digits: Digits,
}

impl Head {
    fn columns(&self, third: usize) -> Range<usize> {
        let start = third * self.width + self.at * self.size;
        start..start + self.size
    }

    fn of<'a>(&self, x: &'a Matrix, third: usize) -> View<'a> {
        x.view().part(self.rows.clone(), self.columns(third))
    }

    fn put(&self, result: &Matrix, all: &mut Matrix, third: usize) {
        for (row, values) in self.rows.clone().zip(result.chunks(self.size)) {
            all.row_mut(row)[self.columns(third)].copy_from_slice(values);
        }
    }

    fn scale(&self) -> f32 {
        (self.size as f32).sqrt().recip()
    }

    /// Calls `take` with each band of queries and its chances, whose rows are padded.
    fn each_band(&self, x: &Matrix, mut take: impl FnMut(Range<usize>, &Matrix)) {
        let (length, keys, scale) =
            (self.rows.len(), Factor::new(self.of(x, 1).t(), self.digits), self.scale());
        let padded = length.next_multiple_of(STEP);
        for start in (0..length).step_by(BAND) {
            let band = start..length.min(start + BAND);
            let mut chances = Matrix::stale(band.len(), padded);
            keys.times(self.of(x, 0).part(band.clone(), 0..self.size), &mut chances, padded, Onto::Nothing);
            for row in chances.chunks_mut(padded) {
                wide!(row[..length].iter_mut().for_each(|score| *score *= scale));
                softmax(row, length);
            }
            take(band, &chances);
        }
    }

    fn forward(&self, x: &Matrix) -> Matrix {
        let (length, size) = (self.rows.len(), self.size);
        let (values, mut y) = (Factor::new(self.of(x, 2), self.digits), Matrix::stale(length, size));
        self.each_band(x, |band, chances| {
            values.times(
                chances.view().part(0..band.len(), 0..length),
                &mut y[band.start * size..],
                size,
                Onto::Nothing,
            );
        });
        y
    }

    /// The slopes of the queries, keys and values.
    fn backward(&self, x: &Matrix, slope: &Matrix) -> [Matrix; 3] {
        let (length, size, scale) = (self.rows.len(), self.size, self.scale());
        let (keys, values) =
            (Factor::new(self.of(x, 1), self.digits), Factor::new(self.of(x, 2).t(), self.digits));
        let [mut of_queries, mut of_keys, mut of_values] = [(); 3].map(|()| Matrix::zeros(length, size));
        self.each_band(x, |band, chances| {
            let [slope, queries] = [slope, x].map(|all| self.of(all, 0).part(band.clone(), 0..size));
            add_weight_slope(
                &mut of_values,
                chances.view().part(0..band.len(), 0..length),
                slope,
                size,
                self.digits,
            );
            let mut of_scores = Matrix::stale(band.len(), length);
            values.times(slope, &mut of_scores, length, Onto::Nothing);
            wide!(for row in 0..band.len() {
                let (slopes, chances) = (of_scores.row_mut(row), &chances.row(row)[..length]);
                let mean = dot(slopes, chances);
                slopes
                    .iter_mut()
                    .zip(chances)
                    .for_each(|(slope, chance)| *slope = scale * chance * (*slope - mean));
            });
            keys.times(of_scores.view(), &mut of_queries[band.start * size..], size, Onto::Nothing);
            add_weight_slope(&mut of_keys, of_scores.view(), queries, size, self.digits);
        });
        [of_queries, of_keys, of_values]
    }
}
