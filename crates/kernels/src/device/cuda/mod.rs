//! The fused kernels for NVIDIA GPUs, from Ampere on.

mod attention;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod driver;
mod fused;
mod launch;
mod matmul;

use std::sync::Arc;

use candle_core::cuda::WrapErr;
use candle_core::cuda::cudarc::cublas::CudaBlas;
use candle_core::cuda::cudarc::driver::result::{device, mem_pool};
use candle_core::cuda::cudarc::driver::sys::CUmemPool_attribute;
use candle_core::{DType, Device, Result, Tensor, bail};

use self::launch::Launcher;

pub(super) fn open() -> std::result::Result<Device, String> {
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    driver::load()?;
    let device = Device::new_cuda_with_stream(0).map_err(|error| error.to_string())?;
    // SAFETY: the device's tensors are only ever used on its one stream, which orders all work on them.
    device.as_cuda_device().into_iter().for_each(|device| unsafe { device.disable_event_tracking() });
    Ok(device)
}

pub(super) struct Cuda {
    device: Device,
    blas: Arc<CudaBlas>,
    launcher: Launcher,
}

impl Cuda {
    /// Returns `None` if the GPU has no bf16 tensor cores.
    pub fn new(device: &Device) -> Result<Option<Self>> {
        let cuda = device.as_cuda_device()?;
        let stream = cuda.cuda_stream();
        if stream.context().has_async_alloc() {
            // By default the pool frees its memory at every synchronization, and each step would allocate it again.
            let (attribute, mut threshold) =
                (CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, u64::MAX);
            // SAFETY: the device is open, and this attribute is a `u64`.
            unsafe {
                let pool = device::get_default_mem_pool(stream.context().cu_device()).w()?;
                mem_pool::set_attribute(pool, attribute, (&raw mut threshold).cast()).w()?;
            }
        }
        let (major, _) = stream.context().compute_capability().w()?;
        Ok((major >= 8).then(|| Self {
            device: device.clone(),
            blas: cuda.cublas_handle(),
            launcher: Launcher::new(stream),
        }))
    }

    /// Allocates a tensor for a kernel that writes every element.
    fn uninit(&self, shape: &[usize], dtype: DType) -> Result<Tensor> {
        // SAFETY: it holds floats in device memory, for which any bits are valid.
        unsafe { Tensor::empty(shape, dtype, &self.device) }
    }
}

/// Fails unless `x` is an f32 tensor of this shape.
fn check(x: &Tensor, shape: &[usize]) -> Result<()> {
    if (x.dtype(), x.dims()) != (DType::F32, shape) {
        bail!("a kernel needs F32 {shape:?}, and got {:?} {:?}", x.dtype(), x.dims());
    }
    Ok(())
}

fn check_ids(ids: &Tensor, count: usize) -> Result<()> {
    if (ids.dtype(), ids.elem_count()) != (DType::U32, count) {
        bail!("a kernel needs {count} indices, and got {:?} {:?}", ids.dtype(), ids.dims());
    }
    Ok(())
}

/// Returns an f32 tensor in row-major order.
fn dense(x: &Tensor) -> Result<Tensor> {
    check(x, x.dims())?;
    x.contiguous()
}
