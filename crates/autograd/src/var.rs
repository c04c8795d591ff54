//! The result of an operation, in host memory or on a device.

use std::cell::OnceCell;
use std::ops::Deref;
use std::rc::Rc;

use candle_core::{Error, Result, Tensor};
use gistr_kernels::device::{Device, Kernels};

use crate::Matrix;
use crate::device::{download, upload};

/// The result of an operation. Cloning it does not copy the values.
///
/// It dereferences to a [`Matrix`]. For a value on a device, that waits for the device and copies the values once.
#[derive(Clone)]
pub struct Var {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    value: Rc<Value>,
    pub(crate) slot: Slot,
}

enum Value {
    Host(Matrix),
    /// The tensor is `None` if the operation failed. Such a value reads as NaN.
    Device {
        device: Device,
        tensor: Option<Tensor>,
        copy: OnceCell<Matrix>,
    },
}

/// Identifies where the gradient of a [`Var`] accumulates, without keeping its values in memory.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    /// The node on the tape, or `None` if the value depends on no trainable weight.
    pub node: Option<usize>,
    pub rows: usize,
    pub columns: usize,
}

impl Var {
    fn new([rows, columns]: [usize; 2], value: Value) -> Self {
        Self { rows, columns, value: Rc::new(value), slot: Slot { node: None, rows, columns } }
    }

    pub(crate) fn on_device(device: &Device, shape: [usize; 2], tensor: Option<Tensor>) -> Self {
        assert!(tensor.iter().all(|tensor| tensor.dims() == shape));
        Self::new(shape, Value::Device { device: device.clone(), tensor, copy: OnceCell::new() })
    }

    /// Returns the same values as a constant, which gets no gradient.
    pub fn detached(&self) -> Self {
        Self { slot: Slot { node: None, ..self.slot }, ..self.clone() }
    }

    pub(crate) fn is_on_device(&self) -> bool {
        matches!(*self.value, Value::Device { .. })
    }

    pub(crate) fn shape(&self) -> [usize; 2] {
        [self.rows, self.columns]
    }

    /// Returns the values on the device, and copies them there if they are on the host.
    pub(crate) fn tensor(&self, kernels: &dyn Kernels) -> Result<Tensor> {
        match &*self.value {
            Value::Host(matrix) => upload(kernels, matrix, self.shape()),
            Value::Device { tensor, .. } => {
                tensor.clone().ok_or_else(|| Error::msg("an earlier operation failed"))
            }
        }
    }

    #[cold]
    fn copy_to_host(&self, device: &Device) -> Matrix {
        let values = device.run(|kernels| download(&self.tensor(kernels)?));
        Matrix::new(&values.unwrap_or_else(|| vec![f32::NAN; self.rows * self.columns]), self.columns)
    }
}

impl Deref for Var {
    type Target = Matrix;

    #[inline(always)]
    fn deref(&self) -> &Matrix {
        match &*self.value {
            Value::Host(matrix) => matrix,
            Value::Device { device, copy, .. } => copy.get_or_init(|| self.copy_to_host(device)),
        }
    }
}

impl From<Matrix> for Var {
    /// Wraps a constant, which gets no gradient.
    fn from(value: Matrix) -> Self {
        Self::new([value.rows, value.columns], Value::Host(value))
    }
}
