//! A 1D convolution with max-over-time pooling. It is built from matmuls and indexing, because candle's `conv1d` gives
//! wrong gradients.

use super::DeviceTape;
use crate::ops::sequence_ranges;
use crate::{Parameter, Var};

impl DeviceTape<'_, '_> {
    pub fn conv_max_pool(
        self,
        words: &Var,
        ids: &[u32],
        lengths: &[usize],
        kernel: Parameter,
        bias: Parameter,
    ) -> Var {
        let filters = self.tape.parameters[bias].shape[1];
        let width = self.tape.parameters[kernel].shape[0] / filters;
        let max_windows = lengths.iter().map(|length| length.saturating_sub(width) + 1).max().unwrap_or(1);
        // Each sentence's windows are padded to the same number by repeating its last one.
        let (mut entries, mut padded, mut windows) = (Vec::new(), Vec::new(), 0);
        for sentence in sequence_ranges(lengths) {
            let first = windows;
            for window in ids[sentence.clone()].windows(width.min(sentence.len())) {
                entries.extend((0..).zip(window).map(|(tap, id)| (windows, id * width as u32 + tap, 1.0)));
                windows += 1;
            }
            padded.extend((first..).map(|window| window.min(windows - 1)).take(max_windows));
        }
        let taps = self.reshape(&self.linear(words, kernel, None), filters);
        let sums = self.gather(&self.sparse_matmul(&entries, windows as usize, &taps), &padded);
        // candle's `max` would give the whole gradient to each of several equal windows.
        self.differentiate([lengths.len(), filters], &[&sums], &[bias], move |x| {
            let sums = x[0].reshape(((), max_windows, filters))?;
            sums.gather(&sums.detach().argmax_keepdim(1)?, 1)?.squeeze(1)?.broadcast_add(&x[1])
        })
    }
}
