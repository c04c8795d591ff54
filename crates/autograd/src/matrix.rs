//! A matrix whose memory is used again. The allocator would give large blocks back to the system, and each step
//! would then fault every page in anew.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use gistr_kernels::{Digits, Factor, Onto, View};

/// The most numbers that one thread keeps for later.
const MOST_SPARE: usize = 1 << 27;
/// The numbers in a cache line.
const LINE: usize = 16;

#[derive(Default)]
struct Spares {
    by_length: BTreeMap<usize, Vec<Vec<f32>>>,
    total: usize,
}

thread_local!(static SPARES: RefCell<Spares> = RefCell::default());

/// Numbers, row after row.
pub struct Matrix {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    data: Vec<f32>,
    /// Where its numbers start there: at a cache line, so that no vector straddles two.
    start: usize,
}

impl Matrix {
    /// With whatever numbers the memory held.
    pub(crate) fn stale(rows: usize, columns: usize) -> Self {
        let needed = rows * columns + LINE;
        // Four lengths to each doubling, so that batches of like size share memory.
        let length = needed.next_multiple_of(needed.next_power_of_two() / 8);
        let spare = SPARES.with_borrow_mut(|spares| {
            let mut fitting = spares.by_length.range_mut(length..2 * length);
            fitting.find_map(|(_, list)| list.pop()).inspect(|data| spares.total -= data.len())
        });
        let data = spare.unwrap_or_else(|| vec![0.0; length]);
        Self { rows, columns, start: data.as_ptr().align_offset(4 * LINE).min(LINE), data }
    }

    /// All 0.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let mut matrix = Self::stale(rows, columns);
        matrix.fill(0.0);
        matrix
    }

    /// A copy of `values`, in rows of `columns`.
    pub fn new(values: &[f32], columns: usize) -> Self {
        let mut matrix = Self::stale(values.len() / columns, columns);
        matrix.copy_from_slice(values);
        matrix
    }

    /// One row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.data[self.start + row * self.columns..][..self.columns]
    }

    /// The same, to change.
    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.data[self.start + row * self.columns..][..self.columns]
    }

    /// For each row, the row of `others` that is nearest to it.
    pub fn nearest(&self, others: &Self) -> Vec<u32> {
        let halves: Vec<f32> = others.chunks(others.columns).map(|row| -0.5 * dot(row, row)).collect();
        let mut scores = Self::stale(self.rows, others.rows);
        Factor::new(others.view().t(), Digits::F32).times(
            self.view(),
            &mut scores,
            others.rows,
            Onto::Row(&halves),
        );
        let best = |scores: &[f32]| {
            let mut best = (f32::NEG_INFINITY, 0);
            for (start, part) in (0..).step_by(64).zip(scores.chunks(64)) {
                // Most parts have nothing better, which a whole vector at a time can tell.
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

    pub(crate) fn view(&self) -> View<'_> {
        View::new(self, self.rows, self.columns)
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
        _ = SPARES.try_with(|spares| {
            let spares = &mut *spares.borrow_mut();
            if spares.total + data.len() <= MOST_SPARE {
                spares.total += data.len();
                spares.by_length.entry(data.len()).or_default().push(data);
            }
        });
    }
}

/// `to += scale * from`
#[inline(always)]
pub(crate) fn add_scaled(to: &mut [f32], from: &[f32], scale: f32) {
    // In whole lines first: the checks before a plain loop would take longer than a short row does.
    let length = to.len().min(from.len());
    let ((lines, rest), (from_lines, from_rest)) =
        (to[..length].as_chunks_mut::<LINE>(), from[..length].as_chunks::<LINE>());
    for (to, from) in lines.iter_mut().zip(from_lines) {
        let (old, from) = (*to, *from);
        *to = std::array::from_fn(|at| old[at] + scale * from[at]);
    }
    rest.iter_mut().zip(from_rest).for_each(|(to, from)| *to += scale * from);
}

/// The sum of `term` of each pair, in an order that vectorizes and is the same for every width of vector.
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
    total(&sums) + rest
}

/// Out of line, or the compiler shapes the loop above after this sum, and uses narrow vectors.
#[inline(never)]
fn total(sums: &[f32; 16]) -> f32 {
    let quarters: [f32; 4] =
        std::array::from_fn(|at| (sums[at] + sums[at + 4]) + (sums[at + 8] + sums[at + 12]));
    (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
}

#[inline(always)]
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum_of(a, b, |a, b| a * b)
}
