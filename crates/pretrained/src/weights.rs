//! Safetensors files, read a tensor at a time with every name and shape checked.
//!
//! They are not mapped into memory, where they would stay beside the packed copies.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use candle_core::{DType, Device, Tensor};
use gistr_kernels::{Backend, Linear, Norm};
use rayon::prelude::*;
use safetensors::tensor::{Dtype, Metadata};

use crate::{Checkpoint, Error, Result};

pub(crate) struct Weights {
    tensors: HashMap<String, Stored>,
    pub backend: Backend,
}

struct Stored {
    path: Arc<PathBuf>,
    start: u64,
    dtype: Dtype,
    shape: Vec<usize>,
}

impl Weights {
    /// A model with a head has its body's names under one of `prefixes`, and a bare one does not. Either way
    /// they are known here without it.
    pub fn open(checkpoint: &Checkpoint<'_>, prefixes: &[&str], backend: &Backend) -> Result<Self> {
        let mut tensors = HashMap::new();
        for path in files(checkpoint)?.into_iter().map(Arc::new) {
            let (data_start, header) = read_header(&path)?;
            for (name, info) in header.tensors() {
                let name = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
                // The first BERT checkpoints have TensorFlow's names.
                let name = name
                    .replace("LayerNorm.gamma", "LayerNorm.weight")
                    .replace("LayerNorm.beta", "LayerNorm.bias");
                let start = data_start + info.data_offsets.0 as u64;
                tensors.insert(
                    name,
                    Stored { path: path.clone(), start, dtype: info.dtype, shape: info.shape.clone() },
                );
            }
        }
        Ok(Self { tensors, backend: backend.clone() })
    }

    pub fn has(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    fn stored(&self, name: &str) -> Result<&Stored> {
        self.tensors.get(name).ok_or_else(|| Error::Weights(format!("its weights have no tensor {name}")))
    }

    /// The first dimension of a tensor whose size the config need not give.
    pub fn rows_of(&self, name: &str) -> Result<usize> {
        Ok(self.stored(name)?.shape.first().copied().unwrap_or(0))
    }

    /// As f32, on the CPU.
    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let stored = self.stored(name)?;
        if stored.shape != shape {
            return Err(Error::Weights(format!(
                "tensor {name} has shape {:?}, where {shape:?} is needed",
                stored.shape
            )));
        }
        let count: usize = shape.iter().product();
        let read = |bytes: &mut [u8]| {
            let file = File::open(&*stored.path);
            let done = file.and_then(|mut file| {
                file.seek(SeekFrom::Start(stored.start)).and_then(|_| file.read_exact(bytes))
            });
            done.map_err(|error| Error::file(&stored.path, error))
        };
        match stored.dtype {
            Dtype::F32 => {
                let mut values = vec![0f32; count];
                read(bytemuck::cast_slice_mut(&mut values))?;
                Ok(Tensor::from_vec(values, shape, &Device::Cpu)?)
            }
            Dtype::F16 | Dtype::BF16 => {
                let mut bytes = vec![0; 2 * count];
                read(&mut bytes)?;
                let dtype = if stored.dtype == Dtype::F16 { DType::F16 } else { DType::BF16 };
                let halves = Tensor::from_raw_buffer(&bytes, dtype, shape, &Device::Cpu)?;
                drop(bytes);
                Ok(halves.to_dtype(DType::F32)?)
            }
            other => Err(Error::Unsupported(format!(
                "tensor {name} is stored as {other:?}, and gistr reads F32, F16 and BF16; use the unquantized model"
            ))),
        }
    }

    /// `name.weight` as a table to look rows up in, on the device.
    pub fn table(&self, name: &str, rows: usize, width: usize) -> Result<Tensor> {
        Ok(self.tensor(&format!("{name}.weight"), &[rows, width])?.to_device(self.backend.device())?)
    }

    /// One layer with the outputs of all of `parts`, each a name and a number of outputs.
    pub fn joined(&self, parts: &[(String, usize)], inputs: usize, has_bias: bool) -> Result<Linear> {
        let join = |suffix: &str, columns: &[usize]| {
            let read = |(name, outputs): &(String, usize)| {
                self.tensor(&format!("{name}.{suffix}"), &[&[*outputs], columns].concat())
            };
            Ok::<_, Error>(Tensor::cat(&parts.iter().map(read).collect::<Result<Vec<_>>>()?, 0)?)
        };
        let weight = join("weight", &[inputs])?;
        let bias = has_bias.then(|| join("bias", &[])).transpose()?;
        Ok(Linear::new(&weight, bias.as_ref(), &self.backend)?)
    }

    pub fn linear(&self, name: &str, outputs: usize, inputs: usize, has_bias: bool) -> Result<Linear> {
        self.joined(&[(name.to_owned(), outputs)], inputs, has_bias)
    }

    /// The layer that gives logits: tensor `name`, or `tokens` again if they are tied.
    pub fn vocabulary_head(
        &self,
        name: &str,
        tokens: &Tensor,
        is_tied: bool,
        bias: Option<&Tensor>,
    ) -> Result<Linear> {
        let weight = if is_tied { tokens.clone() } else { self.tensor(name, tokens.dims())? };
        Ok(Linear::for_logits(&weight, bias, &self.backend)?)
    }

    pub fn layer_norm(&self, name: &str, width: usize, epsilon: f64) -> Result<Norm> {
        let [gain, bias] = ["weight", "bias"].map(|part| self.tensor(&format!("{name}.{part}"), &[width]));
        Ok(Norm::new(&gain?, Some(&bias?), epsilon, &self.backend)?)
    }

    pub fn rms_norm(&self, name: &str, width: usize, epsilon: f64) -> Result<Norm> {
        Ok(Norm::new(&self.tensor(&format!("{name}.weight"), &[width])?, None, epsilon, &self.backend)?)
    }

    /// `load` of `stem.0`, `stem.1` and so on, on all threads.
    pub fn layers<T: Send>(
        &self,
        stem: &str,
        count: usize,
        load: impl Fn(&str) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let number = |name: &String| name.strip_prefix(stem)?.split('.').nth(1)?.parse::<usize>().ok();
        let present = self.tensors.keys().filter_map(number).collect::<BTreeSet<_>>().len();
        if present != count {
            return Err(Error::Weights(format!(
                "its weights have {present} layers under {stem}, where {count} are needed"
            )));
        }
        let loaded: Vec<_> =
            (0..count).into_par_iter().map(|index| load(&format!("{stem}.{index}"))).collect();
        loaded.into_iter().collect()
    }
}

fn files(checkpoint: &Checkpoint<'_>) -> Result<Vec<PathBuf>> {
    const WHOLE: &str = "model.safetensors";
    if let Some(path) = checkpoint.optional_file(WHOLE)? {
        return Ok(vec![path]);
    }
    let index = checkpoint.optional_json("model.safetensors.index.json")?;
    let Some(map) = index["weight_map"].as_object() else { return Ok(vec![checkpoint.file(WHOLE)?]) };
    let shards: BTreeSet<&str> = map.values().filter_map(|shard| shard.as_str()).collect();
    let open = |shard: &str| match Path::new(shard).file_name() {
        Some(name) if name == shard => checkpoint.file(shard),
        _ => Err(Error::Weights(format!("its index names {shard}, which is not in its folder"))),
    };
    shards.into_iter().map(open).collect()
}

/// Where the data starts, and what it holds.
fn read_header(path: &Path) -> Result<(u64, Metadata)> {
    const LONGEST_HEADER: u64 = 100 << 20;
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
    if length > LONGEST_HEADER {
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
