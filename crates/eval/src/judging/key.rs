//! The key file, which records the system behind each output of a blind sheet.

use std::fs;
use std::path::{Path, PathBuf};

use gistr_api::ApiError;
use gistr_message::message;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Key {
    format_version: u64,
    pub(super) systems: Vec<String>,
    pub(super) items: Vec<KeyItem>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct KeyItem {
    /// The id of its row.
    pub id: Value,
    /// The code of each system's output, in the order of [`Key::systems`].
    pub codes: Vec<String>,
}

impl Key {
    pub(super) fn new(systems: Vec<String>, items: Vec<KeyItem>) -> Self {
        Self { format_version: FORMAT_VERSION, systems, items }
    }

    pub(super) fn default_path(sheet: &Path) -> PathBuf {
        sheet.with_extension("key.json")
    }

    pub fn read(path: &Path) -> Result<Self, ApiError> {
        let failed = |cause: String| {
            ApiError::input(message!(
            "cannot read the key " (path.display().to_string()) ": {cause}; name the one that " [blind] " wrote with " [key]
            ))
        };
        let bytes = fs::read(path).map_err(|error| failed(error.to_string()))?;
        let value: Value = serde_json::from_slice(&bytes).map_err(|error| failed(error.to_string()))?;
        if let Some(version) = value["format_version"].as_u64().filter(|&version| version > FORMAT_VERSION) {
            return Err(ApiError::input(format!(
                "{} has format version {version}; upgrade gistr to read it",
                path.display()
            )));
        }
        let key: Self = serde_json::from_value(value).map_err(|error| failed(error.to_string()))?;
        if key.items.iter().any(|item| item.codes.len() != key.systems.len()) {
            return Err(failed("an item does not have one code for each system".to_owned()));
        }
        Ok(key)
    }
}
