//! The operations that are worth a fused kernel, each with its reference implementation.

use candle_core::{Device, Result, Tensor};

use super::formulas::{log_softmax, lstm_cell, normalize_rows, vjp};
use super::{AdamStep, dropout_mask};
use super::{Attended, AttentionPattern};
use crate::DType;

/// The tensors of one Adam update, which all have the same shape.
pub struct AdamTensors<'a> {
    /// The weights to update.
    pub weights: &'a mut Tensor,
    /// What [`Kernels::round`] returned for the weights. It is updated too.
    pub rounded: &'a mut Tensor,
    /// The first and second moments.
    pub moments: &'a mut [Tensor; 2],
    /// The gradient, which is zeroed.
    pub grad: &'a mut Tensor,
    /// A `[rows, 1]` mask of `u8`. If it is given, only the rows where it is 1 change.
    pub used_rows: Option<Tensor>,
}

/// The operations of one device.
///
/// A tensor that is passed by `&mut` may be overwritten in place, so it must not share its storage with another.
pub trait Kernels: Send + Sync {
    /// Returns the device that holds the tensors.
    fn device(&self) -> &Device;

    /// Creates a matrix of zeros.
    fn zeros(&self, shape: [usize; 2]) -> Result<Tensor> {
        Tensor::zeros(&shape, candle_core::DType::F32, self.device())
    }

    /// Prepares `x` as an input of [`Self::matmul`]. Only a fused implementation rounds it to `dtype`.
    fn round(&self, x: &Tensor, _dtype: DType) -> Result<Tensor> {
        x.contiguous()
    }

    /// Like [`Self::round`], and also adds every row of `x` to `sum`, as the gradient of a bias needs.
    fn round_and_sum_rows(&self, x: &Tensor, dtype: DType, sum: &mut Tensor) -> Result<Tensor> {
        *sum = (&*sum + x.sum_keepdim(0)?)?;
        self.round(x, dtype)
    }

    /// Computes `a b`, plus `bias` on each row. Each factor comes from [`Self::round`], and may be transposed.
    fn matmul(&self, a: &Tensor, b: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        let product = a.matmul(b)?;
        bias.map_or(Ok(product.clone()), |bias| product.broadcast_add(bias))
    }

    /// Adds `a b` to `sum`.
    fn add_matmul(&self, sum: &mut Tensor, a: &Tensor, b: &Tensor) -> Result<()> {
        *sum = (&*sum + a.matmul(b)?)?;
        Ok(())
    }

    /// Selects `rows` of `x`.
    fn gather(&self, x: &Tensor, rows: &Tensor) -> Result<Tensor> {
        x.contiguous()?.index_select(rows, 0)
    }

    /// Adds row `i` of `x` to row `rows[i]` of `sum`.
    fn scatter_add(&self, sum: &mut Tensor, rows: &Tensor, x: &Tensor) -> Result<()> {
        *sum = sum.index_add(rows, &x.contiguous()?, 0)?;
        Ok(())
    }

    /// Multiplies `x` by the [`dropout_mask`] of this seed.
    fn dropout(&self, x: &Tensor, seed: u32, probability: f32) -> Result<Tensor> {
        let mask = (0..x.elem_count()).map(dropout_mask(seed, probability));
        x * Tensor::from_iter(mask, x.device())?.reshape(x.shape())?
    }

    /// The exact GELU.
    fn gelu(&self, x: &Tensor) -> Result<Tensor> {
        x.gelu_erf()
    }

    /// Returns the gradient of GELU's input.
    fn gelu_backward(&self, x: &Tensor, grad: &Tensor) -> Result<Tensor> {
        Ok(vjp(std::slice::from_ref(x), grad, |x| x[0].gelu_erf())?.remove(0))
    }

    /// Normalizes each row, and applies `gain` and `bias`.
    fn layer_norm(&self, x: &Tensor, [gain, bias]: [&Tensor; 2], epsilon: f32) -> Result<Tensor> {
        normalize_rows(x, epsilon)?.broadcast_mul(gain)?.broadcast_add(bias)
    }

