//! The matrices that the operations take and return.

use std::sync::Arc;

use crate::error::bail;
use crate::strided::StridedMatrix;
use crate::{Backend, Result};

/// An immutable matrix of f32, in host memory or on a device. A vector is a matrix of one row. Cloning and narrowing
/// do not copy the values.
#[derive(Clone, Debug)]
pub struct Tensor {
    dims: [usize; 2],
    storage: Storage,
}

#[derive(Clone, Debug)]
enum Storage {
    Host {
        values: Arc<Vec<f32>>,
        offset: usize,
        stride: usize,
    },
    #[cfg(feature = "device")]
    Device(candle_core::Tensor),
}

impl Tensor {
    /// Wraps `values`, which are in row-major order, as a matrix in host memory.
    pub fn from_vec(values: Vec<f32>, dims: [usize; 2]) -> Result<Self> {
        if Some(values.len()) != dims[0].checked_mul(dims[1]) {
            bail!("{} values do not fill the shape {dims:?}", values.len());
        }
        Ok(Self { dims, storage: Storage::Host { values: Arc::new(values), offset: 0, stride: dims[1] } })
    }

    /// Returns the numbers of rows and columns.
    pub fn dims(&self) -> [usize; 2] {
        self.dims
    }

    /// Copies the values out, in row-major order.
    pub fn to_vec(&self) -> Result<Vec<f32>> {
        #[cfg(feature = "device")]
        if let Some(tensor) = self.on_device() {
            return Ok(tensor.flatten_all()?.to_vec1()?);
        }
        Ok(Vec::from_iter(self.matrix()?.rows()).concat())
    }

    /// Returns this matrix in the memory that `backend` computes in.
    pub fn to_backend(&self, backend: &Backend) -> Result<Self> {
        match backend {
            Backend::Fused(_) => Ok(self.clone()),
            #[cfg(feature = "device")]
            Backend::Reference(device) => self.to_candle(device)?.try_into(),
        }
    }

    /// Returns `length` rows (for `dim` 0) or columns (for `dim` 1), from `start`.
    pub fn narrow(&self, dim: usize, start: usize, length: usize) -> Result<Self> {
        if self.dims.get(dim).is_none_or(|&size| start.saturating_add(length) > size) {
            bail!("dimension {dim} of {:?} has no {length} entries from {start}", self.dims);
        }
        let mut narrowed = self.clone();
        narrowed.dims[dim] = length;
        match &mut narrowed.storage {
            Storage::Host { offset, stride, .. } => *offset += start * if dim == 0 { *stride } else { 1 },
            #[cfg(feature = "device")]
            Storage::Device(tensor) => *tensor = tensor.narrow(dim, start, length)?,
        }
        Ok(narrowed)
    }

    /// Joins `parts` along their rows (for `dim` 0) or their columns (for `dim` 1).
    pub fn cat(parts: &[Self], dim: usize) -> Result<Self> {
        let first = match parts {
            [only] => return Ok(only.clone()),
            [first, ..] if dim < 2 && parts.iter().all(|part| part.dims[1 - dim] == first.dims[1 - dim]) => {
                first
            }
            _ => bail!("cannot join {:?} along {dim}", Vec::from_iter(parts.iter().map(Self::dims))),
        };
        #[cfg(feature = "device")]
        if let Some(first) = first.on_device() {
            let parts =
                parts.iter().map(|part| part.to_candle(first.device())).collect::<Result<Vec<_>>>()?;
            return candle_core::Tensor::cat(&parts, dim)?.try_into();
        }
        let mut dims = first.dims;
        dims[dim] = parts.iter().map(|part| part.dims[dim]).sum();
        let parts = parts.iter().map(Self::matrix).collect::<Result<Vec<_>>>()?;
        let pieces = match dim {
            0 => Vec::from_iter(parts.iter().flat_map(|part| part.rows())),
            _ => Vec::from_iter((0..dims[0]).flat_map(|row| parts.iter().map(move |part| part.row(row)))),
        };
        Self::from_vec(pieces.concat(), dims)
    }

    /// Returns the rows at `indices`.
    pub fn select_rows(&self, indices: &[u32]) -> Result<Self> {
        if indices.iter().any(|&index| index as usize >= self.dims[0]) {
            bail!("a row index is not under {}", self.dims[0]);
        }
        #[cfg(feature = "device")]
        if let Some(tensor) = self.on_device() {
            let indices = candle_core::Tensor::new(indices, tensor.device())?;
            return tensor.contiguous()?.index_select(&indices, 0)?.try_into();
        }
        let matrix = self.matrix()?;
        let rows = Vec::from_iter(indices.iter().map(|&index| matrix.row(index as usize)));
        Self::from_vec(rows.concat(), [indices.len(), self.dims[1]])
    }

    /// Returns the same values in rows of `width`.
    pub fn reshape(&self, width: usize) -> Result<Self> {
        #[cfg(feature = "device")]
        if let Some(tensor) = self.on_device() {
            return tensor.reshape(((), width))?.try_into();
        }
        Self::from_vec(self.to_vec()?, [self.dims[0] * self.dims[1] / width.max(1), width])
    }

    /// Returns the transpose of a matrix in host memory.
    pub fn transposed(&self) -> Result<Self> {
        // The rows of a band stay in the cache while its columns are written.
        const BAND_ROWS: usize = 16;
        let (matrix, [rows, columns]) = (self.matrix()?, self.dims);
        let mut values = vec![0.0; rows * columns];
        for (band, first) in Vec::from_iter(matrix.rows()).chunks(BAND_ROWS).zip((0..).step_by(BAND_ROWS)) {
            for (column, out) in values.chunks_mut(rows).enumerate() {
                out[first..].iter_mut().zip(band).for_each(|(out, row)| *out = row[column]);
            }
        }
        Self::from_vec(values, [columns, rows])
    }

    /// Returns the mean of the rows, as a vector in host memory.
    pub fn mean_row(&self) -> Result<Self> {
        let ([rows, columns], values) = (self.dims, self.to_vec()?);
        let mean = |column| values.iter().skip(column).step_by(columns).sum::<f32>() / rows as f32;
        Self::from_vec((0..columns).map(mean).collect(), [1, columns])
    }

    /// Borrows the values of a matrix in host memory.
    pub(crate) fn matrix(&self) -> Result<StridedMatrix<'_>> {
        match self.storage {
            Storage::Host { ref values, offset, stride } => {
                let data = values.get(offset..).unwrap_or_default();
                Ok(StridedMatrix { data, num_rows: self.dims[0], width: self.dims[1], stride })
            }
            #[cfg(feature = "device")]
            Storage::Device(_) => bail!("a fused operation takes a matrix in host memory"),
        }
    }
}

#[cfg(feature = "device")]
impl Tensor {
    /// Returns the candle tensor of a matrix that is on a device.
    pub fn on_device(&self) -> Option<&candle_core::Tensor> {
        if let Storage::Device(tensor) = &self.storage { Some(tensor) } else { None }
    }

    pub(crate) fn to_candle(&self, device: &candle_core::Device) -> Result<candle_core::Tensor> {
        Ok(match self.on_device() {
            Some(tensor) => tensor.to_device(device)?,
            None => candle_core::Tensor::from_vec(self.to_vec()?, &self.dims, device)?,
        })
    }
}

#[cfg(feature = "device")]
impl TryFrom<candle_core::Tensor> for Tensor {
    type Error = crate::Error;

    fn try_from(tensor: candle_core::Tensor) -> Result<Self> {
        Ok(Self { dims: tensor.dims2()?.into(), storage: Storage::Device(tensor) })
    }
}
