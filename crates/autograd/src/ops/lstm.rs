//! The elementwise part of an LSTM cell (Hochreiter & Schmidhuber 1997), which follows its linear layers.

use super::Function;
use crate::{Matrix, Tape, Var};

impl Tape<'_> {
    /// Returns the new hidden state and cell state, each `[rows, size]`. `gates` is `[rows, 4 * size]`: the
    /// pre-activations of the input, forget and output gates, and then of the candidate.
    pub fn lstm_cell(&self, gates: &Var, cell: &Var) -> (Var, Var) {
        let (rows, size, slot) = (cell.rows, cell.columns, gates.slot);
        assert_eq!((gates.rows, gates.columns), (rows, 4 * size));
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[gates, cell]) {
            return device.lstm_cell(gates, cell);
        }
        let (mut activations, mut next) = (Matrix::clone(gates), Matrix::uninit(rows, size));
        for row in 0..rows {
            let (logits, candidate) = activations.row_mut(row).split_at_mut(3 * size);
            Function::Sigmoid.in_place(logits);
            Function::Tanh.in_place(candidate);
            let ([input, forget, _, candidate], old, next) =
                (split_gates(&activations, row), cell.row(row), next.row_mut(row));
            vectorized!((0..size).for_each(|at| next[at] = forget[at] * old[at] + input[at] * candidate[at]));
        }
        let mut tanh_cell = next.clone();
        Function::Tanh.in_place(&mut tanh_cell);
        let mut hidden = tanh_cell.clone();
        for row in 0..rows {
            hidden
                .row_mut(row)
                .iter_mut()
                .zip(split_gates(&activations, row)[2])
                .for_each(|(hidden, gate)| *hidden *= gate);
        }
        let (needs_grad, activations) = (self.needs_grad(&[gates, cell], &[]), Var::from(activations));

        let (saved, cell) = (activations.clone(), cell.clone());
        let next = self.record(next, needs_grad, move |mut grad, grads| {
            if let Some(gates_grad) = grads.get_mut(slot) {
                vectorized!(for row in 0..rows {
                    let ([input, forget, _, candidate], old) = (split_gates(&saved, row), cell.row(row));
                    let (grad, sums) = (grad.row(row), gates_grad.row_mut(row));
                    add_product(sums, grad, candidate, input, |gate| gate * (1.0 - gate));
                    add_product(&mut sums[size..], grad, old, forget, |gate| gate * (1.0 - gate));
                    add_product(&mut sums[3 * size..], grad, input, candidate, |value| 1.0 - value * value);
                });
            }
            for row in 0..rows {
                grad.row_mut(row)
                    .iter_mut()
                    .zip(split_gates(&saved, row)[1])
                    .for_each(|(grad, gate)| *grad *= gate);
            }
            grads.add(cell.slot, grad);
        });
        let next_slot = next.slot;
        let hidden = self.record(hidden, needs_grad, move |grad, grads| {
            vectorized!(for row in 0..rows {
                let (grad, gate, tanh_cell) =
                    (grad.row(row), split_gates(&activations, row)[2], tanh_cell.row(row));
                if let Some(sums) = grads.get_mut(slot) {
                    add_product(&mut sums.row_mut(row)[2 * size..], grad, tanh_cell, gate, |gate| {
                        gate * (1.0 - gate)
                    });
                }
                if let Some(sums) = grads.get_mut(next_slot) {
                    add_product(sums.row_mut(row), grad, gate, tanh_cell, |value| 1.0 - value * value);
                }
            });
        });
        (hidden, next)
    }
}

#[inline(always)]
fn split_gates(gates: &Matrix, row: usize) -> [&[f32]; 4] {
    let size = gates.columns / 4;
    std::array::from_fn(|part| &gates.row(row)[part * size..][..size])
}

/// `sums += a * b * derivative(c)`
#[inline(always)]
fn add_product(sums: &mut [f32], a: &[f32], b: &[f32], c: &[f32], derivative: impl Fn(f32) -> f32) {
    for ((sum, a), (b, &c)) in sums.iter_mut().zip(a).zip(b.iter().zip(c)) {
        *sum += a * b * derivative(c);
    }
}
