//! A convolution over words, with the maximum over time.
//!
//! Each tap of the kernel is multiplied by each distinct word once, and a window is then a sum of a few rows. Going
//! back, only the window that won has a slope.

use gistr_kernels::Onto;

use super::stretches;
use crate::matrix::add_scaled;
use crate::{Matrix, Parameter, Tape, Var};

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
        let mut taps = Matrix::stale(words.rows, width * filters);
        weights.factor(true).times(words.view(), &mut taps, width * filters, Onto::Nothing);

        let (mut y, mut winners) =
            (Matrix::stale(lengths.len(), filters), vec![0u32; lengths.len() * filters]);
        let mut window = vec![0.0; filters];
        wide!(for ((sentence, bests), winners) in
            stretches(lengths).zip(y.chunks_mut(filters)).zip(winners.chunks_mut(filters))
        {
            bests.fill(f32::NEG_INFINITY);
            for (start, ids) in (0..).zip(ids[sentence.clone()].windows(width.min(sentence.len()))) {
                window.copy_from_slice(biases);
                for (tap, &id) in ids.iter().enumerate() {
                    add_scaled(&mut window, &taps.row(id as usize)[tap * filters..], 1.0);
                }
                for ((best, winner), &value) in bests.iter_mut().zip(winners.iter_mut()).zip(&window) {
                    // So written, a NaN wins, and is seen in the loss.
                    let is_worse = value <= *best;
                    (*best, *winner) =
                        (if is_worse { *best } else { value }, if is_worse { *winner } else { start });
                }
            }
        });

        let (words, ids, sentences): (_, _, Vec<_>) =
            (words.clone(), ids.to_vec(), stretches(lengths).collect());
        self.record(y, self.follows(&[&words], &[kernel, bias]), move |slope, slopes| {
            if let Some(of_bias) = slopes.gradient.of(bias) {
                slope.chunks(filters).for_each(|row| add_scaled(of_bias, row, 1.0));
            }
            let Some(of_kernel) = slopes.gradient.of(kernel) else { return };
            let (mut of_words, size) = (Matrix::zeros(words.rows, words.columns), words.columns);
            // A few filters at a time, so that their weights and slopes stay in the cache.
            for first in (0..filters).step_by(16) {
                wide!(for (at, sentence) in sentences.iter().enumerate() {
                    for filter in first..filters.min(first + 16) {
                        let (slope, start) =
                            (slope[at * filters + filter], winners[at * filters + filter] as usize);
                        for (tap, &id) in
                            ids[sentence.start + start..sentence.end].iter().take(width).enumerate()
                        {
                            let row = tap * filters + filter;
                            add_scaled(&mut of_kernel[row * size..][..size], words.row(id as usize), slope);
                            add_scaled(of_words.row_mut(id as usize), weights.row(row), slope);
                        }
                    }
                });
            }
            slopes.add(words.slot, of_words);
        })
    }
}
