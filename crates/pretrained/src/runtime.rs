//! Where models run.

use std::sync::Arc;

use candle_core::Device;
use gistr_kernels::{Backend, Precision};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// What does the arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hardware {
    /// The processor, with fused operations.
    Cpu(Precision),
    /// The processor, with the operations that the GPUs run. Slow, and there to test them.
    PlainCpu,
    /// The first NVIDIA GPU.
    Cuda,
    /// Apple's GPU.
    Metal,
}

/// A device, and threads to drive it.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) backend: Backend,
    pool: Arc<ThreadPool>,
}

impl Runtime {
    /// With `threads` threads, or one for each core.
    pub fn new(hardware: Hardware, threads: Option<usize>) -> Result<Self> {
        let open = |name: &str, device: fn(usize) -> candle_core::Result<Device>| {
            device(0).map_err(|error| {
                Error::Device(format!("cannot open the {name} device: {error}; use --device cpu"))
            })
        };
        let backend = match hardware {
            Hardware::Cpu(precision) => Backend::Fused(precision),
            Hardware::PlainCpu => Backend::Plain(Device::Cpu),
            Hardware::Cuda => Backend::Plain(open("cuda", Device::new_cuda)?),
            Hardware::Metal => Backend::Plain(open("metal", Device::new_metal)?),
        };
        // Threads that wait on each other at every layer only lose by outnumbering the cores.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let pool = ThreadPoolBuilder::new().num_threads(threads.unwrap_or(cores).clamp(1, cores)).build();
        let pool =
            pool.map_err(|error| Error::Device(format!("cannot start threads: {error}; lower --threads")))?;
        Ok(Self { backend, pool: Arc::new(pool) })
    }

    /// Does `work` on its threads.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }
}
