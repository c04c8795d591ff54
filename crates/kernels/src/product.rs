//! The f32 matrix product under linear layers and attention.
//!
//! The right-hand side is laid out once, in panels of 16 columns, and serves one row as well as a thousand.
//! Every element is one chain of multiply-adds in order of depth, so its bits do not depend on the tiling.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use crate::rows::Rows;

/// The columns of a panel: a cache line.
pub(crate) const PANEL: usize = 16;
/// AVX-512 takes two panels at once, so widths are padded to a multiple of this.
pub const STEP: usize = 2 * PANEL;

/// How far ahead weights are fetched. The processor's own fetching stops at each page's end.
pub(crate) const PREFETCH_LINES: usize = 32;

/// One row of one panel.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct Line(pub [f32; PANEL]);

/// A right-hand side. Row `k` of panel `p` is `lines[p * panel_stride + k * row_stride]`.
#[derive(Clone, Copy)]
pub(crate) struct Panels<'a> {
    pub lines: &'a [Line],
    pub panel_stride: usize,
    pub row_stride: usize,
    /// A multiple of [`STEP`].
    pub width: usize,
}

/// Sets `out`, whose rows are `right.width` long, to `left` times the first `left.width` rows of `right`.
pub(crate) fn multiply(left: Rows<'_>, right: Panels<'_>, out: &mut [f32]) {
    Product::<false>::new(left, right, out).dispatch();
}

/// As [`multiply`], with the transpose of `left`.
pub(crate) fn multiply_transposed(left: Rows<'_>, right: Panels<'_>, out: &mut [f32]) {
    Product::<true>::new(left, right, out).dispatch();
}

/// `a * b + sum`
pub(crate) trait AddProduct<I: Isa>: Fn(I::F32, I::F32, I::F32) -> I::F32 + Copy {}
impl<I: Isa, F: Fn(I::F32, I::F32, I::F32) -> I::F32 + Copy> AddProduct<I> for F {}

pub(crate) struct Product<'a, const TRANSPOSED: bool> {
    count: usize,
    depth: usize,
    left: Rows<'a>,
    right: Panels<'a>,
    out: &'a mut [f32],
}

impl<const TRANSPOSED: bool> SimdOp for Product<'_, TRANSPOSED> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let ops = isa.f32();
        let add_product = {
            #[inline(always)]
            move |a, b, sum| ops.mul_add(a, b, sum)
        };
        // As many sums as leave registers for the operands: AVX2 has 16, AVX-512 and NEON 32.
        match ops.len() {
            16 => self.run::<I, 12, 2>(isa, add_product),
            8 => self.run::<I, 6, 2>(isa, add_product),
            _ => self.run::<I, 6, 4>(isa, add_product),
        }
    }
}

impl<'a, const TRANSPOSED: bool> Product<'a, TRANSPOSED> {
    /// Makes the checks that [`Self::tile`] relies on.
    pub fn new(left: Rows<'a>, right: Panels<'a>, out: &'a mut [f32]) -> Self {
        assert!(left.count > 0 && left.width > 0 && right.width > 0 && right.width.is_multiple_of(STEP));
        assert!((left.count - 1) * left.stride + left.width <= left.data.len());
        let (count, depth) = if TRANSPOSED { (left.width, left.count) } else { (left.count, left.width) };
        let last_line = (right.width / PANEL - 1) * right.panel_stride + (depth - 1) * right.row_stride;
        assert!(last_line < right.lines.len() && count * right.width <= out.len());
        Self { count, depth, left, right, out }
    }

    #[inline(always)]
    pub fn run<I: Isa, const ROWS: usize, const VECTORS: usize>(mut self, isa: I, add: impl AddProduct<I>) {
        let mut row = 0;
        while row < self.count {
            row += match self.count - row {
                left if left >= ROWS => self.band::<I, ROWS, VECTORS>(isa, add, row),
                4.. => self.band::<I, 4, VECTORS>(isa, add, row),
                3 => self.band::<I, 3, VECTORS>(isa, add, row),
                2 => self.band::<I, 2, VECTORS>(isa, add, row),
                _ => self.band::<I, 1, VECTORS>(isa, add, row),
            };
        }
    }

