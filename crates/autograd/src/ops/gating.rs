//! Noisy top-k gating, and the losses that keep its experts evenly used (Shazeer et al. 2017).
//!
//! ```text
//! s            softplus(noise)
//! h            logits + s times a normal draw
//! gates        the softmax of the k highest of h
//! importance   an expert's gates, summed over the rows
//! load         its probability of being chosen, were its own draw made again, summed over the rows
//! ```

use std::f32::consts::{FRAC_1_SQRT_2, TAU};

use rten_simd::SimdUnaryOp;
use rten_vecmath::Erf;

use crate::matrix::dot;
use crate::{Matrix, Tape, Var};

/// Added to `s`, which is used as a divisor.
const MIN_NOISE: f32 = 0.01;

/// The assignment of rows to the experts of a mixture.
pub struct Routing {
    /// The `k` experts of the first row, then those of the next.
    pub experts: Vec<u32>,
    /// The gate value of each entry of `experts`, as a column.
    pub gates: Var,
    /// In training, the load-balancing loss: the sum of the squared coefficients of variation of importance and load.
    pub balance_loss: Option<Var>,
}

impl Tape<'_> {
    /// Routes each row to its top `k` experts. `logits` and `noise` are `[rows, experts]`, with more than `k` experts.
    /// Noise is added only in training. It runs on the host, which needs the result to choose what to compute next.
    pub fn route(&self, logits: &Var, noise: &Var, k: usize) -> Routing {
        let Some(mut random) = self.random() else {
            let top_k = TopK::new(logits, k);
            return Routing {
                experts: top_k.experts(),
                gates: Matrix::new(&top_k.gates, 1).into(),
                balance_loss: None,
            };
        };
        let count = logits.columns;
        let normal = |_| (-2.0 * (1.0 - random.f32()).ln()).sqrt() * (TAU * random.f32()).cos();
        let draws = Vec::from_iter(logits.iter().map(normal));
        let stddevs = Vec::from_iter(noise.iter().map(|x| x.max(0.0) + (-x.abs()).exp().ln_1p() + MIN_NOISE));
        let mut noisy = Matrix::clone(logits);
        noisy.iter_mut().zip(draws.iter().zip(&stddevs)).for_each(|(h, (draw, stddev))| *h += draw * stddev);
        let top_k = TopK::new(&noisy, k);
        let margins = Vec::from_iter(
            (0..noisy.len()).map(|at| (logits[at] - noisy[top_k.threshold_index(at)]) / stddevs[at]),
        );

        let (experts, mut importance, mut load) = (top_k.experts(), vec![0.0; count], vec![0.0; count]);
        experts.iter().zip(&top_k.gates).for_each(|(&expert, gate)| importance[expert as usize] += gate);
        let mut erfs = Vec::from_iter(margins.iter().map(|margin| margin * FRAC_1_SQRT_2));
        Erf {}.map_mut(&mut erfs);
        erfs.iter().enumerate().for_each(|(at, erf)| load[at % count] += 0.5 + 0.5 * erf);
        let [(importance_loss, importance_grad), (load_loss, load_grad)] = [importance, load].map(cv_squared);

        // A node has one output, so the balance loss is appended to the gates and split off afterwards.
        let (last, slot, noise) = (experts.len(), logits.slot, noise.clone());
        let both = Matrix::new(&[&top_k.gates[..], &[importance_loss + load_loss]].concat(), 1);
        let both = self.record(both, self.needs_grad(&[logits, &noise], &[]), move |grad, grads| {
            let [mut noisy_grad, mut logits_grad, mut noise_grad] =
                [(); 3].map(|()| Matrix::zeros(slot.rows, count));
            for (row, gates) in top_k.gates.chunks(k).enumerate() {
                let chosen = top_k.best[row * (k + 1)..][..k].iter().zip(&grad[row * k..]);
                let local_grad = Vec::from_iter(
                    chosen.map(|(&at, local_grad)| local_grad + grad[last] * importance_grad[at % count]),
                );
                let mean = dot(&local_grad, gates);
                (0..k).for_each(|at| {
                    noisy_grad[top_k.best[row * (k + 1) + at]] = gates[at] * (local_grad[at] - mean)
                });
            }
            for (at, margin) in margins.iter().enumerate() {
                let density = (-0.5 * margin * margin).max(-40.0).exp() / TAU.sqrt();
                let local_grad = grad[last] * load_grad[at % count] * density / stddevs[at];
                (logits_grad[at], noise_grad[at]) = (local_grad, -local_grad * margin);
                noisy_grad[top_k.threshold_index(at)] -= local_grad;
            }
            for (at, local_grad) in noisy_grad.iter().enumerate() {
                logits_grad[at] += local_grad;
                noise_grad[at] = (noise_grad[at] + local_grad * draws[at]) / (1.0 + (-noise[at]).exp());
            }
            grads.add(slot, logits_grad);
            grads.add(noise.slot, noise_grad);
        });
        Routing {
            experts,
            gates: self.first_rows(&both, last),
            balance_loss: Some(self.gather(&both, &[last as u32])),
        }
    }
}

struct TopK {
    k: usize,
    count: usize,
    /// For each row, the flat indices of its `k + 1` highest scores, in descending order.
    best: Vec<usize>,
    gates: Vec<f32>,
}

impl TopK {
    fn new(scores: &Matrix, k: usize) -> Self {
        let (count, mut best, mut gates) = (scores.columns, Vec::new(), Vec::new());
        assert!(0 < k && k < count);
        for row in 0..scores.rows {
            let start = best.len();
            for at in row * count..(row + 1) * count {
                best.insert(start + best[start..].partition_point(|&other| scores[other] >= scores[at]), at);
                best.truncate(start + k + 1);
            }
            let exps = best[start..][..k].iter().map(|&at| (scores[at] - scores[best[start]]).exp());
            let sum: f32 = exps.clone().sum();
            gates.extend(exps.map(|gate| gate / sum));
        }
        Self { k, count, best, gates }
    }

    fn experts(&self) -> Vec<u32> {
        self.best
            .chunks(self.k + 1)
            .flat_map(|best| &best[..self.k])
            .map(|at| (at % self.count) as u32)
            .collect()
    }

    /// Returns the index of the score that the one at `at` must beat: the `k`th highest of the others in its row.
    fn threshold_index(&self, at: usize) -> usize {
        let best = &self.best[at / self.count * (self.k + 1)..];
        best[if best[..self.k].contains(&at) { self.k } else { self.k - 1 }]
    }
}

/// Returns the squared coefficient of variation of `values`, and its gradient.
fn cv_squared(values: Vec<f32>) -> (f32, Vec<f32>) {
    let (sum, squares) = (values.iter().sum::<f32>(), dot(&values, &values));
    let scale = values.len() as f32 / (sum * sum);
    (scale * squares - 1.0, values.iter().map(|value| 2.0 * scale * (value - squares / sum)).collect())
}
