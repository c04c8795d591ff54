//! The result of an operation, in host memory or on a device.

use std::ops::Deref;
use std::rc::Rc;

use crate::Matrix;
#[cfg(feature = "device")]
use crate::device::DeviceValue;

/// The result of an operation. Cloning it does not copy the values.
///
/// It dereferences to a [`Matrix`]. For a value on a device, that waits for the device and copies the values once.
#[derive(Clone)]
pub struct Var {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    pub(crate) value: Rc<Value>,
    pub(crate) slot: Slot,
}

pub(crate) enum Value {
    Host(Matrix),
    #[cfg(feature = "device")]
    Device(DeviceValue),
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
    pub(crate) fn new([rows, columns]: [usize; 2], value: Value) -> Self {
        Self { rows, columns, value: Rc::new(value), slot: Slot { node: None, rows, columns } }
    }

    /// Returns the same values as a constant, which gets no gradient.
    pub fn detached(&self) -> Self {
        Self { slot: Slot { node: None, ..self.slot }, ..self.clone() }
    }

    pub(crate) fn shape(&self) -> [usize; 2] {
        [self.rows, self.columns]
    }
}

impl Deref for Var {
    type Target = Matrix;

    #[inline(always)]
    fn deref(&self) -> &Matrix {
        match &*self.value {
            Value::Host(matrix) => matrix,
            #[cfg(feature = "device")]
            Value::Device(value) => value.on_host(self),
        }
    }
}

impl From<Matrix> for Var {
    /// Wraps a constant, which gets no gradient.
    fn from(value: Matrix) -> Self {
        Self::new([value.rows, value.columns], Value::Host(value))
    }
}
