//! Reads safetensors files one tensor at a time, checking every name and shape.
//!
//! The files are not memory-mapped, because the mapped pages would stay resident beside the packed weights.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gistr_kernels::{Backend, Linear, Norm, Tensor};
use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};
use rayon::prelude::*;
use safetensors::tensor::{Dtype, Metadata};

use crate::{Checkpoint, Error, Result};

pub(crate) const SINGLE_FILE: &str = "model.safetensors";
pub(crate) const SHARD_INDEX: &str = "model.safetensors.index.json";

pub(crate) struct Weights {
    tensors: HashMap<String, TensorInfo>,
    pub backend: Backend,
}

struct TensorInfo {
    path: Arc<PathBuf>,
    offset: u64,
    dtype: Dtype,
    shape: Vec<usize>,
}

impl Weights {
    /// Reads the headers of the checkpoint's weight files. A model with a head stores its base model under
    /// one of `prefixes`, and a bare model does not. The prefix is stripped, so that both load by the same
    /// names.
    pub fn open(checkpoint: &Checkpoint<'_>, prefixes: &[&str], backend: &Backend) -> Result<Self> {
        let mut tensors = HashMap::new();
        for path in weight_files(checkpoint)?.into_iter().map(Arc::new) {
            let (data_start, header) = read_header(&path)?;
            for (name, info) in header.tensors() {
                let name = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
                // The earliest BERT checkpoints use TensorFlow's parameter names.
                let name = name
                    .replace("LayerNorm.gamma", "LayerNorm.weight")
                    .replace("LayerNorm.beta", "LayerNorm.bias");
                let offset = data_start + info.data_offsets.0 as u64;
                tensors.insert(
                    name,
                    TensorInfo { path: path.clone(), offset, dtype: info.dtype, shape: info.shape.clone() },
                );
            }
        }
        Ok(Self { tensors, backend: backend.clone() })
    }

    pub fn contains(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    fn info(&self, name: &str) -> Result<&TensorInfo> {
        self.tensors.get(name).ok_or_else(|| Error::Weights(format!("its weights have no tensor {name}")))
    }

    /// Returns a tensor's first dimension, for sizes that the config may omit.
    pub fn num_rows(&self, name: &str) -> Result<usize> {
        Ok(self.info(name)?.shape.first().copied().unwrap_or(0))
    }

    /// Reads a tensor as f32 on the CPU, and checks that it has `shape`.
    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let info = self.info(name)?;
        if info.shape != shape {
            return Err(Error::Weights(format!(
                "tensor {name} has shape {:?}, where {shape:?} is needed",
                info.shape
            )));
        }
        let count: usize = shape.iter().product();
        let dims = if let &[rows, columns] = shape { [rows, columns] } else { [1, count] };
        let read = |bytes: &mut [u8]| {
            let file = File::open(&*info.path);
            let result = file.and_then(|mut file| {
                file.seek(SeekFrom::Start(info.offset)).and_then(|_| file.read_exact(bytes))
            });
            result.map_err(|error| Error::file(&info.path, error))
        };
        match info.dtype {
            Dtype::F32 => {
                let mut values = vec![0f32; count];
                read(bytemuck::cast_slice_mut(&mut values))?;
                Ok(Tensor::from_vec(values, dims)?)
            }
            Dtype::F16 | Dtype::BF16 => {
                let mut bits = vec![0u16; count];
                read(bytemuck::cast_slice_mut(&mut bits))?;
                let values = match info.dtype {
                    Dtype::F16 => bits.reinterpret_cast::<half::f16>().to_f32_vec(),
                    _ => bits.reinterpret_cast::<half::bf16>().to_f32_vec(),
                };
                Ok(Tensor::from_vec(values, dims)?)
            }
            other => Err(Error::Unsupported(format!(
                "tensor {name} is stored as {other:?}, and gistr reads F32, F16 and BF16; use the unquantized model"
            ))),
        }
    }

    /// Reads `name.weight` as an embedding table on the backend's device.
    pub fn embedding(&self, name: &str, num_embeddings: usize, hidden_size: usize) -> Result<Tensor> {
        Ok(self
            .tensor(&format!("{name}.weight"), &[num_embeddings, hidden_size])?
            .to_backend(&self.backend)?)
    }

    /// Concatenates several linear layers into one, so that they take one matmul. Each of `parts` is a
    /// layer's name and its number of output features.
    pub fn concat_linear(
        &self,
        parts: &[(String, usize)],
        in_features: usize,
        has_bias: bool,
    ) -> Result<Linear> {
        let concat = |suffix: &str, columns: &[usize], dim| {
            let read = |(name, out_features): &(String, usize)| {
                self.tensor(&format!("{name}.{suffix}"), &[&[*out_features], columns].concat())
            };
            Ok::<_, Error>(Tensor::cat(&parts.iter().map(read).collect::<Result<Vec<_>>>()?, dim)?)
        };
        let weight = concat("weight", &[in_features], 0)?;
        let bias = has_bias.then(|| concat("bias", &[], 1)).transpose()?;
        Ok(Linear::new(&weight, bias.as_ref(), &self.backend)?)
    }

