//! BERT (Devlin et al. 2019): a bidirectional post-norm encoder with learned position embeddings. DistilBERT
//! (Sanh et al. 2019) and RoBERTa (Liu et al. 2019) have the same structure with other tensor names. MPNet
//! (Song et al. 2020) adds a relative position bias.

mod weights;

use gistr_kernels::{Activation, Attention, Backend, Norm, RelativePositionBias};
use serde::Deserialize;

pub use self::weights::{EncoderSizes, EncoderWeights};
use super::position_bias::bucketed_position_bias;
use super::{Dim, Encoder, ModelType, activation, attention, is_tied, require};
use crate::layer::{LayerConfig, Sublayer, TransformerLayer};
use crate::transformer::{PositionEncoding, Transformer};
use crate::weights::Weights;
use crate::{Checkpoint, Error, Result, Runtime, Task};

#[derive(Deserialize)]
struct Config {
    vocab_size: Dim,
    max_position_embeddings: Dim,
    #[serde(alias = "dim")]
    hidden_size: Dim,
    #[serde(alias = "hidden_dim")]
    intermediate_size: Dim,
    #[serde(alias = "n_layers")]
    num_hidden_layers: Dim,
    #[serde(alias = "n_heads")]
    num_attention_heads: Dim,
    #[serde(alias = "activation")]
    hidden_act: Option<String>,
    type_vocab_size: Option<Dim>,
    layer_norm_eps: Option<f64>,
    pad_token_id: Option<u32>,
}

