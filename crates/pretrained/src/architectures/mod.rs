//! The architectures, one a file. Each reads a config, and names the weights of a [`Stack`].

mod bart;
pub(crate) mod bert;
mod gpt2;
mod llama;
mod t5;

use std::num::NonZeroU32;

use gistr_kernels::{Activation, Attention, Backend, Linear};
use serde::Deserialize;
use serde_json::Value;

use crate::stack::Stack;
use crate::weights::Weights;
use crate::{Checkpoint, Error, Result, Runtime};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Gpt2,
    Llama,
    Bert,
    DistilBert,
    Roberta,
    T5,
    Bart,
}

const FAMILIES: [(&str, Family); 8] = [
    ("gpt2", Family::Gpt2),
    ("llama", Family::Llama),
    ("bert", Family::Bert),
    ("distilbert", Family::DistilBert),
    ("roberta", Family::Roberta),
    ("xlm-roberta", Family::Roberta),
    ("t5", Family::T5),
    ("bart", Family::Bart),
];

impl Family {
    pub fn of(config: &Value) -> Result<Self> {
        let name = &config["model_type"];
        FAMILIES.iter().find(|(known, _)| name == known).map(|(_, family)| *family).ok_or_else(|| {
            let known = FAMILIES.map(|(known, _)| known).join(", ");
            let found = name.as_str().map_or("not given".to_owned(), |name| format!("{name:?}"));
            Error::Unsupported(format!(
                "its architecture (model_type in config.json) is {found}, and gistr runs {known}"
            ))
        })
    }
}

/// A model that predicts the next token, after reading a source if it has an encoder.
pub(crate) struct Predictor {
    pub encoder: Option<Stack>,
    pub decoder: Stack,
    pub head: Linear,
}

impl Predictor {
    pub fn load(checkpoint: &Checkpoint<'_>, runtime: &Runtime) -> Result<Self> {
        type Load = fn(&Checkpoint<'_>, &Weights) -> Result<Predictor>;
        let (load, prefix): (Load, _) = match checkpoint.family {
            Family::Gpt2 => (gpt2::load, "transformer."),
            Family::Llama => (llama::load, "model."),
            Family::T5 => (t5::load, "transformer."),
            Family::Bart => (bart::load, "model."),
            Family::Bert | Family::DistilBert | Family::Roberta => {
                return Err(Error::Unsupported(
                    "it only reads, and cannot predict the next token; give a GPT-2, Llama, T5 or BART model"
                        .to_owned(),
                ));
            }
        };
        let weights = Weights::open(checkpoint, &[prefix], &runtime.backend)?;
        runtime.run(|| load(checkpoint, &weights))
    }
}

/// A size in a config: not 0, and small enough to multiply by another.
#[derive(Clone, Copy, Deserialize)]
struct Size(NonZeroU32);

impl Size {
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

/// The usual attention, with `width` shared out among `heads`.
fn attention(width: usize, heads: Size, is_causal: bool, backend: &Backend) -> Result<Attention> {
    let heads = heads.get();
    if !width.is_multiple_of(heads) {
        return Err(Error::Weights(format!("{heads} heads do not divide a width of {width}")));
    }
    let (size, backend) = (width / heads, backend.clone());
    Ok(Attention {
        heads,
        key_heads: heads,
        size,
        scale: (size as f32).sqrt().recip(),
        is_causal,
        bias: None,
        backend,
    })
}

/// Refuses a config whose `key` is set to anything but the one value that is implemented.
fn require(checkpoint: &Checkpoint<'_>, key: &str, value: impl Into<Value>) -> Result<()> {
    let (found, value) = (&checkpoint.config[key], value.into());
    if found.is_null() || *found == value {
        return Ok(());
    }
    Err(Error::Unsupported(format!(
        "its {key} is {found}, and gistr runs this architecture only with {value}"
    )))
}

fn is_tied(checkpoint: &Checkpoint<'_>, by_default: bool) -> bool {
    checkpoint.config["tie_word_embeddings"].as_bool().unwrap_or(by_default)
}
