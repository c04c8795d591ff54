//! Additive attention (Bahdanau et al. 2015). Scores are one column: each query's for its keys, then the next query's.

use std::ops::Range;

use gistr_kernels::STEP;
use rten_simd::SimdUnaryOp;
use rten_vecmath::Exp;

use super::softmax;
use crate::matrix::{add_scaled, dot};
use crate::{Matrix, Parameter, Tape, Var};

/// For each query, the rows of the keys that it sees.
pub type Pairing = [Range<usize>];

impl Tape<'_> {
    /// `v · tanh(query + key)` for each pair, where `v` is `[1, columns]`.
    pub fn additive_scores(&self, queries: &Var, keys: &Var, v: Parameter, pairing: &Pairing) -> Var {
        assert_eq!((queries.rows, queries.columns), (pairing.len(), keys.columns));
        let (weights, slots) = (self.parameters[v].values(), [queries.slot, keys.slot]);
        let is_followed = self.follows(&[queries, keys], &[v]);
        let (queries, keys, pairing) = (raised(queries), raised(keys), pairing.to_vec());
        let (mut y, mut tanhs) =
            (Matrix::stale(pairing.iter().map(Range::len).sum(), 1), vec![0.0; keys.columns]);
        wide!(for (score, (query, key)) in y.iter_mut().zip(pairs(&pairing)) {
            tanh_of_sum(queries.row(query), keys.row(key), &mut tanhs);
            *score = dot(weights, &tanhs);
        });
        self.record(y, is_followed, move |slope, slopes| {
            let mut of_v = vec![0.0; weights.len()];
            let [mut of_queries, mut of_keys] = slots.map(|slot| Matrix::zeros(slot.rows, slot.columns));
            wide!(for (&slope, (query, key)) in slope.iter().zip(pairs(&pairing)) {
                tanh_of_sum(queries.row(query), keys.row(key), &mut tanhs);
                add_scaled(&mut of_v, &tanhs, slope);
                tanhs
                    .iter_mut()
                    .zip(weights)
                    .for_each(|(value, weight)| *value = weight * (1.0 - *value * *value));
                add_scaled(of_queries.row_mut(query), &tanhs, slope);
                add_scaled(of_keys.row_mut(key), &tanhs, slope);
            });
            slopes.add(slots[0], of_queries);
            slopes.add(slots[1], of_keys);
            slopes.gradient.of(v).into_iter().for_each(|sum| add_scaled(sum, &of_v, 1.0));
        })
    }

    /// `[queries, columns]`: for each query, the mean of its rows of `values` under the softmax of its `scores`.
    pub fn mix(&self, scores: &Var, values: &Var, pairing: &Pairing) -> Var {
        let (mut chances, mut padded, mut start) = (Matrix::clone(scores), Vec::new(), 0);
        for keys in pairing {
            padded.clear();
            padded.extend(&scores[start..][..keys.len()]);
            padded.resize(keys.len().next_multiple_of(STEP), 0.0);
            softmax(&mut padded, keys.len());
            chances[start..][..keys.len()].copy_from_slice(&padded[..keys.len()]);
            start += keys.len();
        }
        let mut y = Matrix::zeros(pairing.len(), values.columns);
        wide!(for (&chance, (query, key)) in chances.iter().zip(pairs(pairing)) {
            add_scaled(y.row_mut(query), values.row(key), chance);
        });
        let (y, values, pairing, slot) = (Var::from(y), values.clone(), pairing.to_vec(), scores.slot);
        self.record(y.clone(), self.follows(&[scores, &values], &[]), move |slope, slopes| {
            let means: Vec<f32> = (0..y.rows).map(|query| dot(slope.row(query), y.row(query))).collect();
            let mut of_values = Matrix::zeros(values.rows, values.columns);
            wide!(for (chance, (query, key)) in chances.iter_mut().zip(pairs(&pairing)) {
                add_scaled(of_values.row_mut(key), slope.row(query), *chance);
                *chance *= dot(slope.row(query), values.row(key)) - means[query];
            });
            slopes.add(values.slot, of_values);
            slopes.add(slot, chances);
        })
    }
}

#[inline(always)]
fn pairs(pairing: &Pairing) -> impl Iterator<Item = (usize, usize)> {
    pairing.iter().enumerate().flat_map(|(query, keys)| keys.clone().map(move |key| (query, key)))
}

/// `exp(2x)`, of an `x` held where the product of two is still a float.
fn raised(x: &Matrix) -> Matrix {
    let mut raised = x.clone();
    raised.iter_mut().for_each(|value| *value = 2.0 * value.clamp(-20.0, 20.0));
    Exp {}.map_mut(&mut raised);
    raised
}

/// From [`raised`] rows, so that a pair costs a division and no exponential.
#[inline(always)]
fn tanh_of_sum(a: &[f32], b: &[f32], out: &mut [f32]) {
    out.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (a, b))| *out = 1.0 - 2.0 / (1.0 + a * b));
}
