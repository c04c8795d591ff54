//! The device and thread pool that models run on.

use std::sync::Arc;

use candle_core::Device;
use gistr_kernels::device::{DeviceError, open_cuda, open_metal};
use gistr_kernels::{Backend, Precision};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// The device to run on, and the implementation to use there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hardware {
    /// The CPU, with the fused kernels.
    Cpu(Precision),
    /// The CPU, with the reference implementation that GPUs run. It is slow, and exists to test that code
    /// without a GPU.
    ReferenceCpu,
    /// The first NVIDIA GPU.
    Cuda,
    /// Apple's GPU.
    Metal,
}

/// A device and a thread pool.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) backend: Backend,
    pool: Arc<ThreadPool>,
}

impl Runtime {
    /// Opens `hardware` with `threads` threads. The default, and the maximum, is one per core.
    pub fn new(hardware: Hardware, threads: Option<usize>) -> Result<Self> {
        let reference = |device: std::result::Result<Device, DeviceError>| {
            device.map(Backend::Reference).map_err(|error| Error::Device(error.to_string()))
        };
        let backend = match hardware {
            Hardware::Cpu(precision) => Backend::Fused(precision),
            Hardware::ReferenceCpu => Backend::Reference(Device::Cpu),
            Hardware::Cuda => reference(open_cuda())?,
            Hardware::Metal => reference(open_metal())?,
        };
        // The threads synchronize at every layer, so having more of them than cores only slows things down.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let pool = ThreadPoolBuilder::new().num_threads(threads.unwrap_or(cores).clamp(1, cores)).build();
        let pool = pool.map_err(|error| Error::Device(format!("cannot start threads: {error}")))?;
        Ok(Self { backend, pool: Arc::new(pool) })
    }

    /// Runs `f` in this runtime's thread pool.
    pub fn run<T: Send>(&self, f: impl FnOnce() -> T + Send) -> T {
        self.pool.install(f)
    }
}
