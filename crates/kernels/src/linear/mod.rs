//! A linear layer. Its epilogue runs on each tile of the matmul while that tile is still in the cache.

mod float;
mod int8;
mod tiles;

use rayon::prelude::*;

use self::tiles::PackedWeights;
use crate::error::bail;
use crate::matmul::WIDTH_ALIGN;
use crate::softmax::exp_minus_max;
use crate::strided::{OutputBuffer, StridedMatrix};
use crate::{Activation, Backend, Result, Tensor, vectorized};

/// A linear layer, which computes `x Wᵀ + b`.
pub struct Linear {
    in_features: usize,
    out_features: usize,
    implementation: Implementation,
}

enum Implementation {
    Fused(PackedWeights),
    #[cfg(feature = "device")]
    Reference(crate::reference::Linear),
}

/// Elementwise operations that are fused into a [`Linear`] layer. They apply in the order of the fields.
#[derive(Clone, Copy, Default)]
pub struct Epilogue<'a> {
    /// An activation function to apply.
    pub activation: Option<Activation>,
    /// A gate to multiply by.
    pub gate: Option<&'a Tensor>,
    /// A residual to add.
    pub residual: Option<&'a Tensor>,
}

impl Linear {
    /// Creates a layer from a `weight` of shape `[out_features, in_features]` and a `bias` of shape
    /// `[1, out_features]`.
    pub fn new(weight: &Tensor, bias: Option<&Tensor>, backend: &Backend) -> Result<Self> {
        Self::build(weight, bias, backend, false)
    }

    /// Creates a layer whose output feeds a softmax. Each output row may be shifted by a constant, which a
    /// softmax ignores and which allows more accurate int8 quantization.
    pub fn for_logits(weight: &Tensor, bias: Option<&Tensor>, backend: &Backend) -> Result<Self> {
        Self::build(weight, bias, backend, true)
    }

    fn build(weight: &Tensor, bias: Option<&Tensor>, backend: &Backend, is_logits: bool) -> Result<Self> {
        let [out_features, in_features] = weight.dims();
        if out_features == 0 || in_features == 0 || bias.is_some_and(|bias| bias.dims() != [1, out_features])
        {
            bail!(
                "a linear layer cannot have weights {:?} and bias {:?}",
                weight.dims(),
                bias.map(Tensor::dims)
            );
        }
        let implementation = match backend {
            Backend::Fused(precision) => {
                Implementation::Fused(PackedWeights::new(weight, bias, *precision, is_logits)?)
            }
            #[cfg(feature = "device")]
            Backend::Reference(device) => {
                Implementation::Reference(crate::reference::Linear::new(weight, bias, device)?)
            }
        };
        Ok(Self { in_features, out_features, implementation })
    }

    /// Returns the number of output features.
    pub fn out_features(&self) -> usize {
        self.out_features
    }

