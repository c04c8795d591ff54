//! Budgets, and the measures that they are given in.

use std::fmt;
use std::ops::{Index, IndexMut};

use gistr_message::Message;
use gistr_text::count_words;

use crate::Error;

/// Counts the tokens of a text as a language model would.
pub trait CountTokens: Send + Sync {
    /// Returns the number of tokens in `text`, or the reason that it could not be tokenized.
    fn count(&self, text: &str) -> Result<usize, Message>;

    /// Whether it may be called from threads other than the caller's. A user's function may rely on its thread.
    fn is_parallel(&self) -> bool {
        false
    }
}

/// A way to measure a summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Sentences. Where the output is a sentence a line, every line counts.
    Sentences,
    /// Paragraphs from which any text is kept.
    Paragraphs,
    /// Words, as [`count_words`] counts them.
    Words,
    /// Unicode scalar values.
    Chars,
    /// Tokens, as the budget's [`CountTokens`] counts them.
    Tokens,
}

impl Measure {
    pub(crate) const ALL: [Self; 5] =
        [Self::Sentences, Self::Paragraphs, Self::Words, Self::Chars, Self::Tokens];

    /// Whether it measures length, and not a number of units.
    pub(crate) fn is_length(self) -> bool {
        !matches!(self, Self::Sentences | Self::Paragraphs)
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["sentences", "paragraphs", "words", "characters", "tokens"][*self as usize])
    }
}

/// Limits that all hold at once. With none, everything is kept.
#[derive(Clone, Copy, Default)]
pub struct Budget<'a> {
    limits: [Option<usize>; 5],
    tokenizer: Option<&'a dyn CountTokens>,
}

impl<'a> Budget<'a> {
    /// Creates a budget with no limits. Without a tokenizer, a limit on tokens is an error at selection.
    pub fn new(tokenizer: Option<&'a dyn CountTokens>) -> Self {
        Self { limits: [None; 5], tokenizer }
    }

    /// Adds a limit. If the measure already has one, the lower applies.
    #[must_use]
    pub fn with(mut self, measure: Measure, limit: usize) -> Self {
        let slot = &mut self.limits[measure as usize];
        *slot = Some(slot.unwrap_or(usize::MAX).min(limit).min(u32::MAX as usize));
        self
    }

    pub(crate) fn limits(&self) -> impl Iterator<Item = (Measure, i64)> + use<> {
        let limits = self.limits;
        Measure::ALL.into_iter().filter_map(move |measure| Some((measure, limits[measure as usize]? as i64)))
    }

    /// The limit on `measure`, if there is one.
    pub fn limit(&self, measure: Measure) -> Option<usize> {
        self.limits[measure as usize]
    }

    /// Whether `text` is within every limit. It must have one sentence per line and a blank line between
    /// paragraphs.
    pub fn fits(&self, text: &str) -> Result<bool, Error> {
        self.limits().try_fold(true, |fits, (measure, limit)| {
            let size = match measure {
                Measure::Paragraphs => text.split("\n\n").count() as i64,
                _ => self.measure(measure, text)?,
            };
            Ok(fits && size <= limit)
        })
    }

    /// Whether `measure` may be taken on other threads.
    pub(crate) fn is_parallel(&self, measure: Measure) -> bool {
        measure != Measure::Tokens || self.tokenizer.is_some_and(CountTokens::is_parallel)
    }

    /// The first limit that `size` exceeds.
    pub(crate) fn exceeded_by(&self, size: &Size) -> Option<(Measure, i64)> {
        self.limits().find(|&(measure, limit)| size[measure] > limit)
    }

    /// The size of `text` in one measure. Each non-blank line counts as a sentence.
    pub(crate) fn measure(&self, measure: Measure, text: &str) -> Result<i64, Error> {
        let count = match measure {
            Measure::Sentences => text.lines().filter(|line| !line.trim_start().is_empty()).count(),
            Measure::Paragraphs => 0,
            Measure::Words => count_words(text),
            Measure::Chars => text.chars().count(),
            Measure::Tokens => self
                .tokenizer
                .ok_or_else(|| "none was given".into())
                .and_then(|t| t.count(text))
                .map_err(Error::Tokenizer)?,
        };
        // A caller's counter may return anything, and sums of sizes must not overflow.
        Ok(count.min(u32::MAX as usize) as i64)
    }
}

/// An amount in each measure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Size([i64; 5]);

impl Index<Measure> for Size {
    type Output = i64;

    fn index(&self, measure: Measure) -> &i64 {
        &self.0[measure as usize]
    }
}

impl IndexMut<Measure> for Size {
    fn index_mut(&mut self, measure: Measure) -> &mut i64 {
        &mut self.0[measure as usize]
    }
}
