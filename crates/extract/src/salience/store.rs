//! A model folder: `config.json`, with the format's version, and `model.safetensors`.

use std::borrow::Cow;
use std::path::Path;

use gistr_sync::LazyLock;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use super::model::{EMBEDDING_DIM, Embeddings, MLPS, Model, WORD_MLP};

/// Why a model folder cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("model {folder}: {cause}")]
pub struct ModelError {
    folder: String,
    cause: String,
}

#[derive(Deserialize)]
struct Config {
    architecture: String,
    format_version: u32,
}

impl Model {
    /// The name of a folder's configuration file.
    pub const CONFIG_FILE: &str = "config.json";
    /// The name of a folder's weights file.
    pub const WEIGHTS_FILE: &str = "model.safetensors";
    /// The `architecture` in the configuration.
    pub const ARCHITECTURE: &str = "salience";
    /// The `format_version` in the configuration.
    pub const FORMAT_VERSION: u32 = 1;

    /// The model that ships in the binary.
    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Model> = LazyLock::new(|| {
            Model::from_safetensors(include_bytes!("../../model/model.safetensors"), Cow::Borrowed)
                .expect("the tests load these same bytes")
        });
        &BUILT_IN
    }

    pub(crate) fn is_built_in(&self) -> bool {
        std::ptr::eq(self, Self::built_in())
    }

    /// Opens a folder that `gistr train salience` wrote.
    pub fn load(folder: &Path) -> Result<Self, ModelError> {
        let read = |name: &str| {
            std::fs::read(folder.join(name)).map_err(|error| {
                format!("cannot read its {name}: {error}; give a folder that `gistr train` made")
            })
        };
        let load = || {
            let config: Config = serde_json::from_slice(&read(Self::CONFIG_FILE)?).map_err(|error| {
                format!(
                    "its {} is not gistr's: {error}; give a folder that `gistr train` made",
                    Self::CONFIG_FILE
                )
            })?;
            if config.architecture != Self::ARCHITECTURE {
                return Err(format!(
                    "its architecture is {:?}, which this gistr does not have; upgrade gistr",
                    config.architecture
                ));
            }
            if config.format_version != Self::FORMAT_VERSION {
                return Err(format!(
                    "its format version is {}, and this gistr reads {}; upgrade gistr",
                    config.format_version,
                    Self::FORMAT_VERSION
                ));
            }
            Self::from_bytes(&read(Self::WEIGHTS_FILE)?).map_err(|cause| {
                format!("its {} is damaged: {cause}; copy or train it again", Self::WEIGHTS_FILE)
            })
        };
        load().map_err(|cause| ModelError { folder: folder.display().to_string(), cause })
    }

    /// Serializes the weights. Embeddings are quantized to int8, which makes the file a quarter of the size.
    pub fn to_safetensors(&self) -> Result<Vec<u8>, safetensors::SafeTensorError> {
        let floats =
            |values: &[f32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>();
        let scale =
            self.all_embeddings().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs())) / 127.0;
        let quantized =
            self.all_embeddings().map(|value| ((value / scale).round() as i8).cast_unsigned()).collect();
        let rows = self.keys.len();
        let mut tensors = vec![
            (
                "vocabulary.keys".to_owned(),
                Dtype::U64,
                vec![rows],
                self.keys.iter().flat_map(|key| key.to_le_bytes()).collect(),
            ),
            ("vocabulary.rarities".to_owned(), Dtype::F32, vec![rows], floats(&self.idfs)),
            ("embeddings".to_owned(), Dtype::I8, vec![rows, 2, EMBEDDING_DIM], quantized),
            ("embeddings.step".to_owned(), Dtype::F32, vec![1], floats(&[scale])),
        ];
        tensors.extend(
            dense_tensors().map(|(name, shape, range)| (name, Dtype::F32, shape, floats(&self.dense[range]))),
        );
        let views = tensors
            .iter()
            .map(|(name, dtype, shape, bytes)| Ok((name, TensorView::new(*dtype, shape.clone(), bytes)?)));
        safetensors::serialize(views.collect::<Result<Vec<_>, safetensors::SafeTensorError>>()?, None)
    }

    /// Reads the bytes that [`Self::to_safetensors`] gave, or says what is wrong with them.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        Self::from_safetensors(bytes, |bytes| bytes.to_vec().into())
    }

    /// Reads a weights file, checking every name, type and shape.
    fn from_safetensors<'a>(
        bytes: &'a [u8],
        keep: fn(&'a [u8]) -> Cow<'static, [u8]>,
    ) -> Result<Self, String> {
        let file = SafeTensors::deserialize(bytes).map_err(|error| error.to_string())?;
        let rows = file
            .tensor("vocabulary.keys")
            .map_err(|error| error.to_string())?
            .shape()
            .first()
            .copied()
            .unwrap_or(0)
            .max(1);
        let data = |name: &str, dtype: Dtype, shape: &[usize]| match file.tensor(name) {
            Ok(tensor) if (tensor.dtype(), tensor.shape()) == (dtype, shape) => Ok(tensor.data()),
            Ok(tensor) => {
                Err(format!("{name} is {} {:?}, not {dtype} {shape:?}", tensor.dtype(), tensor.shape()))
            }
            Err(error) => Err(error.to_string()),
        };
        let floats = |name: &str, shape: &[usize]| {
            let values: Vec<f32> = data(name, Dtype::F32, shape)?
                .as_chunks()
                .0
                .iter()
                .map(|bytes| f32::from_le_bytes(*bytes))
                .collect();
            if values.iter().fold(true, |all, value| all & (value.abs() < 1e4)) {
                Ok(values)
            } else {
                Err(format!("{name} has a value out of range"))
            }
        };
        let mut dense = vec![0.0; WORD_MLP.end()];
        for (name, shape, range) in dense_tensors() {
            dense[range].copy_from_slice(&floats(&name, &shape)?);
        }
        let keys = data("vocabulary.keys", Dtype::U64, &[rows])?
            .as_chunks()
            .0
            .iter()
            .map(|bytes| u64::from_le_bytes(*bytes))
            .collect();
        let scale = floats("embeddings.step", &[1])?[0];
        let embeddings =
            Embeddings::Quantized(keep(data("embeddings", Dtype::I8, &[rows, 2, EMBEDDING_DIM])?), scale);
        Ok(Self::new(dense, embeddings, keys, floats("vocabulary.rarities", &[rows])?))
    }
}

/// Returns each dense tensor's name, its shape, and its range in [`Model::dense`].
fn dense_tensors() -> impl Iterator<Item = (String, Vec<usize>, std::ops::Range<usize>)> {
    MLPS.iter().flat_map(|mlp| {
        mlp.layers().into_iter().enumerate().flat_map(|(depth, layer)| {
            [
                (format!("{}.{depth}.weight", mlp.name), vec![layer.inputs, layer.outputs], layer.weights),
                (format!("{}.{depth}.bias", mlp.name), vec![layer.outputs], layer.biases),
            ]
        })
    })
}
