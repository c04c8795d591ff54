//! Splits texts of any length into overlapping windows, and groups those into batches.

use std::ops::Range;

use crate::tokenizer::Tokens;
use crate::{Error, OnProgress, Result, report_progress};

/// The batch size in tokens: large enough to keep the threads busy, and small enough to report progress
/// often.
const BATCH_TOKENS: usize = 2048;

/// A range of one text's tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub text_index: usize,
    /// The tokens that are fed to the model.
    pub input: Range<usize>,
    /// The part of `input` whose outputs are used; the rest is context. These ranges cover each text exactly
    /// once.
    pub scored: Range<usize>,
}

/// A sliding window of at most `size` tokens. Except at the ends of a text, its first `left_context` and last
/// `right_context` tokens serve only as context.
#[derive(Clone, Copy)]
pub(crate) struct Windowing {
    size: usize,
    left_context: usize,
    right_context: usize,
}

impl Windowing {
    /// Sizes windows for a context of `max_positions` tokens, of which `overhead` go to special tokens and
    /// the query. A window has at most `max_size` tokens. An eighth of it is left context, and for a
    /// bidirectional model another eighth is right context.
    pub fn new(
        max_positions: usize,
        overhead: usize,
        max_size: usize,
        is_bidirectional: bool,
    ) -> Result<Self> {
        match max_positions.saturating_sub(overhead).min(max_size) {
            0 => Err(Error::Unsupported(format!(
                "its window of {max_positions} tokens leaves no room for text"
            ))),
            size => Ok(Self {
                size,
                left_context: size / 8,
                right_context: if is_bidirectional { size / 8 } else { 0 },
            }),
        }
    }

    fn split(self, text_index: usize, length: usize) -> impl Iterator<Item = Window> {
        let mut done = 0usize;
        std::iter::from_fn(move || {
            let start = done.saturating_sub(self.left_context);
            let input = start..length.min(start + self.size);
            let scored = done..if input.end == length { length } else { input.end - self.right_context };
            done = scored.end;
            (!scored.is_empty()).then_some(Window { text_index, input, scored })
        })
    }

    /// Calls `on_batch` with batches of the windows of `texts`, in order.
    pub fn for_each_batch(
        self,
        texts: &[Tokens],
        progress: OnProgress<'_>,
        mut on_batch: impl FnMut(&[Window]) -> Result<()>,
    ) -> Result<()> {
        let total = texts.iter().map(|tokens| tokens.ids.len()).sum();
        let mut windows = texts
            .iter()
            .enumerate()
            .flat_map(|(text_index, tokens)| self.split(text_index, tokens.ids.len()))
            .peekable();
        let mut done = 0;
        while windows.peek().is_some() {
            report_progress(progress, "reading", done, total)?;
            let (mut batch, mut size) = (Vec::new(), 0);
            // Special tokens and the query make a short window cost more than its own length.
            let cost = |window: &Window| window.input.len().max(16);
            while let Some(window) =
                windows.next_if(|window| size == 0 || size + cost(window) <= BATCH_TOKENS)
            {
                size += cost(&window);
                done += window.scored.len();
                batch.push(window);
            }
            on_batch(&batch)?;
        }
        report_progress(progress, "reading", total, total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_token_counts_once_and_has_its_context() {
        for (length, size, is_bidirectional) in
            (0..70).flat_map(|n| [(n, 1, true), (n, 16, true), (n, 16, false)])
        {
            let windows: Vec<_> =
                Windowing::new(size + 2, 2, 99, is_bidirectional).unwrap().split(0, length).collect();
            assert!(windows.iter().flat_map(|window| window.scored.clone()).eq(0..length));
            for Window { input, scored, .. } in windows {
                assert!(input.len() <= size && scored.start - input.start == scored.start.min(size / 8));
                assert_eq!(
                    input.end - scored.end,
                    if is_bidirectional && input.end < length { size / 8 } else { 0 }
                );
            }
        }
    }
}