    /// Returns the gradient of a layer norm's input, and adds those of its gain and bias to `sums`.
    fn layer_norm_backward(
        &self,
        [x, gain, grad]: [&Tensor; 3],
        epsilon: f32,
        [gain_sum, bias_sum]: [&mut Tensor; 2],
    ) -> Result<Tensor> {
        let mut grads =
            vjp(&[x.clone(), gain.clone()], grad, |x| normalize_rows(&x[0], epsilon)?.broadcast_mul(&x[1]))?;
        (*gain_sum, *bias_sum) = ((&*gain_sum + &grads[1])?, (&*bias_sum + grad.sum_keepdim(0)?)?);
        Ok(grads.remove(0))
    }

    /// Returns an LSTM's new hidden state and cell state. `gates` has the pre-activations of the input, forget and
    /// output gates, and then of the candidate.
    fn lstm_cell(&self, gates: &Tensor, cell: &Tensor) -> Result<[Tensor; 2]> {
        lstm_cell(gates, cell)
    }

    /// Returns the gradients of `gates` and `cell`, given those of the two results of [`Self::lstm_cell`].
    fn lstm_cell_backward(&self, gates: &Tensor, cell: &Tensor, grads: [&Tensor; 2]) -> Result<[Tensor; 2]> {
        let stacked = |x: &[Tensor]| Tensor::cat(&lstm_cell(&x[0], &x[1])?, 0);
        let grads = vjp(&[gates.clone(), cell.clone()], &Tensor::cat(&grads, 0)?, stacked)?;
        Ok([grads[0].clone(), grads[1].clone()])
    }

    /// Returns the cross-entropy of each row of `logits + bias` against its target, as a column. It replaces `logits` by
    /// their gradient.
    fn cross_entropy(&self, logits: &mut Tensor, bias: &Tensor, targets: &Tensor) -> Result<Tensor> {
        let (log_probs, targets) = (log_softmax(&logits.broadcast_add(bias)?)?, targets.unsqueeze(1)?);
        let target_log_probs = log_probs.gather(&targets, 1)?;
        *logits = log_probs.exp()?.scatter_add(&targets, &target_log_probs.ones_like()?.neg()?, 1)?;
        target_log_probs.neg()
    }

    /// Multi-head attention. A fused implementation rounds the inputs of its matmuls to `dtype`.
    fn attention(&self, inputs: &[Tensor], pattern: &AttentionPattern, _dtype: DType) -> Result<Attended> {
        pattern.forward(inputs)
    }

    /// Returns the gradient of each input of [`Self::attention`].
    fn attention_backward(
        &self,
        attended: &Attended,
        pattern: &AttentionPattern,
        grad: &Tensor,
    ) -> Result<Vec<Tensor>> {
        pattern.backward(&attended.inputs, grad)
    }

    /// Returns the sum of the squares of all elements of `tensors`.
    fn sum_of_squares(&self, tensors: &[&Tensor]) -> Result<f32> {
        let zero = Tensor::new(0f32, self.device())?;
        tensors.iter().try_fold(zero, |sum, x| sum + x.sqr()?.sum(1)?.sum(0)?)?.to_scalar()
    }

    /// Takes one AdamW step.
    fn adam(&self, tensors: AdamTensors<'_>, step: AdamStep) -> Result<()> {
        let AdamTensors { weights, rounded, moments: [first, second], grad, used_rows } = tensors;
        let scaled = (&*grad * f64::from(step.grad_scale))?;
        let average =
            |old: &Tensor, new: &Tensor, beta: f32| old * f64::from(beta) + (new * f64::from(1.0 - beta))?;
        let (mean, square) =
            (average(first, &scaled, step.betas[0])?, average(second, &scaled.sqr()?, step.betas[1])?);
        let change = ((&mean / (square.sqrt()? + f64::from(step.epsilon))?)? * f64::from(step.step_size))?;
        let updated = (&*weights * f64::from(step.shrink) - change)?;
        for (old, new) in [(&mut *weights, updated), (first, mean), (second, square)] {
            *old = match &used_rows {
                Some(mask) => mask.broadcast_as(new.shape())?.where_cond(&new, old)?,
                None => new,
            };
        }
        (*rounded, *grad) = (weights.clone(), grad.zeros_like()?);
        Ok(())
    }
}
