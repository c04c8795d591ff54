//! Elementwise operations.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use gistr_kernels::Activation;
use gistr_kernels::device::dropout_mask;
use rten_simd::SimdUnaryOp;
use rten_vecmath::{Erf, Exp, Sigmoid};

use crate::matrix::{add_scaled, dot};
use crate::{Matrix, Tape, Var};

/// An elementwise function, for [`Tape::apply`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    /// The hyperbolic tangent.
    Tanh,
    /// `1 / (1 + exp(-x))`.
    Sigmoid,
    /// `1.2 sigmoid(x) - 0.1`, clamped to `[0, 1]` (Kaiser & Bengio 2018).
    SaturatingSigmoid,
    /// The exact GELU: `x` times the standard normal CDF of `x`.
    Gelu,
    /// `max(x, 0)`.
    Relu,
    /// `x * x`.
    Square,
    /// `ln(1 + x)`.
    Log1p,
}

impl Function {
    pub(super) fn in_place(self, values: &mut [f32]) {
        match self {
            Self::Tanh => Activation::Tanh.apply_in_place(values),
            Self::Sigmoid => Sigmoid {}.map_mut(values),
            Self::SaturatingSigmoid => {
                Sigmoid {}.map_mut(values);
                values.iter_mut().for_each(|value| *value = (1.2 * *value - 0.1).clamp(0.0, 1.0));
            }
            Self::Gelu => Activation::Gelu.apply_in_place(values),
            // Unlike `max`, this comparison keeps a NaN, so that it shows in the loss.
            Self::Relu => vectorized!(values.iter_mut().for_each(|x| *x = if *x < 0.0 { 0.0 } else { *x })),
            Self::Square => vectorized!(values.iter_mut().for_each(|x| *x *= *x)),
            Self::Log1p => values.iter_mut().for_each(|x| *x = (1.0 + *x).ln()),
        }
    }
}

