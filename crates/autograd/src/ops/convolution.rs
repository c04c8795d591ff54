//! A 1D convolution over word embeddings, fused with max-over-time pooling.
//!
//! Each tap of the kernel is multiplied by each distinct word once, so a window is the sum of a few precomputed rows.
//! In the backward pass only the window with the maximum has a gradient.

use gistr_kernels::OutputMode;

use super::sequence_ranges;
use crate::matrix::add_scaled;
use crate::{Matrix, Parameter, Tape, Var};

/// The number of filters whose sums are kept in registers at once.
const GROUP: usize = 32;

impl Tape<'_> {
    /// Returns `[sentences, filters]`: each filter's maximum over each sentence, plus its `bias`.
    ///
    /// `ids` indexes the rows of `words` for all sentences in turn, and `lengths` has their lengths, none of which is
    /// zero. `kernel` is `[width * filters, embedding size]`, ordered by tap. A sentence shorter than `width` is padded
    /// with zeros.
    pub fn conv_max_pool(
        &self,
        words: &Var,
        ids: &[u32],
        lengths: &[usize],
        kernel: Parameter,
        bias: Parameter,
    ) -> Var {
        #[cfg(feature = "device")]
        if let Some(device) = self.device() {
            return device.conv_max_pool(words, ids, lengths, kernel, bias);
        }
        let (weights, biases) = (&self.parameters[kernel], self.parameters[bias].values());
        let (filters, width) = (biases.len(), weights.shape[0] / biases.len());
        // Extra rows let the last filters be read as a whole group.
        let mut taps = Matrix::uninit(words.rows + GROUP.div_ceil(filters), width * filters);
        weights.packed(true).matmul(words.view(), &mut taps, width * filters, OutputMode::Overwrite);

        let (mut y, mut argmax) = (Matrix::uninit(lengths.len(), filters), vec![0; lengths.len() * filters]);
        for (at, sentence) in sequence_ranges(lengths).enumerate() {
            for first in (0..filters).step_by(GROUP) {
                let (mut maxima, mut starts) = ([0.0; GROUP], [0; GROUP]);
                vectorized!(
                    (maxima, starts) = best_windows(&taps[first..], &ids[sentence.clone()], width, filters)
                );
                for (filter, (best, start)) in (first..filters).zip(maxima.into_iter().zip(starts)) {
                    (y[at * filters + filter], argmax[at * filters + filter]) =
                        (best + biases[filter], start);
                }
            }
        }

        let (words, ids, sentences): (_, _, Vec<_>) =
            (words.clone(), ids.to_vec(), sequence_ranges(lengths).collect());
        self.record(y, self.needs_grad(&[&words], &[kernel, bias]), move |grad, grads| {
            if let Some(bias_grad) = grads.weights.get_mut(bias) {
                grad.chunks(filters).for_each(|row| add_scaled(bias_grad, row, 1.0));
            }
            let weights = Matrix::new(weights.values(), words.columns);
            let [mut words_grad, mut kernel_grad] =
                [&*words, &weights].map(|x| Matrix::zeros(x.rows, x.columns));
            // Take a few filters at a time, so that their weights and gradients stay in the cache.
            for first in (0..filters).step_by(8) {
                vectorized!(for (at, sentence) in sentences.iter().enumerate() {
                    for filter in first..filters.min(first + 8) {
                        let (grad, start) =
                            (grad[at * filters + filter], argmax[at * filters + filter] as usize);
                        for (tap, &id) in
                            ids[sentence.start + start..sentence.end].iter().take(width).enumerate()
                        {
                            let row = tap * filters + filter;
                            add_scaled(kernel_grad.row_mut(row), words.row(id as usize), grad);
                            add_scaled(words_grad.row_mut(id as usize), weights.row(row), grad);
                        }
                    }
                });
            }
            grads.weights.get_mut(kernel).into_iter().for_each(|sum| add_scaled(sum, &kernel_grad, 1.0));
            grads.add(words.slot, words_grad);
        })
    }
}

/// For the group of filters that starts `taps`, returns the maximum over the windows of `ids` and that window's start.
#[inline(always)]
fn best_windows(taps: &[f32], ids: &[u32], width: usize, filters: usize) -> ([f32; GROUP], [u32; GROUP]) {
    let (mut maxima, mut starts) = ([f32::NEG_INFINITY; GROUP], [0; GROUP]);
    for (start, window) in (0..).zip(ids.windows(width.min(ids.len()))) {
        let mut sums = [0.0; GROUP];
        for (tap, &id) in window.iter().enumerate() {
            let values = &taps[(id as usize * width + tap) * filters..][..GROUP];
            (0..GROUP).for_each(|at| sums[at] += values[at]);
        }
        for at in 0..GROUP {
            // With this comparison a NaN wins, so that it shows in the loss.
            let is_worse = sums[at] <= maxima[at];
            maxima[at] = if is_worse { maxima[at] } else { sums[at] };
            starts[at] = if is_worse { starts[at] } else { start };
        }
    }
    (maxima, starts)
}
