//! Weights in 8 bits, with a scale for each output. Each row of the input gets its own scale as it comes.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod library;
mod prepare;

use candle_core::Result;
use rayon::prelude::*;

use self::prepare::{GROUP, Preparation};
use crate::product::STEP;
use crate::rows::Rows;
use crate::vectorized;

/// A way to multiply bytes.
trait Kernel: Send + Sync {
    /// What a step of the integer weights must be at least worth, for no sum to overflow.
    fn scale_of(&self, weights: &[f32]) -> f32;
    /// From `[outputs, depth]`, with `outputs` a multiple of [`STEP`].
    fn pack(&self, weights: &[i8], depth: usize) -> Box<dyn Matrix>;
}

trait Matrix: Send + Sync {
    /// Sets `[rows, outputs]` from `[rows, depth]`.
    fn multiply(&self, x: &[u8], out: &mut [i32]) -> Result<()>;
}

pub(super) struct Weights {
    blocks: Vec<Block>,
    preparation: Preparation,
}

struct Block {
    matrix: Box<dyn Matrix>,
    scales: Vec<f32>,
    /// Each output's sum of weights, to take an input's zero point out again.
    sums: Vec<i32>,
}

/// Some rows of an input.
pub(super) struct Band {
    bytes: Vec<u8>,
    /// Each row's scale and zero point.
    rows: Vec<(f32, i32)>,
}

impl Weights {
    pub fn new(whole: Rows<'_>, blocks: &[Rows<'_>], is_logits: bool) -> Self {
        let preparation = Preparation::new(whole, is_logits);
        #[cfg(target_arch = "x86_64")]
        if let Some(kernel) = avx2::Avx2::new().filter(|_| library::may_saturate()) {
            return Self::with_kernel(&kernel, preparation, blocks);
        }
        Self::with_kernel(&library::Library, preparation, blocks)
    }

    fn with_kernel(kernel: &dyn Kernel, preparation: Preparation, blocks: &[Rows<'_>]) -> Self {
        Self {
            blocks: blocks.par_iter().map(|block| Block::new(kernel, *block, &preparation)).collect(),
            preparation,
        }
    }

    pub fn quantize(&self, x: Rows<'_>) -> Band {
        let depth = self.preparation.depth();
        let (mut bytes, mut rows) = (vec![0; x.count * depth], Vec::with_capacity(x.count));
        let mut row = vec![0.0; depth];
        vectorized(
            #[inline(always)]
            || {
                for (at, out) in bytes.chunks_mut(depth).enumerate() {
                    self.preparation.input(x.row(at), &mut row);
                    let (least, most) = range_with_zero(&row);
                    // With a step to spare, rounding the zero point cannot push a value out of the byte.
                    let scale = ((most - least) / 254.0).max(1e-30);
                    let zero = (-least / scale).ceil();
                    round_into(out, &row, scale, zero);
                    rows.push((scale, zero as i32));
                }
            },
        );
        Band { bytes, rows }
    }

    pub fn multiply(&self, block: usize, x: &Band, out: &mut [f32]) -> Result<()> {
        let block = &self.blocks[block];
        block.matrix.multiply(&x.bytes, bytemuck::cast_slice_mut(out))?;
        vectorized(
            #[inline(always)]
            || {
                for (row, &(row_scale, zero)) in out.chunks_mut(block.scales.len()).zip(&x.rows) {
                    for ((value, scale), sum) in row.iter_mut().zip(&block.scales).zip(&block.sums) {
                        *value = value.to_bits().cast_signed().wrapping_sub(zero.wrapping_mul(*sum)) as f32
                            * (scale * row_scale);
                    }
                }
            },
        );
        Ok(())
    }
}

impl Block {
    fn new(kernel: &dyn Kernel, weight: Rows<'_>, preparation: &Preparation) -> Self {
        let (width, depth) = (weight.count.next_multiple_of(STEP), preparation.depth());
        let (mut bytes, mut scales, mut sums) = (vec![0i8; width * depth], vec![0.0; width], vec![0; width]);
        let mut row = vec![0.0; depth];
        vectorized(
            #[inline(always)]
            || {
                for (output, out) in bytes.chunks_mut(depth).take(weight.count).enumerate() {
                    preparation.weights(weight.row(output), &mut row);
                    scales[output] = kernel.scale_of(&row).max(1e-30);
                    round_into(bytemuck::cast_slice_mut(out), &row, scales[output], 0.0);
                    sums[output] = out.iter().map(|&weight| i32::from(weight)).sum();
                }
            },
        );
        Self { matrix: kernel.pack(&bytes, depth), scales, sums }
    }
}

/// The low byte of each value over `scale`, plus `zero`, rounded.
#[inline(always)]
fn round_into(out: &mut [u8], values: &[f32], scale: f32, zero: f32) {
    // A float of this size has a step of 1, so the sum's low bits are the rounded number.
    let (inverse, offset) = (scale.recip(), zero + (3 << 22) as f32);
    for (out, value) in out.iter_mut().zip(values) {
        *out = (value * inverse + offset).to_bits() as u8;
    }
}

/// The least and the most of `values` and 0. Their number is a multiple of [`GROUP`].
#[inline(always)]
fn range_with_zero(values: &[f32]) -> (f32, f32) {
    let (mut least, mut most) = ([0f32; GROUP], [0f32; GROUP]);
    for chunk in values.as_chunks::<GROUP>().0 {
        for (lane, &value) in chunk.iter().enumerate() {
            least[lane] = if value < least[lane] { value } else { least[lane] };
            most[lane] = if value > most[lane] { value } else { most[lane] };
        }
    }
    // Floats of one sign are in the order of their bits, which can be compared many at a time.
    let furthest =
        |lanes: [f32; GROUP]| f32::from_bits(lanes.into_iter().map(f32::to_bits).fold(0, u32::max));
    (furthest(least), furthest(most))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whichever of them this machine would choose.
    #[test]
    fn every_kernel_is_exact_up_to_its_own_limit() {
        let mut kernels: Vec<Box<dyn Kernel>> = vec![Box::new(library::Library)];
        #[cfg(target_arch = "x86_64")]
        kernels.extend(avx2::Avx2::new().map(|kernel| Box::new(kernel) as Box<dyn Kernel>));
        let (mut rng, depth) = (fastrand::Rng::with_seed(1), GROUP);
        for (kernel, count) in kernels.iter().flat_map(|kernel| (1..10).map(move |count| (kernel, count))) {
            let mut weights = Vec::new();
            for output in 0..STEP {
                let row: Vec<f32> =
                    (0..depth).map(|_| [1.0, -1.0, rng.f32(), rng.f32() - 0.5][output % 4]).collect();
                weights.extend(row.iter().map(|weight| (weight / kernel.scale_of(&row)).round() as i8));
            }
            let x: Vec<u8> = (0..count * depth).map(|at| if at < depth { 255 } else { rng.u8(..) }).collect();
            let mut out = vec![0; count * STEP];
            kernel.pack(&weights, depth).multiply(&x, &mut out).unwrap();
            let dot =
                |x: &[u8], row: &[i8]| x.iter().zip(row).map(|(&x, &w)| i32::from(x) * i32::from(w)).sum();
            let expected: Vec<i32> =
                x.chunks(depth).flat_map(|x| weights.chunks(depth).map(move |row| dot(x, row))).collect();
            assert_eq!(out, expected);
        }
    }
}
