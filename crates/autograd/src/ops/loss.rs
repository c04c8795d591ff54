//! Losses. Each is one number: a sum, in nats.

use gistr_kernels::STEP;

use super::{Pairing, softmax};
use crate::matrix::{add_scaled, dot};
use crate::{Matrix, Tape, Var};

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

    /// The KL divergence of the softmax of each row of `logits` from that of the same row of `others`.
    pub fn divergence(&self, logits: &Var, others: &Matrix) -> Var {
        assert_eq!((logits.rows, logits.columns), (others.rows, others.columns));
        let (mut slope, mut loss, words) = (Matrix::stale(logits.rows, logits.columns), 0.0, logits.columns);
        let mut chances = vec![0.0; words.next_multiple_of(STEP)];
        for row in 0..logits.rows {
            let (own, other, slope) = (logits.row(row), others.row(row), slope.row_mut(row));
            let [of_other, of_own] = [other, own].map(|logits| {
                chances[..words].copy_from_slice(logits);
                softmax(&mut chances, words)
            });
            wide!({
                slope
                    .iter_mut()
                    .zip(own.iter().zip(other))
                    .for_each(|(gap, (own, other))| *gap = own - other);
                let mean = dot(slope, &chances[..words]);
                slope.iter_mut().zip(&chances).for_each(|(gap, chance)| *gap = chance * (*gap - mean));
                loss += f64::from(mean - of_own + of_other);
            });
        }
        self.loss_of(logits, loss, slope)
    }

    /// The squared distance of `x` from `target`.
    pub fn squared_loss(&self, x: &Var, target: &Matrix) -> Var {
        assert_eq!((x.rows, x.columns), (target.rows, target.columns));
        let mut slope = Matrix::clone(x);
        slope.iter_mut().zip(target.iter()).for_each(|(slope, target)| *slope = 2.0 * (*slope - target));
        self.loss_of(x, f64::from(dot(&slope, &slope)) / 4.0, slope)
    }

    /// The rows of `x` times the squared distance of their mean outer product from the identity. It is 0 when the columns
    /// are uncorrelated and of size 1.
    pub fn whiteness_loss(&self, x: &Var) -> Var {
        let (mut excess, mut slope) = (Matrix::zeros(x.columns, x.columns), Matrix::zeros(x.rows, x.columns));
        for column in 0..x.columns {
            let excess = excess.row_mut(column);
            x.chunks(x.columns).for_each(|row| add_scaled(excess, row, row[column] / x.rows as f32));
            excess[column] -= 1.0;
            (0..x.rows).for_each(|row| slope.row_mut(row)[column] = 4.0 * dot(x.row(row), excess));
        }
        self.loss_of(x, f64::from(x.rows as f32 * dot(&excess, &excess)), slope)
    }

    fn loss_of(&self, x: &Var, loss: f64, mut of_x: Matrix) -> Var {
        let slot = x.slot;
        self.record(Matrix::new(&[loss as f32], 1), self.follows(&[x], &[]), move |slope, slopes| {
            of_x.iter_mut().for_each(|value| *value *= slope[0]);
            slopes.add(slot, of_x);
        })
    }
}
