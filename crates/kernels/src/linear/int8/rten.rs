//! An int8 matmul through rten-gemm, which has kernels for AVX-512 VNNI and for Arm's dot-product
//! instructions.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;

use super::{Int8Kernel, Int8Matrix};
use crate::{Error, Result};

thread_local!(static GEMM: GemmExecutor<u8, i8, i32> = GemmExecutor::new());

/// Returns whether this CPU lacks an int8 dot product, so that pairs of products are summed in 16 bits and
/// can saturate.
pub(super) fn may_saturate() -> bool {
    GEMM.with(GemmExecutor::may_saturate)
}

pub(super) struct RtenGemm;

struct RtenMatrix {
    matrix: PackedBMatrix<i8>,
    depth: usize,
}

impl Int8Kernel for RtenGemm {
    fn min_scale(&self, weights: &[f32]) -> f32 {
        weights.iter().fold(0.0, |max, weight| weight.abs().max(max))
            / if may_saturate() { 64.0 } else { 127.0 }
    }

    fn pack(&self, weights: &[i8], depth: usize) -> Box<dyn Int8Matrix> {
        let view = NdTensorView::from_data([weights.len() / depth, depth], weights);
        Box::new(RtenMatrix { matrix: GEMM.with(|gemm| gemm.prepack_b(view.transposed())), depth })
    }
}

impl Int8Matrix for RtenMatrix {
    fn matmul(&self, x: &[u8], out: &mut [i32]) -> Result<()> {
        let lhs = GemmInputA::Unpacked(NdTensorView::from_data([x.len() / self.depth, self.depth], x));
        GEMM.with(|gemm| gemm.gemm(out, lhs, GemmInputB::Packed(&self.matrix), GemmOptions::default()))
            .map_err(|error| Error(error.to_string()))
    }
}
