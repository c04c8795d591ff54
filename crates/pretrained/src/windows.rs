//! Overlapping windows over texts of any length, and batches of them.

use std::ops::Range;

use crate::vocabulary::Tokens;
use crate::{Error, OnProgress, Result, report};

/// Enough rows to keep the threads busy, and few enough for progress to move.
const BATCH_TOKENS: usize = 2048;

/// A stretch of one text's tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub text: usize,
    /// What the model reads.
    pub read: Range<usize>,
    /// The part of that whose results count. These parts cover each text once.
    pub own: Range<usize>,
}

/// Windows of at most `size` tokens, with `before` and `after` of them as context where the text goes on.
#[derive(Clone, Copy)]
pub(crate) struct Windowing {
    size: usize,
    before: usize,
    after: usize,
}

impl Windowing {
    /// For a model that reads `window` tokens, `overhead` of which are not the text's. A window is no longer
    /// than `longest`, and an eighth of it on each side that the model sees is context.
    pub fn new(window: usize, overhead: usize, longest: usize, sees_ahead: bool) -> Result<Self> {
        match window.saturating_sub(overhead).min(longest) {
            0 => Err(Error::Unsupported(format!("its window of {window} tokens leaves no room for text"))),
            size => Ok(Self { size, before: size / 8, after: if sees_ahead { size / 8 } else { 0 } }),
        }
    }

    fn over(self, text: usize, length: usize) -> impl Iterator<Item = Window> {
        let mut done = 0usize;
        std::iter::from_fn(move || {
            let start = done.saturating_sub(self.before);
            let read = start..length.min(start + self.size);
            let own = done..if read.end == length { length } else { read.end - self.after };
            done = own.end;
            (!own.is_empty()).then_some(Window { text, read, own })
        })
    }

    /// Calls `work` with batches of the windows of `texts`, in order.
    pub fn each_batch(
        self,
        texts: &[Tokens],
        progress: OnProgress<'_>,
        mut work: impl FnMut(&[Window]) -> Result<()>,
    ) -> Result<()> {
        let total = texts.iter().map(|tokens| tokens.ids.len()).sum();
        let mut windows =
            texts.iter().enumerate().flat_map(|(text, tokens)| self.over(text, tokens.ids.len())).peekable();
        let mut done = 0;
        while windows.peek().is_some() {
            report(progress, "reading", done, total)?;
            let (mut batch, mut size) = (Vec::new(), 0);
            // A short window costs more than its text, by the special tokens and the query.
            let cost = |window: &Window| window.read.len().max(16);
            while let Some(window) =
                windows.next_if(|window| size == 0 || size + cost(window) <= BATCH_TOKENS)
            {
                size += cost(&window);
                done += window.own.len();
                batch.push(window);
            }
            work(&batch)?;
        }
        report(progress, "reading", total, total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_token_counts_once_and_has_its_context() {
        for (length, size, sees_ahead) in (0..70).flat_map(|n| [(n, 1, true), (n, 16, true), (n, 16, false)])
        {
            let windows: Vec<_> =
                Windowing::new(size + 2, 2, 99, sees_ahead).unwrap().over(0, length).collect();
            assert!(windows.iter().flat_map(|window| window.own.clone()).eq(0..length));
            for Window { read, own, .. } in windows {
                assert!(read.len() <= size && own.start - read.start == own.start.min(size / 8));
                assert_eq!(read.end - own.end, if sees_ahead && read.end < length { size / 8 } else { 0 });
            }
        }
    }
}
