//! A convolution over words, with the maximum over time.
//!
//! Each tap of the kernel is multiplied by each distinct word once, and a window is then a sum of a few rows. Going
//! back, only the window that won has a slope.

use gistr_kernels::Onto;

use super::stretches;
use crate::matrix::add_scaled;
use crate::{Matrix, Parameter, Tape, Var};

/// The filters whose sums are kept in registers at once.
const GROUP: usize = 32;

impl Tape<'_> {
    /// `[sentences, filters]`: each filter's largest value in each sentence, plus its `bias`.
    ///
    /// `ids` has the rows of `words` that the sentences are made of, and `lengths` each one's number of them, at least 1.
    /// `kernel` is `[width * filters, word size]`, a tap after another. A sentence shorter than that is padded with 0.
    pub fn convolve(
        &self,
        words: &Var,
        ids: &[u32],
        lengths: &[usize],
        kernel: Parameter,
        bias: Parameter,
    ) -> Var {
        let (weights, biases) = (&self.parameters[kernel], self.parameters[bias].values());
        let (filters, width) = (biases.len(), weights.shape[0] / biases.len());
        // With a spare row or more, so that the last filters can be read as a whole group.
        let mut taps = Matrix::stale(words.rows + GROUP.div_ceil(filters), width * filters);
        weights.factor(true).times(words.view(), &mut taps, width * filters, Onto::Nothing);

        let (mut y, mut winners) = (Matrix::stale(lengths.len(), filters), vec![0; lengths.len() * filters]);
        for (at, sentence) in stretches(lengths).enumerate() {
            for first in (0..filters).step_by(GROUP) {
                let (mut bests, mut starts) = ([0.0; GROUP], [0; GROUP]);
                wide!((bests, starts) = best_windows(&taps[first..], &ids[sentence.clone()], width, filters));
                for (filter, (best, start)) in (first..filters).zip(bests.into_iter().zip(starts)) {
                    (y[at * filters + filter], winners[at * filters + filter]) =
                        (best + biases[filter], start);
                }
            }
        }

        let (words, ids, sentences): (_, _, Vec<_>) =
            (words.clone(), ids.to_vec(), stretches(lengths).collect());
        self.record(y, self.follows(&[&words], &[kernel, bias]), move |slope, slopes| {
            if let Some(of_bias) = slopes.gradient.of(bias) {
                slope.chunks(filters).for_each(|row| add_scaled(of_bias, row, 1.0));
            }
            let weights = Matrix::new(weights.values(), words.columns);
            let [mut of_words, mut of_kernel] = [&*words, &weights].map(|x| Matrix::zeros(x.rows, x.columns));
            // A few filters at a time, so that their weights and slopes stay in the cache.
            for first in (0..filters).step_by(8) {
                wide!(for (at, sentence) in sentences.iter().enumerate() {
                    for filter in first..filters.min(first + 8) {
                        let (slope, start) =
                            (slope[at * filters + filter], winners[at * filters + filter] as usize);
                        for (tap, &id) in
                            ids[sentence.start + start..sentence.end].iter().take(width).enumerate()
                        {
                            let row = tap * filters + filter;
                            add_scaled(of_kernel.row_mut(row), words.row(id as usize), slope);
                            add_scaled(of_words.row_mut(id as usize), weights.row(row), slope);
                        }
                    }
                });
            }
            slopes.gradient.of(kernel).into_iter().for_each(|sum| add_scaled(sum, &of_kernel, 1.0));
            slopes.add(words.slot, of_words);
        })
    }
}

/// For a group of filters, whose first starts `taps`: the largest sum over a window of `ids`, and where it starts.
#[inline(always)]
fn best_windows(taps: &[f32], ids: &[u32], width: usize, filters: usize) -> ([f32; GROUP], [u32; GROUP]) {
    let (mut bests, mut starts) = ([f32::NEG_INFINITY; GROUP], [0; GROUP]);
    for (start, window) in (0..).zip(ids.windows(width.min(ids.len()))) {
        let mut sums = [0.0; GROUP];
        for (tap, &id) in window.iter().enumerate() {
            let values = &taps[(id as usize * width + tap) * filters..][..GROUP];
            (0..GROUP).for_each(|at| sums[at] += values[at]);
        }
        for at in 0..GROUP {
            // So written, a NaN wins, and is seen in the loss.
            let is_worse = sums[at] <= bests[at];
            bests[at] = if is_worse { bests[at] } else { sums[at] };
            starts[at] = if is_worse { starts[at] } else { start };
        }
    }
    (bests, starts)
}
