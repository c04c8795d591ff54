//! The operations that a trainable model runs on a GPU, and the handle to that GPU.
//!
//! `Kernels` has a reference implementation of each operation in candle, which runs on any device. CUDA replaces those
//! with fused kernels. Every tensor is an f32 matrix, except where `Kernels::round` has made a bf16 copy for a matmul.
//! Without the `device` feature there is no candle, and opening a [`Device`] fails.

#[cfg(feature = "device")]
mod attention;
#[cfg(feature = "cuda")]
mod cuda;
mod error;
#[cfg(feature = "device")]
mod formulas;
#[cfg(feature = "device")]
mod handle;
#[cfg(feature = "device")]
mod kernels;
#[cfg(not(feature = "device"))]
mod not_built;
mod shared;

pub use self::error::DeviceError;
#[cfg(not(feature = "device"))]
pub use self::not_built::Device;
pub use self::shared::{AdamStep, dropout_mask};
#[cfg(feature = "device")]
pub use self::{
    attention::{Attended, AttentionPattern},
    formulas::{log_softmax, sigmoid, vjp},
    handle::{Device, open_cuda, open_metal},
    kernels::{AdamTensors, Kernels},
};
