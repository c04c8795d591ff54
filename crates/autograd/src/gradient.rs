//! The gradient of a loss with respect to a model's parameters.

use std::ops::Range;

use rayon::prelude::*;

use crate::matrix::{add_scaled, dot};
use crate::{Parameter, Parameters, UpdateRule};

/// The gradient of one tensor. A batch uses few rows of an embedding table, so only the used rows are visited.
pub(crate) struct TensorGrad {
    pub values: Vec<f32>,
    is_used: Vec<bool>,
    columns: usize,
    /// Whether the values are a step's sums for an exponential moving average, and not a gradient.
    pub is_ema: bool,
    counts_in_norm: bool,
}

impl TensorGrad {
    /// The ranges of `values` that may be nonzero.
    pub fn used(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let ranges = self.is_used.chunk_by(|a, b| a == b).filter_map(|rows| {
            let start = end;
            end += rows.len() * self.columns;
            rows[0].then_some(start..end)
        });
        ranges.collect()
    }

    pub fn clear(&mut self) {
        self.used().into_iter().for_each(|range| self.values[range].fill(0.0));
        self.is_used.fill(false);
    }
}

/// The accumulated gradient of every trainable tensor.
pub struct Gradient {
    pub(crate) parts: Vec<TensorGrad>,
}

impl Gradient {
    /// Creates a gradient of zeros for `parameters`.
    pub fn new(parameters: &Parameters) -> Self {
        let parts = parameters.tensors.iter().map(|tensor| {
            let (rows, columns) = (if tensor.lr_scale > 0.0 { tensor.shape[0] } else { 0 }, tensor.shape[1]);
            TensorGrad {
                values: vec![0.0; rows * columns],
                is_used: vec![false; rows],
                columns,
                is_ema: tensor.ema_decay.is_some(),
                counts_in_norm: tensor.ema_decay.is_none()
                    && matches!(tensor.update_rule, UpdateRule::AdamW { .. }),
            }
        });
        Self { parts: parts.collect() }
    }

    /// Marks a whole tensor as used and returns its gradient, or `None` if the tensor is frozen.
    pub(crate) fn get_mut(&mut self, parameter: Parameter) -> Option<&mut [f32]> {
        let part = &mut self.parts[parameter.0];
        part.is_used.fill(true);
        (!part.values.is_empty()).then_some(&mut part.values)
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, parameter: Parameter, row: usize) -> &mut [f32] {
        let part = &mut self.parts[parameter.0];
        part.is_used[row] = true;
        &mut part.values[row * part.columns..][..part.columns]
    }

    /// Adds `other` to this gradient, and zeroes `other`.
    pub fn drain_from(&mut self, other: &mut Self) {
        self.parts.par_iter_mut().zip(&mut other.parts).with_max_len(1).for_each(|(part, other)| {
            for range in other.used() {
                vectorized!(add_scaled(&mut part.values[range.clone()], &other.values[range], 1.0));
            }
            part.is_used.iter_mut().zip(&other.is_used).for_each(|(is_used, other)| *is_used |= other);
            other.clear();
        });
    }

    /// The L2 norm over all tensors that Adam updates.
    pub fn norm(&self) -> f32 {
        let square = |part: &TensorGrad| {
            let mut sum = 0.0;
            vectorized!(for range in part.used() {
                sum += f64::from(dot(&part.values[range.clone()], &part.values[range]));
            });
            sum
        };
        let squares: Vec<f64> =
            self.parts.par_iter().with_max_len(1).filter(|part| part.counts_in_norm).map(square).collect();
        squares.iter().sum::<f64>().sqrt() as f32
    }
}
