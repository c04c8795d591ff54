//! Stands in for the handle to a device in a build that has none.

use super::DeviceError;

/// No value of this type exists, because this build cannot open a device.
#[derive(Clone, Debug)]
pub enum Device {}

impl Device {
    /// Fails, and says which feature the build lacks.
    pub fn cuda() -> Result<Self, DeviceError> {
        Err(DeviceError::NotBuilt("cuda"))
    }

    /// Fails, and says which feature the build lacks.
    pub fn metal() -> Result<Self, DeviceError> {
        Err(DeviceError::NotBuilt("metal"))
    }

    /// Cannot be called.
    pub fn take_error(&self) -> Result<(), DeviceError> {
        match *self {}
    }
}
