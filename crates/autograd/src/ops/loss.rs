//! Loss functions. Each returns a scalar that is a sum, not a mean. Cross-entropies are in nats.

use gistr_kernels::WIDTH_ALIGN;

use super::{KeyRanges, softmax, softmax_of};
use crate::matrix::{add_scaled, dot};
use crate::{Matrix, Tape, Var};

impl Tape<'_> {
    /// Binary cross-entropy of each of `logits` against its target probability.
    pub fn bce_with_logits(&self, logits: &Var, targets: &[f32]) -> Var {
        assert_eq!(logits.rows * logits.columns, targets.len());
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[logits]) {
            return device
                .weighted_bce_with_logits(logits, &Vec::from_iter(targets.iter().map(|&p| [p, 1.0 - p])));
        }
        let (mut grad, mut loss) = (Matrix::clone(logits), 0.0);
        for (value, target) in grad.iter_mut().zip(targets) {
            let logit = *value;
            loss += f64::from(logit.max(0.0) - logit * target + (-logit.abs()).exp().ln_1p());
            *value = 1.0 / (1.0 + (-logit).exp()) - target;
        }
        self.record_loss(logits, loss, grad)
    }

    /// Binary cross-entropy with logits, where each logit has `[positive, negative]` weights: the number of times,
    /// perhaps fractional, that each outcome was seen. A logit whose weights are both 0 is ignored.
    pub fn weighted_bce_with_logits(&self, logits: &Var, weights: &[[f32; 2]]) -> Var {
        assert_eq!(logits.rows * logits.columns, weights.len());
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[logits]) {
            return device.weighted_bce_with_logits(logits, weights);
        }
        let (mut grad, mut loss) = (Matrix::zeros(logits.rows, logits.columns), 0.0);
        for ((grad, &logit), &[positive, negative]) in grad.iter_mut().zip(logits.iter()).zip(weights) {
            let total = positive + negative;
            if total > 0.0 {
                let exp = (-logit.abs()).exp();
                loss += f64::from(total * (logit.max(0.0) + exp.ln_1p()) - positive * logit);
                *grad = total * if logit < 0.0 { exp } else { 1.0 } / (1.0 + exp) - positive;
            }
        }
        self.record_loss(logits, loss, grad)
    }

    /// The cross-entropy of one softmax over all of `logits` against the distribution `targets`, which sums to 1.
    pub fn soft_cross_entropy(&self, logits: &Var, targets: &[f32]) -> Var {
        assert_eq!(logits.rows * logits.columns, targets.len());
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[logits]) {
            return device.soft_cross_entropy(logits, targets);
        }
        let (probs, log_sum_exp) = softmax_of(logits);
        let mut grad = Matrix::new(&probs, logits.columns);
        add_scaled(&mut grad, targets, -1.0);
        self.record_loss(logits, f64::from(log_sum_exp - dot(logits, targets)), grad)
    }

    /// The negative log of the total probability that each query's softmax gives its correct keys. `is_correct` has the
    /// layout of `scores`, and each query must have at least one correct key.
    pub fn marginal_nll(&self, scores: &Var, key_ranges: &KeyRanges, is_correct: &[bool]) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[scores]) {
            return device.marginal_nll(scores, key_ranges, is_correct);
        }
        let (mut grad, mut loss, mut start) = (Matrix::clone(scores), 0.0, 0);
        let (mut all, mut correct) = (Vec::new(), Vec::new());
        for keys in key_ranges {
            let (query_scores, is_correct) =
                (&mut grad[start..][..keys.len()], &is_correct[start..][..keys.len()]);
            all.clear();
            correct.clear();
            all.extend(query_scores.iter());
            correct.extend(
                query_scores
                    .iter()
                    .zip(is_correct)
                    .map(|(&score, &is_correct)| if is_correct { score } else { f32::MIN }),
            );
            let [all_lse, correct_lse] = [&mut all, &mut correct].map(|scores| {
                scores.resize(keys.len().next_multiple_of(WIDTH_ALIGN), 0.0);
                softmax(scores, keys.len())
            });
            query_scores
                .iter_mut()
                .zip(all.iter().zip(&correct))
                .for_each(|(grad, (all, correct))| *grad = all - correct);
            loss += f64::from(all_lse - correct_lse);
            start += keys.len();
        }
        self.record_loss(scores, loss, grad)
    }

    /// `KL(softmax(logits) || softmax(others))`, summed over the rows. `others` gets no gradient.
    pub fn kl_divergence(&self, logits: &Var, others: &Var) -> Var {
        assert_eq!((logits.rows, logits.columns), (others.rows, others.columns));
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[logits, others]) {
            return device.kl_divergence(logits, others);
        }
        let (mut grad, mut loss, classes) =
            (Matrix::uninit(logits.rows, logits.columns), 0.0, logits.columns);
        let mut probs = vec![0.0; classes.next_multiple_of(WIDTH_ALIGN)];
        for row in 0..logits.rows {
            let (p_logits, q_logits, grad) = (logits.row(row), others.row(row), grad.row_mut(row));
            let [q_lse, p_lse] = [q_logits, p_logits].map(|logits| {
                probs[..classes].copy_from_slice(logits);
                softmax(&mut probs, classes)
            });
            vectorized!({
                grad.iter_mut()
                    .zip(p_logits.iter().zip(q_logits))
                    .for_each(|(difference, (p_logits, q_logits))| *difference = p_logits - q_logits);
                let mean = dot(grad, &probs[..classes]);
                grad.iter_mut()
                    .zip(&probs)
                    .for_each(|(difference, prob)| *difference = prob * (*difference - mean));
                loss += f64::from(mean - p_lse + q_lse);
            });
        }
        self.record_loss(logits, loss, grad)
    }

    /// The sum of squared differences between `x` and `target`, which gets no gradient.
    pub fn squared_error(&self, x: &Var, target: &Var) -> Var {
        assert_eq!((x.rows, x.columns), (target.rows, target.columns));
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[x, target]) {
            return device.squared_error(x, target);
        }
        let mut grad = Matrix::clone(x);
        grad.iter_mut().zip(target.iter()).for_each(|(grad, target)| *grad = 2.0 * (*grad - target));
        self.record_loss(x, f64::from(dot(&grad, &grad)) / 4.0, grad)
    }

    /// The squared Frobenius distance between the second-moment matrix of `x` and the identity, times the number of
    /// rows. It is 0 when the columns are uncorrelated and have a mean square of 1.
    pub fn whitening_loss(&self, x: &Var) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[x]) {
            return device.whitening_loss(x);
        }
        let (mut excess, mut grad) = (Matrix::zeros(x.columns, x.columns), Matrix::zeros(x.rows, x.columns));
        for column in 0..x.columns {
            let excess = excess.row_mut(column);
            x.chunks(x.columns).for_each(|row| add_scaled(excess, row, row[column] / x.rows as f32));
            excess[column] -= 1.0;
            (0..x.rows).for_each(|row| grad.row_mut(row)[column] = 4.0 * dot(x.row(row), excess));
        }
        self.record_loss(x, f64::from(x.rows as f32 * dot(&excess, &excess)), grad)
    }

    fn record_loss(&self, x: &Var, loss: f64, mut x_grad: Matrix) -> Var {
        let slot = x.slot;
        self.record(Matrix::new(&[loss as f32], 1), self.needs_grad(&[x], &[]), move |grad, grads| {
            x_grad.iter_mut().for_each(|value| *value *= grad[0]);
            grads.add(slot, x_grad);
        })
    }
}
