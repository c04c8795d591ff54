//! The errors of a device.

/// Why a device could not be opened, or why an operation on it failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum DeviceError {
    /// This build lacks the feature for the device.
    #[error("this build cannot use {0}; install gistr with --features {0}")]
    NotBuilt(&'static str),
    /// The device is missing.
    #[error("cannot open the {0} device: {1}")]
    Open(&'static str, String),
    /// The device has too little free memory.
    #[error("the GPU is out of memory")]
    OutOfMemory,
    /// Any other failure of an operation.
    #[error("the GPU failed: {0}")]
    Failed(String),
}

#[cfg(feature = "device")]
impl From<candle_core::Error> for DeviceError {
    fn from(error: candle_core::Error) -> Self {
        let text = error.to_string();
        if ["OUT_OF_MEMORY", "ALLOC_FAILED"].iter().any(|code| text.contains(code)) {
            return Self::OutOfMemory;
        }
        Self::Failed(text.lines().next().unwrap_or_default().to_owned())
    }
}
