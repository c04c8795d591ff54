//! The method that options mean, with the model, tokenizer and corpus that they name: loaded, or shared.

use std::sync::Arc;

use gistr_extract::salience::Model;
use gistr_extract::{CountTokens, Idf, Method, Pretrained};
use gistr_text::Language;

use crate::progress::Listener;
use crate::{Error, Options, idf, method_model, methods, tokenizer};

pub(crate) struct Loaded {
    pub method: &'static Method,
    pub tokenizer: Option<Arc<dyn CountTokens>>,
    pub idf: Option<Arc<Idf>>,
    pub model: Option<Arc<Model>>,
    pub pretrained: Option<Arc<dyn Pretrained + Send>>,
    /// Of either model.
    model_name: Option<String>,
}

impl Loaded {
    pub fn new(options: &Options, language: Option<Language>, listener: &Listener) -> Result<Self, Error> {
        let method = method_model::method(options, listener)?;
        check_idf(options, method)?;
        let tokenizer = tokenizer_name(options).map(|name| tokenizer::load(name, listener)).transpose()?;
        let (model, pretrained) = method_model::load(method, options, listener)?;
        let idf = options.idf.as_deref().map(|corpus| idf::load(corpus, language)).transpose()?;
        Ok(Self {
            method,
            tokenizer: tokenizer.map(Arc::from),
            idf: idf.map(Arc::new),
            model: model.map(Arc::new),
            pretrained: pretrained.map(Arc::from),
            model_name: options
                .model
                .clone()
                .or_else(|| Some(methods::describe(method).default_model?.to_owned())),
        })
    }

    pub fn share(options: &Options, others: &[(&Options, &Self)]) -> Result<Self, Error> {
        let method = methods::find(options.method.as_deref().unwrap_or("auto"), options.granularity())?;
        let lender = match options.model.is_some() || method.model_kind().is_some() {
            true => Some(Self::with_model(options, method, others)?),
            false => None,
        };
        let method = lender.map_or(method, |lender| lender.method);
        check_idf(options, method)?;
        let tokenizer = tokenizer_name(options).map(|name| {
            let lent = || {
                others.iter().find(|(theirs, _)| tokenizer_name(theirs) == Some(name))?.1.tokenizer.clone()
            };
            tokenizer::built_in(name).map(Arc::from).or_else(lent).ok_or_else(|| {
                let named = others.iter().filter_map(|(theirs, _)| theirs.tokenizer.as_deref());
                not_loaded(
                    &format!("the tokenizer {name:?}"),
                    tokenizer::built_in_names().map(|name| name as _).chain(named),
                )
            })
        });
        let idf = options.idf.as_ref().map(|corpus| {
            let lent = others
                .iter()
                .find(|(theirs, _)| (&theirs.idf, &theirs.lang) == (&options.idf, &options.lang));
            lent.and_then(|(_, loaded)| loaded.idf.clone())
                .ok_or_else(|| not_loaded(&format!("the corpus {corpus:?}"), []))
        });
        Ok(Self {
            method,
            tokenizer: tokenizer.transpose()?,
            idf: idf.transpose()?,
            model: lender.and_then(|lender| lender.model.clone()),
            pretrained: lender.and_then(|lender| lender.pretrained.clone()),
            model_name: lender.and_then(|lender| lender.model_name.clone()),
        })
    }

    /// The first of `others` whose model is the one that `options` mean.
    fn with_model<'a>(
        options: &Options,
        method: &Method,
        others: &[(&Options, &'a Self)],
    ) -> Result<&'a Self, Error> {
        let is_meant = |(theirs, loaded): &&(&Options, &Self)| {
            (options.method.is_none() || loaded.method.name == method.name)
                && (options.model.is_none() || loaded.model_name == options.model)
                && (theirs.device, theirs.precision) == (options.device, options.precision)
        };
        others.iter().find(is_meant).map(|(_, loaded)| *loaded).ok_or_else(|| {
            let model =
                options.model.as_ref().map_or("a model".to_owned(), |name| format!("the model {name:?}"));
            let purpose =
                options.method.as_ref().map(|_| format!(" for {}", method.name)).unwrap_or_default();
            not_loaded(
                &(model + &purpose),
                others.iter().filter_map(|(_, loaded)| loaded.model_name.as_deref()),
            )
        })
    }
}

fn tokenizer_name(options: &Options) -> Option<&str> {
    options.tokenizer.as_deref().or(options.tokens.map(|_| tokenizer::DEFAULT))
}

fn check_idf(options: &Options, method: &Method) -> Result<(), Error> {
    if options.idf.is_some() && method.name != "tfidf" {
        return Err(Error::usage(format_args!("--idf is for the method tfidf, not for {}", method.name)));
    }
    Ok(())
}

fn not_loaded<'a>(what: &str, loaded: impl IntoIterator<Item = &'a str>) -> Error {
    let loaded = Vec::from_iter(loaded).join(", ");
    let others = if loaded.is_empty() { loaded } else { format!(", or use one of {loaded}") };
    Error::usage(format_args!("{what} is not loaded; name it at the start{others}"))
}
