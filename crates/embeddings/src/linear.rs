//! A linear layer in int8. Its input is quantized a row at a time, so no row's result depends on another row.

use fearless_simd::{Level, dispatch};

use crate::gemm::{Gemm, PackedWeights};
use crate::tensors;

const ZERO_POINT: i32 = 128;

/// Room for a layer's input in int8.
#[derive(Default)]
pub(crate) struct Quantized {
    bytes: Vec<u8>,
    row_scales: Vec<f32>,
}

pub(crate) struct Linear {
    /// From -63 to 63, so that AVX2's 16-bit sums of two products cannot saturate.
    weights: PackedWeights,
    /// These shrink the few inputs that are far larger than the rest, as in SmoothQuant (Xiao et al. 2023).
    input_scales: Vec<f32>,
    output_scales: Vec<f32>,
    /// What the zero point adds to each output.
    offsets: Vec<i32>,
    bias: Vec<f32>,
}

impl Linear {
    pub fn load(name: &str, gemm: &Gemm) -> Self {
        let [input_scales, output_scales, bias] =
            ["input_scales", "output_scales", "bias"].map(|part| tensors::floats(&format!("{name}.{part}")));
        let weights: &[i8] = bytemuck::cast_slice(tensors::bytes(&format!("{name}.weight")));
        let offset = |row: &[i8]| ZERO_POINT * row.iter().map(|&weight| i32::from(weight)).sum::<i32>();
        Self {
            weights: gemm.pack(weights, input_scales.len()),
            offsets: dispatch!(Level::new(), _simd => weights.chunks(input_scales.len()).map(offset).collect()),
            input_scales,
            output_scales,
            bias,
        }
    }

    /// Maps `[rows, inputs]` to `[rows, outputs]`.
    pub fn forward(&self, input: &[f32], output: &mut Vec<f32>, quantized: &mut Quantized, gemm: &Gemm) {
        let (inputs, outputs) = (self.input_scales.len(), self.bias.len());
        let rows = input.len() / inputs;
        let Quantized { bytes, row_scales } = quantized;
        bytes.resize(input.len(), 0);
        row_scales.resize(rows, 0.0);
        output.resize(rows * outputs, 0.0);
        dispatch!(Level::new(), _simd => {
            for ((row, bytes), scale) in input.chunks(inputs).zip(bytes.chunks_mut(inputs)).zip(&mut *row_scales) {
                *scale = self.quantize(row, bytes);
            }
        });
        gemm.multiply(bytes, inputs, &self.weights, bytemuck::cast_slice_mut(output));
        dispatch!(Level::new(), _simd => for (row, &row_scale) in output.chunks_mut(outputs).zip(&*row_scales) {
            let columns = self.offsets.iter().zip(&self.output_scales).zip(&self.bias);
            for (value, ((offset, scale), bias)) in row.iter_mut().zip(columns) {
                *value = value.to_bits().cast_signed().wrapping_sub(*offset) as f32 * (scale * row_scale) + bias;
            }
        });
    }

    /// Returns the row's scale.
    #[inline(always)]
    fn quantize(&self, row: &[f32], bytes: &mut [u8]) -> f32 {
        let smoothed = || row.iter().zip(&self.input_scales).map(|(value, scale)| value * scale);
        // The bits of positive floats sort as the floats do, and a maximum of integers vectorizes.
        let largest = smoothed().map(|value| value.abs().to_bits()).fold(0, u32::max);
        let scale = (f32::from_bits(largest) / 127.0).max(1e-20);
        // Floats of this size are 1 apart, so the low bits of the sum are the rounded integer.
        let (inverse, rounder) = (scale.recip(), ((3 << 22) + ZERO_POINT) as f32);
        for (byte, value) in bytes.iter_mut().zip(smoothed()) {
            *byte = (value * inverse + rounder).to_bits() as u8;
        }
        scale
    }
}
