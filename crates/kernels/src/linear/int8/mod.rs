//! Int8 quantization. Weights have one scale per output feature. Inputs are quantized dynamically, with a
//! scale and a zero point per row.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod rten;
mod smoothing;

use rayon::prelude::*;

use self::smoothing::{HADAMARD_SIZE, Smoothing};
use crate::matmul::WIDTH_ALIGN;
use crate::strided::StridedMatrix;
use crate::{Result, vectorized};

/// An implementation of the int8 matmul.
trait Int8Kernel: Send + Sync {
    /// Returns the smallest quantization scale for this row of weights at which no sum can overflow.
    fn min_scale(&self, weights: &[f32]) -> f32;
    /// Packs weights of shape `[out_features, depth]`. `out_features` must be a multiple of [`WIDTH_ALIGN`].
    fn pack(&self, weights: &[i8], depth: usize) -> Box<dyn Int8Matrix>;
}

/// Int8 weights in the layout of the kernel that packed them.
trait Int8Matrix: Send + Sync {
    /// Multiplies `x`, of shape `[rows, depth]`, by the weights, into `out`, of shape `[rows, out_features]`.
    fn matmul(&self, x: &[u8], out: &mut [i32]) -> Result<()>;
}

pub(super) struct QuantizedWeights {
    blocks: Vec<QuantizedBlock>,
    smoothing: Smoothing,
}

/// The quantized weights of a range of output columns.
struct QuantizedBlock {
    matrix: Box<dyn Int8Matrix>,
    scales: Vec<f32>,
    /// The sum of each output's weights, which is needed to subtract the input's zero point.
    weight_sums: Vec<i32>,
}

/// A block of input rows, quantized to u8.
pub(super) struct QuantizedInput {
    bytes: Vec<u8>,
    /// Each row's scale and zero point.
    row_params: Vec<(f32, i32)>,
}

impl QuantizedWeights {
    pub fn new(weight: StridedMatrix<'_>, blocks: &[StridedMatrix<'_>], is_logits: bool) -> Self {
        let smoothing = Smoothing::new(weight, is_logits);
        #[cfg(target_arch = "x86_64")]
        if let Some(kernel) = avx2::Avx2::new().filter(|_| rten::may_saturate()) {
            return Self::with_kernel(&kernel, smoothing, blocks);
        }
        Self::with_kernel(&rten::RtenGemm, smoothing, blocks)
    }

    fn with_kernel(kernel: &dyn Int8Kernel, smoothing: Smoothing, blocks: &[StridedMatrix<'_>]) -> Self {
        Self {
            blocks: blocks.par_iter().map(|block| QuantizedBlock::new(kernel, *block, &smoothing)).collect(),
            smoothing,
        }
    }

    pub fn quantize(&self, x: StridedMatrix<'_>) -> QuantizedInput {
        let depth = self.smoothing.depth();
        let (mut bytes, mut row_params) = (vec![0; x.num_rows * depth], Vec::with_capacity(x.num_rows));
        let mut row = vec![0.0; depth];
        vectorized(
            #[inline(always)]
            || {
                for (i, out) in bytes.chunks_mut(depth).enumerate() {
                    self.smoothing.transform_input(x.row(i), &mut row);
                    let (min, max) = min_max_with_zero(&row);
                    // Using 254 levels leaves one spare, so rounding the zero point cannot push a value out
                    // of range.
                    let scale = ((max - min) / 254.0).max(1e-30);
                    let zero_point = (-min / scale).ceil();
                    quantize_into(out, &row, scale, zero_point);
                    row_params.push((scale, zero_point as i32));
                }
            },
        );
        QuantizedInput { bytes, row_params }
    }

    pub fn matmul(&self, block: usize, x: &QuantizedInput, out: &mut [f32]) -> Result<()> {
        let block = &self.blocks[block];
        block.matrix.matmul(&x.bytes, bytemuck::cast_slice_mut(out))?;
        vectorized(
            #[inline(always)]
            || {
                for (row, &(row_scale, zero_point)) in out.chunks_mut(block.scales.len()).zip(&x.row_params) {
                    for ((value, scale), sum) in row.iter_mut().zip(&block.scales).zip(&block.weight_sums) {
                        *value = value.to_bits().cast_signed().wrapping_sub(zero_point.wrapping_mul(*sum))
                            as f32
                            * (scale * row_scale);
                    }
                }
            },
        );
        Ok(())
    }
}

