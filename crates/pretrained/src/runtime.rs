//! The device and thread pool that models run on.

use std::sync::Arc;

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
    #[cfg(feature = "device")]
    ReferenceCpu,
    /// The first NVIDIA GPU.
    #[cfg(feature = "device")]
    Cuda,
    /// Apple's GPU.
    #[cfg(feature = "device")]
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
        let backend = match hardware {
            Hardware::Cpu(precision) => Backend::Fused(precision),
            #[cfg(feature = "device")]
            Hardware::ReferenceCpu => Backend::reference_cpu(),
            #[cfg(feature = "device")]
            Hardware::Cuda => Backend::Reference(gistr_kernels::device::open_cuda()?),
            #[cfg(feature = "device")]
            Hardware::Metal => Backend::Reference(gistr_kernels::device::open_metal()?),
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
