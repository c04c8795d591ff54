//! The table of methods.

use gistr_extract::{Granularity, METHODS, Method, ModelKind};
use serde::Serialize;

use crate::{Error, Unit};

/// The description and capabilities of a summarization method.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MethodInfo {
    /// The value for [`Options::method`](crate::Options::method).
    pub name: &'static str,
    /// A one-line description of what the method keeps.
    pub about: &'static str,
    /// The citation of the work that it comes from.
    pub paper: &'static str,
    /// The units that it can choose.
    pub units: &'static [Unit],
    /// Whether a query changes what it keeps.
    pub uses_query: bool,
    /// Whether it needs [`Request::references`](crate::Request::references).
    pub needs_reference: bool,
    /// The maximum number of input units, if the method has a limit.
    pub max_units: Option<usize>,
    /// Whether it runs a model that is not built in.
    pub needs_model: bool,
    /// The Hugging Face id of the model that it runs unless [`Options::model`](crate::Options::model) names another.
    pub default_model: Option<&'static str>,
}

/// Lists every method, with the default first.
pub fn methods() -> Vec<MethodInfo> {
    METHODS.iter().map(describe).collect()
}

pub(crate) fn describe(method: &Method) -> MethodInfo {
    const UNITS: &[Unit] = &[Unit::Word, Unit::Sentence, Unit::Paragraph];
    MethodInfo {
        name: method.name,
        about: method.about,
        paper: method.paper,
        units: if method.takes_words { UNITS } else { &UNITS[1..] },
        uses_query: method.uses_query,
        needs_reference: method.needs_reference,
        max_units: method.max_units,
        needs_model: method.model_kind().is_some(),
        default_model: method.model_kind().and_then(default_model),
    }
}

pub(crate) fn default_model(kind: ModelKind) -> Option<&'static str> {
    match kind {
        ModelKind::Causal => Some("distilbert/distilgpt2"),
        ModelKind::Masked => Some("distilbert/distilbert-base-uncased"),
        ModelKind::CrossEncoder => Some("cross-encoder/ms-marco-MiniLM-L6-v2"),
        ModelKind::Embedder => Some("sentence-transformers/all-MiniLM-L6-v2"),
        ModelKind::Classifier => Some("microsoft/llmlingua-2-bert-base-multilingual-cased-meetingbank"),
        ModelKind::NnSe | ModelKind::Lreg | ModelKind::Encoder => None,
    }
}

pub(crate) fn mismatch(model: &str, kind: ModelKind, method: &str) -> Error {
    Error::usage(format_args!("model {model} is for the method {}, not for {method}", for_model(kind).name))
}

/// The method that runs a model of this kind.
pub(crate) fn for_model(kind: ModelKind) -> &'static Method {
    METHODS.iter().find(|method| method.model_kind() == Some(kind)).unwrap_or(&METHODS[0])
}

/// Looks up a method by name. Case, hyphens and underscores are ignored, so sumy's `lex-rank` and `sum_basic` work.
pub(crate) fn find(name: &str) -> Result<&'static Method, Error> {
    let normalized = name.to_lowercase().replace(['-', '_', ' '], "");
    let normalized = if normalized == "klsum" { "kl" } else { &normalized };
    let Some(method) = METHODS.iter().find(|method| method.name.replace('-', "") == normalized) else {
        if ["nnwe", "nnabs", "seq2seqatt", "ted", "td", "tdmca"].contains(&normalized) {
            return Err(Error::usage(format_args!(
                "{name} writes text and cannot choose it; train one, and give its folder to `gistr write --model`"
            )));
        }
        let nearest = METHODS
            .iter()
            .map(|method| method.name)
            .min_by_key(|known| strsim::damerau_levenshtein(known, normalized));
        let nearest = nearest.unwrap_or_default();
        return Err(Error::usage(format_args!(
            "unknown method {name:?}; the nearest is {nearest}, and `gistr methods` lists all"
        )));
    };
    Ok(method)
}

pub(crate) fn check_unit(method: &Method, granularity: Granularity) -> Result<(), Error> {
    if granularity == Granularity::Word && !method.takes_words {
        let supported: Vec<_> =
            METHODS.iter().filter(|method| method.takes_words).map(|method| method.name).collect();
        return Err(Error::usage(format_args!(
            "{} cannot choose words; these can: {}",
            method.name,
            supported.join(", ")
        )));
    }
    Ok(())
}
