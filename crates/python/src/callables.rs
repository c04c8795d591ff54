//! Adapts a Python scorer, tokenizer and compiled patterns to the library's traits.

use std::ops::Range;
use std::sync::Arc;

use gistr::{BoxError, Options, OptionsBuilder, Scorer, TokenCounter};
use gistr_api::stop;
use gistr_message::Message;
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

/// A `gistr._callables.Callables`, which has checked the types of what the user's functions return.
#[derive(Clone)]
pub struct Callables {
    /// The only strong reference that this and its clones hold, so that the garbage collector can count it.
    object: Arc<Py<PyAny>>,
    has_scorer: bool,
    has_tokenizer: bool,
    patterns: Vec<String>,
}

impl FromPyObject<'_, '_> for Callables {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self {
            has_scorer: !object.getattr("scorer")?.is_none(),
            has_tokenizer: !object.getattr("tokenizer")?.is_none(),
            patterns: object.call_method0("pattern_names")?.extract()?,
            object: Arc::new(object.to_owned().unbind()),
        })
    }
}

impl Callables {
    /// Whether the user gave a scorer or a tokenizer function. Those may rely on being called from the user's own
    /// thread.
    pub fn has_function(&self) -> bool {
        self.has_scorer || self.has_tokenizer
    }

    /// Returns the user's scorer, if there is one.
    pub fn scorer(&self) -> Option<Arc<dyn Scorer>> {
        self.has_scorer.then(|| Arc::new(self.clone()) as _)
    }

    /// Adds the tokenizer and the patterns to `options`.
    pub fn add_all_but_scorer(&self, options: Options) -> Options {
        let pin = |builder: OptionsBuilder, index| builder.pin(Pattern { callables: self.clone(), index });
        let builder = (0..self.patterns.len()).fold(OptionsBuilder::from(options), pin);
        if self.has_tokenizer { builder.token_counter(self.clone()) } else { builder }.build()
    }

    /// Adds the scorer, the tokenizer and the patterns to `options`.
    pub fn add_to(&self, options: Options) -> Options {
        let builder = OptionsBuilder::from(self.add_all_but_scorer(options));
        self.scorer().into_iter().fold(builder, OptionsBuilder::scorer).build()
    }

    /// Reports the Python object to the garbage collector. A scorer is often a method of the object that holds the
    /// summarizer, and such a cycle must be collectable.
    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&*self.object)
    }

    fn call<T>(&self, method: &str, arguments: impl for<'py> PyCallArgs<'py>) -> Result<T, BoxError>
    where
        T: for<'py> FromPyObjectOwned<'py>,
    {
        stop::check()?;
        let called = Python::attach(|py| {
            self.object.bind(py).call_method1(method, arguments)?.extract().map_err(Into::into)
        });
        called.map_err(|error: PyErr| error.into())
    }
}

impl Scorer for Callables {
    fn score(&self, units: &[&str], query: Option<&str>) -> Result<Vec<f64>, BoxError> {
        self.call("score", (units, query))
    }
}

impl TokenCounter for Callables {
    fn count(&self, text: &str) -> Result<usize, BoxError> {
        self.call("count", (text,))
    }
}

/// Python's own engine runs a compiled pattern, since Rust's has other syntax and no lookaround.
struct Pattern {
    callables: Callables,
    index: usize,
}

impl gistr_extract::Pin for Pattern {
    fn pattern(&self) -> &str {
        &self.callables.patterns[self.index]
    }

    fn find(&self, text: &str, found: &mut dyn FnMut(Range<usize>)) -> Result<(), Message> {
        let matches: Vec<(usize, usize)> =
            self.callables.call("find", (self.index, text)).map_err(Message::from_error)?;
        // Python counts characters. Its matches are in order and do not overlap, so one pass turns them into bytes.
        let (mut characters, mut bytes) = (0, 0);
        let mut to_bytes = |offset: usize| {
            bytes += text[bytes..]
                .chars()
                .take(offset.saturating_sub(characters))
                .map(char::len_utf8)
                .sum::<usize>();
            characters = offset;
            bytes
        };
        matches.into_iter().for_each(|(start, end)| found(to_bytes(start)..to_bytes(end)));
        Ok(())
    }
}
