//! Loads NVIDIA's driver when the GPU is opened.
//!
//! candle links to the driver, so a build with CUDA would not even start on a machine that has none. Defining the
//! driver's functions here, as jumps to addresses that [`load`] fills in, removes that link. `scripts/build_cuda.sh` fails
//! if one is missing from the list.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

macro_rules! forward {
    ($($name:ident)*) => {
        [$({
            static ADDRESS: AtomicUsize = AtomicUsize::new(0);
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name() {
                std::arch::naked_asm!("jmp [rip + {}]", sym ADDRESS)
            }
            (stringify!($name), &ADDRESS)
        }),*]
    };
}

fn resolve() -> Result<(), String> {
    let functions = forward!(
        cuCtxDestroy_v2 cuCtxGetCurrent cuCtxSetCurrent cuCtxSynchronize cuDeviceGet cuDeviceGetAttribute
        cuDeviceGetDefaultMemPool cuDevicePrimaryCtxRelease_v2 cuDevicePrimaryCtxRetain cuEventCreate cuEventDestroy_v2
        cuEventRecord cuGetErrorString cuInit cuLaunchKernel cuMemAllocAsync cuMemAlloc_v2 cuMemFreeAsync cuMemFree_v2
        cuMemPoolSetAttribute cuMemcpyDtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuMemcpyHtoDAsync_v2 cuMemcpyPeerAsync
        cuMemsetD8Async cuModuleGetFunction cuModuleLoad cuModuleLoadData cuModuleUnload cuStreamCreate
        cuStreamDestroy_v2 cuStreamIsCapturing cuStreamSynchronize cuStreamWaitEvent
    );
    // SAFETY: the driver is made to be loaded at run time, and it is never unloaded.
    let library = unsafe { libloading::Library::new("libcuda.so.1") };
    let library =
        std::mem::ManuallyDrop::new(library.map_err(|_| "NVIDIA's driver (libcuda.so.1) is not installed")?);
    for (name, address) in functions {
        // SAFETY: the symbol is read only as an address.
        let symbol = unsafe { library.get::<usize>(name) };
        address.store(
            *symbol.map_err(|_| format!("NVIDIA's driver is too old to have {name}"))?,
            Ordering::Release,
        );
    }
    Ok(())
}

/// Loads the driver once. This must succeed before any other use of CUDA.
pub fn load() -> Result<(), String> {
    static LOADED: OnceLock<Result<(), String>> = OnceLock::new();
    LOADED.get_or_init(resolve).clone()
}
