//! Bytes multiplied with AVX2, which has no dot product for them.
//!
//! It multiplies bytes into 16-bit sums, and needs a second multiplication to widen those. The usual way widens
//! every two products. Here the weights are scaled so that four fit, which saves a quarter of the multiplications
//! and is no coarser, since four large weights of one sign seldom stand together.

use std::arch::x86_64::*;

use candle_core::Result;

use super::{Kernel, Matrix};
use crate::product::{PANEL, PREFETCH_LINES};

/// The inputs that go into one widening: four for each of two 16-bit sums.
const DEPTH_STEP: usize = 8;

/// Proof that the processor has AVX2.
#[derive(Clone, Copy)]
pub(super) struct Avx2(());

/// Four weights of each of a panel's outputs.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Line([[i8; 4]; PANEL]);

struct Packed {
    lines: Vec<Line>,
    depth: usize,
}

impl Avx2 {
    pub fn new() -> Option<Self> {
        is_x86_feature_detected!("avx2").then_some(Self(()))
    }
}

impl Kernel for Avx2 {
    fn scale_of(&self, weights: &[f32]) -> f32 {
        // 255 times 128 fits 16 bits, and rounding four weights adds up to 2.
        const LARGEST_SUM: f32 = 126.0;
        let mut most = [0f32; 2];
        for step in weights.as_chunks::<DEPTH_STEP>().0 {
            for (most, at) in most.iter_mut().zip([0, 2]) {
                let four = [step[at], step[at + 1], step[at + 4], step[at + 5]];
                // Twice the sum of the positive ones or of the negative ones, whichever is larger.
                *most = most.max(four.map(f32::abs).iter().sum::<f32>() + four.iter().sum::<f32>().abs());
            }
        }
        most[0].max(most[1]) / (2.0 * LARGEST_SUM)
    }

    fn pack(&self, weights: &[i8], depth: usize) -> Box<dyn Matrix> {
        let mut lines = vec![Line::default(); weights.len() / size_of::<Line>()];
        for (output, row) in weights.chunks(depth).enumerate() {
            let panel = &mut lines[output / PANEL * depth / 4..];
            panel.iter_mut().zip(row.as_chunks().0).for_each(|(line, four)| line.0[output % PANEL] = *four);
        }
        Box::new(Packed { lines, depth })
    }
}

impl Matrix for Packed {
    fn multiply(&self, x: &[u8], out: &mut [i32]) -> Result<()> {
        let width = self.lines.len() * size_of::<Line>() / self.depth;
        for (x, out) in x.chunks(4 * self.depth).zip(out.chunks_mut(4 * width)) {
            // SAFETY: only an `Avx2` makes a `Packed`.
            unsafe {
                match x.len() / self.depth {
                    1 => self.band::<1>(x, out),
                    2 => self.band::<2>(x, out),
                    3 => self.band::<3>(x, out),
                    _ => self.band::<4>(x, out),
                }
            }
        }
        Ok(())
    }
}

impl Packed {
    #[target_feature(enable = "avx2")]
    fn band<const ROWS: usize>(&self, x: &[u8], out: &mut [i32]) {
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
                    let (early, late) = unsafe {
                        let at = x.as_ptr().add(row * depth + step * DEPTH_STEP).cast::<i32>();
                        (
                            _mm256_set1_epi32(at.read_unaligned()),
                            _mm256_set1_epi32(at.add(1).read_unaligned()),
                        )
                    };
                    for (half, sum) in sums.iter_mut().enumerate() {
                        let short = _mm256_add_epi16(
                            _mm256_maddubs_epi16(early, weights[half]),
                            _mm256_maddubs_epi16(late, weights[2 + half]),
                        );
                        *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(short, ones));
                    }
                }
            }
            for (row, sums) in sums.into_iter().enumerate() {
                out[row * width + panel * PANEL..][..PANEL]
                    .copy_from_slice(&bytemuck::cast::<_, [i32; PANEL]>(sums));
            }
        }
    }
}
