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

    /// Like [`Self::apply_in_place`], with an error of up to 3e-4, which is far below that of int8.
    pub(crate) fn approximate_in_place(self, values: &mut [f32]) {
        /// A minimax fit of `(CDF(x) - 1/2) / x` in powers of x², highest first, which reaches 0 and 1 at the bounds.
        const POLYNOMIAL: [f32; 7] = [
            2.368_099_5e-8,
            -1.652_645_3e-6,
            4.923_759e-5,
            -8.292_032e-4,
            8.865_543e-3,
            -6.484_665e-2,
            0.398_172_15,
        ];
        const BOUND: f32 = 4.0;
        if self != Self::Gelu {
            return self.apply_in_place(values);
        }
        crate::vectorized(
            #[inline(always)]
            || {
                for value in values {
                    let x = value.clamp(-BOUND, BOUND);
                    let ratio = POLYNOMIAL[1..]
                        .iter()
                        .fold(POLYNOMIAL[0], |sum, coefficient| sum * (x * x) + coefficient);
                    *value *= 0.5 + x * ratio;
                }
            },
        );
    }
}

/// Converts logits to log-probabilities, in place.
pub fn log_softmax(logits: &mut [f32]) {
    rten_vecmath::LogSoftmax::new_mut(logits).dispatch();
}

#[cfg(test)]
mod tests {
    use super::Activation::Gelu;

    #[test]
    fn the_approximate_gelu_is_close_to_the_exact_one() {
        let mut exact = Vec::from_iter((-3000..3000).map(|step| step as f32 / 100.0));
        let mut approximate = exact.clone();
        Gelu.apply_in_place(&mut exact);
        Gelu.approximate_in_place(&mut approximate);
        assert!(exact.iter().zip(approximate).all(|(exact, approximate)| (exact - approximate).abs() < 3e-4));
    }
}
