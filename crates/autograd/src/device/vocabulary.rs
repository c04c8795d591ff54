//! An output projection with the softmax over a large vocabulary. It takes a chunk of rows at a time, to bound memory.

use std::ops::Range;

use candle_core::{DType, Result, Tensor};
use gistr_kernels::device::{Kernels, log_softmax};

use super::{DeviceTape, download, upload, upload_ids};
use crate::{Parameter, Var};

/// The number of logits in a chunk.
const MAX_LOGITS: usize = 1 << 27;

impl DeviceTape<'_, '_> {
    /// Calls `visit` with each chunk's rows, its part of `x` ready for a matmul, and its logits without the bias.
    fn for_chunks<T>(
        self,
        kernels: &dyn Kernels,
        x: &Var,
        weight: Parameter,
        mut visit: impl FnMut(Range<usize>, &Tensor, Tensor) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (parameters, all) = (self.tape.parameters, x.tensor(kernels)?);
        let (size, weights) =
            (MAX_LOGITS.div_ceil(parameters[weight].shape[0]), parameters[weight].on_device(kernels)?);
        let chunk = |start: usize| {
            let rows = start..x.rows.min(start + size);
            let x = kernels.round(&all.narrow(0, start, rows.len())?, parameters.dtype)?;
            visit(rows, &x, kernels.matmul(&x, &weights.rounded.t()?, None)?)
        };
        (0..x.rows).step_by(size).map(chunk).collect()
    }

    pub fn linear_cross_entropy(self, x: &Var, weight: Parameter, bias: Parameter, targets: &[u32]) -> Var {
        let (parameters, slot, needs_grad) =
            (self.tape.parameters, x.slot, self.tape.needs_grad(&[x], &[weight, bias]));
        self.record(
            [1, 1],
            needs_grad,
            |kernels| {
                let (weights, biases) =
                    (parameters[weight].on_device(kernels)?, &parameters[bias].on_device(kernels)?.values);
                let zeros = || Result::Ok([weights.values.zeros_like()?, biases.zeros_like()?]);
                let (mut x_grads, mut sums) = (Vec::new(), needs_grad.then(zeros).transpose()?);
                let losses = self.for_chunks(kernels, x, weight, |rows, x, mut logits| {
                    let losses =
                        kernels.cross_entropy(&mut logits, biases, &upload_ids(kernels, &targets[rows])?)?;
                    if let Some([weight_grad, bias_grad]) = &mut sums {
                        let grad = kernels.round_and_sum_rows(&logits, parameters.dtype, bias_grad)?;
                        x_grads.push(kernels.matmul(&grad, &weights.rounded, None)?);
                        kernels.add_matmul(weight_grad, &grad.t()?, x)?;
                    }
                    Ok(losses)
                })?;
                Ok((Tensor::cat(&losses, 0)?.sum_keepdim(0)?, (x_grads, sums)))
            },
            move |(x_grads, sums), grad, grads| {
                grads.add(slot, Tensor::cat(&x_grads, 0)?.broadcast_mul(&grad)?)?;
                let mut each = [weight, bias].into_iter().zip(sums.into_iter().flatten());
                each.try_for_each(|(parameter, sum)| {
                    grads.add_to_weight(parameter, &sum.broadcast_mul(&grad)?)
                })
            },
        )
    }

    pub fn cross_entropy_per_row(
        self,
        x: &Var,
        weight: Parameter,
        bias: Parameter,
        targets: &[u32],
    ) -> Vec<f32> {
        let losses = self.device.run(|kernels| {
            let biases = &self.tape.parameters[bias].on_device(kernels)?.values;
            self.for_chunks(kernels, x, weight, |rows, _, mut logits| {
                download(&kernels.cross_entropy(
                    &mut logits,
                    biases,
                    &upload_ids(kernels, &targets[rows])?,
                )?)
            })
        });
        losses.map_or_else(|| vec![f32::NAN; x.rows], |chunks| chunks.concat())
    }

    /// Applies `then` to each chunk's rows and probabilities, and copies its results to the host.
    fn map_probs<T: candle_core::WithDType>(
        self,
        x: &Var,
        [weight, bias]: [Parameter; 2],
        then: impl Fn(&dyn Kernels, Range<usize>, Tensor) -> Result<Tensor>,
    ) -> Option<Vec<T>> {
        let results = self.device.run(|kernels| {
            let biases = &self.tape.parameters[bias].on_device(kernels)?.values;
            self.for_chunks(kernels, x, weight, |rows, _, logits| {
                download(&then(kernels, rows, log_softmax(&logits.broadcast_add(biases)?)?.exp()?)?)
            })
        });
        results.map(|chunks| chunks.concat())
    }

    /// Returns all rows' probabilities.
    pub fn probs(self, x: &Var, weight: Parameter, bias: Parameter) -> Vec<f32> {
        let probs = self.map_probs(x, [weight, bias], |_, _, probs| Ok(probs));
        probs.unwrap_or_else(|| vec![f32::NAN; x.rows * self.tape.parameters[weight].shape[0]])
    }

    pub fn sample_per_row(self, x: &Var, weight: Parameter, bias: Parameter, uniforms: &[f32]) -> Vec<u32> {
        // candle's cumulative sum is a matmul by a triangle, so it is taken within blocks and then over them.
        const BLOCK: usize = 64;
        let vocab_size = self.tape.parameters[weight].shape[0];
        let ids = self.map_probs(x, [weight, bias], |kernels, rows, probs| {
            let blocks = probs.pad_with_zeros(1, 0, vocab_size.next_multiple_of(BLOCK) - vocab_size)?;
            let within = blocks.reshape(((), BLOCK))?.cumsum(1)?.reshape((rows.len(), (), BLOCK))?;
            let totals = within.narrow(2, BLOCK - 1, 1)?.squeeze(2)?.contiguous()?;
            let points = upload(kernels, &uniforms[rows.clone()], [rows.len(), 1])?;
            let remaining = points.broadcast_sub(&(totals.cumsum(1)? - totals)?)?.unsqueeze(2)?;
            within.broadcast_le(&remaining)?.to_dtype(DType::F32)?.flatten_from(1)?.sum(1)
        });
        ids.unwrap_or_else(|| vec![0.0; x.rows])
            .into_iter()
            .map(|id: f32| (id as u32).min(vocab_size as u32 - 1))
            .collect()
    }
}
