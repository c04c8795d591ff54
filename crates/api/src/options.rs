//! [`Options`] from keys and values, which is how Python, HTTP and MCP give them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use gistr::Options;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Fault, values};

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

/// The option that `key` spells, if any: a flag's long name does too.
pub fn name_of(key: &str) -> Option<&'static str> {
    let key = if key == "from" { "input_format" } else { key };
    names().find(|name| name.chars().eq(key.chars().map(|c| if c == '-' { '_' } else { c })))
}

/// Null or an empty string is the default. A value may be spelt as on the command line.
pub fn from_keys(keys: Keys) -> Result<Options, Fault> {
    let mut plain = Keys::new();
    for (key, value) in keys {
        let name = name_of(&key).ok_or_else(|| unknown(&key, names()))?;
        let wrong = |cause| Fault::usage(format_args!("{key}: {cause}"));
        let value = match (name, value) {
            (_, Value::Null) => continue,
            (_, Value::String(text)) if text.is_empty() => continue,
            ("pages", Value::Number(page)) => page.to_string().into(),
            ("ratio", Value::String(text)) => values::ratio(&text).map_err(wrong)?.into(),
            ("max_size", Value::String(text)) => values::size(&text).map_err(wrong)?.into(),
            ("unit", Value::String(text)) => text.strip_suffix('s').unwrap_or(&text).into(),
            ("keep", pattern @ Value::String(_)) => Value::Array(vec![pattern]),
            (_, value) => value,
        };
        plain.insert(name.to_owned(), value);
    }
    parse(plain)
}

/// A `T`, all of whose fields have defaults, with an error that names the key.
pub fn parse<T: DeserializeOwned>(mut keys: Keys) -> Result<T, Fault> {
    // To JSON, 60.0 is a whole number.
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
        Fault::usage(shortened(&message))
    })
}

/// Takes out a key that is not one of the [`Options`].
pub fn take<T: DeserializeOwned>(keys: &mut Keys, key: &str) -> Result<Option<T>, Fault> {
    let given = Keys::from_iter(keys.remove(key).map(|value| (key.to_owned(), value)));
    Ok(parse::<BTreeMap<String, Option<T>>>(given)?.remove(key).flatten())
}

/// The error for a key that is none of `known`.
pub fn unknown<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> Fault {
    let key = shortened(key);
    let nearest = known.min_by_key(|name| strsim::damerau_levenshtein(name, key)).unwrap_or_default();
    Fault::usage(format_args!("unknown option {key:?}; the nearest is {nearest}"))
}

fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(300)]
}

/// A message that names options as flags, for a caller that gives them as keys.
pub fn flags_as_keys(message: &str) -> String {
    let mut parts = message.split("--");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |message, part| {
        let (flag, rest) =
            part.split_at(part.find(|c: char| !c.is_ascii_lowercase() && c != '-').unwrap_or(part.len()));
        match name_of(flag).filter(|_| message.is_empty() || message.ends_with(' ')) {
            Some(name) => format!("{message}`{name}`{rest}"),
            None => format!("{message}--{part}"),
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn options(keys: Value) -> Result<Options, Fault> {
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
        let message = |keys| options(keys).unwrap_err().message;
        assert_eq!(message(json!({"wrods": 5})), r#"unknown option "wrods"; the nearest is words"#);
        assert_eq!(
            message(json!({"query": "why", "tokens": -1})),
            "tokens: invalid value: integer `-1`, expected a whole number"
        );
    }

    #[test]
    fn only_flags_become_keys() {
        assert_eq!(
            flags_as_keys("--input-tokens is 0 in a--words.txt; use --from, not --resume"),
            "`input_tokens` is 0 in a--words.txt; use `input_format`, not --resume"
        );
    }
}
