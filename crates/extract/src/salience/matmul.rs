//! A linear layer's forward pass, with the widest SIMD instructions that the CPU has.
//!
//! These matrices are so small that a library's matmul spends a third of its time packing them, and then needs another
//! pass for the bias.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, f32x16};

/// Rows are processed in blocks of this many, so buffers hold a multiple of it. A block's sums just fit AVX2's
/// registers.
pub(crate) const ROW_BLOCK: usize = 6;

/// `output = max(input × weights + biases, floor)`, for an `output` of whole blocks of rows. The width is 1, 8 or
/// a multiple of 16.
pub(crate) fn dense(input: &[f32], weights: &[f32], biases: &[f32], floor: f32, output: &mut [f32]) {
    dispatch!(Level::new(), simd => dense_on(simd, input, weights, biases, floor, output));
}

#[inline(always)]
fn dense_on<S: Simd>(
    simd: S,
    input: &[f32],
    weights: &[f32],
    biases: &[f32],
    floor: f32,
    output: &mut [f32],
) {
    let (width, inputs) = (biases.len(), weights.len() / biases.len());
    if width == 1 {
        for (row, output) in input.chunks_exact(inputs).zip(output) {
            let mut sums = f32x16::splat(simd, 0.0);
            for (values, weights) in row.chunks_exact(16).zip(weights.chunks_exact(16)) {
                sums = f32x16::from_slice(simd, values).mul_add(f32x16::from_slice(simd, weights), sums);
            }
            *output = (sums.as_slice().iter().sum::<f32>() + biases[0]).max(floor);
        }
        return;
    }
    for (rows, output) in
        input.chunks_exact(ROW_BLOCK * inputs).zip(output.chunks_exact_mut(ROW_BLOCK * width))
    {
        if width == 8 {
            tile::<S, f32x8<S>>(simd, rows, weights, biases, floor, 0, output);
        } else {
            for column in (0..width).step_by(16) {
                tile::<S, f32x16<S>>(simd, rows, weights, biases, floor, column, output);
            }
        }
    }
}

/// Computes one SIMD vector of columns for one block of rows, accumulating in registers.
#[inline(always)]
fn tile<S: Simd, V: SimdFloat<S, Element = f32>>(
    simd: S,
    rows: &[f32],
    weights: &[f32],
    biases: &[f32],
    floor: f32,
    column: usize,
    output: &mut [f32],
) {
    let (width, inputs) = (biases.len(), rows.len() / ROW_BLOCK);
    let mut sums = [V::from_slice(simd, &biases[column..][..V::LEN]); ROW_BLOCK];
    let row = |index: usize| &rows[index * inputs..][..inputs];
    let rows: [&[f32]; ROW_BLOCK] = [row(0), row(1), row(2), row(3), row(4), row(5)];
    for (at, weights) in (0..inputs).zip(weights.chunks_exact(width)) {
        let weight = V::from_slice(simd, &weights[column..][..V::LEN]);
        for row in 0..ROW_BLOCK {
            sums[row] = weight.mul_add(V::splat(simd, rows[row][at]), sums[row]);
        }
    }
    for (row, sum) in sums.into_iter().enumerate() {
        sum.max(V::splat(simd, floor)).store_slice(&mut output[row * width + column..][..V::LEN]);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_the_reference_implementation() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut values = |count: usize| (0..count).map(|_| random.f32() - 0.5).collect::<Vec<f32>>();
        for (inputs, width) in [(32, 1), (16, 8), (37, 48)] {
            let (input, weights, biases) = (values(12 * inputs), values(inputs * width), values(width));
            let mut output = vec![f32::NAN; 12 * width];
            super::dense(&input, &weights, &biases, 0.0, &mut output);
            for (at, value) in output.iter().enumerate() {
                let sum: f32 = (0..inputs)
                    .map(|k| input[at / width * inputs + k] * weights[k * width + at % width])
                    .sum();
                assert!((value - (sum + biases[at % width]).max(0.0)).abs() < 1e-5);
            }
        }
    }
}
