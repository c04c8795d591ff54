//! Operations on each element by itself.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use gistr_kernels::Activation;
use rten_simd::SimdUnaryOp;
use rten_vecmath::{Erf, Exp, Sigmoid};

use crate::matrix::{add_scaled, dot};
use crate::{Matrix, Tape, Var};

/// A function of each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    /// The hyperbolic tangent.
    Tanh,
    /// `1 / (1 + exp(-x))`.
    Sigmoid,
    /// `1.2 sigmoid(x) - 0.1`, held between 0 and 1 (Kaiser & Bengio 2018).
    SaturatingSigmoid,
    /// `x` times the normal distribution's share below it.
    Gelu,
}

impl Function {
    pub(super) fn in_place(self, values: &mut [f32]) {
        match self {
            Self::Tanh => Activation::Tanh.in_place(values),
            Self::Sigmoid => Sigmoid {}.map_mut(values),
            Self::SaturatingSigmoid => {
                Sigmoid {}.map_mut(values);
                values.iter_mut().for_each(|value| *value = (1.2 * *value - 0.1).clamp(0.0, 1.0));
            }
            Self::Gelu => Activation::Gelu.in_place(values),
        }
    }
}

impl Tape<'_> {
    /// `function` of each element.
    pub fn apply(&self, function: Function, x: &Var) -> Var {
        let mut y = Matrix::clone(x);
        function.in_place(&mut y);
        let (y, slot) = (Var::from(y), x.slot);
        let kept = if function == Function::Gelu { x.clone() } else { y.clone() };
        self.record(y, self.follows(&[x], &[]), move |mut slope, slopes| {
            let pairs = slope.iter_mut().zip(kept.iter());
            match function {
                Function::Tanh => wide!(pairs.for_each(|(slope, y)| *slope *= 1.0 - y * y)),
                Function::Sigmoid => wide!(pairs.for_each(|(slope, y)| *slope *= y * (1.0 - y))),
                Function::SaturatingSigmoid => pairs.for_each(|(slope, &y)| {
                    *slope *= if y > 0.0 && y < 1.0 { (y + 0.1) * (1.1 - y) / 1.2 } else { 0.0 };
                }),
                Function::Gelu => through_gelu(&mut slope, &kept),
            }
            slopes.add(slot, slope);
        })
    }

    /// `values` going forward, and `x` going back: the straight-through estimator (Bengio et al. 2013).
    pub fn stand_in(&self, x: &Var, values: Matrix) -> Var {
        assert_eq!((x.rows, x.columns), (values.rows, values.columns));
        let slot = x.slot;
        self.record(values, self.follows(&[x], &[]), move |slope, slopes| slopes.add(slot, slope))
    }

    /// `a + b`, of one shape.
    pub fn add(&self, a: &Var, b: &Var) -> Var {
        assert_eq!((a.rows, a.columns), (b.rows, b.columns));
        let (mut y, slots) = (Matrix::stale(a.rows, a.columns), [a.slot, b.slot]);
        wide!(y.iter_mut().zip(a.iter().zip(b.iter())).for_each(|(y, (a, b))| *y = a + b));
        self.record(y, self.follows(&[a, b], &[]), move |slope, slopes| {
            slopes.add(slots[0], slope.clone());
            slopes.add(slots[1], slope);
        })
    }

    /// `x` times a number.
    pub fn scale(&self, x: &Var, by: f32) -> Var {
        let (mut y, slot) = (Matrix::clone(x), x.slot);
        wide!(y.iter_mut().for_each(|y| *y *= by));
        self.record(y, self.follows(&[x], &[]), move |mut slope, slopes| {
            wide!(slope.iter_mut().for_each(|slope| *slope *= by));
            slopes.add(slot, slope);
        })
    }

    /// Each row of `x` times its number in the column `by`.
    pub fn scale_rows(&self, x: &Var, by: &Var) -> Var {
        assert_eq!((by.rows, by.columns), (x.rows, 1));
        let (mut y, x, by) = (Matrix::zeros(x.rows, x.columns), x.clone(), by.clone());
        (0..x.rows).for_each(|row| add_scaled(y.row_mut(row), x.row(row), by[row]));
        self.record(y, self.follows(&[&x, &by], &[]), move |slope, slopes| {
            if let Some(of_x) = slopes.of(x.slot) {
                (0..x.rows).for_each(|row| add_scaled(of_x.row_mut(row), slope.row(row), by[row]));
            }
            if let Some(of_by) = slopes.of(by.slot) {
                (0..x.rows).for_each(|row| of_by[row] += dot(slope.row(row), x.row(row)));
            }
        })
    }

    /// While learning, sets about `share` of the elements to 0, and scales the others up to make up for it.
    pub fn dropout(&self, x: &Var, share: f32) -> Var {
        let Some(random) = self.random.as_ref().filter(|_| share > 0.0) else { return x.clone() };
        let seed = random.borrow_mut().u32(..);
        // A hash of its place decides each element, so the mask need not be kept.
        let mask = move |values: &mut [f32]| {
            let (least, scale) = ((f64::from(share) * 2f64.powi(32)) as u32, (1.0 - share).recip());
            wide!(for (at, value) in values.iter_mut().enumerate() {
                let hash = (at as u32).wrapping_add(seed).wrapping_mul(0x9E37_79B1);
                let hash = (hash ^ (hash >> 15)).wrapping_mul(0x85EB_CA6B);
                let hash = (hash ^ (hash >> 13)).wrapping_mul(0xC2B2_AE35);
                *value *= if hash < least { 0.0 } else { scale };
            });
        };
        let (mut y, slot) = (Matrix::clone(x), x.slot);
        mask(&mut y);
        self.record(y, self.follows(&[x], &[]), move |mut slope, slopes| {
            mask(&mut slope);
            slopes.add(slot, slope);
        })
    }
}

fn through_gelu(slopes: &mut [f32], x: &[f32]) {
    const CHUNK: usize = 1024;
    const PEAK: f32 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2 / 2.0;
    let (mut erfs, mut bells) = ([0.0; CHUNK], [0.0; CHUNK]);
    for (slopes, x) in slopes.chunks_mut(CHUNK).zip(x.chunks(CHUNK)) {
        wide!(for ((erf, bell), x) in erfs.iter_mut().zip(&mut bells).zip(x) {
            (*erf, *bell) = (x * FRAC_1_SQRT_2, (-0.5 * x * x).max(-40.0));
        });
        Erf {}.map_mut(&mut erfs[..x.len()]);
        Exp {}.map_mut(&mut bells[..x.len()]);
        wide!(for ((slope, x), (erf, bell)) in slopes.iter_mut().zip(x).zip(erfs.iter().zip(&bells)) {
            *slope *= 0.5 + 0.5 * erf + PEAK * x * bell;
        });
    }
}
