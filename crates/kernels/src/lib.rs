//! The operations that Transformers spend their time in.
//!
//! Each has two implementations. The fused kernel runs on the CPU, on the current rayon pool, with the SIMD
//! instructions that it detects at run time. The reference implementation is built from candle's own
//! operations: it runs on any device, supports gradients, and is what the fused kernel is tested against. It is
//! built only with the `device` feature.
//!
//! Activations have shape `[rows, hidden_size]`, with one row per token. The sequences of a batch are
//! concatenated, without padding. A row's result never depends on the other sequences or on the number of
//! threads.
//!
//! Training has its own autograd. On the CPU it uses the parts that work on slices, such as the matmul of
//! [`PackedMatrix`], and on a GPU it uses [`device`].

mod activation;
mod attention;
#[cfg_attr(not(target_arch = "x86_64"), path = "no_bf16.rs")]
mod bf16;
pub mod device;
mod embedding;
mod error;
mod linear;
mod matmul;
mod norm;
mod packed_matrix;
#[cfg(feature = "device")]
mod reference;
mod rotary;
mod softmax;
mod strided;
mod tensor;

use rten_simd::{Isa, SimdOp};

pub use activation::{Activation, log_softmax};
pub use attention::{Attention, KvCache, RelativePositionBias};
pub use embedding::embedding_lookup;
pub use error::{Error, Result};
pub use linear::{Epilogue, Linear};
pub use matmul::WIDTH_ALIGN;
pub use norm::Norm;
pub use packed_matrix::{DType, MatrixView, OutputMode, PackedMatrix};
pub use rotary::RotaryEmbedding;
pub use softmax::{exp_minus_max, exp_minus_offsets};
pub use tensor::Tensor;

/// The number format that a fused [`Linear`] multiplies in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// 32-bit floats.
    #[default]
    F32,
    /// Weights and inputs are quantized to 8-bit integers, with one scale per row.
    Int8,
}

/// Selects which implementation of the operations runs.
#[derive(Clone, Debug)]
pub enum Backend {
    /// The fused kernels, which run on the CPU.
    Fused(Precision),
    /// The reference implementation, which runs on any candle device.
    #[cfg(feature = "device")]
    Reference(candle_core::Device),
}

impl Backend {
    /// Returns the reference implementation on candle's CPU device. It is slow, and exists to test without a GPU.
    #[cfg(feature = "device")]
    pub fn reference_cpu() -> Self {
        Self::Reference(candle_core::Device::Cpu)
    }

    /// Returns whether this backend runs the fused kernels.
    pub fn is_fused(&self) -> bool {
        matches!(self, Self::Fused(_))
    }
}

/// Runs `f`, compiled for the widest SIMD instructions that the CPU supports.
///
/// The closure must be `#[inline(always)]`, or it is compiled without those instructions.
pub fn vectorized(f: impl FnOnce()) {
    struct Closure<F>(F);
    impl<F: FnOnce()> SimdOp for Closure<F> {
        type Output = ();

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) {
            self.0();
        }
    }
    Closure(f).dispatch();
}
