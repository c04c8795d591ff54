//! The slope of a loss along each weight.

use std::ops::Range;

use rayon::prelude::*;

use crate::matrix::{add_scaled, dot};
use crate::{Parameter, Parameters};

/// The slopes of one tensor. A batch uses few rows of a table of words, so only the used ones are ever visited.
pub(crate) struct Part {
    pub values: Vec<f32>,
    is_used: Vec<bool>,
    columns: usize,
    /// Whether they are a step's sums for a moving average, and no slopes.
    pub is_tally: bool,
}

impl Part {
    /// The stretches of `values` that may not be 0.
    pub fn used(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let stretches = self.is_used.chunk_by(|a, b| a == b).filter_map(|rows| {
            let start = end;
            end += rows.len() * self.columns;
            rows[0].then_some(start..end)
        });
        stretches.collect()
    }

    pub fn clear(&mut self) {
        self.used().into_iter().for_each(|stretch| self.values[stretch].fill(0.0));
        self.is_used.fill(false);
    }
}

/// A sum of slopes for each weight that is not frozen.
pub struct Gradient {
    pub(crate) parts: Vec<Part>,
}

impl Gradient {
    /// All 0.
    pub fn new(parameters: &Parameters) -> Self {
        let parts = parameters.tensors.iter().map(|tensor| {
            let (rows, columns) = (if tensor.pace > 0.0 { tensor.shape[0] } else { 0 }, tensor.shape[1]);
            Part {
                values: vec![0.0; rows * columns],
                is_used: vec![false; rows],
                columns,
                is_tally: tensor.inertia.is_some(),
            }
        });
        Self { parts: parts.collect() }
    }

    /// `None` if it is frozen.
    pub(crate) fn of(&mut self, parameter: Parameter) -> Option<&mut [f32]> {
        let part = &mut self.parts[parameter.0];
        part.is_used.fill(true);
        (!part.values.is_empty()).then_some(&mut part.values)
    }

    #[inline(always)]
    pub(crate) fn row_of(&mut self, parameter: Parameter, row: usize) -> &mut [f32] {
        let part = &mut self.parts[parameter.0];
        part.is_used[row] = true;
        &mut part.values[row * part.columns..][..part.columns]
    }

    /// Moves all of `other` into this.
    pub fn absorb(&mut self, other: &mut Self) {
        self.parts.par_iter_mut().zip(&mut other.parts).with_max_len(1).for_each(|(part, other)| {
            for stretch in other.used() {
                wide!(add_scaled(&mut part.values[stretch.clone()], &other.values[stretch], 1.0));
            }
            part.is_used.iter_mut().zip(&other.is_used).for_each(|(is_used, other)| *is_used |= other);
            other.clear();
        });
    }

    /// Its length as one vector.
    pub fn norm(&self) -> f32 {
        let square = |part: &Part| {
            let mut sum = 0.0;
            wide!(for stretch in part.used() {
                sum += f64::from(dot(&part.values[stretch.clone()], &part.values[stretch]));
            });
            sum
        };
        let squares: Vec<f64> =
            self.parts.par_iter().with_max_len(1).filter(|part| !part.is_tally).map(square).collect();
        squares.iter().sum::<f64>().sqrt() as f32
    }
}