    /// Fills `ROWS` rows from `row`, and returns their number.
    #[inline(always)]
    fn band<I: Isa, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        isa: I,
        add: impl AddProduct<I>,
        row: usize,
    ) -> usize {
        let columns = VECTORS * isa.f32().len();
        assert!(row + ROWS <= self.count && STEP.is_multiple_of(columns) && columns >= PANEL);
        for column in (0..self.right.width).step_by(columns) {
            // SAFETY: the tile is inside the result, by the assertion and since `columns` divides the width.
            unsafe { self.tile::<I, ROWS, VECTORS>(isa, add, row, column) };
        }
        ROWS
    }

    /// # Safety
    /// The tile must lie inside the result, and `column` must start a panel.
    #[inline(always)]
    unsafe fn tile<I: Isa, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        isa: I,
        add: impl AddProduct<I>,
        row: usize,
        column: usize,
    ) {
        // With twelve rows, several steps at once have the compiler load ahead and run out of registers.
        let unroll = if ROWS > 6 { 1 } else { 4 };
        let (ops, left, right) = (isa.f32(), self.left, self.right);
        let (lanes, depth) = (ops.len(), self.depth);
        let (down, along) = if TRANSPOSED { (1, left.stride) } else { (left.stride, 1) };
        let mut sums = [[ops.zero(); VECTORS]; ROWS];
        // SAFETY: `new` checked that the last row of `left`, the last line of `right` and all of `out` exist.
        unsafe {
            let from_left = left.data.as_ptr().add(row * down);
            let from_right = right.lines.as_ptr().add(column / PANEL * right.panel_stride);
            macro_rules! step {
                ($k:expr) => {{
                    let mut weights = [ops.zero(); VECTORS];
                    for (v, weight) in weights.iter_mut().enumerate() {
                        let line =
                            from_right.add(v * lanes / PANEL * right.panel_stride + $k * right.row_stride);
                        if v * lanes % PANEL == 0 {
                            ops.prefetch(line.wrapping_add(PREFETCH_LINES).cast());
                        }
                        *weight = ops.load_ptr(line.cast::<f32>().add(v * lanes % PANEL));
                    }
                    for (r, sums) in sums.iter_mut().enumerate() {
                        let value = ops.splat(*from_left.add(r * down + $k * along));
                        for (sum, &weight) in sums.iter_mut().zip(&weights) {
                            *sum = add(value, weight, *sum);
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
            let out = self.out.as_mut_ptr().add(row * right.width + column);
            for (r, sums) in sums.iter().enumerate() {
                for (v, &sum) in sums.iter().enumerate() {
                    ops.store_ptr(sum, out.add(r * right.width + v * lanes));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rten_simd::isa::GenericIsa;

    use super::*;

    /// The tile shapes of the other instruction sets run here too, on vectors of four.
    #[test]
    fn every_tile_shape_gives_the_product() {
        let isa = GenericIsa::new();
        let add = |a, b, sum| isa.f32().mul_add(a, b, sum);
        let runs: [&dyn Fn(Product<'_, false>); 3] =
            [&|p| p.dispatch(), &|p| p.run::<_, 6, 4>(isa, add), &|p| p.run::<_, 12, 8>(isa, add)];
        let (depth, width) = (7, 2 * STEP);
        let weight = |k: usize, column: usize| ((k * 31 + column * 17) % 13) as f32 - 6.0;
        let line =
            |at: usize| Line(std::array::from_fn(|lane| weight(at % depth, at / depth * PANEL + lane)));
        let lines: Vec<Line> = (0..width / PANEL * depth).map(line).collect();
        for (run, count) in runs.into_iter().flat_map(|run| (1..26).map(move |count| (run, count))) {
            let data: Vec<f32> = (0..count * 9).map(|at| (at % 11) as f32).collect();
            let left = Rows { data: &data, count, width: depth, stride: 9 };
            let mut out = vec![f32::NAN; count * width];
            run(Product::new(
                left,
                Panels { lines: &lines, panel_stride: depth, row_stride: 1, width },
                &mut out,
            ));
            let expected =
                |at: usize| (0..depth).map(|k| left.row(at / width)[k] * weight(k, at % width)).sum();
            assert_eq!(out, (0..out.len()).map(expected).collect::<Vec<f32>>(), "{count} rows");
        }
    }
}
