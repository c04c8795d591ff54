//! ROUGE, with its settings as keys and its result as JSON.

use gistr_rouge::{Config, Limit, Scorer};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::ApiError;
use crate::options::{self, Keys};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    stem: bool,
    ascii: bool,
    metrics: Vec<Value>,
    #[serde(alias = "limit-bytes")]
    limit_bytes: Option<usize>,
    #[serde(alias = "limit-words")]
    limit_words: Option<usize>,
    #[serde(alias = "limit-references")]
    limit_references: bool,
    perl: bool,
}

/// The keys that [`scorer`] takes.
pub const KEYS: [&str; 7] =
    ["stem", "ascii", "metrics", "limit_bytes", "limit_words", "limit_references", "perl"];

/// Builds a scorer from keys, which are named after the flags of `gistr rouge`.
pub fn scorer(keys: Keys) -> Result<Scorer, ApiError> {
    config(keys).map(Scorer::new)
}

/// Parses the keys that [`scorer`] takes.
pub fn config(mut keys: Keys) -> Result<Config, ApiError> {
    keys.retain(|_, value| !value.is_null());
    if let Some(Value::String(list)) = keys.get("metrics") {
        keys["metrics"] = list.split(',').collect();
    }
    let Settings { stem, ascii, metrics, limit_bytes, limit_words, limit_references, perl } =
        options::parse(keys)?;
    let limit = match (limit_bytes, limit_words) {
        (Some(_), Some(_)) => return Err(ApiError::usage("give limit_bytes or limit_words, not both")),
        (None, None) if limit_references => {
            return Err(ApiError::usage("limit_references needs limit_bytes or limit_words"));
        }
        (Some(0), _) | (_, Some(0)) => return Err(ApiError::usage("a limit must be at least 1")),
        _ => limit_bytes.map(Limit::Bytes).or(limit_words.map(Limit::Words)),
    };
    let metric = |name: &Value| name.as_str().map_or_else(|| name.to_string().parse(), str::parse);
    let metrics: Vec<_> = metrics
        .iter()
        .map(metric)
        .collect::<Result<_, _>>()
        .map_err(|error| ApiError::usage(format!("{error}")))?;
    let metrics = if metrics.is_empty() { Config::default().metrics } else { metrics };
    Ok(Config { stem, ascii, limit, limit_references, perl, metrics })
}

/// Returns each metric's score under its name, and the scorer's signature.
pub fn scores(scorer: &Scorer, candidate: &str, references: &[String]) -> Result<Keys, ApiError> {
    if references.is_empty() {
        return Err(ApiError::usage("there is no reference to score against; give at least one"));
    }
    let scores = scorer.metrics().iter().zip(scorer.score(candidate, references));
    let scores = scores.map(|(metric, score)| (metric.to_string(), json!(score)));
    Ok(scores.chain([("signature".to_owned(), scorer.signature().into())]).collect())
}
