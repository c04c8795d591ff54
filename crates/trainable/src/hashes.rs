//! The hashes in `config.json` that tie a model's settings and its other files to its weights.
//!
//! They are of JSON values rather than bytes, so a file that was only saved again, with other line ends or another order
//! of keys, still matches. How they are computed is part of the folders' format.

use std::path::{Path, PathBuf};

use gistr_text::stable_hash;
use serde_json::{Map, Value};

use crate::{CONFIG_FILE, Error, Result};

/// The key of the hashes in `config.json`. A folder of version 0.1 has none.
pub const KEY: &str = "hashes";
const SETTINGS: &str = "model";

/// Returns the hashes of the `settings` and of the JSON files among `files`, by name.
pub fn of(settings: &Value, files: &[(PathBuf, Vec<u8>)]) -> Value {
    let files =
        files.iter().filter(|(path, _)| path.extension().is_some_and(|extension| extension == "json"));
    let files = files.map(|(path, bytes)| (path.to_string_lossy().replace('\\', "/"), of_file(bytes)));
    Map::from_iter(files.chain([(SETTINGS.to_owned(), of_value(settings))])).into()
}

/// Fails if the settings in `config`, or a file in `folder`, are not those that the weights were trained with.
pub(crate) fn check(folder: &Path, config: &Value) -> Result<()> {
    for (name, expected) in config[KEY].as_object().into_iter().flatten() {
        let problem = if name == SETTINGS {
            (of_value(&config[SETTINGS]) != *expected).then(|| "its model settings were changed".to_owned())
        } else {
            // A missing or damaged file has a better error where it is read.
            let found = std::fs::read(folder.join(name)).map_or(Value::Null, |bytes| of_file(&bytes));
            (!found.is_null() && found != *expected)
                .then(|| format!("{name} was changed or is of another run"))
        };
        if let Some(problem) = problem {
            let problem = format!("does not match the weights: {problem}");
            return Err(Error::File { name: CONFIG_FILE, problem });
        }
    }
    Ok(())
}

fn of_file(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes))
        .map_or(Value::Null, |value| of_value(&value))
}

fn of_value(value: &Value) -> Value {
    format!("{:016x}", hash(value)).into()
}

fn hash(value: &Value) -> u64 {
    let of_parts = |parts: &[u64]| stable_hash(parts.iter().flat_map(|part| part.to_le_bytes()));
    match value {
        Value::Null => 0,
        Value::Bool(flag) => 1 + u64::from(*flag),
        // JSON may round the last digit of an f64, and may write 1.0 as 1.
        Value::Number(number) => stable_hash((number.as_f64().unwrap_or_default() as f32).to_le_bytes()),
        Value::String(text) => stable_hash(text.bytes()),
        Value::Array(items) => of_parts(&Vec::from_iter(items.iter().map(hash))),
        Value::Object(entries) => entries
            .iter()
            .map(|(key, value)| of_parts(&[stable_hash(key.bytes()), hash(value)]))
            .fold(3, u64::wrapping_add),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saving_again_keeps_a_hash_and_any_change_does_not() {
        let original = of_file(br#"{"words": ["a", "b"], "rate": 1.0}"#);
        assert_eq!(of_file(b"\xEF\xBB\xBF{\"rate\": 1,\r\n\"words\": [\"\\u0061\", \"b\"]}"), original);
        assert_ne!(of_file(br#"{"words": ["b", "a"], "rate": 1.0}"#), original);
        assert_eq!(original, "ac3a32fb32713e13", "the hash is part of a stored format");
    }
}
