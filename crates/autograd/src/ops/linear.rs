//! The linear layer, `x Wᵀ + b`.

use std::cell::Cell;

use gistr_kernels::{DType, MatrixView, OutputMode, PackedMatrix};

use crate::matrix::add_scaled;
use crate::{Gradient, Matrix, Parameter, Tape, Var};

/// A weight's gradient is computed once this many rows are pending for it.
const MIN_ROWS: usize = 192;

impl Tape<'_> {
    /// Maps `[rows, inputs]` to `[rows, outputs]`. `weight` is `[outputs, inputs]`, and `bias` is `[1, outputs]`.
    pub fn linear(&self, x: &Var, weight: Parameter, bias: Option<Parameter>) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device() {
            return device.linear(x, weight, bias);
        }
        let (parameters, outputs) = (self.parameters, self.parameters[weight].shape[0]);
        let mut y = Matrix::uninit(x.rows, outputs);
        let onto = bias.map_or(OutputMode::Overwrite, |bias| OutputMode::AddBias(parameters[bias].values()));
        parameters[weight].packed(true).matmul(x.view(), &mut y, outputs, onto);
        let x = x.clone();
        self.record(y, self.needs_grad(&[&x], &[weight, bias.unwrap_or(weight)]), move |grad, grads| {
            if x.slot.node.is_some() {
                let mut x_grad = Matrix::uninit(x.rows, x.columns);
                parameters[weight].packed(false).matmul(
                    grad.view(),
                    &mut x_grad,
                    x.columns,
                    OutputMode::Overwrite,
                );
                grads.add(x.slot, x_grad);
            }
            if let Some(bias_grad) = bias.and_then(|bias| grads.weights.get_mut(bias)) {
                vectorized!(for row in grad.chunks(outputs) {
                    add_scaled(bias_grad, row, 1.0);
                });
            }
            if parameters[weight].lr_scale > 0.0 {
                grads.deferred.add(weight, grad, x, parameters.dtype, grads.weights);
            }
        })
    }
}

/// Adds `gradᵀ x` to `sum`.
pub(super) fn add_weight_grad(
    sum: &mut [f32],
    grad: MatrixView<'_>,
    x: MatrixView<'_>,
    inputs: usize,
    dtype: DType,
) {
    thread_local!(static PACKED: Cell<PackedMatrix> = Cell::default());
    let mut packed = PACKED.take();
    packed.repack(x, dtype);
    packed.matmul(grad.t(), sum, inputs, OutputMode::Accumulate);
    PACKED.set(packed);
}

/// Weight gradients that are deferred until they have more rows. A recurrent layer gives only a few rows at each time
/// step, and a pass over the whole weight for those would cost more than the matmul itself.
#[derive(Default)]
pub(crate) struct DeferredGrads(Vec<Pending>);

struct Pending {
    weight: Parameter,
    dtype: DType,
    rows: usize,
    /// The output gradient and the input of each use of the weight.
    uses: Vec<(Matrix, Var)>,
}

impl DeferredGrads {
    fn add(&mut self, weight: Parameter, grad: Matrix, x: Var, dtype: DType, gradient: &mut Gradient) {
        let at = self.0.iter().position(|pending| pending.weight == weight).unwrap_or_else(|| {
            self.0.push(Pending { weight, dtype, rows: 0, uses: Vec::new() });
            self.0.len() - 1
        });
        self.0[at].rows += x.rows;
        self.0[at].uses.push((grad, x));
        if self.0[at].rows >= MIN_ROWS {
            self.0.swap_remove(at).flush(gradient);
        }
    }

    pub fn finish(self, gradient: &mut Gradient) {
        self.0.into_iter().for_each(|pending| pending.flush(gradient));
    }
}

impl Pending {
    fn flush(self, gradient: &mut Gradient) {
        let Some(sum) = gradient.get_mut(self.weight) else { return };
        if let [(grad, x)] = &self.uses[..] {
            return add_weight_grad(sum, grad.view(), x.view(), x.columns, self.dtype);
        }
        let grad = super::indexing::stacked(self.uses.iter().map(|(grad, _)| grad));
        let x = super::indexing::stacked(self.uses.iter().map(|(_, x)| &**x));
        add_weight_grad(sum, grad.view(), x.view(), x.columns, self.dtype);
    }
}
