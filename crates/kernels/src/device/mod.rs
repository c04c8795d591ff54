//! The operations that a trainable model runs on a GPU, and the handle to that GPU.
//!
//! [`Kernels`] has a reference implementation of each operation in candle, which runs on any device. CUDA replaces those
//! with fused kernels. Every tensor is an f32 matrix, except where [`Kernels::round`] has made a bf16 copy for a matmul.

mod attention;
#[cfg(feature = "cuda")]
mod cuda;
mod formulas;
mod kernels;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use self::attention::{Attended, AttentionPattern};
pub use self::formulas::{dropout_mask, log_softmax, sigmoid, vjp};
pub use self::kernels::{AdamStep, AdamTensors, Kernels};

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

impl From<candle_core::Error> for DeviceError {
    fn from(error: candle_core::Error) -> Self {
        let text = error.to_string();
        if ["OUT_OF_MEMORY", "ALLOC_FAILED"].iter().any(|code| text.contains(code)) {
            return Self::OutOfMemory;
        }
        Self::Failed(text.lines().next().unwrap_or_default().to_owned())
    }
}

/// Opens the first NVIDIA GPU, with one stream that all threads share.
pub fn open_cuda() -> Result<candle_core::Device, DeviceError> {
    #[cfg(feature = "cuda")]
    return cuda::open().map_err(|cause| DeviceError::Open("cuda", cause));
    #[cfg(not(feature = "cuda"))]
    Err(DeviceError::NotBuilt("cuda"))
}

/// Opens Apple's GPU.
pub fn open_metal() -> Result<candle_core::Device, DeviceError> {
    if cfg!(not(feature = "metal")) {
        return Err(DeviceError::NotBuilt("metal"));
    }
    candle_core::Device::new_metal(0).map_err(|error| DeviceError::Open("metal", error.to_string()))
}

struct Reference(candle_core::Device);

impl Kernels for Reference {
    fn device(&self) -> &candle_core::Device {
        &self.0
    }
}

/// A shared handle to a device. It runs one operation at a time.
///
/// A model's forward pass has no error path. So the first failure is kept, every later operation is skipped, and the
/// caller asks for it with [`Self::take_error`].
#[derive(Clone)]
pub struct Device {
    kernels: Arc<dyn Kernels>,
    error: Arc<Mutex<Option<DeviceError>>>,
}

impl std::fmt::Debug for Device {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.kernels.device().fmt(formatter)
    }
}

impl Device {
    fn new(kernels: impl Kernels + 'static) -> Self {
        Self { kernels: Arc::new(kernels), error: Arc::default() }
    }

    /// The reference implementation on candle's CPU device. It is slow, and exists to test without a GPU.
    pub fn reference_cpu() -> Self {
        Self::new(Reference(candle_core::Device::Cpu))
    }

    /// Opens the first NVIDIA GPU. One that is older than Ampere runs the reference implementation.
    pub fn cuda() -> Result<Self, DeviceError> {
        let device = open_cuda()?;
        #[cfg(feature = "cuda")]
        if let Some(fused) = cuda::Cuda::new(&device)? {
            return Ok(Self::new(fused));
        }
        Ok(Self::new(Reference(device)))
    }

    /// Opens Apple's GPU, which runs the reference implementation.
    pub fn metal() -> Result<Self, DeviceError> {
        open_metal().map(|device| Self::new(Reference(device)))
    }

    /// Opens the GPU that this build has a feature for, or else [`Self::reference_cpu`]. Tests run on this device.
    pub fn for_tests() -> Result<Self, DeviceError> {
        match (cfg!(feature = "cuda"), cfg!(feature = "metal")) {
            (true, _) => Self::cuda(),
            (_, true) => Self::metal(),
            _ => Ok(Self::reference_cpu()),
        }
    }

    /// Runs `operation`, which must not call this again. Returns `None` if it fails or an earlier one has failed.
    pub fn run<T>(&self, operation: impl FnOnce(&dyn Kernels) -> candle_core::Result<T>) -> Option<T> {
        let mut error = self.lock();
        if error.is_some() {
            return None;
        }
        operation(&*self.kernels).map_err(|cause| *error = Some(cause.into())).ok()
    }

    /// Fails if an operation has failed since the last call.
    pub fn take_error(&self) -> Result<(), DeviceError> {
        self.lock().take().map_or(Ok(()), Err)
    }

    fn lock(&self) -> MutexGuard<'_, Option<DeviceError>> {
        self.error.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
