//! A trained model's folder: `config.json`, `model.safetensors`, and a vocabulary or tokenizer.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gistr_autograd::{Device, Parameters};
use gistr_extract::salience;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Architecture, Builder, Config, Error, Result};

/// The name of the configuration file.
pub const CONFIG_FILE: &str = "config.json";
/// The name of the weights file.
pub const WEIGHTS_FILE: &str = "model.safetensors";
/// The `format_version` that this release reads and writes.
pub const FORMAT_VERSION: u64 = 1;
/// The key of gistr's entry in a safetensors header. In a weights file it identifies the training run.
const METADATA_KEY: &str = "gistr";

/// A model folder whose configuration has been read.
pub struct Folder {
    /// The folder's location.
    pub path: PathBuf,
    /// The architecture of the model in it.
    pub architecture: Architecture,
    /// The whole content of `config.json`.
    pub config: Value,
    /// The device that its model is loaded onto, or `None` for the CPU.
    pub device: Option<Device>,
}

impl Folder {
    /// Reads the configuration. Fails if this release does not know its architecture or format version.
    pub fn open(path: &Path) -> Result<Self> {
        let config: Value = read_json(path, CONFIG_FILE)?;
        let (name, version) = (&config["architecture"], &config["format_version"]);
        if !config["model_type"].is_null() || name.is_null() || name == salience::Model::ARCHITECTURE {
            return Err(Error::OtherModelKind);
        }
        let architecture = Architecture::ALL.into_iter().find(|known| name == known.name());
        let architecture = architecture.ok_or_else(|| {
            Error::NewerFormat(format!("its architecture is {name}, which this gistr does not have"))
        })?;
        if version != FORMAT_VERSION {
            return Err(Error::NewerFormat(format!(
                "its format version is {version}, and this gistr reads {FORMAT_VERSION}"
            )));
        }
        Ok(Self { path: path.to_owned(), architecture, config, device: None })
    }

    /// Sets the device that the model is loaded onto.
    #[must_use]
    pub fn on(self, device: Option<&Device>) -> Self {
        Self { device: device.cloned(), ..self }
    }

    /// Calls `build` with the folder's settings and a builder that loads the folder's weights.
    pub(crate) fn load<C: Config, M>(
        &self,
        build: impl FnOnce(C, &mut Builder<'_>) -> Result<M>,
    ) -> Result<(M, Parameters)> {
        let config = C::deserialize(&self.config["model"]).map_err(|error| damaged(CONFIG_FILE, error))?;
        config.check().map_err(|error| damaged(CONFIG_FILE, error))?;
        let bytes = read(&self.path, WEIGHTS_FILE)?;
        let (_, header) = SafeTensors::read_metadata(&bytes).map_err(|error| damaged(WEIGHTS_FILE, error))?;
        let metadata = header.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
        if metadata.map(String::as_str) != self.config["run"].as_str() {
            return Err(Error::File {
                name: WEIGHTS_FILE,
                problem: format!("is of another run than its {CONFIG_FILE}"),
            });
        }
        let file = SafeTensors::deserialize(&bytes).map_err(|error| damaged(WEIGHTS_FILE, error))?;
        let loader = |name: &str, shape| {
            read_f32_tensor(&file, name, shape).map(Some).map_err(|error| damaged(WEIGHTS_FILE, error))
        };
        let mut builder = Builder::new(0, loader);
        builder.parameters.set_device(self.device.clone());
        let model = build(config, &mut builder)?;
        let is_used = |name: &&str| builder.parameters.tensors.iter().any(|tensor| tensor.name == *name);
        if let Some(unused) = file.names().into_iter().filter(|name| !is_used(name)).min() {
            let problem =
                format!("does not match the weights: its model has no place for the tensor {unused}");
            return Err(Error::File { name: CONFIG_FILE, problem });
        }
        crate::hashes::check(&self.path, &self.config)?;
        Ok((model, builder.parameters))
    }
}

pub(crate) fn damaged(name: &'static str, cause: impl std::fmt::Display) -> Error {
    Error::File { name, problem: format!("is damaged: {cause}") }
}

pub(crate) fn read(folder: &Path, name: &'static str) -> Result<Vec<u8>> {
    std::fs::read(folder.join(name))
        .map_err(|error| Error::File { name, problem: format!("cannot be read: {error}") })
}

pub(crate) fn read_json<T: DeserializeOwned>(folder: &Path, name: &'static str) -> Result<T> {
    let bytes = read(folder, name)?;
    serde_json::from_slice(bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes))
        .map_err(|error| damaged(name, error))
}

/// Reads one f32 tensor. Fails if it is missing, has another dtype or shape, or is not finite.
pub fn read_f32_tensor(
    file: &SafeTensors<'_>,
    name: &str,
    shape: [usize; 2],
) -> std::result::Result<Vec<f32>, String> {
    let tensor = file.tensor(name).map_err(|_| format!("it has no tensor {name}"))?;
    if (tensor.dtype(), tensor.shape()) != (Dtype::F32, &shape) {
        return Err(format!(
            "{name} is {:?} {:?}, where F32 {shape:?} is needed",
            tensor.dtype(),
            tensor.shape()
        ));
    }
    let values: Vec<f32> =
        tensor.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect();
    let is_finite = values.iter().fold(true, |all, value| all & value.is_finite());
    if is_finite { Ok(values) } else { Err(format!("{name} contains NaN or infinite values")) }
}

/// Serializes tensors, each a name, a shape and values, as a safetensors file with `metadata` in its header.
pub fn to_safetensors<'a>(
    tensors: impl IntoIterator<Item = (String, [usize; 2], &'a [f32])>,
    metadata: String,
) -> std::result::Result<Vec<u8>, SafeTensorError> {
    let bytes = |values: &[f32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>();
    let tensors: Vec<_> =
        tensors.into_iter().map(|(name, shape, values)| (name, shape, bytes(values))).collect();
    let views = tensors
        .iter()
        .map(|(name, shape, bytes)| Ok((name, TensorView::new(Dtype::F32, shape.to_vec(), bytes)?)));
    let views = views.collect::<std::result::Result<Vec<_>, SafeTensorError>>()?;
    safetensors::serialize(views, Some(HashMap::from([(METADATA_KEY.to_owned(), metadata)])))
}
