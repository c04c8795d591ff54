//! Makes weights and inputs easier to quantize, without changing their product.
//!
//! A trained Transformer has a few outlier features that are hundreds of times larger than the rest, and
//! quantizing at their scale rounds the rest to zero. So each input feature is rescaled against its weights
//! (as in SmoothQuant, Xiao et al. 2023, but without calibration data), and each group of 32 features is
//! rotated by a Hadamard matrix (as in QuaRot, Ashkboos et al. 2024).

use crate::strided::StridedMatrix;

/// The number of features that are rotated together. Rows are padded with zeros to a multiple of it.
pub(super) const HADAMARD_SIZE: usize = 32;

pub(super) struct Smoothing {
    /// The value subtracted from each input feature's weights: their mean for a logits layer, and otherwise
    /// 0.
    means: Vec<f32>,
    input_scales: Vec<f32>,
    weight_scales: Vec<f32>,
}

impl Smoothing {
    /// If `is_logits` is set, the weights are centred. That shifts each output row by a constant, which a
    /// softmax ignores.
    pub fn new(weight: StridedMatrix<'_>, is_logits: bool) -> Self {
        let column_means = |means: &[f32], term: fn(f32) -> f32| {
            let mut sums = vec![0.0; weight.width];
            for output in 0..weight.num_rows {
                sums.iter_mut()
                    .zip(weight.row(output))
                    .zip(means)
                    .for_each(|((sum, w), mean)| *sum += term(w - mean));
            }
            sums.into_iter().map(|sum| sum / weight.num_rows as f32).collect::<Vec<f32>>()
        };
        let zeros = vec![0.0; weight.width];
        let means = if is_logits { column_means(&zeros, |w| w) } else { zeros };
        let input_scales: Vec<f32> =
            column_means(&means, |w| w * w).iter().map(|square| square.powf(0.25).max(1e-4)).collect();
        // The Hadamard transform is unnormalized, so applying it to both operands multiplies the product by
        // its size.
        let weight_scales = input_scales.iter().map(|scale| (scale * HADAMARD_SIZE as f32).recip()).collect();
        Self { means, input_scales, weight_scales }
    }

    /// Returns the length of a transformed row, including padding.
    pub fn depth(&self) -> usize {
        self.means.len().next_multiple_of(HADAMARD_SIZE)
    }

    #[inline(always)]
    pub fn transform_input(&self, x: &[f32], out: &mut [f32]) {
        for ((out, x), scale) in out.iter_mut().zip(x).zip(&self.input_scales) {
            *out = x * scale;
        }
        hadamard_transform(out, x.len());
    }

    #[inline(always)]
    pub fn transform_weights(&self, row: &[f32], out: &mut [f32]) {
        for (((out, weight), mean), scale) in
            out.iter_mut().zip(row).zip(&self.means).zip(&self.weight_scales)
        {
            *out = (weight - mean) * scale;
        }
        hadamard_transform(out, row.len());
    }
}

/// Zeroes the values after the first `used`, and applies the Walsh-Hadamard transform to each group.
#[inline(always)]
fn hadamard_transform(values: &mut [f32], used: usize) {
    values[used..].fill(0.0);
    for group in values.as_chunks_mut::<HADAMARD_SIZE>().0 {
        *group =
            butterflies::<1>(butterflies::<2>(butterflies::<4>(butterflies::<8>(butterflies::<16>(*group)))));
    }
}

/// Replaces each pair of elements that are `STRIDE` apart by their sum and their difference.
#[inline(always)]
fn butterflies<const STRIDE: usize>(group: [f32; HADAMARD_SIZE]) -> [f32; HADAMARD_SIZE] {
    let mut out = [0.0; HADAMARD_SIZE];
    for (i, out) in out.iter_mut().enumerate() {
        *out = group[i ^ STRIDE] + f32::from_bits(group[i].to_bits() ^ u32::from(i & STRIDE != 0) << 31);
    }
    out
}
