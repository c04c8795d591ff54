//! Inference for an MLP over many rows, with its weights in a shared flat vector.
//!
//! A callback writes the input rows a chunk at a time, so a long input's features are never all in memory.

use std::ops::Range;

use gistr_sync::parallel;

use super::matmul::{ROW_BLOCK, dense};

const CHUNK: usize = 48;
/// Fewer rows than this are not worth starting a thread for.
const ROWS_PER_THREAD: usize = 2000;

/// Linear layers with ReLU between them. Each stores its weights `[in, out]` and then its biases `[out]`.
#[derive(Clone, Copy, Debug)]
pub struct Mlp {
    /// The prefix of its tensors' names.
    pub name: &'static str,
    /// The widths of the input, the hidden layers and the output.
    pub widths: &'static [usize],
    /// Where its parameters start in the flat vector.
    pub offset: usize,
}

/// One linear layer of an [`Mlp`].
pub struct Layer {
    /// The width of its input.
    pub inputs: usize,
    /// The width of its output.
    pub outputs: usize,
    /// Where its weights, `[inputs, outputs]`, are in the flat vector.
    pub weights: Range<usize>,
    /// Where its biases are in the flat vector.
    pub biases: Range<usize>,
}

impl Mlp {
    /// The index one past its last parameter.
    pub const fn end(&self) -> usize {
        let (mut end, mut layer) = (self.offset, 1);
        while layer < self.widths.len() {
            end += (self.widths[layer - 1] + 1) * self.widths[layer];
            layer += 1;
        }
        end
    }

    /// Its layers, from the input to the output.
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
        fill: &impl Fn(usize, &mut [f32]),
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

    /// Returns the outputs `[rows, out]`. `fill` writes the input features of each row.
    pub(crate) fn forward(
        &self,
        parameters: &[f32],
        rows: usize,
        fill: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Vec<f32> {
        let layers = self.layers();
        let width = self.widths[layers.len()];
        parallel::concat_ranges(rows, ROWS_PER_THREAD, |rows| {
            let (mut activations, mut outputs) =
                (self.buffers(rows.len()), Vec::with_capacity(rows.len() * width));
            for start in rows.clone().step_by(CHUNK) {
                gistr_sync::checkpoint();

                let chunk = start..rows.end.min(start + CHUNK);
                Self::run(&layers, parameters, chunk.clone(), &fill, &mut activations);
                outputs.extend_from_slice(&activations[layers.len()][..chunk.len() * width]);
            }
            outputs
        })
    }
}

/// `sum += scale * values`.
#[inline]
pub(super) fn add(sum: &mut [f32], values: &[f32], scale: f32) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
}

/// Writes a row's features in order. The row must come out exactly full.
pub(crate) struct Row<'a>(pub &'a mut [f32]);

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
