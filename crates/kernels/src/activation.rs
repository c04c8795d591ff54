//! Activation functions.

use rten_simd::{SimdOp, SimdUnaryOp};

/// An elementwise activation function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// `max(x, 0)`.
    Relu,
    /// The exact GELU: `x` times the standard normal CDF of `x`.
    Gelu,
    /// The `tanh` approximation of GELU that GPT-2 uses.
    GeluTanh,
    /// `x * sigmoid(x)`, also called swish.
    Silu,
    /// The hyperbolic tangent.
    Tanh,
}

impl Activation {
    /// Applies the function to each element of `values`.
    pub fn apply_in_place(self, values: &mut [f32]) {
        match self {
            Self::Relu => values.iter_mut().for_each(|value| *value = value.max(0.0)),
            Self::Gelu => rten_vecmath::Gelu {}.map_mut(values),
            Self::GeluTanh => rten_vecmath::ApproxGelu {}.map_mut(values),
            Self::Silu => rten_vecmath::Silu {}.map_mut(values),
            Self::Tanh => rten_vecmath::Tanh {}.map_mut(values),
        }
    }
}

/// Converts logits to log-probabilities, in place.
pub fn log_softmax(logits: &mut [f32]) {
    rten_vecmath::LogSoftmax::new_mut(logits).dispatch();
}
