//! A matrix whose buffer comes from a pool for each thread. The allocator would return large blocks to the system, and
//! every step would then pay for their page faults again.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use gistr_kernels::{DType, MatrixView, OutputMode, PackedMatrix};

/// The maximum number of floats in one thread's pool.
const MAX_POOLED: usize = 1 << 27;
/// The number of floats in a cache line.
const CACHE_LINE: usize = 16;

#[derive(Default)]
struct BufferPool {
    by_length: BTreeMap<usize, Vec<Vec<f32>>>,
    total: usize,
}

thread_local!(static POOL: RefCell<BufferPool> = RefCell::default());

/// A row-major matrix of `f32`.
pub struct Matrix {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    data: Vec<f32>,
    /// The offset of the first element in `data`. It is aligned to a cache line, so that no SIMD load straddles two.
    start: usize,
}

impl Matrix {
    /// Creates a matrix with unspecified contents, for a caller that overwrites every element.
    pub(crate) fn uninit(rows: usize, columns: usize) -> Self {
        let needed = rows * columns + CACHE_LINE;
        // Round up to one of four sizes per power of two, so that batches of similar size reuse buffers.
        let length = needed.next_multiple_of(needed.next_power_of_two() / 8);
        let reused = POOL.with_borrow_mut(|pool| {
            let mut fitting = pool.by_length.range_mut(length..2 * length);
            fitting.find_map(|(_, list)| list.pop()).inspect(|data| pool.total -= data.len())
        });
        let data = reused.unwrap_or_else(|| vec![0.0; length]);
        Self { rows, columns, start: data.as_ptr().align_offset(4 * CACHE_LINE).min(CACHE_LINE), data }
    }

    /// Creates a matrix of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let mut matrix = Self::uninit(rows, columns);
        matrix.fill(0.0);
        matrix
    }

    /// Copies `values` into a matrix with this many `columns`.
    pub fn new(values: &[f32], columns: usize) -> Self {
        let mut matrix = Self::uninit(values.len() / columns, columns);
        matrix.copy_from_slice(values);
        matrix
    }

    /// Returns one row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.data[self.start + row * self.columns..][..self.columns]
    }

    /// Returns one row mutably.
    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.data[self.start + row * self.columns..][..self.columns]
    }

    /// For each row, returns the index of the nearest row of `others` by Euclidean distance.
    pub(crate) fn nearest(&self, others: &Self) -> Vec<u32> {
        let half_norms: Vec<f32> = others.chunks(others.columns).map(|row| -0.5 * dot(row, row)).collect();
        let mut scores = Self::uninit(self.rows, others.rows);
        PackedMatrix::new(others.view().t(), DType::F32).matmul(
            self.view(),
            &mut scores,
            others.rows,
            OutputMode::AddBias(&half_norms),
        );
        let best = |scores: &[f32]| {
            let mut best = (f32::NEG_INFINITY, 0);
            for (start, part) in (0..).step_by(64).zip(scores.chunks(64)) {
                // Most chunks have no better score, and this test vectorizes.
                if part.iter().fold(false, |any, &score| any | (score > best.0)) {
                    best = part
                        .iter()
                        .copied()
                        .zip(start..)
                        .fold(best, |best, next| if next.0 > best.0 { next } else { best });
                }
            }
            best.1
        };
        scores.chunks(others.rows).map(best).collect()
    }

    pub(crate) fn view(&self) -> MatrixView<'_> {
        MatrixView::new(self, self.rows, self.columns)
    }
}

impl Clone for Matrix {
    fn clone(&self) -> Self {
        Self::new(self, self.columns)
    }
}

impl Deref for Matrix {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.data[self.start..][..self.rows * self.columns]
    }
}

impl DerefMut for Matrix {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.data[self.start..][..self.rows * self.columns]
    }
}

impl Drop for Matrix {
    fn drop(&mut self) {
        let data = std::mem::take(&mut self.data);
        _ = POOL.try_with(|pool| {
            let pool = &mut *pool.borrow_mut();
            if pool.total + data.len() <= MAX_POOLED {
                pool.total += data.len();
                pool.by_length.entry(data.len()).or_default().push(data);
            }
        });
    }
}

/// `to += scale * from`
#[inline(always)]
pub(crate) fn add_scaled(to: &mut [f32], from: &[f32], scale: f32) {
    // Whole cache lines go first, because the setup of an auto-vectorized loop costs more than a short row does.
    let length = to.len().min(from.len());
    let ((lines, rest), (from_lines, from_rest)) =
        (to[..length].as_chunks_mut::<CACHE_LINE>(), from[..length].as_chunks::<CACHE_LINE>());
    for (to, from) in lines.iter_mut().zip(from_lines) {
        let (old, from) = (*to, *from);
        *to = std::array::from_fn(|at| old[at] + scale * from[at]);
    }
    rest.iter_mut().zip(from_rest).for_each(|(to, from)| *to += scale * from);
}

/// Sums `term` over pairs of elements, in an order that vectorizes and does not depend on the SIMD width.
#[inline(always)]
pub(crate) fn sum_of(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    const LANES: usize = 16;
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    horizontal_sum(&sums) + rest
}

/// This must not be inlined, or the compiler fits the caller's loop to this sum and uses narrow vectors.
#[inline(never)]
fn horizontal_sum(sums: &[f32; 16]) -> f32 {
    let quarters: [f32; 4] =
        std::array::from_fn(|at| (sums[at] + sums[at + 4]) + (sums[at + 8] + sums[at + 12]));
    (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
}

#[inline(always)]
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum_of(a, b, |a, b| a * b)
}
