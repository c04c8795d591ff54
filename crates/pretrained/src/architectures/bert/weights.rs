//! Exports an encoder's weights for fine-tuning, as flat vectors with the same names for all three BERT
//! variants.

use std::collections::HashMap;
use std::path::PathBuf;

use gistr_kernels::{Backend, Precision};
use serde::{Deserialize, Serialize};

use super::{ModelType, open};
use crate::{Checkpoint, Error, Result};

/// The dimensions of an encoder. The serialized names are part of the format of saved models.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EncoderSizes {
    /// The number of tokens in the vocabulary.
    #[serde(rename = "subwords")]
    pub vocab_size: usize,
    /// The maximum sequence length, in tokens.
    #[serde(rename = "positions")]
    pub max_positions: usize,
    /// The size of the hidden states.
    #[serde(rename = "width")]
    pub hidden_size: usize,
    /// The size of the MLP's hidden layer.
    #[serde(rename = "inner")]
    pub intermediate_size: usize,
    /// The number of layers.
    #[serde(rename = "layers")]
    pub num_layers: usize,
    /// The number of attention heads.
    #[serde(rename = "heads")]
    pub num_heads: usize,
    /// The epsilon that layer norm adds to the variance.
    #[serde(rename = "epsilon")]
    pub layer_norm_eps: f64,
}

/// A pretrained encoder without a head.
pub struct EncoderWeights {
    /// The encoder's dimensions.
    pub sizes: EncoderSizes,
    /// The path of the model's `tokenizer.json`.
    pub tokenizer: PathBuf,
    /// The tensors by name: `subwords` (the token embeddings), `positions` (with the first token type's
    /// embedding added), and the `.weight` and `.bias` of `norm` and of
    /// `layers.N.{attention,feed_forward}.{input,output,norm}`. The attention's `input` is the query, key and
    /// value projections, concatenated.
    pub tensors: HashMap<String, Vec<f32>>,
}

impl EncoderWeights {
    /// Reads the weights of a BERT, DistilBERT or RoBERTa model.
    pub fn read(checkpoint: &Checkpoint<'_>) -> Result<Self> {
        if !matches!(checkpoint.model_type, ModelType::Bert | ModelType::DistilBert | ModelType::Roberta) {
            return Err(Error::Unsupported("this needs a BERT, DistilBERT or RoBERTa model".to_owned()));
        }
        let (names, config, weights) = open(checkpoint, &Backend::Fused(Precision::F32))?;
        if let Some(other) = config.hidden_act.as_ref().filter(|name| *name != "gelu") {
            return Err(Error::Unsupported(format!(
                "its activation is {other:?}, and only gelu can be trained"
            )));
        }
        let (hidden_size, intermediate_size) = (config.hidden_size.get(), config.intermediate_size.get());
        let (position_offset, max_positions) = config.position_range(checkpoint.model_type);
        let embedding =
            |name: &str, rows| weights.embedding(&format!("embeddings.{name}_embeddings"), rows, hidden_size);
        let positions = embedding("position", config.max_position_embeddings.get())?;
        let mut positions = positions.narrow(0, position_offset, max_positions)?.to_vec()?;
        if checkpoint.model_type != ModelType::DistilBert {
            let first_type = embedding("token_type", config.num_token_types())?.narrow(0, 0, 1)?.to_vec()?;
            positions.iter_mut().zip(first_type.iter().cycle()).for_each(|(value, added)| *value += added);
        }
        let mut tensors = HashMap::from([
            ("subwords".to_owned(), embedding("word", config.vocab_size.get())?.to_vec()?),
            ("positions".to_owned(), positions),
        ]);
        let mut copy = |target: &str, prefix: &str, sources: &[&str], shape: &[usize]| -> Result<()> {
            for (part, shape) in [("weight", shape), ("bias", &shape[..1])] {
                let read = |name| Ok(weights.tensor(&format!("{prefix}.{name}.{part}"), shape)?.to_vec()?);
                let parts = sources.iter().map(read).collect::<Result<Vec<_>>>()?;
                tensors.insert(format!("{target}.{part}"), parts.concat());
            }
            Ok(())
        };
        copy("norm", "embeddings", &["LayerNorm"], &[hidden_size])?;
        for layer in 0..config.num_hidden_layers.get() {
            let parts: [(&str, &[&str], &[usize]); 6] = [
                ("attention.input", &names.qkv, &[hidden_size, hidden_size]),
                ("attention.output", &names.attention[..1], &[hidden_size, hidden_size]),
                ("attention.norm", &names.attention[1..], &[hidden_size]),
                ("feed_forward.input", &names.mlp[..1], &[intermediate_size, hidden_size]),
                ("feed_forward.output", &names.mlp[1..2], &[hidden_size, intermediate_size]),
                ("feed_forward.norm", &names.mlp[2..], &[hidden_size]),
            ];
            for (target, sources, shape) in parts {
                copy(
                    &format!("layers.{layer}.{target}"),
                    &format!("{}.{layer}", names.layers),
                    sources,
                    shape,
                )?;
            }
        }
        let sizes = EncoderSizes {
            vocab_size: config.vocab_size.get(),
            max_positions,
            hidden_size,
            intermediate_size,
            num_layers: config.num_hidden_layers.get(),
            num_heads: config.num_attention_heads.get(),
            layer_norm_eps: config.epsilon(),
        };
        Ok(Self { sizes, tokenizer: checkpoint.file("tokenizer.json")?, tensors })
    }
}
