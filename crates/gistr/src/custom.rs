//! The traits that let a caller supply their own scores and token counts.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use gistr_extract::{CountTokens, ScoreUnits};
use gistr_message::Message;

/// Any error. One that a [`Scorer`] or a [`TokenCounter`] returns ends the call, and is the
/// [`source`](std::error::Error::source) of gistr's [`Error`](crate::Error).
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Decides which units matter, in place of a method: for example a reranker, or the similarity of your own embeddings.
///
/// gistr keeps the units with the highest scores that fit. It still holds the budget, leaves out repeats, and keeps
/// what a unit depends on. A closure with the signature of [`Scorer::score`] is a scorer too.
///
/// ```
/// use gistr::{BoxError, Options, Scorer, Source, Summarizer};
///
/// struct Digits;
///
/// impl Scorer for Digits {
///     fn score(&self, units: &[&str], _query: Option<&str>) -> Result<Vec<f64>, BoxError> {
///         Ok(units.iter().map(|unit| unit.matches(char::is_numeric).count() as f64).collect())
///     }
/// }
///
/// let summarizer = Summarizer::new(Options::builder().scorer(Digits).sentences(1).build())?;
/// let summary = summarizer.summarize(&[Source::text("The wall is mended. Repairs cost 240 euros.")])?;
/// assert_eq!(summary.text, "Repairs cost 240 euros.");
/// # Ok::<(), gistr::Error>(())
/// ```
pub trait Scorer: Send + Sync {
    /// Returns a score for each of `units`, where higher is better. The earlier unit wins a tie.
    ///
    /// It is called once for a summary, with the units of all sources in order, each exactly as its source has it.
    /// Headings, captions and the like are not among them, since they are kept only when all else fits.
    ///
    /// A wrong number of scores, or a NaN, ends the call with [`ErrorKind::Usage`](crate::ErrorKind::Usage).
    fn score(&self, units: &[&str], query: Option<&str>) -> Result<Vec<f64>, BoxError>;
}

impl<F: Fn(&[&str], Option<&str>) -> Result<Vec<f64>, BoxError> + Send + Sync> Scorer for F {
    fn score(&self, units: &[&str], query: Option<&str>) -> Result<Vec<f64>, BoxError> {
        self(units, query)
    }
}

impl<S: Scorer + ?Sized> Scorer for Arc<S> {
    fn score(&self, units: &[&str], query: Option<&str>) -> Result<Vec<f64>, BoxError> {
        (**self).score(units, query)
    }
}

/// Counts tokens for a budget of tokens, in place of a named tokenizer.
///
/// The summary as a whole is counted last, so the budget holds even if counts do not add up across a join. A closure
/// with the signature of [`TokenCounter::count`] is a counter too.
///
/// ```
/// use gistr::{Options, Source, Summarizer};
///
/// let bytes_over_four = |text: &str| Ok(text.len().div_ceil(4));
/// let summarizer = Summarizer::new(Options::builder().token_counter(bytes_over_four).tokens(5).build())?;
/// let summary = summarizer.summarize(&[Source::text("The wall is mended. Repairs cost 240 euros.")])?;
/// assert_eq!(summary.output.tokens, Some(5));
/// # Ok::<(), gistr::Error>(())
/// ```
pub trait TokenCounter: Send + Sync {
    /// Returns the number of tokens in `text`, which may be empty.
    ///
    /// It is called once for each unit, and twice more for each unit that is tried, so it should be quick.
    fn count(&self, text: &str) -> Result<usize, BoxError>;
}

impl<F: Fn(&str) -> Result<usize, BoxError> + Send + Sync> TokenCounter for F {
    fn count(&self, text: &str) -> Result<usize, BoxError> {
        self(text)
    }
}

impl<C: TokenCounter + ?Sized> TokenCounter for Arc<C> {
    fn count(&self, text: &str) -> Result<usize, BoxError> {
        (**self).count(text)
    }
}

/// Wraps a caller's trait object, so that [`Options`](crate::Options) stays `Clone`, `Debug`, `PartialEq` and unwind
/// safe.
pub(crate) struct Custom<T: ?Sized>(AssertUnwindSafe<Arc<T>>);

impl<T: ?Sized> Custom<T> {
    pub fn new(object: Arc<T>) -> Self {
        Self(AssertUnwindSafe(object))
    }

    pub fn shared(&self) -> Arc<T> {
        Arc::clone(&self.0)
    }
}

impl<T: ?Sized> Clone for Custom<T> {
    fn clone(&self) -> Self {
        Self::new(self.shared())
    }
}

impl<T: ?Sized> PartialEq for Custom<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: ?Sized> fmt::Debug for Custom<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Custom")
    }
}

impl ScoreUnits for Custom<dyn Scorer> {
    fn score(&self, units: &[&str], query: Option<&str>) -> Result<Vec<f64>, Message> {
        self.0.score(units, query).map_err(Message::from_error)
    }
}

impl CountTokens for Custom<dyn TokenCounter> {
    fn count(&self, text: &str) -> Result<usize, Message> {
        self.0.count(text).map_err(Message::from_error)
    }
}
