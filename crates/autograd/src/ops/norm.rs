//! Layer norm.

use crate::matrix::{add_scaled, dot, sum_of};
use crate::{Matrix, Parameter, Tape, Var};

impl Tape<'_> {
    /// Gives each row a mean of 0 and a variance of 1, and then the `gain` and `bias`, each `[1, columns]`.
    pub fn norm(&self, x: &Var, gain: Parameter, bias: Parameter, epsilon: f32) -> Var {
        let (gains, biases) = (self.parameters[gain].values(), self.parameters[bias].values());
        let (mut y, mut plain) = (Matrix::stale(x.rows, x.columns), Matrix::stale(x.rows, x.columns));
        let (mut scales, width, slot) = (vec![0.0; x.rows], x.columns as f32, x.slot);
        wide!(for (row, scale) in scales.iter_mut().enumerate() {
            let (x, plain) = (x.row(row), plain.row_mut(row));
            let mean = sum_of(x, x, |x, _| x) / width;
            let own = (sum_of(x, x, |x, _| (x - mean) * (x - mean)) / width + epsilon).sqrt().recip();
            plain.iter_mut().zip(x).for_each(|(plain, x)| *plain = (x - mean) * own);
            let parts = plain.iter().zip(gains.iter().zip(biases));
            y.row_mut(row)
                .iter_mut()
                .zip(parts)
                .for_each(|(y, (plain, (gain, bias)))| *y = plain * gain + bias);
            *scale = own;
        });
        self.record(y, self.follows(&[x], &[gain, bias]), move |mut slope, slopes| {
            wide!(for (row, scale) in scales.into_iter().enumerate() {
                let (slope, plain) = (slope.row_mut(row), plain.row(row));
                if let Some(of_gain) = slopes.gradient.of(gain) {
                    of_gain.iter_mut().zip(slope.iter().zip(plain)).for_each(|(sum, (a, b))| *sum += a * b);
                }
                if let Some(of_bias) = slopes.gradient.of(bias) {
                    add_scaled(of_bias, slope, 1.0);
                }
                slope.iter_mut().zip(gains).for_each(|(slope, gain)| *slope *= gain);
                let (mean, along) = (sum_of(slope, slope, |x, _| x) / width, dot(slope, plain) / width);
                slope
                    .iter_mut()
                    .zip(plain)
                    .for_each(|(slope, plain)| *slope = scale * (*slope - mean - plain * along));
            });
            slopes.add(slot, slope);
        })
    }
}
