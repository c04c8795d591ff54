//! The LSTM cell (Hochreiter & Schmidhuber 1997), after its linear layers.

use super::Function;
use crate::{Matrix, Tape, Var};

impl Tape<'_> {
    /// The new output and memory, each `[rows, size]`. `gates` is `[rows, 4 * size]`: the logits of the input, forget
    /// and output gates, and then the candidate's.
    pub fn lstm_cell(&self, gates: &Var, memory: &Var) -> (Var, Var) {
        let (rows, size, slot) = (memory.rows, memory.columns, gates.slot);
        assert_eq!((gates.rows, gates.columns), (rows, 4 * size));
        let (mut opened, mut next) = (Matrix::clone(gates), Matrix::stale(rows, size));
        for row in 0..rows {
            let (logits, candidate) = opened.row_mut(row).split_at_mut(3 * size);
            Function::Sigmoid.in_place(logits);
            Function::Tanh.in_place(candidate);
            let ([input, forget, _, candidate], old, next) =
                (four(&opened, row), memory.row(row), next.row_mut(row));
            wide!((0..size).for_each(|at| next[at] = forget[at] * old[at] + input[at] * candidate[at]));
        }
        let mut squashed = next.clone();
        Function::Tanh.in_place(&mut squashed);
        let mut output = squashed.clone();
        for row in 0..rows {
            output
                .row_mut(row)
                .iter_mut()
                .zip(four(&opened, row)[2])
                .for_each(|(output, gate)| *output *= gate);
        }
        let (is_followed, opened) = (self.follows(&[gates, memory], &[]), Var::from(opened));

        let (kept, memory) = (opened.clone(), memory.clone());
        let next = self.record(next, is_followed, move |mut slope, slopes| {
            if let Some(of_gates) = slopes.of(slot) {
                wide!(for row in 0..rows {
                    let ([input, forget, _, candidate], old) = (four(&kept, row), memory.row(row));
                    let (slope, sums) = (slope.row(row), of_gates.row_mut(row));
                    add_product(sums, slope, candidate, input, |gate| gate * (1.0 - gate));
                    add_product(&mut sums[size..], slope, old, forget, |gate| gate * (1.0 - gate));
                    add_product(&mut sums[3 * size..], slope, input, candidate, |value| 1.0 - value * value);
                });
            }
            for row in 0..rows {
                slope
                    .row_mut(row)
                    .iter_mut()
                    .zip(four(&kept, row)[1])
                    .for_each(|(slope, gate)| *slope *= gate);
            }
            slopes.add(memory.slot, slope);
        });
        let next_slot = next.slot;
        let output = self.record(output, is_followed, move |slope, slopes| {
            wide!(for row in 0..rows {
                let (slope, gate, squashed) = (slope.row(row), four(&opened, row)[2], squashed.row(row));
                if let Some(sums) = slopes.of(slot) {
                    add_product(&mut sums.row_mut(row)[2 * size..], slope, squashed, gate, |gate| {
                        gate * (1.0 - gate)
                    });
                }
                if let Some(sums) = slopes.of(next_slot) {
                    add_product(sums.row_mut(row), slope, gate, squashed, |value| 1.0 - value * value);
                }
            });
        });
        (output, next)
    }
}

#[inline(always)]
fn four(gates: &Matrix, row: usize) -> [&[f32]; 4] {
    let size = gates.columns / 4;
    std::array::from_fn(|part| &gates.row(row)[part * size..][..size])
}

/// `sums += a * b * slope_at(c)`
#[inline(always)]
fn add_product(sums: &mut [f32], a: &[f32], b: &[f32], c: &[f32], slope_at: impl Fn(f32) -> f32) {
    for ((sum, a), (b, &c)) in sums.iter_mut().zip(a).zip(b.iter().zip(c)) {
        *sum += a * b * slope_at(c);
    }
}
