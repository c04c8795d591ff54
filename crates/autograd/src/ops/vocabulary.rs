//! An output projection fused with the softmax over a large vocabulary.

use gistr_kernels::{OutputMode, WIDTH_ALIGN};

use super::linear::add_weight_grad;
use super::softmax;
use crate::matrix::add_scaled;
use crate::{Matrix, Parameter, Tape, Var};

const ROW_CHUNK: usize = 192;

impl Tape<'_> {
    /// The summed cross-entropy of a linear layer's logits against each row's target. The forward and backward passes
    /// run together on a chunk of rows at a time, so the full matrix of logits is never stored.
    pub fn linear_cross_entropy(&self, x: &Var, weight: Parameter, bias: Parameter, targets: &[u32]) -> Var {
        assert_eq!(x.rows, targets.len());
        #[cfg(feature = "device")]
        if let Some(device) = self.device() {
            return device.linear_cross_entropy(x, weight, bias, targets);
        }
        let (weights, biases) = (&self.parameters[weight], self.parameters[bias].values());
        let ([vocab_size, inputs], needs_grad) = (weights.shape, self.needs_grad(&[x], &[weight, bias]));
        let (padded, mut loss) = (vocab_size.next_multiple_of(WIDTH_ALIGN), 0.0);
        let [mut x_grad, mut weight_grad, mut bias_grad] =
            [(x.rows, inputs), (vocab_size, inputs), (1, vocab_size)]
                .map(|(rows, columns)| Matrix::zeros(if needs_grad { rows } else { 0 }, columns));
        for (start, targets) in (0..).step_by(ROW_CHUNK).zip(targets.chunks(ROW_CHUNK)) {
            let (chunk, mut logits) = (
                x.view().slice(start..start + targets.len(), 0..inputs),
                Matrix::uninit(targets.len(), padded),
            );
            weights.packed(true).matmul(chunk, &mut logits, padded, OutputMode::AddBias(biases));
            for (row, &target) in logits.chunks_mut(padded).zip(targets) {
                let target_logit = row[..vocab_size][target as usize];
                loss += f64::from(softmax(row, vocab_size) - target_logit);
                row[target as usize] -= 1.0;
                vectorized!(add_scaled(&mut bias_grad, row, 1.0));
            }
            if needs_grad {
                let grad = logits.view().slice(0..targets.len(), 0..vocab_size);
                weights.packed(false).matmul(
                    grad,
                    &mut x_grad[start * inputs..],
                    inputs,
                    OutputMode::Overwrite,
                );
                add_weight_grad(&mut weight_grad, grad, chunk, inputs, self.parameters.dtype);
            }
        }
        let slot = x.slot;
        self.record(Matrix::new(&[loss as f32], 1), needs_grad, move |grad, grads| {
            grads.get_mut(slot).into_iter().for_each(|sum| add_scaled(sum, &x_grad, grad[0]));
            for (parameter, parameter_grad) in [(weight, weight_grad), (bias, bias_grad)] {
                grads
                    .weights
                    .get_mut(parameter)
                    .into_iter()
                    .for_each(|sum| vectorized!(add_scaled(sum, &parameter_grad, grad[0])));
            }
        })
    }

    /// Returns each row's term of [`Self::linear_cross_entropy`], without recording a gradient.
    pub fn cross_entropy_per_row(
        &self,
        x: &Var,
        weight: Parameter,
        bias: Parameter,
        targets: &[u32],
    ) -> Vec<f32> {
        #[cfg(feature = "device")]
        if let Some(device) = self.device() {
            return device.cross_entropy_per_row(x, weight, bias, targets);
        }
        let (mut losses, vocab_size) = (Vec::new(), self.parameters[weight].shape[0]);
        self.for_each_logits(x, weight, bias, |row, logits| {
            let target_logit = logits[..vocab_size][targets[row] as usize];
            losses.push(softmax(logits, vocab_size) - target_logit);
        });
        losses
    }

    /// Calls `visit` with each row's index and its probabilities over the vocabulary.
    pub fn for_each_probs(
        &self,
        x: &Var,
        weight: Parameter,
        bias: Parameter,
        mut visit: impl FnMut(usize, &mut [f32]),
    ) {
        let vocab_size = self.parameters[weight].shape[0];
        #[cfg(feature = "device")]
        if let Some(device) = self.device() {
            return device
                .probs(x, weight, bias)
                .chunks_mut(vocab_size)
                .enumerate()
                .for_each(|(row, probs)| visit(row, probs));
        }
        self.for_each_logits(x, weight, bias, |row, logits| {
            softmax(logits, vocab_size);
            visit(row, &mut logits[..vocab_size]);
        });
    }

    /// Samples a word for each row: the first whose cumulative probability exceeds that row's number in `uniforms`.
    pub fn sample_per_row(&self, x: &Var, weight: Parameter, bias: Parameter, uniforms: &[f32]) -> Vec<u32> {
        #[cfg(feature = "device")]
        if let Some(device) = self.device() {
            return device.sample_per_row(x, weight, bias, uniforms);
        }
        let mut ids = Vec::new();
        self.for_each_probs(x, weight, bias, |row, probs| {
            let mut remaining = probs
                .iter()
                .scan(uniforms[row], |point, prob| Some(*point - prob).inspect(|rest| *point = *rest));
            ids.push(remaining.position(|rest| rest < 0.0).unwrap_or(probs.len() - 1) as u32);
        });
        ids
    }

    /// Calls `visit` with each row's index and its logits, which are padded for [`softmax`].
    fn for_each_logits(
        &self,
        x: &Var,
        weight: Parameter,
        bias: Parameter,
        mut visit: impl FnMut(usize, &mut [f32]),
    ) {
        let (weights, biases) = (&self.parameters[weight], self.parameters[bias].values());
        let padded = weights.shape[0].next_multiple_of(WIDTH_ALIGN);
        for start in (0..x.rows).step_by(ROW_CHUNK) {
            let chunk = start..x.rows.min(start + ROW_CHUNK);
            let mut logits = Matrix::uninit(chunk.len(), padded);
            weights.packed(true).matmul(
                x.view().slice(chunk.clone(), 0..x.columns),
                &mut logits,
                padded,
                OutputMode::AddBias(biases),
            );
            chunk.zip(logits.chunks_mut(padded)).for_each(|(row, logits)| visit(row, logits));
        }
    }
}
