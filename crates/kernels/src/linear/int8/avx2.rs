//! An int8 matmul for AVX2, which has no int8 dot-product instruction.
//!
//! AVX2 multiplies bytes into 16-bit sums, and needs a second multiplication to widen those to 32 bits. The
//! usual kernel widens after every two products. This one scales the weights so that four products fit in 16
//! bits, which saves a quarter of the multiplications. It is no less accurate, because four large weights of
//! the same sign are seldom adjacent.

use std::arch::x86_64::*;

use super::{Int8Kernel, Int8Matrix};
use crate::Result;
use crate::matmul::{PANEL_WIDTH, PREFETCH_LINES};

/// The number of inputs per widening: four for each of two 16-bit sums.
const DEPTH_STEP: usize = 8;

/// A token that exists only if the CPU supports AVX2.
#[derive(Clone, Copy)]
pub(super) struct Avx2(());

/// Four consecutive weights for each output column of a panel.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct CacheLine([[i8; 4]; PANEL_WIDTH]);

struct Avx2Matrix {
    lines: Vec<CacheLine>,
    depth: usize,
}

impl Avx2 {
    pub fn new() -> Option<Self> {
        is_x86_feature_detected!("avx2").then_some(Self(()))
    }
}

impl Int8Kernel for Avx2 {
    fn min_scale(&self, weights: &[f32]) -> f32 {
        // 255 * 128 fits in an i16, and rounding four weights can add up to 2 to their sum.
        const MAX_SUM: f32 = 126.0;
        let mut max = [0f32; 2];
        for step in weights.as_chunks::<DEPTH_STEP>().0 {
            for (max, i) in max.iter_mut().zip([0, 2]) {
                let four = [step[i], step[i + 1], step[i + 4], step[i + 5]];
                // This is twice the magnitude of the sum of the positive weights or of the negative ones,
                // whichever is larger.
                *max = max.max(four.map(f32::abs).iter().sum::<f32>() + four.iter().sum::<f32>().abs());
            }
        }
        max[0].max(max[1]) / (2.0 * MAX_SUM)
    }

    fn pack(&self, weights: &[i8], depth: usize) -> Box<dyn Int8Matrix> {
        let mut lines = vec![CacheLine::default(); weights.len() / size_of::<CacheLine>()];
        for (output, row) in weights.chunks(depth).enumerate() {
            let panel = &mut lines[output / PANEL_WIDTH * depth / 4..];
            panel
                .iter_mut()
                .zip(row.as_chunks().0)
                .for_each(|(line, four)| line.0[output % PANEL_WIDTH] = *four);
        }
        Box::new(Avx2Matrix { lines, depth })
    }
}

impl Int8Matrix for Avx2Matrix {
    fn matmul(&self, x: &[u8], out: &mut [i32]) -> Result<()> {
        let width = self.lines.len() * size_of::<CacheLine>() / self.depth;
        for (x, out) in x.chunks(4 * self.depth).zip(out.chunks_mut(4 * width)) {
            // SAFETY: only an `Avx2` makes a `Avx2Matrix`.
            unsafe {
                match x.len() / self.depth {
                    1 => self.row_block::<1>(x, out),
                    2 => self.row_block::<2>(x, out),
                    3 => self.row_block::<3>(x, out),
                    _ => self.row_block::<4>(x, out),
                }
            }
        }
        Ok(())
    }
}

impl Avx2Matrix {
    #[target_feature(enable = "avx2")]
    fn row_block<const ROWS: usize>(&self, x: &[u8], out: &mut [i32]) {
        let (depth, width, ones) = (self.depth, out.len() / ROWS, _mm256_set1_epi16(1));
        assert!(x.len() == ROWS * depth && depth.is_multiple_of(DEPTH_STEP));
        for (panel, lines) in self.lines.chunks_exact(depth / 4).enumerate() {
            let mut sums = [[_mm256_setzero_si256(); 2]; ROWS];
            for (step, pair) in lines.as_chunks::<2>().0.iter().enumerate() {
                for ahead in [PREFETCH_LINES, PREFETCH_LINES + 1] {
                    _mm_prefetch::<_MM_HINT_T0>(pair.as_ptr().wrapping_add(ahead).cast());
                }
                // SAFETY: two lines are four aligned vectors.
                let weights = unsafe { &*pair.as_ptr().cast::<[__m256i; 4]>() };
                for (row, sums) in sums.iter_mut().enumerate() {
                    // SAFETY: by the assertion, each row has 8 bytes for each pair of lines.
                    let (first_four, last_four) = unsafe {
                        let ptr = x.as_ptr().add(row * depth + step * DEPTH_STEP).cast::<i32>();
                        (
                            _mm256_set1_epi32(ptr.read_unaligned()),
                            _mm256_set1_epi32(ptr.add(1).read_unaligned()),
                        )
                    };
                    for (half, sum) in sums.iter_mut().enumerate() {
                        let sums_i16 = _mm256_add_epi16(
                            _mm256_maddubs_epi16(first_four, weights[half]),
                            _mm256_maddubs_epi16(last_four, weights[2 + half]),
                        );
                        *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(sums_i16, ones));
                    }
                }
            }
            for (row, sums) in sums.into_iter().enumerate() {
                out[row * width + panel * PANEL_WIDTH..][..PANEL_WIDTH].copy_from_slice(&bytemuck::cast::<
                    _,
                    [i32; PANEL_WIDTH],
                >(
                    sums
                ));
            }
        }
    }
}
