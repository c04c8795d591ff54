//! The f32 matmul microkernel that linear layers and attention use.
//!
//! The right-hand side is packed once, into panels of 16 columns, and the same layout serves one input row or
//! a thousand. Each output element is a single chain of multiply-adds in order of depth (the inner
//! dimension), so its bits do not depend on the tiling.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use crate::strided::StridedMatrix;

/// The number of columns in a panel. One row of a panel fills a cache line.
pub(crate) const PANEL_WIDTH: usize = 16;
/// Row widths are padded to a multiple of this, because the AVX-512 kernel processes two panels at once.
pub const WIDTH_ALIGN: usize = 2 * PANEL_WIDTH;

/// How many cache lines ahead weights are prefetched. The hardware prefetcher stops at page boundaries.
pub(crate) const PREFETCH_LINES: usize = 32;

/// One row of one panel.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct CacheLine(pub [f32; PANEL_WIDTH]);

/// A packed right-hand side. Row `k` of panel `p` is `lines[p * panel_stride + k * row_stride]`.
#[derive(Clone, Copy)]
pub(crate) struct Panels<'a> {
    pub lines: &'a [CacheLine],
    pub panel_stride: usize,
    pub row_stride: usize,
    /// The number of columns, which is a multiple of [`WIDTH_ALIGN`].
    pub width: usize,
}

/// Multiplies `lhs` by the first `lhs.width` rows of `rhs`. The rows of `out` are `rhs.width` long.
pub(crate) fn matmul(lhs: StridedMatrix<'_>, rhs: Panels<'_>, out: &mut [f32]) {
    Matmul::<false>::new(lhs, rhs, out).dispatch();
}

/// Like [`matmul`], but multiplies the transpose of `lhs`.
pub(crate) fn matmul_transposed(lhs: StridedMatrix<'_>, rhs: Panels<'_>, out: &mut [f32]) {
    Matmul::<true>::new(lhs, rhs, out).dispatch();
}

/// A function that computes `a * b + sum` on vectors. The bf16 kernel supplies its own.
pub(crate) trait MulAdd<I: Isa>: Fn(I::F32, I::F32, I::F32) -> I::F32 + Copy {}
impl<I: Isa, F: Fn(I::F32, I::F32, I::F32) -> I::F32 + Copy> MulAdd<I> for F {}

/// The bounds-checked operands of one matmul. `TRANSPOSED` says whether `lhs` is read transposed.
pub(crate) struct Matmul<'a, const TRANSPOSED: bool> {
    num_rows: usize,
    depth: usize,
    lhs: StridedMatrix<'a>,
    rhs: Panels<'a>,
    out: &'a mut [f32],
}

impl<const TRANSPOSED: bool> SimdOp for Matmul<'_, TRANSPOSED> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let ops = isa.f32();
        let mul_add = {
            #[inline(always)]
            move |a, b, sum| ops.mul_add(a, b, sum)
        };
        // Use as many accumulators as still leave registers for the operands. AVX2 has 16 registers; AVX-512
        // and NEON have 32.
        match ops.len() {
            16 => self.run::<I, 12, 2>(isa, mul_add),
            8 => self.run::<I, 6, 2>(isa, mul_add),
            _ => self.run::<I, 6, 4>(isa, mul_add),
        }
    }
}

impl<'a, const TRANSPOSED: bool> Matmul<'a, TRANSPOSED> {
    /// Checks the bounds that [`Self::tile`] relies on.
    pub fn new(lhs: StridedMatrix<'a>, rhs: Panels<'a>, out: &'a mut [f32]) -> Self {
        assert!(lhs.num_rows > 0 && lhs.width > 0 && rhs.width > 0 && rhs.width.is_multiple_of(WIDTH_ALIGN));
        assert!((lhs.num_rows - 1) * lhs.stride + lhs.width <= lhs.data.len());
        let (num_rows, depth) =
            if TRANSPOSED { (lhs.width, lhs.num_rows) } else { (lhs.num_rows, lhs.width) };
        let last_line = (rhs.width / PANEL_WIDTH - 1) * rhs.panel_stride + (depth - 1) * rhs.row_stride;
        assert!(last_line < rhs.lines.len() && num_rows * rhs.width <= out.len());
        Self { num_rows, depth, lhs, rhs, out }
    }

    #[inline(always)]
    pub fn run<I: Isa, const ROWS: usize, const VECTORS: usize>(mut self, isa: I, mul_add: impl MulAdd<I>) {
        let mut row = 0;
        while row < self.num_rows {
            row += match self.num_rows - row {
                remaining if remaining >= ROWS => self.row_block::<I, ROWS, VECTORS>(isa, mul_add, row),
                4.. => self.row_block::<I, 4, VECTORS>(isa, mul_add, row),
                3 => self.row_block::<I, 3, VECTORS>(isa, mul_add, row),
                2 => self.row_block::<I, 2, VECTORS>(isa, mul_add, row),
                _ => self.row_block::<I, 1, VECTORS>(isa, mul_add, row),
            };
        }
    }

