//! Compiles the kernels with NVRTC, and launches them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, PoisonError};

use candle_core::cuda::cudarc::driver::{
    CudaFunction, CudaModule, CudaStream, DevicePtr, LaunchConfig, PushKernelArg,
};
use candle_core::cuda::cudarc::nvrtc::{CompileOptions, Ptx, compile_ptx_with_opts};
use candle_core::cuda::{CudaStorageSlice, WrapErr};
use candle_core::{Error, Result, Storage, Tensor, bail};

/// The number of threads in a block, which `rows.cu` relies on.
pub const BLOCK: usize = 256;

/// A unit of compilation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Module {
    General,
    /// The attention kernels for one head size.
    Attention(usize),
}

impl Module {
    /// Compiles for Ampere. The driver translates that for a later GPU, and caches the result.
    fn compile(self) -> Result<Ptx> {
        let source = match self {
            Self::General => concat!(include_str!("elementwise.cu"), include_str!("rows.cu")).to_owned(),
            Self::Attention(head_dim) => {
                format!("#define HEAD_DIM {head_dim}\n{}", include_str!("attention.cu"))
            }
        };
        let options = vec!["--std=c++17".to_owned(), "--device-as-default-execution-space".to_owned()];
        let options = CompileOptions { arch: Some("compute_80"), options, ..CompileOptions::default() };
        compile_ptx_with_opts([include_str!("common.cuh"), &source].concat(), options).map_err(Error::wrap)
    }
}

/// A kernel's argument. The driver reads as many of its low bytes as the parameter has.
pub trait Argument {
    fn bits(&self) -> Result<u64>;
}

impl Argument for usize {
    fn bits(&self) -> Result<u64> {
        Ok(*self as u64)
    }
}

impl Argument for f32 {
    fn bits(&self) -> Result<u64> {
        Ok(self.to_bits().into())
    }
}

impl Argument for Tensor {
    fn bits(&self) -> Result<u64> {
        if !self.is_contiguous() {
            bail!("a kernel's argument is not contiguous");
        }
        address(self)
    }
}

impl Argument for Option<&Tensor> {
    fn bits(&self) -> Result<u64> {
        self.map_or(Ok(0), Tensor::bits)
    }
}

/// The address of a column in the first row of a contiguous tensor.
pub struct FromColumn<'a>(pub &'a Tensor, pub usize);

impl Argument for FromColumn<'_> {
    fn bits(&self) -> Result<u64> {
        Ok(self.0.bits()? + (self.1 * self.0.dtype().size_in_bytes()) as u64)
    }
}

/// Returns the device address of a tensor's first element.
pub fn address(tensor: &Tensor) -> Result<u64> {
    let (storage, layout) = tensor.storage_and_layout();
    let Storage::Cuda(storage) = &*storage else { bail!("a tensor is not on the GPU") };
    let start = match &storage.slice {
        CudaStorageSlice::F32(slice) => slice.device_ptr(slice.stream()).0,
        CudaStorageSlice::BF16(slice) => slice.device_ptr(slice.stream()).0,
        CudaStorageSlice::U32(slice) => slice.device_ptr(slice.stream()).0,
        CudaStorageSlice::U8(slice) => slice.device_ptr(slice.stream()).0,
        _ => bail!("no kernel takes {:?}", tensor.dtype()),
    };
    Ok(start + (layout.start_offset() * tensor.dtype().size_in_bytes()) as u64)
}

type Functions = HashMap<&'static str, CudaFunction>;

/// Launches kernels on one stream.
pub struct Launcher {
    pub stream: Arc<CudaStream>,
    loaded: Mutex<HashMap<Module, (Arc<CudaModule>, Functions)>>,
}

impl Launcher {
    pub fn new(stream: Arc<CudaStream>) -> Self {
        Self { stream, loaded: Mutex::default() }
    }

    /// Launches the kernel `name` on a grid of `blocks`, each of `threads` threads.
    ///
    /// # Safety
    ///
    /// `arguments` must match the kernel's parameters, and its tensors must be as large as its sizes say.
    pub unsafe fn launch(
        &self,
        (module, name): (Module, &'static str),
        (blocks, threads): ([usize; 2], usize),
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let (module, functions) = match loaded.entry(module) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert((self.stream.context().load_module(module.compile()?).w()?, Functions::new()))
            }
        };
        let function = match functions.entry(name) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(module.load_function(name).w()?),
        };
        // CUDA refuses an empty grid.
        if blocks.contains(&0) {
            return Ok(());
        }
        let bits = arguments.iter().map(|argument| argument.bits()).collect::<Result<Vec<_>>>()?;
        let mut builder = self.stream.launch_builder(function);
        bits.iter().for_each(|bits| _ = builder.arg(bits));
        let config = LaunchConfig {
            grid_dim: (blocks[0] as u32, blocks[1] as u32, 1),
            block_dim: (threads as u32, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: the caller vouches for the arguments. Memory is freed in stream order, so it outlives the kernel.
        unsafe { builder.launch(config) }.w().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_compile_without_a_gpu() {
        let entries = |module: Module| module.compile().unwrap().to_src().matches(".entry").count();
        let counts = [Module::General, Module::Attention(6), Module::Attention(64)].map(entries);
        assert_eq!(counts, [14, 1, 4]);
    }
}
