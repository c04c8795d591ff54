//! The result of an operation on a device.

use std::cell::OnceCell;

use candle_core::{Error, Result, Tensor};
use gistr_kernels::device::{Device, Kernels};

use super::{download, upload};
use crate::var::Value;
use crate::{Matrix, Var};

pub(crate) struct DeviceValue {
    device: Device,
    /// This is `None` if the operation failed. Such a value reads as NaN.
    tensor: Option<Tensor>,
    copy: OnceCell<Matrix>,
}

impl DeviceValue {
    /// Returns a copy of the values of `var`, which holds this. The first call waits for the device.
    #[cold]
    pub fn on_host(&self, var: &Var) -> &Matrix {
        self.copy.get_or_init(|| {
            let values = self.device.run(|kernels| download(&var.tensor(kernels)?));
            Matrix::new(&values.unwrap_or_else(|| vec![f32::NAN; var.rows * var.columns]), var.columns)
        })
    }
}

impl Var {
    pub(crate) fn on_device(device: &Device, shape: [usize; 2], tensor: Option<Tensor>) -> Self {
        assert!(tensor.iter().all(|tensor| tensor.dims() == shape));
        Self::new(shape, Value::Device(DeviceValue { device: device.clone(), tensor, copy: OnceCell::new() }))
    }

    pub(crate) fn is_on_device(&self) -> bool {
        matches!(*self.value, Value::Device(_))
    }

    /// Returns the values on the device, and copies them there if they are on the host.
    pub(crate) fn tensor(&self, kernels: &dyn Kernels) -> Result<Tensor> {
        match &*self.value {
            Value::Host(matrix) => upload(kernels, matrix, self.shape()),
            Value::Device(value) => {
                value.tensor.clone().ok_or_else(|| Error::msg("an earlier operation failed"))
            }
        }
    }
}
