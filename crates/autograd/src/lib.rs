//! Matrices with gradients, on the CPU.
//!
//! A model is some [`Parameters`] and a function that calls a [`Tape`]'s operations. Everything is `[rows, columns]`,
//! with the sequences of a batch one after another and no padding. No result depends on the number of threads. A
//! wrong shape is a bug in the model, and panics.

/// Compiles a loop for the processor's widest vectors.
macro_rules! wide {
    ($body:expr) => {
        gistr_kernels::vectorized(
            #[inline(always)]
            || $body,
        )
    };
}

mod adam;
mod check;
mod gradient;
mod matrix;
mod ops;
mod parameters;
mod tape;

pub use adam::{Adam, Update};
pub use check::gradient_faults;
pub use gistr_kernels::Digits;
pub use gradient::Gradient;
pub use matrix::Matrix;
pub use ops::{Function, Pairing, Past, Routing, Sight};
pub use parameters::{Parameter, Parameters, Tensor};
pub use tape::{Tape, Var};