/// The tensor names that one BERT variant uses.
struct TensorNames {
    layers: &'static str,
    qkv: [&'static str; 3],
    /// The attention's output projection and norm.
    attention: [&'static str; 2],
    /// The MLP's input projection, output projection and norm.
    mlp: [&'static str; 3],
    /// The masked LM head's dense layer, its norm, and its output weight and bias.
    mlm_head: [&'static str; 4],
    /// The sequence classifier's pooling layer, its activation, and its output layer.
    classifier_head: (&'static str, Activation, &'static str),
}

const BERT: TensorNames = TensorNames {
    layers: "encoder.layer",
    qkv: ["attention.self.query", "attention.self.key", "attention.self.value"],
    attention: ["attention.output.dense", "attention.output.LayerNorm"],
    mlp: ["intermediate.dense", "output.dense", "output.LayerNorm"],
    mlm_head: [
        "cls.predictions.transform.dense",
        "cls.predictions.transform.LayerNorm",
        "cls.predictions.decoder.weight",
        "cls.predictions.bias",
    ],
    classifier_head: ("pooler.dense", Activation::Tanh, "classifier"),
};

const DISTILBERT: TensorNames = TensorNames {
    layers: "transformer.layer",
    qkv: ["attention.q_lin", "attention.k_lin", "attention.v_lin"],
    attention: ["attention.out_lin", "sa_layer_norm"],
    mlp: ["ffn.lin1", "ffn.lin2", "output_layer_norm"],
    mlm_head: ["vocab_transform", "vocab_layer_norm", "vocab_projector.weight", "vocab_projector.bias"],
    classifier_head: ("pre_classifier", Activation::Relu, "classifier"),
};

const ROBERTA: TensorNames = TensorNames {
    mlm_head: ["lm_head.dense", "lm_head.layer_norm", "lm_head.decoder.weight", "lm_head.bias"],
    classifier_head: ("classifier.dense", Activation::Tanh, "classifier.out_proj"),
    ..BERT
};

const MPNET: TensorNames = TensorNames {
    qkv: ["attention.attn.q", "attention.attn.k", "attention.attn.v"],
    attention: ["attention.attn.o", "attention.LayerNorm"],
    ..ROBERTA
};

/// transformers fixes these for MPNet, whatever the config says.
const MPNET_BUCKETS: usize = 32;
const MPNET_MAX_DISTANCE: usize = 128;
const MPNET_PAD_TOKEN: usize = 1;

pub(super) fn load(checkpoint: &Checkpoint<'_>, task: Task, runtime: &Runtime) -> Result<Encoder> {
    let (names, config, weights) = &open(checkpoint, &runtime.backend)?;
    runtime.run(|| {
        let transformer = load_transformer(config, checkpoint.model_type, names, weights)?;
        let hidden_size = config.hidden_size.get();
        let dense = |name| weights.linear(name, hidden_size, hidden_size, true);
        let classifier =
            |name| weights.linear(name, weights.num_rows(&format!("{name}.weight"))?, hidden_size, true);
        let (transform, output) = match task {
            Task::MaskedLm => {
                let [layer, norm, weight, bias] = names.mlm_head;
                let transform =
                    (dense(layer)?, transformer.layer_config.activation, Some(config.norm(weights, norm)?));
                let bias = weights.tensor(bias, &[config.vocab_size.get()])?;
                let output = weights.lm_head(
                    weight,
                    &transformer.token_embeddings,
                    is_tied(checkpoint, true),
                    Some(&bias),
                )?;
                (Some(transform), Some(output))
            }
            Task::SequenceClassification => (
                Some((dense(names.classifier_head.0)?, names.classifier_head.1, None)),
                Some(classifier(names.classifier_head.2)?),
            ),
            Task::TokenClassification => (None, Some(classifier("classifier")?)),
            _ => (None, None),
        };
        Ok(Encoder { transformer, transform, output, classifies_mean: false })
    })
}

fn open(checkpoint: &Checkpoint<'_>, backend: &Backend) -> Result<(&'static TensorNames, Config, Weights)> {
    let names = match checkpoint.model_type {
        ModelType::Bert => &BERT,
        ModelType::DistilBert => &DISTILBERT,
        ModelType::Roberta => &ROBERTA,
        ModelType::MpNet => &MPNET,
        _ => {
            return Err(Error::Unsupported(
                "this needs a BERT, DistilBERT, RoBERTa, MPNet or ModernBERT model".to_owned(),
            ));
        }
    };
    let config = checkpoint.typed_config()?;
    require(checkpoint, "position_embedding_type", "absolute")?;
    require(checkpoint, "is_decoder", false)?;
    Ok((names, config, Weights::open(checkpoint, &["bert.", "distilbert.", "roberta.", "mpnet."], backend)?))
}

impl Config {
    /// Returns the first row of the position embeddings that is used, and the number of usable rows.
    /// RoBERTa's and MPNet's positions start after the padding token's id.
    fn position_range(&self, model_type: ModelType) -> (usize, usize) {
        let position_offset = match model_type {
            ModelType::Roberta => self.pad_token_id.unwrap_or(1) as usize + 1,
            ModelType::MpNet => MPNET_PAD_TOKEN + 1,
            _ => 0,
        };
        (position_offset, self.max_position_embeddings.get().saturating_sub(position_offset))
    }

    fn num_token_types(&self) -> usize {
        self.type_vocab_size.map_or(2, Dim::get)
    }

    fn epsilon(&self) -> f64 {
        self.layer_norm_eps.unwrap_or(1e-12)
    }

    fn norm(&self, weights: &Weights, name: &str) -> Result<Norm> {
        weights.layer_norm(name, self.hidden_size.get(), self.epsilon())
    }
}

fn load_transformer(
    config: &Config,
    model_type: ModelType,
    names: &TensorNames,
    weights: &Weights,
) -> Result<Transformer> {
    let (hidden_size, intermediate_size) = (config.hidden_size.get(), config.intermediate_size.get());
    let embedding = |name: &str, rows: usize| {
        weights.embedding(&format!("embeddings.{name}_embeddings"), rows, hidden_size)
    };
    let token_embeddings = embedding("word", config.vocab_size.get())?;
    let layers = weights.layers(names.layers, config.num_hidden_layers.get(), |layer| {
        let linear = |name: &str, out_features, in_features| {
            weights.linear(&format!("{layer}.{name}"), out_features, in_features, true)
        };
        let norm = |name: &str| config.norm(weights, &format!("{layer}.{name}"));
        Ok(TransformerLayer {
            attention: Sublayer {
                input: weights.concat_linear(
                    &names.qkv.map(|name| (format!("{layer}.{name}"), hidden_size)),
                    hidden_size,
                    true,
                )?,
                output: linear(names.attention[0], hidden_size, hidden_size)?,
                norm: Some(norm(names.attention[1])?),
            },
            cross_attention: None,
            mlp: Sublayer {
                input: linear(names.mlp[0], intermediate_size, hidden_size)?,
                output: linear(names.mlp[1], hidden_size, intermediate_size)?,
                norm: Some(norm(names.mlp[2])?),
            },
            gate: None,
            qk_norm: None,
        })
    })?;
    let (position_offset, max_positions) = config.position_range(model_type);
    let load_token_types = || embedding("token_type", config.num_token_types());
    let bias = (model_type == ModelType::MpNet).then(|| mpnet_position_bias(config, weights)).transpose()?;
    Ok(Transformer {
        token_embeddings,
        embedding_scale: 1.0,
        position_encoding: PositionEncoding::Learned(
            embedding("position", config.max_position_embeddings.get())?.narrow(
                0,
                position_offset,
                max_positions,
            )?,
        ),
        token_type_embeddings: matches!(model_type, ModelType::Bert | ModelType::Roberta)
            .then(load_token_types)
            .transpose()?,
        embedding_norm: Some(config.norm(weights, "embeddings.LayerNorm")?),
        layers,
        final_norm: None,
        local_attention: None,
        layer_config: LayerConfig {
            attention: Attention {
                bias,
                ..attention(hidden_size, config.num_attention_heads, false, &weights.backend)?
            },
            activation: activation(config.hidden_act.as_deref().unwrap_or("gelu"))?,
            is_pre_norm: false,
        },
        max_positions,
    })
}

fn mpnet_position_bias(config: &Config, weights: &Weights) -> Result<RelativePositionBias> {
    let shape = [MPNET_BUCKETS, config.num_attention_heads.get()];
    let table = weights.tensor("encoder.relative_attention_bias.weight", &shape)?;
    bucketed_position_bias(&table, MPNET_MAX_DISTANCE, false)
}