impl Tape<'_> {
    /// Applies `function` to each element.
    pub fn apply(&self, function: Function, x: &Var) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[x]) {
            return device.apply(function, x);
        }
        let mut y = Matrix::clone(x);
        function.in_place(&mut y);
        let (y, slot) = (Var::from(y), x.slot);
        let saved = if matches!(function, Function::Gelu | Function::Square | Function::Log1p) {
            x.clone()
        } else {
            y.clone()
        };
        self.record(y, self.needs_grad(&[x], &[]), move |mut grad, grads| {
            let pairs = grad.iter_mut().zip(saved.iter());
            match function {
                Function::Tanh => vectorized!(pairs.for_each(|(grad, y)| *grad *= 1.0 - y * y)),
                Function::Sigmoid => vectorized!(pairs.for_each(|(grad, y)| *grad *= y * (1.0 - y))),
                Function::SaturatingSigmoid => pairs.for_each(|(grad, &y)| {
                    *grad *= if y > 0.0 && y < 1.0 { (y + 0.1) * (1.1 - y) / 1.2 } else { 0.0 };
                }),
                Function::Gelu => gelu_backward(&mut grad, &saved),
                Function::Relu => {
                    vectorized!(pairs.for_each(|(grad, &y)| *grad = if y > 0.0 { *grad } else { 0.0 }))
                }
                Function::Square => vectorized!(pairs.for_each(|(grad, x)| *grad *= 2.0 * x)),
                Function::Log1p => vectorized!(pairs.for_each(|(grad, x)| *grad /= 1.0 + x)),
            }
            grads.add(slot, grad);
        })
    }

    /// The straight-through estimator (Bengio et al. 2013): returns `values`, and passes the gradient to `x` unchanged.
    pub fn straight_through(&self, x: &Var, values: &Var) -> Var {
        assert_eq!(x.shape(), values.shape());
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[values]) {
            return device.straight_through(x, values);
        }
        let slot = x.slot;
        self.record(values.detached(), self.needs_grad(&[x], &[]), move |grad, grads| grads.add(slot, grad))
    }

    /// Returns `x` in host memory. Many small operations on it are then faster than on a GPU.
    pub fn to_host(&self, x: &Var) -> Var {
        #[cfg(feature = "device")]
        if x.is_on_device() {
            return self.straight_through(x, &Matrix::clone(x).into());
        }
        x.clone()
    }

    /// Returns `x` unchanged, and multiplies the gradient that flows back through it by `by`.
    pub fn scale_grad(&self, x: &Var, by: f32) -> Var {
        self.straight_through(&self.scale(x, by), x)
    }

    /// Computes `min(x, max)` for each element.
    pub fn clamp_max(&self, x: &Var, max: f32) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[x]) {
            return device.clamp_max(x, max);
        }
        let (mut y, x) = (Matrix::clone(x), x.clone());
        vectorized!(y.iter_mut().for_each(|y| *y = if *y > max { max } else { *y }));
        self.record(y, self.needs_grad(&[&x], &[]), move |mut grad, grads| {
            vectorized!(
                grad.iter_mut()
                    .zip(x.iter())
                    .for_each(|(grad, &x)| *grad = if x < max { *grad } else { 0.0 })
            );
            grads.add(x.slot, grad);
        })
    }

    /// Adds two matrices of the same shape.
    pub fn add(&self, a: &Var, b: &Var) -> Var {
        assert_eq!((a.rows, a.columns), (b.rows, b.columns));
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[a, b]) {
            return device.add(a, b);
        }
        let (mut y, slots) = (Matrix::uninit(a.rows, a.columns), [a.slot, b.slot]);
        vectorized!(y.iter_mut().zip(a.iter().zip(b.iter())).for_each(|(y, (a, b))| *y = a + b));
        self.record(y, self.needs_grad(&[a, b], &[]), move |grad, grads| {
            grads.add(slots[0], grad.clone());
            grads.add(slots[1], grad);
        })
    }

    /// Multiplies `x` by a constant.
    pub fn scale(&self, x: &Var, by: f32) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[x]) {
            return device.scale(x, by);
        }
        let (mut y, slot) = (Matrix::clone(x), x.slot);
        vectorized!(y.iter_mut().for_each(|y| *y *= by));
        self.record(y, self.needs_grad(&[x], &[]), move |mut grad, grads| {
            vectorized!(grad.iter_mut().for_each(|grad| *grad *= by));
            grads.add(slot, grad);
        })
    }

    /// Multiplies each row of `x` by the matching element of the column `by`.
    pub fn scale_rows(&self, x: &Var, by: &Var) -> Var {
        assert_eq!((by.rows, by.columns), (x.rows, 1));
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[x, by]) {
            return device.scale_rows(x, by);
        }
        let (mut y, x, by) = (Matrix::zeros(x.rows, x.columns), x.clone(), by.clone());
        (0..x.rows).for_each(|row| add_scaled(y.row_mut(row), x.row(row), by[row]));
        self.record(y, self.needs_grad(&[&x, &by], &[]), move |grad, grads| {
            if let Some(x_grad) = grads.get_mut(x.slot) {
                (0..x.rows).for_each(|row| add_scaled(x_grad.row_mut(row), grad.row(row), by[row]));
            }
            if let Some(by_grad) = grads.get_mut(by.slot) {
                (0..x.rows).for_each(|row| by_grad[row] += dot(grad.row(row), x.row(row)));
            }
        })
    }

    /// Inverted dropout: in training, zeroes each element with this `probability` and scales the rest up to keep the
    /// mean.
    pub fn dropout(&self, x: &Var, probability: f32) -> Var {
        let Some(random) = self.random.as_ref().filter(|_| probability > 0.0) else { return x.clone() };
        let seed = random.borrow_mut().u32(..);
        #[cfg(feature = "device")]
        if let Some(device) = self.device_of(&[x]) {
            return device.dropout(x, seed, probability);
        }
        let mask = move |values: &mut [f32]| {
            let factor = dropout_mask(seed, probability);
            vectorized!(for (at, value) in values.iter_mut().enumerate() {
                *value *= factor(at);
            });
        };
        let (mut y, slot) = (Matrix::clone(x), x.slot);
        mask(&mut y);
        self.record(y, self.needs_grad(&[x], &[]), move |mut grad, grads| {
            mask(&mut grad);
            grads.add(slot, grad);
        })
    }

    /// Returns the constant `[positions, width]` whose columns are the sine and the cosine of each position times each
    /// pair's `frequency`. With an odd width, the last column is 0.
    pub fn sinusoids(&self, positions: &[usize], width: usize, frequency: impl Fn(usize) -> f32) -> Var {
        let frequencies = Vec::from_iter((0..width / 2).map(frequency));
        #[cfg(feature = "device")]
        if let Some(device) = self.device().filter(|_| !frequencies.is_empty()) {
            return device.sinusoids(positions, &frequencies, width);
        }
        let mut encodings = Matrix::zeros(positions.len(), width);
        for (row, &position) in positions.iter().enumerate() {
            for (pair, frequency) in encodings.row_mut(row).as_chunks_mut().0.iter_mut().zip(&frequencies) {
                *pair = <[f32; 2]>::from((position as f32 * frequency).sin_cos());
            }
        }
        encodings.into()
    }
}

fn gelu_backward(output_grad: &mut [f32], x: &[f32]) {
    const CHUNK: usize = 1024;
    const PEAK: f32 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2 / 2.0;
    let (mut erfs, mut gaussians) = ([0.0; CHUNK], [0.0; CHUNK]);
    for (output_grad, x) in output_grad.chunks_mut(CHUNK).zip(x.chunks(CHUNK)) {
        vectorized!(for ((erf, gaussian), x) in erfs.iter_mut().zip(&mut gaussians).zip(x) {
            (*erf, *gaussian) = (x * FRAC_1_SQRT_2, (-0.5 * x * x).max(-40.0));
        });
        Erf {}.map_mut(&mut erfs[..x.len()]);
        Exp {}.map_mut(&mut gaussians[..x.len()]);
        vectorized!(for ((grad, x), (erf, gaussian)) in
            output_grad.iter_mut().zip(x).zip(erfs.iter().zip(&gaussians))
        {
            *grad *= 0.5 + 0.5 * erf + PEAK * x * gaussian;
        });
    }
}
