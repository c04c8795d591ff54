//! Parses [`Options`] from keys and values, which is how Python, HTTP and MCP give them.

use std::collections::BTreeMap;

use gistr::Options;
use gistr_sync::LazyLock;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{ApiError, values};

/// Options by name.
pub type Keys = Map<String, Value>;

/// The name of every option.
pub fn names() -> impl Iterator<Item = &'static str> + Clone {
    static DEFAULTS: LazyLock<Keys> = LazyLock::new(|| match serde_json::to_value(Options::default()) {
        Ok(Value::Object(defaults)) => defaults,
        _ => Keys::new(),
    });
    DEFAULTS.keys().map(String::as_str)
}

/// Returns the option that `key` names, if any. A flag's long name is accepted too.
pub fn name_of(key: &str) -> Option<&'static str> {
    let key = if key == "from" { "input_format" } else { key };
    names().find(|name| name.chars().eq(key.chars().map(|c| if c == '-' { '_' } else { c })))
}

/// Parses options. Null or an empty string means the default, and a value may be written as on the command line.
pub fn from_keys(keys: Keys) -> Result<Options, ApiError> {
    let mut normalized = Keys::new();
    for (key, value) in keys {
        let name = name_of(&key).ok_or_else(|| unknown(&key, names()))?;
        let invalid = |cause| ApiError::usage(format_args!("{key}: {cause}"));
        let value = match (name, value) {
            (_, Value::Null) => continue,
            (_, Value::String(text)) if text.is_empty() => continue,
            ("pages", Value::Number(page)) => page.to_string().into(),
            ("ratio", Value::String(text)) => values::ratio(&text).map_err(invalid)?.into(),
            ("top_p" | "min_p", Value::String(text)) => values::ratio(&text).map_err(invalid)?.into(),
            ("max_size", Value::String(text)) => values::size(&text).map_err(invalid)?.into(),
            ("unit", Value::String(text)) => text.strip_suffix('s').unwrap_or(&text).into(),
            ("keep" | "prefer", pattern @ Value::String(_)) => Value::Array(vec![pattern]),
            (_, value) => value,
        };
        normalized.insert(name.to_owned(), value);
    }
    parse(normalized)
}

/// Deserializes a `T`, all of whose fields must have defaults. An error names the key that caused it.
pub fn parse<T: DeserializeOwned>(mut keys: Keys) -> Result<T, ApiError> {
    // JSON does not distinguish 60.0 from 60, so an integer field must accept both.
    for value in keys.values_mut().filter(|value| value.is_f64()) {
        if let Some(whole) = value.as_f64().filter(|&number| number == f64::from(number as u32)) {
            *value = (whole as u32).into();
        }
    }
    T::deserialize(&keys).map_err(|error| {
        let fails_alone = |(key, value): (&String, &Value)| {
            let error = T::deserialize(&Keys::from_iter([(key.clone(), value.clone())])).err()?;
            Some(format!("{key}: {error}"))
        };
        let message = keys.iter().find_map(fails_alone).unwrap_or_else(|| error.to_string());
        let message = message.replace("expected usize", "expected a whole number");
        ApiError::usage(truncate(&message))
    })
}

/// Removes and parses a key that is not one of the [`Options`].
pub fn take<T: DeserializeOwned>(keys: &mut Keys, key: &str) -> Result<Option<T>, ApiError> {
    let entry = Keys::from_iter(keys.remove(key).map(|value| (key.to_owned(), value)));
    Ok(parse::<BTreeMap<String, Option<T>>>(entry)?.remove(key).flatten())
}

/// Makes the error for an unknown key, which suggests the nearest of `known`.
pub fn unknown<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> ApiError {
    let key = truncate(key);
    let nearest = known.min_by_key(|name| strsim::damerau_levenshtein(name, key)).unwrap_or_default();
    ApiError::usage(format_args!("unknown option {key:?}; the nearest is {nearest}"))
}

fn truncate(text: &str) -> &str {
    &text[..text.floor_char_boundary(300)]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn options(keys: Value) -> Result<Options, ApiError> {
        from_keys(keys.as_object().unwrap().clone())
    }

    #[test]
    fn the_command_lines_spellings_mean_the_same() {
        let flags = json!({"from": "html", "max-size": "2K", "ratio": "20%", "keep": "a", "unit": "words", "cite": null, "words": 9.0, "pages": 2, "lang": ""});
        let keys = json!({"input_format": "html", "max_size": 2048, "ratio": 0.2, "keep": ["a"], "unit": "word", "words": 9, "pages": "2"});
        assert_eq!(options(flags).unwrap(), options(keys).unwrap());
    }

    #[test]
    fn an_error_names_its_key() {
        let message = |keys| options(keys).unwrap_err().to_string();
        assert_eq!(message(json!({"wrods": 5})), r#"unknown option "wrods"; the nearest is words"#);
        assert_eq!(
            message(json!({"query": "why", "tokens": -1})),
            "tokens: invalid value: integer `-1`, expected a whole number"
        );
    }
}
