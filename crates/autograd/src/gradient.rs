//! The gradient of a loss with respect to a model's parameters.

use std::ops::Range;

use gistr_kernels::device::Device;
use rayon::prelude::*;

#[cfg(feature = "device")]
use crate::device::download;
use crate::matrix::{add_scaled, dot};
use crate::{Parameter, Parameters, UpdateRule};

/// The gradient of one tensor. A batch uses few rows of an embedding table, so only the used rows are visited.
pub(crate) struct TensorGrad {
    /// This is empty if the tensor is frozen, or if its gradient is on a device.
    pub values: Vec<f32>,
    #[cfg(feature = "device")]
    pub device_values: Option<candle_core::Tensor>,
    /// This is empty if the tensor is frozen.
    pub is_used: Vec<bool>,
    pub columns: usize,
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
    device: Option<Device>,
}

impl Gradient {
    /// Creates a gradient of zeros for `parameters`.
    pub fn new(parameters: &Parameters) -> Self {
        let parts = parameters.tensors.iter().map(|tensor| {
            let (rows, columns) = (if tensor.lr_scale > 0.0 { tensor.shape[0] } else { 0 }, tensor.shape[1]);
            // A moving average is small, and the host reads it at every step.
            let is_on_host = parameters.device().is_none() || tensor.ema_decay.is_some();
            TensorGrad {
                values: vec![0.0; if is_on_host { rows * columns } else { 0 }],
                #[cfg(feature = "device")]
                device_values: None,
                is_used: vec![false; rows],
                columns,
                is_ema: tensor.ema_decay.is_some(),
                counts_in_norm: tensor.ema_decay.is_none()
                    && matches!(tensor.update_rule, UpdateRule::AdamW { .. }),
            }
        });
        Self { parts: parts.collect(), device: parameters.device().cloned() }
    }

    /// Returns a copy of each tensor's gradient. It is empty for a frozen tensor.
    pub fn to_vecs(&self) -> Vec<Vec<f32>> {
        let copy = |part: &TensorGrad| {
            #[cfg(feature = "device")]
            if let Some((device, values)) = self.device.as_ref().zip(part.device_values.as_ref()) {
                return device
                    .run(|_| download(values))
                    .unwrap_or_else(|| vec![f32::NAN; values.elem_count()]);
            }
            if part.values.is_empty() {
                vec![0.0; part.is_used.len() * part.columns]
            } else {
                part.values.clone()
            }
        };
        self.parts.iter().map(copy).collect()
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

    /// Adds `other` to this gradient, and zeroes `other`. Both must be on the CPU.
    pub fn drain_from(&mut self, other: &mut Self) {
        assert!(self.device.is_none() && other.device.is_none());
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
        #[cfg(feature = "device")]
        if let Some(device) = &self.device {
            let used = self.parts.iter().filter(|part| part.counts_in_norm && part.is_used.contains(&true));
            let tensors = Vec::from_iter(used.filter_map(|part| part.device_values.as_ref()));
            return device.run(|kernels| kernels.sum_of_squares(&tensors)).map_or(f32::NAN, f32::sqrt);
        }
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
