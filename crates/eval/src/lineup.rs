//! Turns lists of methods, models and writers into the systems to evaluate.

use std::ops::ControlFlow;
use std::sync::Arc;

use gistr::{Options, OptionsBuilder, Progress, Scorer, Summarizer};
use gistr_api::ApiError;
use gistr_message::{Message, message};

use crate::System;

const CUSTOM: &str = "custom";
const DEFAULT_METHODS: [&str; 2] = ["auto", "lead"];

/// The systems that a user asked to compare.
#[derive(Clone, Default)]
pub struct Lineup {
    /// The options that all systems share. Their `method` and `model` are ignored, and `idf` is only for `tfidf`.
    pub options: Options,
    /// Names of methods. With no method and no writer, they are `auto` and `lead`.
    pub methods: Vec<String>,
    /// Extractive models. A single model is run by the listed method that it belongs to. With several, each is a system
    /// that is named for its model.
    pub models: Vec<String>,
    /// Abstractive models.
    pub writers: Vec<String>,
    /// The caller's own scorer. It is the method `custom`, which comes last unless it is listed.
    pub scorer: Option<Arc<dyn Scorer>>,
}

/// Compares method names, ignoring case, hyphens, underscores and spaces.
fn is_same_method(a: &str, b: &str) -> bool {
    let normalize = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
    normalize(a) == normalize(b)
}

impl Lineup {
    /// Loads the systems: the methods, then the models, then the writers. `on_progress` makes a callback for each.
    pub fn load<C>(&self, on_progress: impl Fn() -> C) -> Result<Vec<System>, ApiError>
    where
        C: Fn(Progress<'_>) -> ControlFlow<()> + Send + Sync + 'static,
    {
        let mut methods = Vec::from_iter(self.methods.iter().map(String::as_str));
        if methods.is_empty() && self.writers.is_empty() {
            methods.extend(DEFAULT_METHODS);
        }
        if self.scorer.is_some() && !methods.iter().any(|name| is_same_method(name, CUSTOM)) {
            methods.push(CUSTOM);
        }
        let is_listed = |name: &str| methods.iter().any(|listed| is_same_method(listed, name));
        let unlisted = |option, method| {
            ApiError::usage(
                message!("this " (Message::option(option)) " is for {method}; add that to " [method]),
            )
        };
        if self.options.idf.is_some() && !is_listed("tfidf") {
            return Err(unlisted("idf", "tfidf"));
        }
        let load = |method: Option<&str>, model: Option<&String>| {
            let mut options = self.options.clone();
            (options.method, options.model) = (method.map(str::to_owned), model.cloned());
            options.idf.take_if(|_| !method.is_some_and(|method| is_same_method(method, "tfidf")));
            let is_custom = method.is_some_and(|method| is_same_method(method, CUSTOM));
            if let Some(scorer) = self.scorer.clone().filter(|_| is_custom) {
                options.method = None;
                options = OptionsBuilder::from(options).scorer(scorer).build();
            }
            Summarizer::with_progress(options, on_progress())
        };
        // A model may work for a method that its config does not name. It is tried with the listed method if only one
        // accepts a model.
        let model_methods =
            gistr::methods().into_iter().filter(|method| method.needs_model || method.name == "auto");
        let model_methods =
            Vec::from_iter(model_methods.map(|method| method.name).filter(|name| is_listed(name)));
        let is_single = self.models.len() == 1;
        let only_model_method = match model_methods[..] {
            [only] if is_single && !self.methods.is_empty() => Some(only),
            _ => None,
        };
        let mut models = Vec::new();
        for model in &self.models {
            let summarizer = load(only_model_method, Some(model))?;
            let method = summarizer.method();
            if is_single && !self.methods.is_empty() && !is_listed(method.name) {
                return Err(unlisted("model", method.name));
            }
            models.push((model, summarizer));
        }

        let mut systems = Vec::new();
        for &name in &methods {
            // Beside several models of its own kind, `auto` stays the built-in one.
            let belongs_to_method = |(_, summarizer): &mut (_, Summarizer)| {
                is_same_method(summarizer.method().name, name)
                    && (is_single || summarizer.method().needs_model)
            };
            let matching = Vec::from_iter(models.extract_if(.., belongs_to_method));
            if matching.is_empty() {
                systems.push(System::extractive(load(Some(name), None)?));
            }
            systems.extend(matching.into_iter().map(|(model, summarizer)| match is_single {
                true => System::extractive(summarizer),
                false => System::extractive(summarizer).named(model),
            }));
        }
        systems.extend(
            models.into_iter().map(|(model, summarizer)| System::extractive(summarizer).named(model)),
        );
        for model in &self.writers {
            systems.push(self.writer(model, on_progress())?);
        }
        Ok(systems)
    }

    #[cfg(feature = "models")]
    fn writer(
        &self,
        model: &str,
        callback: impl Fn(Progress<'_>) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Result<System, ApiError> {
        let mut options = self.options.clone();
        (options.method, options.model) = (None, Some(model.to_owned()));
        (options.idf, options.gap, options.cite, options.each) = (None, None, false, false);
        Ok(System::abstractive(model, gistr::Writer::with_progress(options, callback)?))
    }

    #[cfg(not(feature = "models"))]
    fn writer<C>(&self, _: &str, _: C) -> Result<System, ApiError> {
        Err(ApiError::usage(message!([writer] " needs a gistr that was built with the feature `models`")))
    }
}
