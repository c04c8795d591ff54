//! Tape-based reverse-mode automatic differentiation on the CPU, and an optimizer.
//!
//! A model is a set of [`Parameters`] and a function that calls the operations of a [`Tape`]. Every value is a `[rows,
//! columns]` matrix. The sequences of a batch are packed one after another, without padding. No result depends on the
//! number of threads. A wrong shape is a bug in the model, so it panics.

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
mod gradient;
mod matrix;
mod ops;
mod optimizer;
mod parameters;
mod tape;

pub use check::gradcheck;
pub use gistr_kernels::DType;
pub use gradient::Gradient;
pub use matrix::Matrix;
pub use ops::{AttentionMask, Function, KeyRanges, KvCache, Routing};
pub use optimizer::{Optimizer, Update, UpdateRule};
pub use parameters::{Parameter, Parameters, Tensor};
pub use tape::{Tape, Var};
