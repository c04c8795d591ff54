//! Opens the GPU that a run asks for, and reports its failures.

pub use gistr_autograd::Device;
use gistr_autograd::DeviceError;
use gistr_message::{Message, message};

use crate::Error;

/// Opens a GPU. Returns `None` for the CPU.
pub fn open(device: gistr::Device) -> Result<Option<Device>, Error> {
    Ok(match device {
        gistr::Device::Cuda => Some(Device::cuda()?),
        gistr::Device::Metal => Some(Device::metal()?),
        _ => None,
    })
}

/// Returns `result`, unless `device` has failed. Its values are then NaN, so any other error would only be a symptom.
pub fn checked<T>(device: Option<&Device>, result: Result<T, Error>) -> Result<T, Error> {
    device.map_or(Ok(()), Device::take_error)?;
    result
}

pub(crate) fn describe(error: &DeviceError) -> Message {
    match error {
        DeviceError::NotBuilt(_) => message!("{error}"),
        DeviceError::OutOfMemory => {
            message!("{error}; stop what else uses it, choose a smaller model or batch, or use " [device] " cpu")
        }
        DeviceError::Open(..) | DeviceError::Failed(_) => message!("{error}; use " [device] " cpu"),
    }
}
