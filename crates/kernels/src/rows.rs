//! Matrices as the fused operations read and write them.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use candle_core::{CpuStorage, Device, Result, Storage, Tensor, bail};

/// A matrix whose rows are each contiguous, such as some columns of a wider one.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub data: &'a [f32],
    pub count: usize,
    pub width: usize,
    pub stride: usize,
}

impl<'a> Rows<'a> {
    pub fn row(&self, index: usize) -> &'a [f32] {
        &self.data[index * self.stride..][..self.width]
    }

    pub fn part(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.count && columns.end <= self.width);
        let data = self.data.get(rows.start * self.stride + columns.start..).unwrap_or_default();
        Self { data, count: rows.len(), width: columns.len(), stride: self.stride }
    }
}

/// Lends `work` the numbers of an f32 matrix on the CPU.
pub(crate) fn with_rows<T>(matrix: &Tensor, work: impl FnOnce(Rows<'_>) -> Result<T>) -> Result<T> {
    let (count, width) = matrix.dims2()?;
    if matrix.stride()[1] != 1 && width > 1 {
        return with_rows(&matrix.force_contiguous()?, work);
    }
    let (storage, layout) = matrix.storage_and_layout();
    let Storage::Cpu(CpuStorage::F32(data)) = &*storage else {
        bail!("a fused operation takes f32 on the CPU")
    };
    work(Rows { data: &data[layout.start_offset()..], count, width, stride: layout.stride()[0] })
}

/// `whole`, cut into pieces of at most `size`.
pub(crate) fn pieces(whole: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    whole.clone().step_by(size).map(move |start| start..whole.end.min(start + size))
}

/// A new matrix that several threads fill, each with parts of its own.
pub(crate) struct Canvas<'a> {
    start: *mut f32,
    count: usize,
    width: usize,
    borrowed: PhantomData<&'a mut [MaybeUninit<f32>]>,
}

// SAFETY: the only access is `write`, whose callers keep to parts that no other thread writes.
unsafe impl Sync for Canvas<'_> {}

impl Canvas<'_> {
    /// A tensor of what `fill` writes. Nothing is zeroed first, which would be a pass on one thread.
    ///
    /// # Safety
    /// If `fill` returns `Ok`, it must have written every element.
    pub unsafe fn paint(
        count: usize,
        width: usize,
        fill: impl FnOnce(&Canvas<'_>) -> Result<()>,
    ) -> Result<Tensor> {
        let mut data = Vec::<f32>::with_capacity(count * width);
        fill(&Canvas { start: data.as_mut_ptr(), count, width, borrowed: PhantomData })?;
        // SAFETY: the caller wrote all of them.
        unsafe { data.set_len(count * width) };
        Tensor::from_vec(data, (count, width), &Device::Cpu)
    }

    /// # Safety
    /// No other thread may write the same elements.
    pub unsafe fn write(&self, row: usize, column: usize, values: &[f32]) {
        assert!(row < self.count && column + values.len() <= self.width);
        // SAFETY: in bounds by the assertion, and ours alone by the caller's promise.
        unsafe {
            self.start.add(row * self.width + column).copy_from_nonoverlapping(values.as_ptr(), values.len())
        }
    }
}
