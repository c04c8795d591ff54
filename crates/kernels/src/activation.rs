//! Activation functions.

use candle_core::{Result, Tensor};
use rten_simd::{SimdOp, SimdUnaryOp};

/// A function of each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// `max(x, 0)`.
    Relu,
    /// `x` times the normal distribution's share below it.
    Gelu,
    /// GPT-2's approximation of that, by `tanh`.
    GeluTanh,
    /// `x` times its sigmoid.
    Silu,
    /// The hyperbolic tangent.
    Tanh,
}

impl Activation {
    /// Applies it to each of `values`.
    pub fn in_place(self, values: &mut [f32]) {
        match self {
            Self::Relu => values.iter_mut().for_each(|value| *value = value.max(0.0)),
            Self::Gelu => rten_vecmath::Gelu {}.map_mut(values),
            Self::GeluTanh => rten_vecmath::ApproxGelu {}.map_mut(values),
            Self::Silu => rten_vecmath::Silu {}.map_mut(values),
            Self::Tanh => rten_vecmath::Tanh {}.map_mut(values),
        }
    }

    pub(crate) fn plain(self, x: &Tensor) -> Result<Tensor> {
        match self {
            Self::Relu => x.relu(),
            Self::Gelu => x.gelu_erf(),
            Self::GeluTanh => x.gelu(),
            Self::Silu => x.silu(),
            Self::Tanh => x.tanh(),
        }
    }
}

/// Turns logits into log-probabilities.
pub fn log_softmax(logits: &mut [f32]) {
    rten_vecmath::LogSoftmax::new_mut(logits).dispatch();
}
