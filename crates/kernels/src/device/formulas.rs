//! Formulas that are built from candle's differentiable operations.
//!
//! candle's own fused softmax and layer norm are avoided, because they silently give no gradient.

use candle_core::{D, Result, Tensor, Var};

/// The vector-Jacobian product: the gradient of each of `inputs`, given the gradient `grad` of `forward(inputs)`.
///
/// It runs `forward` again under candle's autograd, so no intermediate value is kept between the two passes.
pub fn vjp(
    inputs: &[Tensor],
    grad: &Tensor,
    forward: impl FnOnce(&[Tensor]) -> Result<Tensor>,
) -> Result<Vec<Tensor>> {
    let leaves = inputs.iter().map(|input| Ok(Var::from_tensor(input)?.into_inner()));
    let leaves = leaves.collect::<Result<Vec<_>>>()?;
    let grads = (forward(&leaves)?.reshape(grad.shape())? * grad)?.backward()?;
    leaves
        .iter()
        .map(|leaf| grads.get(leaf).map_or_else(|| leaf.zeros_like(), |grad| Ok(grad.detach())))
        .collect()
}

/// The logistic function, in a form whose gradient cannot overflow.
pub fn sigmoid(x: &Tensor) -> Result<Tensor> {
    (x * 0.5)?.tanh()?.affine(0.5, 0.5)
}

/// The log-softmax over the last dimension.
pub fn log_softmax(x: &Tensor) -> Result<Tensor> {
    let shifted = x.broadcast_sub(&x.detach().max_keepdim(D::Minus1)?)?;
    shifted.broadcast_sub(&shifted.exp()?.sum_keepdim(D::Minus1)?.log()?)
}

/// Returns the factor by which dropout multiplies the element at each index. It is a hash of the index, so the backward
/// pass can recompute it, and every device drops the same elements.
#[inline(always)]
pub fn dropout_mask(seed: u32, probability: f32) -> impl Fn(usize) -> f32 {
    let (threshold, scale) = (dropout_threshold(probability), (1.0 - probability).recip());
    #[inline(always)]
    move |index| {
        let hash = (index as u32).wrapping_add(seed).wrapping_mul(0x9E37_79B1);
        let hash = (hash ^ (hash >> 15)).wrapping_mul(0x85EB_CA6B);
        let hash = (hash ^ (hash >> 13)).wrapping_mul(0xC2B2_AE35);
        if hash < threshold { 0.0 } else { scale }
    }
}

pub(super) fn dropout_threshold(probability: f32) -> u32 {
    (f64::from(probability) * 2f64.powi(32)) as u32
}

pub(super) fn normalize_rows(x: &Tensor, epsilon: f32) -> Result<Tensor> {
    let centred = x.broadcast_sub(&x.mean_keepdim(1)?)?;
    centred.broadcast_div(&(centred.sqr()?.mean_keepdim(1)? + f64::from(epsilon))?.sqrt()?)
}

/// Returns the new hidden state and cell state of an LSTM.
pub(super) fn lstm_cell(gates: &Tensor, cell: &Tensor) -> Result<[Tensor; 2]> {
    let size = cell.dim(1)?;
    let gate = |index: usize| gates.narrow(1, index * size, size);
    let next = ((sigmoid(&gate(1)?)? * cell)? + sigmoid(&gate(0)?)? * gate(3)?.tanh()?)?;
    Ok([(sigmoid(&gate(2)?)? * next.tanh()?)?, next])
}
