//! Reads what sentence-transformers saves beside a model: how its hidden states become one embedding.

mod pooling;
mod prompts;

use std::path::{Component, Path};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::pooling::Pooling;
pub(crate) use self::prompts::Prompts;
use self::prompts::SavedPrompts;
use crate::{Checkpoint, Error, Result};

const MODULES: &str = "modules.json";
const MODEL_CONFIG: &str = "config_sentence_transformers.json";
const TRANSFORMER_CONFIG: &str = "sentence_bert_config.json";

/// A sentence encoder's settings. A model that saves none gets mean pooling.
pub(crate) struct EmbeddingConfig {
    pub pooling: Pooling,
    pub prompts: Prompts,
    /// The longest input that the model was meant for, with its special tokens.
    pub max_seq_length: usize,
    pub do_lower_case: bool,
    /// How many of the embedding's first dimensions to keep.
    pub truncate_dim: usize,
}

/// An entry of `modules.json`.
#[derive(Deserialize)]
struct Module {
    #[serde(rename = "type")]
    class: String,
    #[serde(default)]
    path: String,
}

#[derive(Default, Deserialize)]
struct ModelConfig {
    #[serde(flatten)]
    prompts: SavedPrompts,
    truncate_dim: Option<std::num::NonZeroUsize>,
}

#[derive(Default, Deserialize)]
struct TransformerConfig {
    max_seq_length: Option<usize>,
    do_lower_case: Option<bool>,
}

impl Module {
    /// Returns whether this is the library's own class `name`, whose package differs between versions.
    fn is(&self, name: &str) -> bool {
        self.class.starts_with("sentence_transformers.") && self.class.rsplit('.').next() == Some(name)
    }
}

impl EmbeddingConfig {
    pub fn read(checkpoint: &Checkpoint<'_>) -> Result<Self> {
        let pooling = read_pooling(checkpoint)?;
        let model: ModelConfig = read_optional(checkpoint, MODEL_CONFIG)?.unwrap_or_default();
        let transformer: TransformerConfig =
            read_optional(checkpoint, TRANSFORMER_CONFIG)?.unwrap_or_default();
        Ok(Self {
            pooling,
            prompts: Prompts::choose(&model.prompts, checkpoint)?,
            max_seq_length: transformer.max_seq_length.unwrap_or(usize::MAX),
            do_lower_case: transformer.do_lower_case.unwrap_or(false),
            truncate_dim: model.truncate_dim.map_or(usize::MAX, usize::from),
        })
    }
}

/// Returns whether the model's modules include a pooling module, which makes it a sentence encoder.
pub(crate) fn has_pooling(checkpoint: &Checkpoint<'_>) -> Result<bool> {
    let modules: Vec<Module> = read_optional(checkpoint, MODULES)?.unwrap_or_default();
    Ok(modules.iter().any(|module| module.is("Pooling")))
}

fn read_pooling(checkpoint: &Checkpoint<'_>) -> Result<Pooling> {
    let modules: Option<Vec<Module>> = read_optional(checkpoint, MODULES)?;
    let folder = modules.as_deref().map_or(Ok("1_Pooling"), pooling_folder)?;
    let file = format!("{folder}/config.json");
    let config = checkpoint.optional_json(&file)?;
    // An offline cache may hold only some of a model's files, but a folder should be complete.
    if config.is_null() && modules.is_some() && checkpoint.is_folder() {
        return Err(Error::file(Path::new(&file), format_args!("it is missing, though {MODULES} names it")));
    }
    Pooling::from_config(&config)
}

/// Checks that gistr can run every module, and returns the pooling module's folder.
fn pooling_folder(modules: &[Module]) -> Result<&str> {
    let is_inside = |path: &str| {
        !path.is_empty() && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
    };
    match modules {
        [transformer, pooling, rest @ ..]
            if transformer.is("Transformer")
                && pooling.is("Pooling")
                && rest.iter().all(|module| module.is("Normalize")) =>
        {
            if !transformer.path.is_empty() || !is_inside(&pooling.path) {
                let cause =
                    "the Transformer must be in the model's own folder, and the Pooling in a subfolder";
                return Err(Error::file(Path::new(MODULES), cause));
            }
            Ok(&pooling.path)
        }
        _ => {
            let classes: Vec<_> = modules.iter().map(|module| &module.class).collect();
            Err(Error::Unsupported(format!(
                "its {MODULES} lists {classes:?}, and gistr runs only a Transformer, then Pooling, then \
                 optionally Normalize"
            )))
        }
    }
}

fn read_optional<T: DeserializeOwned>(checkpoint: &Checkpoint<'_>, name: &str) -> Result<Option<T>> {
    let json: Value = checkpoint.supplementary_json(name)?;
    serde_json::from_value(json).map_err(|error| Error::file(Path::new(name), error))
}
