//! A builder for [`Options`].

use std::path::PathBuf;
use std::sync::Arc;

use crate::custom::Custom;
use crate::{Device, Options, Order, Precision, Scorer, TokenCounter, Unit};

/// Sets [`Options`] in one expression. They are checked when a [`Summarizer`](crate::Summarizer) is made from them.
///
/// ```
/// use gistr::{Options, OptionsBuilder, Unit};
///
/// let options = Options::builder().tokens(200).unit(Unit::Word).keep(r"\d+").build();
/// let longer = OptionsBuilder::from(options).tokens(400).build();
/// assert_eq!((longer.tokens, longer.unit), (Some(400), Some(Unit::Word)));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct OptionsBuilder(Options);

impl Options {
    /// Returns a builder that starts from the default options.
    pub fn builder() -> OptionsBuilder {
        OptionsBuilder::default()
    }
}

impl From<Options> for OptionsBuilder {
    fn from(options: Options) -> Self {
        Self(options)
    }
}

macro_rules! setters {
    (into $($field:ident: $type:ty,)+) => {$(
        #[doc = concat!("Sets [`Options::", stringify!($field), "`].")]
        pub fn $field(mut self, $field: impl Into<$type>) -> Self {
            self.0.$field = Some($field.into());
            self
        }
    )+};
    ($($field:ident: $type:ty,)+) => {$(
        #[doc = concat!("Sets [`Options::", stringify!($field), "`].")]
        pub fn $field(mut self, $field: $type) -> Self {
            self.0.$field = $field.into();
            self
        }
    )+};
}

impl OptionsBuilder {
    setters! {
        sentences: usize,
        paragraphs: usize,
        words: usize,
        chars: usize,
        tokens: usize,
        ratio: f64,
        unit: Unit,
        min_relevance: f32,
        order: Order,
        cite: bool,
        headings: bool,
        each: bool,
        skip_unreadable: bool,
        max_size: usize,
        seed: u64,
        device: Device,
        precision: Precision,
        threads: usize,
        input_tokens: usize,
        beams: usize,
        length_penalty: f32,
        no_repeat_ngram: usize,
        top_k: usize,
        top_p: f32,
        min_p: f32,
    }

    setters! {
        into
        tokenizer: String,
        query: String,
        title: String,
        method: String,
        model: String,
        gap: String,
        lang: String,
        input_format: String,
        encoding: String,
        pages: String,
        section: String,
        idf: PathBuf,
        extractor: String,
        extract_model: String,
        endpoint: String,
        prompt: String,
    }

    /// Adds a regular expression to [`Options::keep`].
    pub fn keep(mut self, pattern: impl Into<String>) -> Self {
        self.0.keep.push(pattern.into());
        self
    }

    /// Adds a regular expression to [`Options::prefer`].
    pub fn prefer(mut self, pattern: impl Into<String>) -> Self {
        self.0.prefer.push(pattern.into());
        self
    }

    /// Chooses units by your own scores, in place of [`Options::method`] and [`Options::model`]. For a `Writer`, it
    /// chooses what the model reads. Serializing the options leaves it out.
    pub fn scorer(mut self, scorer: impl Scorer + 'static) -> Self {
        self.0.scorer = Some(Custom::new(Arc::new(scorer)));
        self
    }

    /// Counts tokens with `counter`, in place of [`Options::tokenizer`]. Serializing the options leaves it out.
    pub fn token_counter(mut self, counter: impl TokenCounter + 'static) -> Self {
        self.0.token_counter = Some(Custom::new(Arc::new(counter)));
        self
    }

    /// For Python's compiled patterns, which only its own engine can run. It is not part of the public API.
    #[doc(hidden)]
    pub fn pin(mut self, pin: impl gistr_extract::Pin + 'static) -> Self {
        self.0.pins.push(Custom::new(Arc::new(pin)));
        self
    }

    /// Says that the budget is an interface's own default, so that a query is still answered with only what is relevant.
    /// It is not part of the public API.
    #[doc(hidden)]
    pub fn budget_is_default(mut self) -> Self {
        self.0.is_budget_default = true;
        self
    }

    /// Returns the options.
    pub fn build(self) -> Options {
        self.0
    }
}
