//! The matmul of unsigned inputs and signed weights in 8 bits, by rten-gemm.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;

pub(crate) type PackedWeights = PackedBMatrix<i8>;

pub(crate) struct Gemm(GemmExecutor<u8, i8, i32>);

impl Gemm {
    pub fn new() -> Self {
        Self(GemmExecutor::new())
    }

    /// `weights` is `[outputs, depth]`.
    pub fn pack(&self, weights: &[i8], depth: usize) -> PackedWeights {
        self.0.prepack_b(NdTensorView::from_data([weights.len() / depth, depth], weights).transposed())
    }

    /// Maps `[rows, depth]` to `[rows, outputs]`.
    pub fn multiply(&self, input: &[u8], depth: usize, weights: &PackedWeights, output: &mut [i32]) {
        let input = GemmInputA::Unpacked(NdTensorView::from_data([input.len() / depth, depth], input));
        self.0
            .gemm(output, input, GemmInputB::Packed(weights), GemmOptions::default())
            .expect("the shapes are the weights' own");
    }
}
