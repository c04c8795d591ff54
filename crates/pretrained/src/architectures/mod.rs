//! The supported architectures, one per file. Each reads a config and maps its tensor names onto a
//! [`Transformer`].

mod bart;
pub(crate) mod bert;
mod encoder;
mod gpt2;
mod llama;
mod modernbert;
mod position_bias;
mod rope;
mod t5;

use std::num::NonZeroU32;

use gistr_kernels::{Activation, Attention, Backend, Linear};
use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::encoder::Encoder;
use crate::transformer::Transformer;
use crate::weights::Weights;
use crate::{Checkpoint, Error, Result, Runtime};

/// The architecture that `model_type` names in `config.json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ModelType {
    Gpt2,
    Llama,
    Qwen2,
    Qwen3,
    Bert,
    DistilBert,
    Roberta,
    MpNet,
    ModernBert,
    T5,
    Bart,
}

const MODEL_TYPES: [(&str, ModelType); 12] = [
    ("gpt2", ModelType::Gpt2),
    ("llama", ModelType::Llama),
    ("qwen2", ModelType::Qwen2),
    ("qwen3", ModelType::Qwen3),
    ("bert", ModelType::Bert),
    ("distilbert", ModelType::DistilBert),
    ("roberta", ModelType::Roberta),
    ("xlm-roberta", ModelType::Roberta),
    ("mpnet", ModelType::MpNet),
    ("modernbert", ModelType::ModernBert),
    ("t5", ModelType::T5),
    ("bart", ModelType::Bart),
];

impl ModelType {
    pub fn from_config(config: &Value) -> Result<Self> {
        let name = &config["model_type"];
        MODEL_TYPES.iter().find(|(known, _)| name == known).map(|(_, model_type)| *model_type).ok_or_else(
            || {
                let known = MODEL_TYPES.map(|(known, _)| known).join(", ");
                let found = name.as_str().map_or("not given".to_owned(), |name| format!("{name:?}"));
                Error::Unsupported(format!(
                    "its architecture (model_type in config.json) is {found}, and gistr runs {known}"
                ))
            },
        )
    }
}

/// A decoder-only or encoder-decoder model that predicts the next token.
pub(crate) struct LanguageModel {
    pub encoder: Option<Transformer>,
    pub decoder: Transformer,
    pub lm_head: Linear,
}

impl LanguageModel {
    pub fn load(checkpoint: &Checkpoint<'_>, runtime: &Runtime) -> Result<Self> {
        type Load = fn(&Checkpoint<'_>, &Weights) -> Result<LanguageModel>;
        let (load, prefix): (Load, _) = match checkpoint.model_type {
            ModelType::Gpt2 => (gpt2::load, "transformer."),
            ModelType::Llama | ModelType::Qwen2 | ModelType::Qwen3 => (llama::load, "model."),
            ModelType::T5 => (t5::load, "transformer."),
            ModelType::Bart => (bart::load, "model."),
            ModelType::Bert
            | ModelType::DistilBert
            | ModelType::Roberta
            | ModelType::MpNet
            | ModelType::ModernBert => {
                return Err(Error::Unsupported(
                    "it is an encoder, and cannot predict the next token; give a GPT-2, Llama, Qwen, T5 or BART model"
                        .to_owned(),
                ));
            }
        };
        let weights = Weights::open(checkpoint, &[prefix], &runtime.backend)?;
        runtime.run(|| load(checkpoint, &weights))
    }
}

/// A dimension in a config. It is nonzero, and small enough that multiplying two cannot overflow.
#[derive(Clone, Copy, Deserialize)]
struct Dim(NonZeroU32);

impl Dim {
    fn get(self) -> usize {
        self.0.get() as usize
    }
}

fn activation(name: &str) -> Result<Activation> {
    match name {
        "relu" => Ok(Activation::Relu),
        "gelu" => Ok(Activation::Gelu),
        "gelu_new" | "gelu_fast" | "gelu_pytorch_tanh" => Ok(Activation::GeluTanh),
        "silu" | "swish" => Ok(Activation::Silu),
        _ => Err(Error::Unsupported(format!(
            "its activation is {name:?}, and gistr has relu, gelu, gelu_new and silu"
        ))),
    }
}

/// Returns standard multi-head attention, with `hidden_size` split evenly among the heads.
fn attention(hidden_size: usize, num_heads: Dim, is_causal: bool, backend: &Backend) -> Result<Attention> {
    let num_heads = num_heads.get();
    if !hidden_size.is_multiple_of(num_heads) {
        return Err(Error::Weights(format!("{num_heads} heads do not divide a width of {hidden_size}")));
    }
    let (head_dim, backend) = (hidden_size / num_heads, backend.clone());
    Ok(Attention {
        num_heads,
        num_kv_heads: num_heads,
        head_dim,
        scale: (head_dim as f32).sqrt().recip(),
        is_causal,
        bias: None,
        backend,
    })
}

/// Rejects a config that sets `key` to anything but `value`, the only setting that is implemented.
fn require(checkpoint: &Checkpoint<'_>, key: &str, value: impl Into<Value>) -> Result<()> {
    let (found, value) = (&checkpoint.config[key], value.into());
    if found.is_null() || *found == value {
        return Ok(());
    }
    Err(Error::Unsupported(format!(
        "its {key} is {found}, and gistr runs this architecture only with {value}"
    )))
}

/// Returns whether the LM head shares its weight with the token embeddings.
fn is_tied(checkpoint: &Checkpoint<'_>, default: bool) -> bool {
    checkpoint.config["tie_word_embeddings"].as_bool().unwrap_or(default)
}
