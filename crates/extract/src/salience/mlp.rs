//! A perceptron over many rows at once, with its weights in a shared flat vector.
//!
//! Rows are made a chunk at a time by a callback, so a long input's features never exist all at once.
//! The backward pass makes them again and repeats the forward pass, for the same reason.

use std::ops::Range;

use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2};

use super::product::{ROW_BLOCK, dense};

const CHUNK: usize = 48;

/// Dense layers with ReLU between them. Each has its weights `[in, out]` and then its biases `[out]`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mlp {
    pub name: &'static str,
    /// The widths of the input, the hidden layers and the output.
    pub widths: &'static [usize],
    /// Where its parameters start.
    pub offset: usize,
}

pub(super) struct Layer {
    pub inputs: usize,
    pub outputs: usize,
    pub weights: Range<usize>,
    pub biases: Range<usize>,
}

fn matrix(values: &[f32], rows: usize, columns: usize) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape((rows, columns), &values[..rows * columns])
        .expect("the slice was cut to this shape")
}

fn matrix_mut(values: &mut [f32], rows: usize, columns: usize) -> ArrayViewMut2<'_, f32> {
    ArrayViewMut2::from_shape((rows, columns), &mut values[..rows * columns])
        .expect("the slice was cut to this shape")
}

impl Mlp {
    /// One past its last parameter.
    pub const fn end(&self) -> usize {
        let (mut end, mut layer) = (self.offset, 1);
        while layer < self.widths.len() {
            end += (self.widths[layer - 1] + 1) * self.widths[layer];
            layer += 1;
        }
        end
    }

    pub fn layers(&self) -> Vec<Layer> {
        let mut at = self.offset;
        let layers = self.widths.windows(2).map(|pair| {
            let weights = at..at + pair[0] * pair[1];
            at = weights.end + pair[1];
            Layer { inputs: pair[0], outputs: pair[1], biases: weights.end..at, weights }
        });
        layers.collect()
    }

    fn buffers(&self, rows: usize) -> Vec<Vec<f32>> {
        self.widths
            .iter()
            .map(|width| vec![0.0; width * rows.next_multiple_of(ROW_BLOCK).min(CHUNK)])
            .collect()
    }

    /// Fills `activations` for the rows of `chunk`.
    fn run(
        layers: &[Layer],
        parameters: &[f32],
        chunk: Range<usize>,
        fill: &mut impl FnMut(usize, &mut [f32]),
        activations: &mut [Vec<f32>],
    ) {
        let rows = chunk.len();
        chunk
            .zip(activations[0].chunks_exact_mut(layers[0].inputs))
            .for_each(|(row, features)| fill(row, features));
        for (depth, layer) in layers.iter().enumerate() {
            let (done, rest) = activations.split_at_mut(depth + 1);
            let output = &mut rest[0][..rows.next_multiple_of(ROW_BLOCK) * layer.outputs];
            let floor = if depth + 1 < layers.len() { 0.0 } else { f32::MIN };
            dense(
                &done[depth],
                &parameters[layer.weights.clone()],
                &parameters[layer.biases.clone()],
                floor,
                output,
            );
        }
    }

    /// The outputs `[rows, out]` for the features that `fill` writes for each row.
    pub fn forward(
        &self,
        parameters: &[f32],
        rows: usize,
        mut fill: impl FnMut(usize, &mut [f32]),
    ) -> Vec<f32> {
        let (layers, mut activations) = (self.layers(), self.buffers(rows));
        let width = self.widths[layers.len()];
        let mut outputs = Vec::with_capacity(rows * width);
        for start in (0..rows).step_by(CHUNK) {
            let chunk = start..rows.min(start + CHUNK);
            Self::run(&layers, parameters, chunk.clone(), &mut fill, &mut activations);
            outputs.extend_from_slice(&activations[layers.len()][..chunk.len() * width]);
        }
        outputs
    }

    /// Adds the parameters' gradients to `gradients`, given those of the outputs, and hands each row's
    /// gradient of its features to `spread`.
    pub fn backward(
        &self,
        parameters: &[f32],
        output_gradients: &[f32],
        mut fill: impl FnMut(usize, &mut [f32]),
        gradients: &mut [f32],
        mut spread: impl FnMut(usize, &[f32]),
    ) {
        let layers = self.layers();
        let width = self.widths[layers.len()];
        let total = output_gradients.len() / width;
        let (mut activations, mut deltas) = (self.buffers(total), self.buffers(total));
        for start in (0..total).step_by(CHUNK) {
            let chunk = start..total.min(start + CHUNK);
            let rows = chunk.len();
            Self::run(&layers, parameters, chunk.clone(), &mut fill, &mut activations);
            deltas[layers.len()][..rows * width]
                .copy_from_slice(&output_gradients[start * width..chunk.end * width]);
            for (depth, layer) in layers.iter().enumerate().rev() {
                let (earlier, later) = deltas.split_at_mut(depth + 1);
                let delta = matrix(&later[0], rows, layer.outputs);
                let mut weight_gradients =
                    matrix_mut(&mut gradients[layer.weights.clone()], layer.inputs, layer.outputs);
                general_mat_mul(
                    1.0,
                    &matrix(&activations[depth], rows, layer.inputs).t(),
                    &delta,
                    1.0,
                    &mut weight_gradients,
                );
                for row in later[0][..rows * layer.outputs].chunks_exact(layer.outputs) {
                    add(&mut gradients[layer.biases.clone()], row, 1.0);
                }
                let weights = matrix(&parameters[layer.weights.clone()], layer.inputs, layer.outputs);
                general_mat_mul(
                    1.0,
                    &delta,
                    &weights.t(),
                    0.0,
                    &mut matrix_mut(&mut earlier[depth], rows, layer.inputs),
                );
                if depth > 0 {
                    earlier[depth]
                        .iter_mut()
                        .zip(&activations[depth])
                        .for_each(|(delta, &active)| *delta = if active > 0.0 { *delta } else { 0.0 });
                }
            }
            chunk.zip(deltas[0].chunks_exact(layers[0].inputs)).for_each(|(row, delta)| spread(row, delta));
        }
    }
}

/// `sum += scale * values`.
#[inline]
pub(super) fn add(sum: &mut [f32], values: &[f32], scale: f32) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
}

/// Writes a row's features in order. The row must come out exactly full.
pub(super) struct Row<'a>(pub &'a mut [f32]);

impl<'a> Row<'a> {
    #[inline]
    pub fn next(&mut self, width: usize) -> &'a mut [f32] {
        let (head, rest) = std::mem::take(&mut self.0).split_at_mut(width);
        self.0 = rest;
        head
    }

    #[inline]
    pub fn put(&mut self, values: &[f32]) {
        self.next(values.len()).copy_from_slice(values);
    }

    #[inline]
    pub fn finish(self) {
        debug_assert!(self.0.is_empty(), "{} features are missing", self.0.len());
    }
}
