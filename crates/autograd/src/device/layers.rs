//! The linear layer, layer norm and the LSTM cell.

use std::cell::Cell;
use std::rc::Rc;

use super::DeviceTape;
use crate::{Parameter, Var};

impl DeviceTape<'_, '_> {
    pub fn linear(self, x: &Var, weight: Parameter, bias: Option<Parameter>) -> Var {
        let (parameters, slot) = (self.tape.parameters, x.slot);
        self.record(
            [x.rows, parameters[weight].shape[0]],
            self.tape.needs_grad(&[x], &[weight, bias.unwrap_or(weight)]),
            |kernels| {
                let x = kernels.round(&x.tensor(kernels)?, parameters.dtype)?;
                let bias = bias.map(|bias| parameters[bias].on_device(kernels)).transpose()?;
                let weights = parameters[weight].on_device(kernels)?.rounded.t()?;
                Ok((kernels.matmul(&x, &weights, bias.map(|bias| &bias.values))?, x))
            },
            move |x, grad, grads| {
                let kernels = grads.kernels;
                let grad = match bias.map_or(Ok(None), |bias| grads.weight(bias))? {
                    Some(sum) => kernels.round_and_sum_rows(&grad, parameters.dtype, sum)?,
                    None => kernels.round(&grad, parameters.dtype)?,
                };
                if slot.node.is_some() {
                    grads.add(
                        slot,
                        kernels.matmul(&grad, &parameters[weight].on_device(kernels)?.rounded, None)?,
                    )?;
                }
                grads.weight(weight)?.map_or(Ok(()), |sum| kernels.add_matmul(sum, &grad.t()?, &x))
            },
        )
    }

    pub fn layer_norm(self, x: &Var, gain: Parameter, bias: Parameter, epsilon: f32) -> Var {
        let (parameters, slot) = (self.tape.parameters, x.slot);
        self.record(
            x.shape(),
            self.tape.needs_grad(&[x], &[gain, bias]),
            |kernels| {
                let (x, gain, bias) = (
                    x.tensor(kernels)?,
                    parameters[gain].on_device(kernels)?,
                    parameters[bias].on_device(kernels)?,
                );
                Ok((kernels.layer_norm(&x, [&gain.values, &bias.values], epsilon)?, x))
            },
            move |x, grad, grads| {
                let kernels = grads.kernels;
                // The sums of a frozen gain or bias are thrown away.
                let mut sum_of = |weight| {
                    grads
                        .weight(weight)?
                        .map_or_else(|| kernels.zeros([1, slot.columns]), |sum| Ok(sum.clone()))
                };
                let (mut sums, gains) =
                    ([sum_of(gain)?, sum_of(bias)?], &parameters[gain].on_device(kernels)?.values);
                grads
                    .add(slot, kernels.layer_norm_backward([&x, gains, &grad], epsilon, sums.each_mut())?)?;
                for (weight, total) in [gain, bias].into_iter().zip(sums) {
                    grads.weight(weight)?.into_iter().for_each(|sum| *sum = total.clone());
                }
                Ok(())
            },
        )
    }

    /// A node has one output. So the hidden state's node only hands its gradient to that of the cell state, which was
    /// recorded before it and therefore runs after it.
    pub fn lstm_cell(self, gates: &Var, cell: &Var) -> (Var, Var) {
        let (needs_grad, slots) = (self.tape.needs_grad(&[gates, cell], &[]), [gates.slot, cell.slot]);
        let (mut hidden, hidden_grad) = (None, Rc::new(Cell::new(None)));
        let handed_over = hidden_grad.clone();
        let next = self.record(
            cell.shape(),
            needs_grad,
            |kernels| {
                let (gates, cell) = (gates.tensor(kernels)?, cell.tensor(kernels)?);
                let [state, next] = kernels.lstm_cell(&gates, &cell)?;
                hidden = Some(state);
                Ok((next, (gates, cell)))
            },
            move |(gates, cell), grad, grads| {
                let hidden_grad = handed_over.take().map_or_else(|| grad.zeros_like(), Ok)?;
                let results = grads.kernels.lstm_cell_backward(&gates, &cell, [&hidden_grad, &grad])?;
                slots.into_iter().zip(results).try_for_each(|(slot, grad)| grads.add(slot, grad))
            },
        );
        let (hidden, next_slot) = (Var::on_device(self.device, cell.shape(), hidden), next.slot);
        let hidden = self.record(
            cell.shape(),
            needs_grad,
            |kernels| Ok((hidden.tensor(kernels)?, ())),
            move |(), grad, grads| {
                hidden_grad.set(Some(grad));
                grads.touch(next_slot)
            },
        );
        (hidden, next)
    }
}
