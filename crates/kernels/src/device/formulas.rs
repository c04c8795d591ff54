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
