//! Budgets, and how they resolve to absolute limits for one input.

use gistr_extract::{CountTokens, Measure};
use gistr_message::{Message, message};

use crate::{Counts, Error, Options};

/// The maximum size of a summary. Set one on a [`Request`](crate::Request) to replace the budget of the [`Options`].
///
/// ```
/// use gistr::{Budget, Options, Request, Source, Summarizer};
///
/// let summarizer = Summarizer::new(Options::default())?;
/// let documents = [summarizer.read(Source::text("The ferry leaves at noon. Dogs travel free."))?];
/// let request = Request::default().with_query("dogs?").with_budget(Budget::sentences(1).and(Budget::tokens(20)));
/// assert_eq!(summarizer.summarize_documents(&documents, &request)?.text, "Dogs travel free.");
/// # Ok::<(), gistr::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// A limit for each of [`MEASURES`].
    limits: [Option<usize>; 5],
    /// The bits of an `f64`, so that `Request` is `Eq`.
    ratio: Option<u64>,
}

const MEASURES: [(&str, Measure); 5] = [
    ("sentences", Measure::Sentences),
    ("paragraphs", Measure::Paragraphs),
    ("words", Measure::Words),
    ("chars", Measure::Chars),
    ("tokens", Measure::Tokens),
];

impl Budget {
    /// At most `limit` sentences.
    pub fn sentences(limit: usize) -> Self {
        Self::single(Measure::Sentences, limit)
    }

    /// At most `limit` paragraphs. Paragraphs are then the unit, unless [`Options::unit`] is set.
    pub fn paragraphs(limit: usize) -> Self {
        Self::single(Measure::Paragraphs, limit)
    }

    /// At most `limit` words.
    pub fn words(limit: usize) -> Self {
        Self::single(Measure::Words, limit)
    }

    /// At most `limit` Unicode scalar values.
    pub fn chars(limit: usize) -> Self {
        Self::single(Measure::Chars, limit)
    }

    /// At most `limit` tokens, by the summarizer's tokenizer or else by `o200k_base`.
    pub fn tokens(limit: usize) -> Self {
        Self::single(Measure::Tokens, limit)
    }

    /// At most `share` of the input, as for [`Options::ratio`].
    pub fn ratio(share: f64) -> Self {
        Self { limits: [None; 5], ratio: Some(share.to_bits()) }
    }

    /// Combines two budgets, so that the limits of both apply.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        let limits =
            std::array::from_fn(|index| self.limits[index].into_iter().chain(other.limits[index]).min());
        // `f64::min` would drop a NaN, which must stay so that the budget is rejected.
        let min = |a: f64, b: f64| if a.is_nan() || a < b { a } else { b };
        let ratio = self.ratio_value().into_iter().chain(other.ratio_value()).reduce(min);
        Self { limits, ratio: ratio.map(f64::to_bits) }
    }

    fn single(measure: Measure, limit: usize) -> Self {
        Self { limits: MEASURES.map(|(_, candidate)| (candidate == measure).then_some(limit)), ratio: None }
    }

    fn ratio_value(&self) -> Option<f64> {
        self.ratio.map(f64::from_bits)
    }
}

impl Options {
    pub(crate) fn set_budget(&mut self, budget: Budget) {
        [self.sentences, self.paragraphs, self.words, self.chars, self.tokens] = budget.limits;
        self.ratio = budget.ratio_value();
    }

    /// Returns the option name, measure and value of each limit that is set.
    fn limits(&self) -> impl Iterator<Item = (&'static str, Measure, usize)> + Clone {
        let limits = [self.sentences, self.paragraphs, self.words, self.chars, self.tokens];
        MEASURES.into_iter().zip(limits).filter_map(|((key, measure), limit)| Some((key, measure, limit?)))
    }

    /// Whether the user gave a budget. Without one, a query gets only what answers it.
    pub(crate) fn has_budget(&self) -> bool {
        !self.is_budget_default && (self.ratio.is_some() || self.limits().next().is_some())
    }

    pub(crate) fn check_budget(&self) -> Result<(), Error> {
        if let Some((key, ..)) = self.limits().find(|&(.., limit)| limit == 0) {
            return Err(Error::usage(message!((Message::option(key)) " is 0; a budget must be at least 1")));
        }
        if let Some(value) = self.min_relevance.filter(|value| !(0.0..=1.0).contains(value)) {
            return Err(Error::usage(
                message!([min_relevance] " is {value}; give a probability from 0 to 1"),
            ));
        }
        match self.ratio {
            Some(ratio) if !(ratio > 0.0 && ratio <= 1.0) => Err(Error::usage(
                message!([ratio] " is {ratio}; give a share over 0 and up to 1, such as 0.2 or 20%"),
            )),
            _ => Ok(()),
        }
    }

    /// Resolves the budget to absolute limits for an input of this size.
    pub(crate) fn budget<'a>(
        &self,
        input: &Counts,
        tokenizer: Option<&'a dyn CountTokens>,
    ) -> gistr_extract::Budget<'a> {
        let unlimited = gistr_extract::Budget::new(tokenizer);
        let budget = self.limits().fold(unlimited, |budget, (_, measure, limit)| budget.with(measure, limit));
        // The epsilon keeps 0.29 of 100 from rounding down to 28.
        let share = |ratio: f64, whole: usize| ((ratio * whole as f64 + 1e-9) as usize).max(1);
        let has_tokenizer = self.tokenizer.is_some() || self.token_counter.is_some();
        match (self.ratio, input.tokens.filter(|_| has_tokenizer)) {
            (Some(1.0), _) => budget,
            (Some(ratio), Some(tokens)) => budget.with(Measure::Tokens, share(ratio, tokens)),
            (Some(ratio), None) => budget.with(Measure::Words, share(ratio, input.words)),
            (None, _) if self.limits().count() == 0 => {
                budget.with(Measure::Words, (input.words / 10).clamp(60, 300))
            }
            (None, _) => budget,
        }
    }
}
