//! A model's files, in a folder or on the Hugging Face Hub.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use gistr_hub::{OnProgress, Repository, Settings};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::architectures::ModelType;
use crate::weights::{SHARD_INDEX, SINGLE_FILE};
use crate::{Error, Result, sentence_transformers};

/// How long a model that is already cached waits for the Hub to answer.
const CACHED_MODEL_TIMEOUT: Duration = Duration::from_secs(2);

/// The task that a model's head was trained for, named as in transformers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// Predicts the next token.
    CausalLm,
    /// Predicts masked tokens.
    MaskedLm,
    /// Predicts a label for each token.
    TokenClassification,
    /// Scores a pair of texts, as a cross-encoder does.
    SequenceClassification,
    /// Has no head, and produces hidden states to use as embeddings.
    FeatureExtraction,
    /// Generates text from text, with an encoder and a decoder.
    Seq2SeqLm,
}

/// A model whose config has been read. Its other files are fetched as they are needed.
pub struct Checkpoint<'a> {
    /// The folder or repository id, as it was given.
    pub(crate) name: String,
    location: Location,
    progress: OnProgress<'a>,
    config_path: PathBuf,
    pub(crate) config: Value,
    pub(crate) model_type: ModelType,
    task: Task,
    /// Whether [`Self::supplementary_json`] has failed to reach the Hub, and so will not try again.
    is_hub_unreachable: AtomicBool,
}

enum Location {
    Folder(PathBuf),
    Hub(Box<Repository>),
}

impl<'a> Checkpoint<'a> {
    /// Reads a model's config. `name` is a local folder, or otherwise a Hugging Face repository id.
    pub fn open(name: &str, progress: OnProgress<'a>) -> Result<Self> {
        const CONFIG: &str = "config.json";
        let path = Path::new(name);
        let (location, config_path) = if path.is_dir() {
            (Location::Folder(path.to_owned()), path.join(CONFIG))
        } else if path.exists() || !gistr_hub::is_repo_id(name) {
            return Err(Error::NoFolder);
        } else {
            let repository = Repository::new(name)?;
            let config = repository.get(CONFIG, progress)?;
            (Location::Hub(Box::new(repository)), config)
        };
        if !config_path.exists() {
            return Err(Error::Missing(CONFIG.to_owned()));
        }
        let config: Value = read_json(&config_path)?;
        let mut checkpoint = Self {
            name: name.to_owned(),
            model_type: ModelType::from_config(&config)?,
            location,
            progress,
            config_path,
            config,
            task: Task::FeatureExtraction,
            is_hub_unreachable: AtomicBool::new(false),
        };
        checkpoint.task = match checkpoint.declared_task() {
            // Some sentence encoders keep the config of the masked LM that they were fine-tuned from.
            Task::MaskedLm if sentence_transformers::has_pooling(&checkpoint)? => Task::FeatureExtraction,
            task => task,
        };
        Ok(checkpoint)
    }

    /// Returns the task that the model's config declares, or feature extraction for a sentence-transformers
    /// model.
    pub fn task(&self) -> Task {
        self.task
    }

    fn declared_task(&self) -> Task {
        let class = self.config["architectures"][0].as_str().unwrap_or_default();
        match self.model_type {
            ModelType::Gpt2 | ModelType::Llama | ModelType::Qwen2 | ModelType::Qwen3 => Task::CausalLm,
            ModelType::T5 | ModelType::Bart => Task::Seq2SeqLm,
            _ if class.ends_with("TokenClassification") => Task::TokenClassification,
            _ if class.ends_with("SequenceClassification") => Task::SequenceClassification,
            _ if class.ends_with("MaskedLM") || class.ends_with("PreTraining") => Task::MaskedLm,
            _ => Task::FeatureExtraction,
        }
    }

    pub(crate) fn typed_config<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.config).map_err(|error| self.bad_config(error))
    }

    pub(crate) fn bad_config(&self, cause: impl std::fmt::Display) -> Error {
        Error::file(&self.config_path, cause)
    }

    pub(crate) fn file(&self, name: &str) -> Result<PathBuf> {
        match &self.location {
            Location::Folder(_) => self.optional_file(name)?.ok_or_else(|| Error::Missing(name.to_owned())),
            Location::Hub(repository) => Ok(repository.get(name, self.progress)?),
        }
    }

    pub(crate) fn optional_file(&self, name: &str) -> Result<Option<PathBuf>> {
        match &self.location {
            Location::Folder(folder) => Ok(Some(folder.join(name)).filter(|path| path.is_file())),
            Location::Hub(repository) => Ok(repository.get_optional(name, self.progress)?),
        }
    }

    /// Parses a JSON file, or returns `Value::Null` if the model has no such file.
    pub(crate) fn optional_json(&self, name: &str) -> Result<Value> {
        self.optional_file(name)?.map_or(Ok(Value::Null), |path| read_json(&path))
    }

    /// Like [`Self::optional_json`], for a file that may have been left out when the model was cached. If the
    /// weights are cached and the Hub cannot supply the file promptly, the model loads without it.
    pub(crate) fn supplementary_json(&self, name: &str) -> Result<Value> {
        if self.is_folder() {
            return self.optional_json(name);
        }
        let mut settings = Settings::from_env()?;
        let was_offline = std::mem::replace(&mut settings.offline, true);
        let cache = Repository::with_settings(&self.name, settings.clone())?;
        if let Some(path) = cache.get_optional(name, self.progress)? {
            return read_json(&path);
        }
        if [SINGLE_FILE, SHARD_INDEX].iter().all(|weights| cache.get(weights, self.progress).is_err()) {
            return self.optional_json(name);
        }
        settings.offline = was_offline || self.is_hub_unreachable.load(Ordering::Relaxed);
        (settings.timeout, settings.retry_delay) = (CACHED_MODEL_TIMEOUT, Duration::ZERO);
        match Repository::with_settings(&self.name, settings)?.get_optional(name, self.progress) {
            Ok(path) => path.map_or(Ok(Value::Null), |path| read_json(&path)),
            Err(gistr_hub::Error::Stopped) => Err(Error::Stopped),
            Err(_) => {
                self.is_hub_unreachable.store(true, Ordering::Relaxed);
                Ok(Value::Null)
            }
        }
    }

    pub(crate) fn is_folder(&self) -> bool {
        matches!(self.location, Location::Folder(_))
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
