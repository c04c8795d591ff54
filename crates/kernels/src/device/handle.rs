//! Opens a device, and shares it between threads.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[cfg(feature = "cuda")]
use super::cuda;
use super::{DeviceError, Kernels};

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