impl QuantizedBlock {
    fn new(kernel: &dyn Int8Kernel, weight: StridedMatrix<'_>, smoothing: &Smoothing) -> Self {
        let (width, depth) = (weight.num_rows.next_multiple_of(WIDTH_ALIGN), smoothing.depth());
        let (mut bytes, mut scales, mut weight_sums) =
            (vec![0i8; width * depth], vec![0.0; width], vec![0; width]);
        let mut row = vec![0.0; depth];
        vectorized(
            #[inline(always)]
            || {
                for (output, out) in bytes.chunks_mut(depth).take(weight.num_rows).enumerate() {
                    smoothing.transform_weights(weight.row(output), &mut row);
                    scales[output] = kernel.min_scale(&row).max(1e-30);
                    quantize_into(bytemuck::cast_slice_mut(out), &row, scales[output], 0.0);
                    weight_sums[output] = out.iter().map(|&weight| i32::from(weight)).sum();
                }
            },
        );
        Self { matrix: kernel.pack(&bytes, depth), scales, weight_sums }
    }
}

/// Writes the low byte of `round(value / scale + zero_point)` for each value.
#[inline(always)]
fn quantize_into(out: &mut [u8], values: &[f32], scale: f32, zero_point: f32) {
    // Floats of this magnitude are 1 apart, so the low bits of the sum are the rounded integer.
    let (inverse, offset) = (scale.recip(), zero_point + (3 << 22) as f32);
    for (out, value) in out.iter_mut().zip(values) {
        *out = (value * inverse + offset).to_bits() as u8;
    }
}

/// Returns the minimum and maximum of `values` and 0. The length must be a multiple of [`HADAMARD_SIZE`].
#[inline(always)]
fn min_max_with_zero(values: &[f32]) -> (f32, f32) {
    let (mut min, mut max) = ([0f32; HADAMARD_SIZE], [0f32; HADAMARD_SIZE]);
    for chunk in values.as_chunks::<HADAMARD_SIZE>().0 {
        for (lane, &value) in chunk.iter().enumerate() {
            min[lane] = if value < min[lane] { value } else { min[lane] };
            max[lane] = if value > max[lane] { value } else { max[lane] };
        }
    }
    // Among floats of one sign, magnitudes are ordered like the bit patterns, and integer comparisons
    // vectorize.
    let max_magnitude =
        |lanes: [f32; HADAMARD_SIZE]| f32::from_bits(lanes.into_iter().map(f32::to_bits).fold(0, u32::max));
    (max_magnitude(min), max_magnitude(max))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tests every kernel that this CPU can run, not only the one that it would choose.
    #[test]
    fn every_kernel_is_exact_up_to_its_own_limit() {
        let kernels: Vec<Option<Box<dyn Int8Kernel>>> = vec![
            Some(Box::new(rten::RtenGemm)),
            #[cfg(target_arch = "x86_64")]
            avx2::Avx2::new().map(|kernel| Box::new(kernel) as _),
        ];
        let (mut rng, depth) = (fastrand::Rng::with_seed(1), HADAMARD_SIZE);
        for (kernel, num_rows) in
            kernels.iter().flatten().flat_map(|kernel| (1..10).map(move |num_rows| (kernel, num_rows)))
        {
            let mut weights = Vec::new();
            for output in 0..WIDTH_ALIGN {
                let row: Vec<f32> =
                    (0..depth).map(|_| [1.0, -1.0, rng.f32(), rng.f32() - 0.5][output % 4]).collect();
                weights.extend(row.iter().map(|weight| (weight / kernel.min_scale(&row)).round() as i8));
            }
            let x: Vec<u8> =
                (0..num_rows * depth).map(|i| if i < depth { 255 } else { rng.u8(..) }).collect();
            let mut out = vec![0; num_rows * WIDTH_ALIGN];
            kernel.pack(&weights, depth).matmul(&x, &mut out).unwrap();
            let dot =
                |x: &[u8], row: &[i8]| x.iter().zip(row).map(|(&x, &w)| i32::from(x) * i32::from(w)).sum();
            let expected: Vec<i32> =
                x.chunks(depth).flat_map(|x| weights.chunks(depth).map(move |row| dot(x, row))).collect();
            assert_eq!(out, expected);
        }
    }
}
