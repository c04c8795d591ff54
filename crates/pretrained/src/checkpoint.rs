//! A model's files, in a folder or on the Hugging Face Hub.

use std::fs;
use std::path::{Path, PathBuf};

use gistr_hub::{OnProgress, Repository};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::architectures::Family;
use crate::{Error, Result};

/// What a model was trained to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The next token.
    Causal,
    /// A hidden token.
    Masked,
    /// A label for each token.
    TokenLabels,
    /// A score for a pair of texts.
    PairScore,
    /// Vectors.
    Vectors,
    /// A text for a text.
    TextToText,
}

/// A model whose config has been read. Its other files are fetched as they are needed.
pub struct Checkpoint<'a> {
    place: Place,
    progress: OnProgress<'a>,
    config_path: PathBuf,
    pub(crate) config: Value,
    pub(crate) family: Family,
}

enum Place {
    Folder(PathBuf),
    Hub(Box<Repository>),
}

impl<'a> Checkpoint<'a> {
    /// `name` is a folder, or else a Hugging Face id.
    pub fn open(name: &str, progress: OnProgress<'a>) -> Result<Self> {
        const CONFIG: &str = "config.json";
        let path = Path::new(name);
        let (place, config_path) = if path.is_dir() {
            (Place::Folder(path.to_owned()), path.join(CONFIG))
        } else if path.exists() || !gistr_hub::is_id(name) {
            return Err(Error::NoFolder);
        } else {
            let repository = Repository::new(name)?;
            let config = repository.get(CONFIG, progress)?;
            (Place::Hub(Box::new(repository)), config)
        };
        if !config_path.exists() {
            return Err(Error::Missing(CONFIG.to_owned()));
        }
        let config: Value = read_json(&config_path)?;
        Ok(Self { family: Family::of(&config)?, place, progress, config_path, config })
    }

    /// What its config says that it is for.
    pub fn role(&self) -> Role {
        let class = self.config["architectures"][0].as_str().unwrap_or_default();
        match self.family {
            Family::Gpt2 | Family::Llama => Role::Causal,
            Family::T5 | Family::Bart => Role::TextToText,
            _ if class.ends_with("TokenClassification") => Role::TokenLabels,
            _ if class.ends_with("SequenceClassification") => Role::PairScore,
            _ if class.ends_with("MaskedLM") || class.ends_with("PreTraining") => Role::Masked,
            _ => Role::Vectors,
        }
    }

    pub(crate) fn typed_config<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.config).map_err(|error| self.bad_config(error))
    }

    pub(crate) fn bad_config(&self, cause: impl std::fmt::Display) -> Error {
        Error::file(&self.config_path, cause)
    }

    pub(crate) fn file(&self, name: &str) -> Result<PathBuf> {
        match &self.place {
            Place::Folder(_) => self.optional_file(name)?.ok_or_else(|| Error::Missing(name.to_owned())),
            Place::Hub(repository) => Ok(repository.get(name, self.progress)?),
        }
    }

    pub(crate) fn optional_file(&self, name: &str) -> Result<Option<PathBuf>> {
        match &self.place {
            Place::Folder(folder) => Ok(Some(folder.join(name)).filter(|path| path.is_file())),
            Place::Hub(repository) => Ok(repository.get_optional(name, self.progress)?),
        }
    }

    /// Null if there is no such file.
    pub(crate) fn optional_json(&self, name: &str) -> Result<Value> {
        self.optional_file(name)?.map_or(Ok(Value::Null), |path| read_json(&path))
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).map_err(|error| Error::file(path, error))?;
    Ok(text.strip_prefix('\u{FEFF}').map(str::to_owned).unwrap_or(text))
}

fn read_json(path: &Path) -> Result<Value> {
    serde_json::from_str(&read_text(path)?)
        .map_err(|error| Error::file(path, format_args!("it is not valid JSON: {error}")))
}
