//! The matrix views that the fused kernels read from and write to.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use crate::{Result, Tensor};

/// A borrowed row-major matrix. Its rows start `stride` elements apart, so it can be a range of the columns
/// of a wider matrix.
#[derive(Clone, Copy)]
pub(crate) struct StridedMatrix<'a> {
    pub data: &'a [f32],
    pub num_rows: usize,
    pub width: usize,
    pub stride: usize,
}

impl<'a> StridedMatrix<'a> {
    pub fn row(&self, index: usize) -> &'a [f32] {
        &self.data[index * self.stride..][..self.width]
    }

    pub fn rows(self) -> impl Iterator<Item = &'a [f32]> {
        (0..self.num_rows).map(move |index| self.row(index))
    }

    pub fn slice(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.num_rows && columns.end <= self.width);
        let data = self.data.get(rows.start * self.stride + columns.start..).unwrap_or_default();
        Self { data, num_rows: rows.len(), width: columns.len(), stride: self.stride }
    }
}

/// Splits `range` into consecutive ranges of at most `size` elements.
pub(crate) fn chunk_ranges(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}

/// An uninitialized matrix that several threads fill, each writing a disjoint part.
pub(crate) struct OutputBuffer<'a> {
    start: *mut f32,
    num_rows: usize,
    width: usize,
    borrowed: PhantomData<&'a mut [MaybeUninit<f32>]>,
}

// SAFETY: the only access is `write`, whose callers keep to parts that no other thread writes.
unsafe impl Sync for OutputBuffer<'_> {}

impl OutputBuffer<'_> {
    /// Allocates a matrix, lets `fill` write it, and returns it as a tensor. The memory is not zeroed first,
    /// because that would be an extra single-threaded pass.
    ///
    /// # Safety
    /// If `fill` returns `Ok`, it must have written every element.
    pub unsafe fn build(
        num_rows: usize,
        width: usize,
        fill: impl FnOnce(&OutputBuffer<'_>) -> Result<()>,
    ) -> Result<Tensor> {
        let mut data = Vec::<f32>::with_capacity(num_rows * width);
        fill(&OutputBuffer { start: data.as_mut_ptr(), num_rows, width, borrowed: PhantomData })?;
        // SAFETY: the caller guarantees that `fill` wrote every element.
        unsafe { data.set_len(num_rows * width) };
        Tensor::from_vec(data, [num_rows, width])
    }

    /// Copies `values` into `row`, starting at `column`.
    ///
    /// # Safety
    /// No other thread may write the same elements.
    pub unsafe fn write(&self, row: usize, column: usize, values: &[f32]) {
        assert!(row < self.num_rows && column + values.len() <= self.width);
        // SAFETY: the assertion checks the bounds, and the caller guarantees exclusive access.
        unsafe {
            self.start.add(row * self.width + column).copy_from_nonoverlapping(values.as_ptr(), values.len())
        }
    }
}
