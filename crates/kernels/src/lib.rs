//! The operations that Transformers spend their time in.
//!
//! Each has two forms. The fused one runs on the CPU, on the current rayon pool, with the vector
//! instructions that it finds at run time. Its plain twin is made of candle's own operations: it runs on
//! any device, has gradients, and is what the fused form is tested against.
//!
//! Activations are `[rows, width]`, with the sequences of a batch one after another and no padding. A
//! row's result never depends on the other sequences or on the number of threads.
//!
//! Training has its own tape, and takes from here only the product of plain slices ([`Factor`]).

mod activation;
mod attention;
#[cfg_attr(not(target_arch = "x86_64"), path = "no_bf16.rs")]
mod bf16;
mod exponentials;
mod linear;
mod look_up;
mod matrices;
mod norm;
mod product;
mod rotary;
mod rows;

use candle_core::Device;
use rten_simd::{Isa, SimdOp};

pub use activation::{Activation, log_softmax};
pub use attention::{Attention, DistanceBias, Memory};
pub use exponentials::{exponentials, exponentials_under};
pub use linear::{Finish, Linear};
pub use look_up::look_up;
pub use matrices::{Digits, Factor, Onto, View};
pub use norm::Norm;
pub use product::STEP;
pub use rotary::Rotary;

/// The numbers that a fused [`Linear`] multiplies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// 32-bit floats.
    #[default]
    F32,
    /// 8-bit integers, with a scale for each row of the weights and of the input.
    Int8,
}

/// Which form of the operations runs.
#[derive(Clone, Debug)]
pub enum Backend {
    /// The fused form, on the CPU.
    Fused(Precision),
    /// The plain form, on a device.
    Plain(Device),
}

impl Backend {
    /// Where its tensors are.
    pub fn device(&self) -> &Device {
        match self {
            Self::Fused(_) => &Device::Cpu,
            Self::Plain(device) => device,
        }
    }

    /// Whether it is the fused form.
    pub fn is_fused(&self) -> bool {
        matches!(self, Self::Fused(_))
    }
}

/// Runs `work`, compiled for the widest vectors that the processor has. It must be `#[inline(always)]`.
pub fn vectorized(work: impl FnOnce()) {
    struct Work<F>(F);
    impl<F: FnOnce()> SimdOp for Work<F> {
        type Output = ();

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) {
            self.0();
        }
    }
    Work(work).dispatch();
}
