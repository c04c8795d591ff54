//! The exponentials of a softmax, for attention and for the cross-entropy loss.
//!
//! rten-vecmath's softmax takes three passes, each with a masked tail, and does not inline its maximum. Rows
//! here are padded, so they need no tail. Normalizing is left to the caller, who can divide fewer numbers
//! later.

use std::f32::consts::{LN_2, LOG2_E};

use rten_simd::ops::{BitOps, IntOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

use crate::matmul::WIDTH_ALIGN;

/// Replaces each value by `exp(value - max)`, and returns `(max, sum of the results)`.
///
/// The length must be a multiple of [`WIDTH_ALIGN`]. Pad with negative infinity, which becomes 0.
pub fn exp_minus_max(values: &mut [f32]) -> (f32, f32) {
    assert!(values.len().is_multiple_of(WIDTH_ALIGN));
    ExpMinusMax(values).dispatch()
}

/// Replaces each value in row `i` by `exp(value - offsets[i])`.
///
/// No value may be far above its row's offset, or the result overflows. `width` is the length of a row, and
/// must be a multiple of [`WIDTH_ALIGN`].
pub fn exp_minus_offsets(rows: &mut [f32], width: usize, offsets: &[f32]) {
    assert!(width.is_multiple_of(WIDTH_ALIGN));
    ExpMinusOffsets { rows, width, offsets }.dispatch();
}

struct ExpMinusMax<'a>(&'a mut [f32]);

impl SimdOp for ExpMinusMax<'_> {
    type Output = (f32, f32);

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> (f32, f32) {
        let (ops, lanes) = (isa.f32(), isa.f32().len());
        let mut maxima = [ops.splat(f32::MIN); 2];
        for pair in self.0.chunks_exact(2 * lanes) {
            maxima = [ops.max(maxima[0], ops.load(pair)), ops.max(maxima[1], ops.load(&pair[lanes..]))];
        }
        let mut max = f32::MIN;
        for &lane in ops.max(maxima[0], maxima[1]).to_array().as_ref() {
            max = if lane > max { lane } else { max };
        }
        (max, ops.sum(exp_in_place(isa, self.0, max)))
    }
}

struct ExpMinusOffsets<'a> {
    rows: &'a mut [f32],
    width: usize,
    offsets: &'a [f32],
}

impl SimdOp for ExpMinusOffsets<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        for (row, &offset) in self.rows.chunks_exact_mut(self.width).zip(self.offsets) {
            exp_in_place(isa, row, offset);
        }
    }
}

/// Replaces each value by `exp(value - offset)`, and returns the sum of the results in each SIMD lane.
#[inline(always)]
fn exp_in_place<I: Isa>(isa: I, values: &mut [f32], offset: f32) -> I::F32 {
    /// Approximates `2^x` on `[-0.5, 0.5]` to within 3e-7. The highest-degree coefficient comes first.
    const POLYNOMIAL: [f32; 6] = [1.340_043_2e-3, 9.676_037e-3, 5.550_327e-2, 0.240_221_07, LN_2, 1.0];
    /// Floats of this magnitude are 1 apart, so adding this rounds to an integer. The low bits of the sum
    /// hold that integer plus the f32 exponent bias.
    const ROUNDER: f32 = ((3 << 22) + 127) as f32;
    /// This exponent is 0 once biased, so anything clamped to it comes out as 0.0.
    const MIN_EXPONENT: f32 = -127.0;
    let ops = isa.f32();
    let mut sum = ops.zero();
    for chunk in values.chunks_exact_mut(ops.len()) {
        let exponent = ops.mul(ops.sub(ops.load(chunk), ops.splat(offset)), ops.splat(LOG2_E));
        // With the operands in this order, a NaN propagates.
        let exponent = ops.max(ops.splat(MIN_EXPONENT), exponent);
        let rounded = ops.add(exponent, ops.splat(ROUNDER));
        let fraction = ops.sub(exponent, ops.sub(rounded, ops.splat(ROUNDER)));
        let mut value = ops.splat(POLYNOMIAL[0]);
        for &coefficient in &POLYNOMIAL[1..] {
            value = ops.mul_add(value, fraction, ops.splat(coefficient));
        }
        let value = ops.mul(value, isa.i32().shift_left::<23>(rounded.reinterpret_cast()).reinterpret_cast());
        // Flush tiny values to zero, because subnormals would slow the matmul that follows.
        let value = ops.select(ops.zero(), value, ops.lt(exponent, ops.splat(-80.0)));
        ops.store(value, chunk);
        sum = ops.add(sum, value);
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_is_accurate_and_padding_becomes_zero() {
        let inputs: Vec<f32> =
            (0..1000).map(|i| 7.0 - i as f32 * 0.0173).chain([f32::NEG_INFINITY; 24]).collect();
        let mut values = inputs.clone();
        let (max, sum) = exp_minus_max(&mut values);
        assert!(values.iter().zip(&inputs).all(|(value, x)| (value - (x - 7.0).exp()).abs() <= 3e-6 * value));
        assert!(max == 7.0 && (sum / values.iter().sum::<f32>() - 1.0).abs() < 1e-5);
        values[3] = f32::NAN;
        assert!(exp_minus_max(&mut values).1.is_nan());
    }
}
