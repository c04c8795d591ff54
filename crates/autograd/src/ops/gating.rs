//! Noisy top-k gating, and the losses that keep its experts evenly used (Shazeer et al. 2017).
//!
//! ```text
//! s            softplus(noise)
//! h            logits + s times a normal draw
//! gates        the softmax of the k highest of h
//! importance   an expert's gates, summed over the rows
//! load         its chance of being chosen, were its own draw made again, summed over the rows
//! ```

use std::f32::consts::{FRAC_1_SQRT_2, TAU};

use rten_simd::SimdUnaryOp;
use rten_vecmath::Erf;

use crate::matrix::dot;
use crate::{Matrix, Tape, Var};

/// Added to `s`, which is divided by.
const LEAST_NOISE: f32 = 0.01;

/// Where some rows go.
pub struct Routing {
    /// The `k` experts of the first row, then those of the next.
    pub experts: Vec<u32>,
    /// A column, with the weight of each of those.
    pub gates: Var,
    /// While learning, the squared coefficients of variation of importance and of load, added.
    pub imbalance: Option<Var>,
}

impl Tape<'_> {
    /// `logits` and `noise` are `[rows, experts]`, with more experts than `k`. Only learning has noise.
    pub fn route(&self, logits: &Var, noise: &Var, k: usize) -> Routing {
        let Some(mut random) = self.random() else {
            let choice = Choice::new(logits, k);
            return Routing {
                experts: choice.experts(),
                gates: Matrix::new(&choice.gates, 1).into(),
                imbalance: None,
            };
        };
        let count = logits.columns;
        let normal = |_| (-2.0 * (1.0 - random.f32()).ln()).sqrt() * (TAU * random.f32()).cos();
        let draws = Vec::from_iter(logits.iter().map(normal));
        let spreads =
            Vec::from_iter(noise.iter().map(|x| x.max(0.0) + (-x.abs()).exp().ln_1p() + LEAST_NOISE));
        let mut noisy = Matrix::clone(logits);
        noisy.iter_mut().zip(draws.iter().zip(&spreads)).for_each(|(h, (draw, spread))| *h += draw * spread);
        let choice = Choice::new(&noisy, k);
        let margins =
            Vec::from_iter((0..noisy.len()).map(|at| (logits[at] - noisy[choice.rival(at)]) / spreads[at]));

        let (experts, mut importance, mut load) = (choice.experts(), vec![0.0; count], vec![0.0; count]);
        experts.iter().zip(&choice.gates).for_each(|(&expert, gate)| importance[expert as usize] += gate);
        let mut erfs = Vec::from_iter(margins.iter().map(|margin| margin * FRAC_1_SQRT_2));
        Erf {}.map_mut(&mut erfs);
        erfs.iter().enumerate().for_each(|(at, erf)| load[at % count] += 0.5 + 0.5 * erf);
        let [(uneven_importance, of_importance), (uneven_load, of_load)] = [importance, load].map(variation);

        // One result, with the imbalance after the gates.
        let (last, slot, noise) = (experts.len(), logits.slot, noise.clone());
        let both = Matrix::new(&[&choice.gates[..], &[uneven_importance + uneven_load]].concat(), 1);
        let both = self.record(both, self.follows(&[logits, &noise], &[]), move |slope, slopes| {
            let [mut of_noisy, mut of_logits, mut of_noise] =
                [(); 3].map(|()| Matrix::zeros(slot.rows, count));
            for (row, gates) in choice.gates.chunks(k).enumerate() {
                let chosen = choice.best[row * (k + 1)..][..k].iter().zip(&slope[row * k..]);
                let own =
                    Vec::from_iter(chosen.map(|(&at, own)| own + slope[last] * of_importance[at % count]));
                let mean = dot(&own, gates);
                (0..k)
                    .for_each(|at| of_noisy[choice.best[row * (k + 1) + at]] = gates[at] * (own[at] - mean));
            }
            for (at, margin) in margins.iter().enumerate() {
                let bell = (-0.5 * margin * margin).max(-40.0).exp() / TAU.sqrt();
                let own = slope[last] * of_load[at % count] * bell / spreads[at];
                (of_logits[at], of_noise[at]) = (own, -own * margin);
                of_noisy[choice.rival(at)] -= own;
            }
            for (at, own) in of_noisy.iter().enumerate() {
                of_logits[at] += own;
                of_noise[at] = (of_noise[at] + own * draws[at]) / (1.0 + (-noise[at]).exp());
            }
            slopes.add(slot, of_logits);
            slopes.add(noise.slot, of_noise);
        });
        Routing {
            experts,
            gates: self.first_rows(&both, last),
            imbalance: Some(self.pick(&both, &[last as u32])),
        }
    }
}

struct Choice {
    k: usize,
    count: usize,
    /// For each row, the places in the whole matrix of its `k + 1` highest scores, from the highest down.
    best: Vec<usize>,
    gates: Vec<f32>,
}

impl Choice {
    fn new(scores: &Matrix, k: usize) -> Self {
        let (count, mut best, mut gates) = (scores.columns, Vec::new(), Vec::new());
        assert!(0 < k && k < count);
        for row in 0..scores.rows {
            let start = best.len();
            for at in row * count..(row + 1) * count {
                best.insert(start + best[start..].partition_point(|&other| scores[other] >= scores[at]), at);
                best.truncate(start + k + 1);
            }
            let raised = best[start..][..k].iter().map(|&at| (scores[at] - scores[best[start]]).exp());
            let sum: f32 = raised.clone().sum();
            gates.extend(raised.map(|gate| gate / sum));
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

    /// The place of the score that the one at `at` must beat: the `k`th highest of the others in its row.
    fn rival(&self, at: usize) -> usize {
        let best = &self.best[at / self.count * (self.k + 1)..];
        best[if best[..self.k].contains(&at) { self.k } else { self.k - 1 }]
    }
}

/// Their variance over their squared mean, and its slope.
fn variation(values: Vec<f32>) -> (f32, Vec<f32>) {
    let (sum, squares) = (values.iter().sum::<f32>(), dot(&values, &values));
    let scale = values.len() as f32 / (sum * sum);
    (scale * squares - 1.0, values.iter().map(|value| 2.0 * scale * (value - squares / sum)).collect())
}