    /// Maps `[rows, in_features]` to `[rows, out_features]`.
    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.forward_with(x, Epilogue::default())
    }

    /// Like [`Self::forward`], and then applies `epilogue`.
    pub fn forward_with(&self, x: &Tensor, epilogue: Epilogue<'_>) -> Result<Tensor> {
        let num_rows = self.check_input(x)?;
        if [epilogue.gate, epilogue.residual]
            .into_iter()
            .flatten()
            .any(|other| other.dims() != [num_rows, self.out_features])
        {
            bail!("a gate or residual must be [{num_rows}, {}]", self.out_features);
        }
        match &self.implementation {
            Implementation::Fused(packed) => {
                let [gate, residual] =
                    [epilogue.gate, epilogue.residual].map(|one| one.map(Tensor::matrix).transpose());
                self.forward_fused(packed, x.matrix()?, epilogue.activation, gate?, residual?)
            }
            #[cfg(feature = "device")]
            Implementation::Reference(layer) => layer.forward(x, epilogue),
        }
    }

    fn forward_fused(
        &self,
        packed: &PackedWeights,
        x: StridedMatrix<'_>,
        activation: Option<Activation>,
        gate: Option<StridedMatrix<'_>>,
        residual: Option<StridedMatrix<'_>>,
    ) -> Result<Tensor> {
        let fill = |output: &OutputBuffer<'_>| {
            packed.for_each_tile(x, |mut tile| {
                let apply = if packed.is_int8() {
                    Activation::approximate_in_place
                } else {
                    Activation::apply_in_place
                };
                activation.into_iter().for_each(|activation| apply(activation, tile.values));
                let first_column = tile.columns.start;
                vectorized(
                    #[inline(always)]
                    || {
                        for (row, values) in tile.rows() {
                            if let Some(gate) = gate {
                                values
                                    .iter_mut()
                                    .zip(&gate.row(row)[first_column..])
                                    .for_each(|(value, gate)| *value *= gate);
                            }
                            if let Some(residual) = residual {
                                values
                                    .iter_mut()
                                    .zip(&residual.row(row)[first_column..])
                                    .for_each(|(value, residual)| *value += residual);
                            }
                            // SAFETY: tiles do not overlap.
                            unsafe { output.write(row, first_column, values) };
                        }
                    },
                );
            })
        };
        // SAFETY: the tiles cover the result.
        unsafe { OutputBuffer::build(x.num_rows, self.out_features, fill) }
    }

    /// Treats the output as logits, and returns the negative log-probability of each row's target, with shape
    /// `[1, rows]`. It works in chunks, so the full matrix of logits is never held in memory.
    pub fn cross_entropy(&self, x: &Tensor, targets: &[u32]) -> Result<Tensor> {
        if self.check_input(x)? != targets.len()
            || targets.iter().any(|&target| target as usize >= self.out_features)
        {
            bail!("the loss needs a target under {} for each row", self.out_features);
        }
        match &self.implementation {
            Implementation::Fused(packed) => fused_cross_entropy(packed, x.matrix()?, targets),
            #[cfg(feature = "device")]
            Implementation::Reference(layer) => layer.cross_entropy(x, targets),
        }
    }

    /// Validates the shape of `x`, and returns its number of rows.
    fn check_input(&self, x: &Tensor) -> Result<usize> {
        match x.dims() {
            [num_rows @ (1..), width] if width == self.in_features => Ok(num_rows),
            shape => bail!("a linear layer of {} inputs was given {shape:?}", self.in_features),
        }
    }
}

fn fused_cross_entropy(packed: &PackedWeights, x: StridedMatrix<'_>, targets: &[u32]) -> Result<Tensor> {
    // For each block of columns and each row, store the log-sum-exp of the logits, and the target's logit (or
    // 0 if the target is in another block).
    let fill = |output: &OutputBuffer<'_>| {
        packed.for_each_tile(x, |mut tile| {
            let (block, columns) = (tile.block, tile.columns.clone());
            for (row, logits) in tile.padded_rows() {
                let target = targets[row] as usize;
                let target_logit =
                    if columns.contains(&target) { logits[target - columns.start] } else { 0.0 };
                logits[columns.len()..].fill(f32::NEG_INFINITY);
                let (max, sum) = exp_minus_max(logits);
                // SAFETY: only this tile writes this row of this block.
                unsafe { output.write(block, 2 * row, &[max + sum.ln(), target_logit]) };
            }
        })
    };
    // SAFETY: the tiles cover every row of every block.
    let partials = unsafe { OutputBuffer::build(packed.num_blocks(), 2 * x.num_rows, fill)? };
    let partials = partials.matrix()?;
    let loss = |row: usize| {
        let column = |i: usize| (0..partials.num_rows).map(move |block| partials.row(block)[i]);
        let mut log_sums: Vec<f32> = column(2 * row).collect();
        log_sums.resize(partials.num_rows.next_multiple_of(WIDTH_ALIGN), f32::NEG_INFINITY);
        let (max, sum) = exp_minus_max(&mut log_sums);
        max - column(2 * row + 1).sum::<f32>() + sum.ln()
    };
    Tensor::from_vec((0..x.num_rows).into_par_iter().with_min_len(64).map(loss).collect(), [1, x.num_rows])
}
