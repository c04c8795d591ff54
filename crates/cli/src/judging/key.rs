//! Which system wrote each output of a sheet.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::failure::Failure;

const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Key {
    format_version: u64,
    pub(super) systems: Vec<String>,
    pub(super) items: Vec<KeyItem>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct KeyItem {
    /// The id of its row.
    pub id: Value,
    /// One for each system, in their order.
    pub codes: Vec<String>,
}

impl Key {
    pub(super) fn new(systems: Vec<String>, items: Vec<KeyItem>) -> Self {
        Self { format_version: FORMAT_VERSION, systems, items }
    }

    pub(super) fn beside(sheet: &Path) -> PathBuf {
        sheet.with_extension("key.json")
    }

    /// That of the first sheet that has one. There must be a sheet.
    pub fn beside_any(sheets: &[PathBuf]) -> PathBuf {
        sheets
            .iter()
            .map(|sheet| Self::beside(sheet))
            .find(|key| key.exists())
            .unwrap_or_else(|| Self::beside(&sheets[0]))
    }

    pub fn read(path: &Path) -> Result<Self, Failure> {
        let failed = |cause: String| {
            Failure::Failed(format!(
                "cannot read the key {}: {cause}; name the one that --blind wrote with --key",
                path.display()
            ))
        };
        let bytes = fs::read(path).map_err(|error| failed(error.to_string()))?;
        let value: Value = serde_json::from_slice(&bytes).map_err(|error| failed(error.to_string()))?;
        if let Some(version) = value["format_version"].as_u64().filter(|&version| version > FORMAT_VERSION) {
            return Err(Failure::Failed(format!(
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
