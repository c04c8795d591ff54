//! Losses. Each is one number: a sum, in nats.

use gistr_kernels::{Onto, STEP};

use super::linear::add_weight_slope;
use super::{Pairing, softmax};
use crate::matrix::add_scaled;
use crate::{Matrix, Parameter, Tape, Var};

impl Tape<'_> {
    /// The cross-entropy of each of `logits` against its target chance.
    pub fn binary_loss(&self, logits: &Var, targets: &[f32]) -> Var {
        assert_eq!(logits.len(), targets.len());
        let (mut slope, mut loss) = (Matrix::clone(logits), 0.0);
        for (value, target) in slope.iter_mut().zip(targets) {
            let logit = *value;
            loss += f64::from(logit.max(0.0) - logit * target + (-logit.abs()).exp().ln_1p());
            *value = 1.0 / (1.0 + (-logit).exp()) - target;
        }
        self.loss_of(logits, loss, slope)
    }

    /// Minus the logarithm of the chance that each query's softmax gives its right keys together. `is_right` is laid out
    /// as the `scores` are, and each query has at least one.
    pub fn choice_loss(&self, scores: &Var, pairing: &Pairing, is_right: &[bool]) -> Var {
        let (mut slope, mut loss, mut start) = (Matrix::clone(scores), 0.0, 0);
        let (mut all, mut right) = (Vec::new(), Vec::new());
        for keys in pairing {
            let (own, is_right) = (&mut slope[start..][..keys.len()], &is_right[start..][..keys.len()]);
            all.clear();
            right.clear();
            all.extend(own.iter());
            right.extend(
                own.iter().zip(is_right).map(|(&score, &is_right)| if is_right { score } else { f32::MIN }),
            );
            let [of_all, of_right] = [&mut all, &mut right].map(|scores| {
                scores.resize(keys.len().next_multiple_of(STEP), 0.0);
                softmax(scores, keys.len())
            });
            own.iter_mut().zip(all.iter().zip(&right)).for_each(|(slope, (all, right))| *slope = all - right);
            loss += f64::from(of_all - of_right);
            start += keys.len();
        }
        self.loss_of(scores, loss, slope)
    }

    /// The cross-entropy of a linear layer's logits against each row's target. It goes a band of rows at a time, forward
    /// and back at once, so the logits of all rows never exist.
    pub fn vocabulary_loss(&self, x: &Var, weight: Parameter, bias: Parameter, targets: &[u32]) -> Var {
        const BAND: usize = 192;
        assert_eq!(x.rows, targets.len());
        let (weights, biases) = (&self.parameters[weight], self.parameters[bias].values());
        let ([words, inputs], is_followed) = (weights.shape, self.follows(&[x], &[weight, bias]));
        let (padded, mut loss) = (words.next_multiple_of(STEP), 0.0);
        let [mut of_x, mut of_weight, mut of_bias] = [(x.rows, inputs), (words, inputs), (1, words)]
            .map(|(rows, columns)| Matrix::zeros(if is_followed { rows } else { 0 }, columns));
        for (start, targets) in (0..).step_by(BAND).zip(targets.chunks(BAND)) {
            let (band, mut logits) = (
                x.view().part(start..start + targets.len(), 0..inputs),
                Matrix::stale(targets.len(), padded),
            );
            weights.factor(true).times(band, &mut logits, padded, Onto::Row(biases));
            for (row, &target) in logits.chunks_mut(padded).zip(targets) {
                let own = row[..words][target as usize];
                loss += f64::from(softmax(row, words) - own);
                row[target as usize] -= 1.0;
                wide!(add_scaled(&mut of_bias, row, 1.0));
            }
            if is_followed {
                let slope = logits.view().part(0..targets.len(), 0..words);
                weights.factor(false).times(slope, &mut of_x[start * inputs..], inputs, Onto::Nothing);
                add_weight_slope(&mut of_weight, slope, band, inputs, self.parameters.digits);
            }
        }
        let slot = x.slot;
        self.record(Matrix::new(&[loss as f32], 1), is_followed, move |slope, slopes| {
            slopes.of(slot).into_iter().for_each(|sum| add_scaled(sum, &of_x, slope[0]));
            for (parameter, own) in [(weight, of_weight), (bias, of_bias)] {
                slopes
                    .gradient
                    .of(parameter)
                    .into_iter()
                    .for_each(|sum| wide!(add_scaled(sum, &own, slope[0])));
            }
        })
    }

    fn loss_of(&self, x: &Var, loss: f64, mut of_x: Matrix) -> Var {
        let slot = x.slot;
        self.record(Matrix::new(&[loss as f32], 1), self.follows(&[x], &[]), move |slope, slopes| {
            of_x.iter_mut().for_each(|value| *value *= slope[0]);
            slopes.add(slot, of_x);
        })
    }
}
