//! Normalization: layer norm and softmax.

use super::softmax_of;
use crate::matrix::{add_scaled, dot, sum_of};
use crate::{Matrix, Parameter, Tape, Var};

impl Tape<'_> {
    /// Computes one softmax over all the elements of `x`.
    pub fn softmax(&self, x: &Var) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[x]) {
            return device.softmax(x);
        }
        let (y, slot) = (Var::from(Matrix::new(&softmax_of(x).0, x.columns)), x.slot);
        self.record(y.clone(), self.needs_grad(&[x], &[]), move |mut grad, grads| {
            let mean = dot(&grad, &y);
            grad.iter_mut().zip(y.iter()).for_each(|(grad, y)| *grad = y * (*grad - mean));
            grads.add(slot, grad);
        })
    }

    /// Normalizes each row to mean 0 and variance 1, and then applies `gain` and `bias`, each `[1, columns]`.
    pub fn layer_norm(&self, x: &Var, gain: Parameter, bias: Parameter, epsilon: f32) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device() {
            return device.layer_norm(x, gain, bias, epsilon);
        }
        let (gains, biases) = (self.parameters[gain].values(), self.parameters[bias].values());
        let (mut y, mut normalized) = (Matrix::uninit(x.rows, x.columns), Matrix::uninit(x.rows, x.columns));
        let (mut scales, width, slot) = (vec![0.0; x.rows], x.columns as f32, x.slot);
        vectorized!(for (row, scale) in scales.iter_mut().enumerate() {
            let (x, normalized) = (x.row(row), normalized.row_mut(row));
            let mean = sum_of(x, x, |x, _| x) / width;
            let inverse_std = (sum_of(x, x, |x, _| (x - mean) * (x - mean)) / width + epsilon).sqrt().recip();
            normalized.iter_mut().zip(x).for_each(|(normalized, x)| *normalized = (x - mean) * inverse_std);
            let parts = normalized.iter().zip(gains.iter().zip(biases));
            y.row_mut(row)
                .iter_mut()
                .zip(parts)
                .for_each(|(y, (normalized, (gain, bias)))| *y = normalized * gain + bias);
            *scale = inverse_std;
        });
        self.record(y, self.needs_grad(&[x], &[gain, bias]), move |mut grad, grads| {
            vectorized!(for (row, scale) in scales.into_iter().enumerate() {
                let (grad, normalized) = (grad.row_mut(row), normalized.row(row));
                if let Some(gain_grad) = grads.weights.get_mut(gain) {
                    gain_grad
                        .iter_mut()
                        .zip(grad.iter().zip(normalized))
                        .for_each(|(sum, (a, b))| *sum += a * b);
                }
                if let Some(bias_grad) = grads.weights.get_mut(bias) {
                    add_scaled(bias_grad, grad, 1.0);
                }
                grad.iter_mut().zip(gains).for_each(|(grad, gain)| *grad *= gain);
                let (mean, projection) =
                    (sum_of(grad, grad, |x, _| x) / width, dot(grad, normalized) / width);
                grad.iter_mut()
                    .zip(normalized)
                    .for_each(|(grad, normalized)| *grad = scale * (*grad - mean - normalized * projection));
            });
            grads.add(slot, grad);
        })
    }
}
