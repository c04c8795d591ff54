//! An encoder's weights as plain numbers, under one set of names for all three families, for fine-tuning.

use std::collections::HashMap;
use std::path::PathBuf;

use candle_core::Tensor;
use gistr_kernels::{Backend, Precision};
use serde::{Deserialize, Serialize};

use super::{Family, open};
use crate::{Checkpoint, Error, Result};

/// The shape of an encoder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EncoderSizes {
    /// The number of subwords that it knows.
    pub subwords: usize,
    /// The most that it reads at once.
    pub positions: usize,
    /// The width of its states.
    pub width: usize,
    /// The width inside a feed-forward layer.
    pub inner: usize,
    /// The number of layers.
    pub layers: usize,
    /// The number of attention heads.
    pub heads: usize,
    /// What its norms add to a variance.
    pub epsilon: f64,
}

/// A pretrained encoder without a head.
pub struct EncoderWeights {
    /// Its shape.
    pub sizes: EncoderSizes,
    /// Its tokenizer.json.
    pub tokenizer: PathBuf,
    /// `subwords`, `positions` (with the first segment's embedding added), and the `.weight` and `.bias` of `norm` and
    /// of `layers.N.{attention,feed_forward}.{input,output,norm}`. Attention's input has queries, keys and values.
    pub tensors: HashMap<String, Vec<f32>>,
}

impl EncoderWeights {
    /// From a BERT, DistilBERT or RoBERTa model.
    pub fn read(checkpoint: &Checkpoint<'_>) -> Result<Self> {
        let (names, config, weights) = open(checkpoint, &Backend::Fused(Precision::F32))?;
        if let Some(other) = config.hidden_act.as_ref().filter(|name| *name != "gelu") {
            return Err(Error::Unsupported(format!(
                "its activation is {other:?}, and only gelu can be trained"
            )));
        }
        let (width, inner) = (config.hidden_size.get(), config.intermediate_size.get());
        let (unused, window) = config.positions(checkpoint.family);
        let table = |name: &str, rows| weights.table(&format!("embeddings.{name}_embeddings"), rows, width);
        let mut positions =
            table("position", config.max_position_embeddings.get())?.narrow(0, unused, window)?;
        if checkpoint.family != Family::DistilBert {
            positions = positions.broadcast_add(&table("token_type", config.segments())?.narrow(0, 0, 1)?)?;
        }
        let mut tensors = HashMap::new();
        for (name, table) in [("subwords", table("word", config.vocab_size.get())?), ("positions", positions)]
        {
            tensors.insert(name.to_owned(), table.flatten_all()?.to_vec1()?);
        }
        let mut copy = |ours: &str, prefix: &str, theirs: &[&str], shape: &[usize]| -> Result<()> {
            for (part, shape) in [("weight", shape), ("bias", &shape[..1])] {
                let read =
                    theirs.iter().map(|name| weights.tensor(&format!("{prefix}.{name}.{part}"), shape));
                let joined = Tensor::cat(&read.collect::<Result<Vec<_>>>()?, 0)?;
                tensors.insert(format!("{ours}.{part}"), joined.flatten_all()?.to_vec1()?);
            }
            Ok(())
        };
        copy("norm", "embeddings", &["LayerNorm"], &[width])?;
        for layer in 0..config.num_hidden_layers.get() {
            let parts: [(&str, &[&str], &[usize]); 6] = [
                ("attention.input", &names.projections, &[width, width]),
                ("attention.output", &names.attention[..1], &[width, width]),
                ("attention.norm", &names.attention[1..], &[width]),
                ("feed_forward.input", &names.feed_forward[..1], &[inner, width]),
                ("feed_forward.output", &names.feed_forward[1..2], &[width, inner]),
                ("feed_forward.norm", &names.feed_forward[2..], &[width]),
            ];
            for (ours, theirs, shape) in parts {
                copy(&format!("layers.{layer}.{ours}"), &format!("{}.{layer}", names.layers), theirs, shape)?;
            }
        }
        let sizes = EncoderSizes {
            subwords: config.vocab_size.get(),
            positions: window,
            width,
            inner,
            layers: config.num_hidden_layers.get(),
            heads: config.num_attention_heads.get(),
            epsilon: config.epsilon(),
        };
        Ok(Self { sizes, tokenizer: checkpoint.file("tokenizer.json")?, tensors })
    }
}