    pub fn linear(
        &self,
        name: &str,
        out_features: usize,
        in_features: usize,
        has_bias: bool,
    ) -> Result<Linear> {
        self.concat_linear(&[(name.to_owned(), out_features)], in_features, has_bias)
    }

    /// Loads the layer that produces logits. Its weight is `token_embeddings` if `is_tied`, and otherwise the
    /// tensor `name`.
    pub fn lm_head(
        &self,
        name: &str,
        token_embeddings: &Tensor,
        is_tied: bool,
        bias: Option<&Tensor>,
    ) -> Result<Linear> {
        let weight =
            if is_tied { token_embeddings.clone() } else { self.tensor(name, &token_embeddings.dims())? };
        Ok(Linear::for_logits(&weight, bias, &self.backend)?)
    }

    pub fn layer_norm(&self, name: &str, hidden_size: usize, epsilon: f64) -> Result<Norm> {
        let [weight, bias] =
            ["weight", "bias"].map(|part| self.tensor(&format!("{name}.{part}"), &[hidden_size]));
        Ok(Norm::new(&weight?, Some(&bias?), epsilon, &self.backend)?)
    }

    pub fn layer_norm_without_bias(&self, name: &str, hidden_size: usize, epsilon: f64) -> Result<Norm> {
        let weight = self.tensor(&format!("{name}.weight"), &[hidden_size])?;
        Ok(Norm::new(
            &weight,
            Some(&Tensor::from_vec(vec![0.0; hidden_size], weight.dims())?),
            epsilon,
            &self.backend,
        )?)
    }

    pub fn rms_norm(&self, name: &str, hidden_size: usize, epsilon: f64) -> Result<Norm> {
        Ok(Norm::new(&self.tensor(&format!("{name}.weight"), &[hidden_size])?, None, epsilon, &self.backend)?)
    }

    /// Calls `load` in parallel with `prefix.0`, `prefix.1` and so on, after checking that the checkpoint has
    /// exactly `count` layers.
    pub fn layers<T: Send>(
        &self,
        prefix: &str,
        count: usize,
        load: impl Fn(&str) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let layer_index = |name: &String| name.strip_prefix(prefix)?.split('.').nth(1)?.parse::<usize>().ok();
        let present = self.tensors.keys().filter_map(layer_index).collect::<BTreeSet<_>>().len();
        if present != count {
            return Err(Error::Weights(format!(
                "its weights have {present} layers under {prefix}, where {count} are needed"
            )));
        }
        let loaded: Vec<_> =
            (0..count).into_par_iter().map(|index| load(&format!("{prefix}.{index}"))).collect();
        loaded.into_iter().collect()
    }
}

/// Returns the paths of the weights: a single file, or the shards that the index names.
fn weight_files(checkpoint: &Checkpoint<'_>) -> Result<Vec<PathBuf>> {
    if let Some(path) = checkpoint.optional_file(SINGLE_FILE)? {
        return Ok(vec![path]);
    }
    let index = checkpoint.optional_json(SHARD_INDEX)?;
    let Some(map) = index["weight_map"].as_object() else { return Ok(vec![checkpoint.file(SINGLE_FILE)?]) };
    let shards: BTreeSet<&str> = map.values().filter_map(|shard| shard.as_str()).collect();
    let open = |shard: &str| match Path::new(shard).file_name() {
        Some(name) if name == shard => checkpoint.file(shard),
        _ => Err(Error::Weights(format!("its index names {shard}, which is not in its folder"))),
    };
    shards.into_iter().map(open).collect()
}

/// Returns the byte offset at which the tensor data starts, and the parsed header.
fn read_header(path: &Path) -> Result<(u64, Metadata)> {
    const MAX_HEADER_BYTES: u64 = 100 << 20;
    let damaged = |cause: &dyn std::fmt::Display| {
        Error::file(path, format_args!("{cause}; delete it and download it again"))
    };
    let unreadable = |error: io::Error| match error.kind() {
        io::ErrorKind::UnexpectedEof => damaged(&"it is truncated inside its header"),
        _ => Error::file(path, error),
    };
    let mut file = File::open(path).map_err(unreadable)?;
    let mut length = [0; 8];
    file.read_exact(&mut length).map_err(unreadable)?;
    if &length == b"version " {
        return Err(Error::file(path, "it is a Git LFS pointer; run `git lfs pull` to get the weights"));
    }
    let length = u64::from_le_bytes(length);
    if length > MAX_HEADER_BYTES {
        return Err(damaged(&"it is not a safetensors file"));
    }
    let mut header = vec![0; length as usize];
    file.read_exact(&mut header).map_err(unreadable)?;
    let header: Metadata = serde_json::from_slice(&header)
        .map_err(|error| damaged(&format_args!("its header is damaged: {error}")))?;
    let (size, needed) =
        (file.metadata().map_err(unreadable)?.len(), (8 + length).saturating_add(header.data_len() as u64));
    if size < needed {
        return Err(damaged(&format_args!("it is truncated, with {size} of {needed} bytes")));
    }
    Ok((8 + length, header))
}
