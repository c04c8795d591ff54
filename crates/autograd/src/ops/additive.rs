//! Additive attention (Bahdanau et al. 2015). The scores form one column: those of the first query for each of its
//! keys, then those of the next query.

use std::ops::Range;

use gistr_kernels::WIDTH_ALIGN;
use rten_simd::SimdUnaryOp;
use rten_vecmath::Exp;

use super::softmax;
use crate::matrix::{add_scaled, dot};
use crate::{Matrix, Parameter, Tape, Var};

/// For each query, the range of key rows that it attends to.
pub type KeyRanges = [Range<usize>];

impl Tape<'_> {
    /// Computes `v · tanh(query + key)` for each query and each of its keys. `v` is `[1, columns]`.
    pub fn additive_scores(&self, queries: &Var, keys: &Var, v: Parameter, key_ranges: &KeyRanges) -> Var {
        assert_eq!((queries.rows, queries.columns), (key_ranges.len(), keys.columns));
        #[cfg(feature = "device")]
        if let Some(device) = self.device() {
            return device.additive_scores(queries, keys, v, key_ranges);
        }
        let (weights, slots) = (self.parameters[v].values(), [queries.slot, keys.slot]);
        let needs_grad = self.needs_grad(&[queries, keys], &[v]);
        let (queries, keys, key_ranges) = (exp_2x(queries), exp_2x(keys), key_ranges.to_vec());
        let (mut y, mut tanhs) =
            (Matrix::uninit(key_ranges.iter().map(Range::len).sum(), 1), vec![0.0; keys.columns]);
        vectorized!(for (score, (query, key)) in y.iter_mut().zip(pairs(&key_ranges)) {
            tanh_of_sum(queries.row(query), keys.row(key), &mut tanhs);
            *score = dot(weights, &tanhs);
        });
        self.record(y, needs_grad, move |grad, grads| {
            let mut v_grad = vec![0.0; weights.len()];
            let [mut queries_grad, mut keys_grad] = slots.map(|slot| Matrix::zeros(slot.rows, slot.columns));
            vectorized!(for (&grad, (query, key)) in grad.iter().zip(pairs(&key_ranges)) {
                tanh_of_sum(queries.row(query), keys.row(key), &mut tanhs);
                add_scaled(&mut v_grad, &tanhs, grad);
                tanhs
                    .iter_mut()
                    .zip(weights)
                    .for_each(|(value, weight)| *value = weight * (1.0 - *value * *value));
                add_scaled(queries_grad.row_mut(query), &tanhs, grad);
                add_scaled(keys_grad.row_mut(key), &tanhs, grad);
            });
            grads.add(slots[0], queries_grad);
            grads.add(slots[1], keys_grad);
            grads.weights.get_mut(v).into_iter().for_each(|sum| add_scaled(sum, &v_grad, 1.0));
        })
    }

    /// Averages each query's rows of `values`, weighted by the softmax of its `scores`. Returns `[queries, columns]`.
    pub fn attention_pool(&self, scores: &Var, values: &Var, key_ranges: &KeyRanges) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[scores, values]) {
            return device.attention_pool(scores, values, key_ranges);
        }
        let (mut probs, mut padded, mut start) = (Matrix::clone(scores), Vec::new(), 0);
        for keys in key_ranges {
            padded.clear();
            padded.extend(&scores[start..][..keys.len()]);
            padded.resize(keys.len().next_multiple_of(WIDTH_ALIGN), 0.0);
            softmax(&mut padded, keys.len());
            probs[start..][..keys.len()].copy_from_slice(&padded[..keys.len()]);
            start += keys.len();
        }
        let mut y = Matrix::zeros(key_ranges.len(), values.columns);
        vectorized!(for (&prob, (query, key)) in probs.iter().zip(pairs(key_ranges)) {
            add_scaled(y.row_mut(query), values.row(key), prob);
        });
        let (y, values, key_ranges, slot) = (Var::from(y), values.clone(), key_ranges.to_vec(), scores.slot);
        self.record(y.clone(), self.needs_grad(&[scores, &values], &[]), move |grad, grads| {
            let means: Vec<f32> = (0..y.rows).map(|query| dot(grad.row(query), y.row(query))).collect();
            let mut values_grad = Matrix::zeros(values.rows, values.columns);
            vectorized!(for (prob, (query, key)) in probs.iter_mut().zip(pairs(&key_ranges)) {
                add_scaled(values_grad.row_mut(key), grad.row(query), *prob);
                *prob *= dot(grad.row(query), values.row(key)) - means[query];
            });
            grads.add(values.slot, values_grad);
            grads.add(slot, probs);
        })
    }
}

#[inline(always)]
fn pairs(key_ranges: &KeyRanges) -> impl Iterator<Item = (usize, usize)> {
    key_ranges.iter().enumerate().flat_map(|(query, keys)| keys.clone().map(move |key| (query, key)))
}

/// Computes `exp(2x)`. It clamps `x` so that the product of two results cannot overflow.
fn exp_2x(x: &Matrix) -> Matrix {
    let mut exp_2x = x.clone();
    exp_2x.iter_mut().for_each(|value| *value = 2.0 * value.clamp(-20.0, 20.0));
    Exp {}.map_mut(&mut exp_2x);
    exp_2x
}

/// Computes `tanh(x + y)` from `exp(2x)` and `exp(2y)`, so that each pair costs a division and no exponential.
#[inline(always)]
fn tanh_of_sum(a: &[f32], b: &[f32], out: &mut [f32]) {
    out.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (a, b))| *out = 1.0 - 2.0 / (1.0 + a * b));
}