    /// Computes `ROWS` output rows starting at `row`, and returns `ROWS`.
    #[inline(always)]
    fn row_block<I: Isa, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        isa: I,
        mul_add: impl MulAdd<I>,
        row: usize,
    ) -> usize {
        let columns = VECTORS * isa.f32().len();
        assert!(row + ROWS <= self.num_rows && WIDTH_ALIGN.is_multiple_of(columns) && columns >= PANEL_WIDTH);
        for column in (0..self.rhs.width).step_by(columns) {
            // SAFETY: the tile is inside the result, by the assertion and since `columns` divides the width.
            unsafe { self.tile::<I, ROWS, VECTORS>(isa, mul_add, row, column) };
        }
        ROWS
    }

    /// Computes one tile of `ROWS` rows by `VECTORS` vectors, keeping the accumulators in registers.
    ///
    /// # Safety
    /// The tile must lie inside the result, and `column` must start a panel.
    #[inline(always)]
    unsafe fn tile<I: Isa, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        isa: I,
        mul_add: impl MulAdd<I>,
        row: usize,
        column: usize,
    ) {
        // With twelve rows, unrolling makes the compiler hoist loads and run out of registers.
        let unroll = if ROWS > 6 { 1 } else { 4 };
        let (ops, lhs, rhs) = (isa.f32(), self.lhs, self.rhs);
        let (lanes, depth) = (ops.len(), self.depth);
        let (lhs_row_stride, lhs_depth_stride) = if TRANSPOSED { (1, lhs.stride) } else { (lhs.stride, 1) };
        let mut sums = [[ops.zero(); VECTORS]; ROWS];
        // SAFETY: `new` checked that the last row of `lhs`, the last line of `rhs` and all of `out` exist.
        unsafe {
            let lhs_ptr = lhs.data.as_ptr().add(row * lhs_row_stride);
            let rhs_ptr = rhs.lines.as_ptr().add(column / PANEL_WIDTH * rhs.panel_stride);
            macro_rules! step {
                ($k:expr) => {{
                    let mut weights = [ops.zero(); VECTORS];
                    for (v, weight) in weights.iter_mut().enumerate() {
                        let line =
                            rhs_ptr.add(v * lanes / PANEL_WIDTH * rhs.panel_stride + $k * rhs.row_stride);
                        if v * lanes % PANEL_WIDTH == 0 {
                            ops.prefetch(line.wrapping_add(PREFETCH_LINES).cast());
                        }
                        *weight = ops.load_ptr(line.cast::<f32>().add(v * lanes % PANEL_WIDTH));
                    }
                    for (r, sums) in sums.iter_mut().enumerate() {
                        let value = ops.splat(*lhs_ptr.add(r * lhs_row_stride + $k * lhs_depth_stride));
                        for (sum, &weight) in sums.iter_mut().zip(&weights) {
                            *sum = mul_add(value, weight, *sum);
                        }
                    }
                }};
            }
            for group in 0..depth / unroll {
                for k in 0..unroll {
                    step!(group * unroll + k);
                }
            }
            for k in depth / unroll * unroll..depth {
                step!(k);
            }
            let out = self.out.as_mut_ptr().add(row * rhs.width + column);
            for (r, sums) in sums.iter().enumerate() {
                for (v, &sum) in sums.iter().enumerate() {
                    ops.store_ptr(sum, out.add(r * rhs.width + v * lanes));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rten_simd::isa::GenericIsa;

    use super::*;

    /// Also runs the tile shapes of the other instruction sets, on generic four-lane vectors.
    #[test]
    fn every_tile_shape_computes_the_matmul() {
        let isa = GenericIsa::new();
        let mul_add = |a, b, sum| isa.f32().mul_add(a, b, sum);
        let runs: [&dyn Fn(Matmul<'_, false>); 3] =
            [&|p| p.dispatch(), &|p| p.run::<_, 6, 4>(isa, mul_add), &|p| p.run::<_, 12, 8>(isa, mul_add)];
        let (depth, width) = (7, 2 * WIDTH_ALIGN);
        let weight = |k: usize, column: usize| ((k * 31 + column * 17) % 13) as f32 - 6.0;
        let line = |i: usize| {
            CacheLine(std::array::from_fn(|lane| weight(i % depth, i / depth * PANEL_WIDTH + lane)))
        };
        let lines: Vec<CacheLine> = (0..width / PANEL_WIDTH * depth).map(line).collect();
        for (run, num_rows) in runs.into_iter().flat_map(|run| (1..26).map(move |num_rows| (run, num_rows))) {
            let data: Vec<f32> = (0..num_rows * 9).map(|i| (i % 11) as f32).collect();
            let lhs = StridedMatrix { data: &data, num_rows, width: depth, stride: 9 };
            let mut out = vec![f32::NAN; num_rows * width];
            run(Matmul::new(
                lhs,
                Panels { lines: &lines, panel_stride: depth, row_stride: 1, width },
                &mut out,
            ));
            let expected = |i: usize| (0..depth).map(|k| lhs.row(i / width)[k] * weight(k, i % width)).sum();
            assert_eq!(out, (0..out.len()).map(expected).collect::<Vec<f32>>(), "{num_rows} rows");
        }
    }
}
