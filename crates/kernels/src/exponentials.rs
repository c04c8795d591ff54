//! The heart of a softmax, for attention and for the loss.
//!
//! rten-vecmath's takes three passes with a masked tail in each, and calls its maximum out of line. Rows here are
//! padded, and whoever needs the sum divides by it later, over fewer numbers.

use std::f32::consts::{LN_2, LOG2_E};

use rten_simd::ops::{BitOps, IntOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};

use crate::product::STEP;

/// Replaces each value by `exp(value - most)`, and returns `most`, their maximum, and their new sum. The length
/// must be a multiple of [`STEP`]; minus infinity pads it, and becomes 0.
pub fn exponentials(values: &mut [f32]) -> (f32, f32) {
    assert!(values.len().is_multiple_of(STEP));
    Exponentials(values).dispatch()
}

/// Replaces each value of each row by `exp(value - top)`, with that row's of `tops`, which no value is far above. The
/// rows' `width` must be a multiple of [`STEP`].
pub fn exponentials_under(rows: &mut [f32], width: usize, tops: &[f32]) {
    assert!(width.is_multiple_of(STEP));
    Under { rows, width, tops }.dispatch();
}

struct Exponentials<'a>(&'a mut [f32]);

impl SimdOp for Exponentials<'_> {
    type Output = (f32, f32);

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> (f32, f32) {
        let (ops, lanes) = (isa.f32(), isa.f32().len());
        let mut mosts = [ops.splat(f32::MIN); 2];
        for pair in self.0.chunks_exact(2 * lanes) {
            mosts = [ops.max(mosts[0], ops.load(pair)), ops.max(mosts[1], ops.load(&pair[lanes..]))];
        }
        let mut most = f32::MIN;
        for &lane in ops.max(mosts[0], mosts[1]).to_array().as_ref() {
            most = if lane > most { lane } else { most };
        }
        (most, ops.sum(raise(isa, self.0, most)))
    }
}

struct Under<'a> {
    rows: &'a mut [f32],
    width: usize,
    tops: &'a [f32],
}

impl SimdOp for Under<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        for (row, &top) in self.rows.chunks_exact_mut(self.width).zip(self.tops) {
            raise(isa, row, top);
        }
    }
}

/// Returns each lane's sum.
#[inline(always)]
fn raise<I: Isa>(isa: I, values: &mut [f32], top: f32) -> I::F32 {
    /// `2^x` on `[-0.5, 0.5]` to 3e-7, from the highest power down.
    const POLYNOMIAL: [f32; 6] = [1.340_043_2e-3, 9.676_037e-3, 5.550_327e-2, 0.240_221_07, LN_2, 1.0];
    /// A float of this size has a step of 1, so a sum's low bits are the whole part, with an exponent's bias.
    const ROUNDER: f32 = ((3 << 22) + 127) as f32;
    /// 2 to this power is made of zero bits.
    const LEAST_POWER: f32 = -127.0;
    let ops = isa.f32();
    let mut sum = ops.zero();
    for chunk in values.chunks_exact_mut(ops.len()) {
        let power = ops.mul(ops.sub(ops.load(chunk), ops.splat(top)), ops.splat(LOG2_E));
        // In this order a NaN stays one.
        let power = ops.max(ops.splat(LEAST_POWER), power);
        let rounded = ops.add(power, ops.splat(ROUNDER));
        let rest = ops.sub(power, ops.sub(rounded, ops.splat(ROUNDER)));
        let mut value = ops.splat(POLYNOMIAL[0]);
        for &coefficient in &POLYNOMIAL[1..] {
            value = ops.mul_add(value, rest, ops.splat(coefficient));
        }
        let value = ops.mul(value, isa.i32().shift_left::<23>(rounded.reinterpret_cast()).reinterpret_cast());
        // What is left of a float this small would slow the product that reads it.
        let value = ops.select(ops.zero(), value, ops.lt(power, ops.splat(-80.0)));
        ops.store(value, chunk);
        sum = ops.add(sum, value);
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_is_close_and_padding_is_zero() {
        let given: Vec<f32> =
            (0..1000).map(|at| 7.0 - at as f32 * 0.0173).chain([f32::NEG_INFINITY; 24]).collect();
        let mut values = given.clone();
        let (most, sum) = exponentials(&mut values);
        assert!(values.iter().zip(&given).all(|(value, x)| (value - (x - 7.0).exp()).abs() <= 3e-6 * value));
        assert!(most == 7.0 && (sum / values.iter().sum::<f32>() - 1.0).abs() < 1e-5);
        values[3] = f32::NAN;
        assert!(exponentials(&mut values).1.is_nan());
    }
}
