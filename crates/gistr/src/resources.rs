//! The method, model, tokenizer and corpus that a summarizer needs. They are loaded, or shared with another summarizer.

use std::sync::Arc;

use gistr_extract::salience::Model;
use gistr_extract::{CountTokens, Idf, Method, Pretrained};
use gistr_message::message;
use gistr_text::Language;

use crate::progress::ProgressCallback;
use crate::{Error, Options, idf, method_model, methods, tokenizer};

#[derive(Clone)]
pub(crate) struct Resources {
    pub method: &'static Method,
    pub tokenizer: Option<Arc<dyn CountTokens>>,
    pub idf: Option<Arc<Idf>>,
    pub model: Option<Arc<Model>>,
    pub pretrained: Option<Arc<dyn Pretrained + Send>>,
    /// The name of `model` or of `pretrained`, whichever is in use.
    model_name: Option<String>,
}

impl Resources {
    /// Loads everything that `options` name, which may read files and download.
    pub fn load(
        options: &Options,
        language: Option<Language>,
        progress: &ProgressCallback,
    ) -> Result<Self, Error> {
        let method = method_model::method(options, progress)?;
        check_idf(options, method)?;
        let tokenizer = tokenizer_name(options).map(|name| tokenizer::load(name, progress)).transpose()?;
        let (model, pretrained) = method_model::load(method, options, progress)?;
        let idf = options.idf.as_deref().map(|corpus| idf::load(corpus, language)).transpose()?;
        Ok(Self {
            method,
            tokenizer: custom_counter(options).or(tokenizer.map(Arc::from)),
            idf: idf.map(Arc::new),
            model: model.map(Arc::new),
            pretrained: pretrained.map(Arc::from),
            model_name: options
                .model
                .clone()
                .or_else(|| Some(methods::describe(method).default_model?.to_owned())),
        })
    }

    /// Takes everything that `options` name from `others`, and fails if something is neither there nor built in.
    pub fn share(options: &Options, others: &[(&Options, &Self)]) -> Result<Self, Error> {
        let method = method_model::named_method(options)?;
        let provider = match options.model.is_some() || method.model_kind().is_some() {
            true => Some(Self::find_model(options, method, others)?),
            false => None,
        };
        let method = provider.map_or(method, |provider| provider.method);
        methods::check_unit(method, options.granularity())?;
        check_idf(options, method)?;
        let tokenizer = tokenizer_name(options).map(|name| {
            let shared =
                || others.iter().find(|(other, _)| tokenizer_name(other) == Some(name))?.1.tokenizer.clone();
            tokenizer::built_in(name).map(Arc::from).or_else(shared).ok_or_else(|| {
                let named = others.iter().filter_map(|(other, _)| other.tokenizer.as_deref());
                not_loaded(
                    &format!("the tokenizer {name:?}"),
                    tokenizer::built_in_names().map(|name| name as _).chain(named),
                )
            })
        });
        let idf = options.idf.as_ref().map(|corpus| {
            let shared =
                others.iter().find(|(other, _)| (&other.idf, &other.lang) == (&options.idf, &options.lang));
            shared
                .and_then(|(_, resources)| resources.idf.clone())
                .ok_or_else(|| not_loaded(&format!("the corpus {corpus:?}"), []))
        });
        Ok(Self {
            method,
            tokenizer: custom_counter(options).or(tokenizer.transpose()?),
            idf: idf.transpose()?,
            model: provider.and_then(|provider| provider.model.clone()),
            pretrained: provider.and_then(|provider| provider.pretrained.clone()),
            model_name: provider.and_then(|provider| provider.model_name.clone()),
        })
    }

    /// Returns a copy for `options` that differ only in their budget. The budget decides whether tokens are counted.
    pub fn for_budget(&self, options: &Options) -> Self {
        let is_named = options.tokenizer.is_some() || options.token_counter.is_some();
        let default = || tokenizer_name(options).and_then(tokenizer::built_in).map(Arc::from);
        Self { tokenizer: if is_named { self.tokenizer.clone() } else { default() }, ..self.clone() }
    }

    /// Returns the first of `others` that has the model that `options` ask for.
    fn find_model<'a>(
        options: &Options,
        method: &Method,
        others: &[(&Options, &'a Self)],
    ) -> Result<&'a Self, Error> {
        let is_match = |(other, resources): &&(&Options, &Self)| {
            (options.method.is_none() || resources.method.name == method.name)
                && (options.model.is_none() || resources.model_name == options.model)
                && (other.device, other.precision) == (options.device, options.precision)
        };
        others.iter().find(is_match).map(|(_, resources)| *resources).ok_or_else(|| {
            let model =
                options.model.as_ref().map_or("a model".to_owned(), |name| format!("the model {name:?}"));
            let purpose =
                options.method.as_ref().map(|_| format!(" for {}", method.name)).unwrap_or_default();
            not_loaded(
                &(model + &purpose),
                others.iter().filter_map(|(_, resources)| resources.model_name.as_deref()),
            )
        })
    }
}

fn tokenizer_name(options: &Options) -> Option<&str> {
    let needs_default = options.tokens.is_some() && options.token_counter.is_none();
    options.tokenizer.as_deref().or(needs_default.then_some(tokenizer::DEFAULT))
}

fn custom_counter(options: &Options) -> Option<Arc<dyn CountTokens>> {
    options.token_counter.clone().map(|counter| Arc::new(counter) as _)
}

fn check_idf(options: &Options, method: &Method) -> Result<(), Error> {
    if options.idf.is_some() && method.name != "tfidf" {
        return Err(Error::usage(message!([idf] " is for the method tfidf, not for " (method.name))));
    }
    Ok(())
}

fn not_loaded<'a>(what: &str, available: impl IntoIterator<Item = &'a str>) -> Error {
    let available = Vec::from_iter(available).join(", ");
    let others = if available.is_empty() { available } else { format!(", or use one of {available}") };
    Error::usage(format_args!("{what} is not loaded; name it at the start{others}"))
}
