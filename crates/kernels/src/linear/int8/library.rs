//! Bytes multiplied by rten-gemm, which has kernels for AVX-512 VNNI and for Arm's dot products.

use candle_core::{Error, Result};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;

use super::{Kernel, Matrix};

thread_local!(static GEMM: GemmExecutor<u8, i8, i32> = GemmExecutor::new());

/// Whether this processor lacks a dot product of bytes, and adds two products in 16 bits.
pub(super) fn may_saturate() -> bool {
    GEMM.with(GemmExecutor::may_saturate)
}

pub(super) struct Library;

struct Packed {
    matrix: PackedBMatrix<i8>,
    depth: usize,
}

impl Kernel for Library {
    fn scale_of(&self, weights: &[f32]) -> f32 {
        weights.iter().fold(0.0, |most, weight| weight.abs().max(most))
            / if may_saturate() { 64.0 } else { 127.0 }
    }

    fn pack(&self, weights: &[i8], depth: usize) -> Box<dyn Matrix> {
        let view = NdTensorView::from_data([weights.len() / depth, depth], weights);
        Box::new(Packed { matrix: GEMM.with(|gemm| gemm.prepack_b(view.transposed())), depth })
    }
}

impl Matrix for Packed {
    fn multiply(&self, x: &[u8], out: &mut [i32]) -> Result<()> {
        let left = GemmInputA::Unpacked(NdTensorView::from_data([x.len() / self.depth, self.depth], x));
        GEMM.with(|gemm| gemm.gemm(out, left, GemmInputB::Packed(&self.matrix), GemmOptions::default()))
            .map_err(Error::wrap)
    }
}
