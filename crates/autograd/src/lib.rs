//! Tape-based reverse-mode automatic differentiation on the CPU or a GPU, and an optimizer.
//!
//! A model is a set of [`Parameters`] and a function that calls the operations of a [`Tape`]. Every value is a `[rows,
//! columns]` matrix. The sequences of a batch are packed one after another, without padding. On the CPU no result
//! depends on the number of threads. A wrong shape is a bug in the model, so it panics.
//!
//! [`Parameters::set_device`] moves a model to a GPU, and its code stays the same. If the GPU fails, every later value
//! is NaN, and [`Device::take_error`] says why. A [`Device`] exists only with the `device` feature.

/// Compiles a loop for the widest SIMD instructions that the CPU has.
macro_rules! vectorized {
    ($body:expr) => {
        gistr_kernels::vectorized(
            #[inline(always)]
            || $body,
        )
    };
}

mod check;
#[cfg(feature = "device")]
mod device;
mod gradient;
mod matrix;
mod ops;
mod optimizer;
mod parameters;
mod tape;
mod var;

pub use check::gradcheck;
pub use gistr_kernels::DType;
pub use gistr_kernels::device::{Device, DeviceError};
pub use gradient::Gradient;
pub use matrix::Matrix;
pub use ops::{AttentionMask, Function, KeyRanges, KvCache, Routing};
pub use optimizer::{Optimizer, Update, UpdateRule};
pub use parameters::{Parameter, Parameters, Tensor};
pub use tape::Tape;
pub use var::Var;
