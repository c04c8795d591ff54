//! ModernBERT (Warner et al. 2024): a pre-norm encoder with rotary embeddings and a gated MLP (GeGLU). Its
//! layers alternate between global and sliding-window attention, each with its own rotary base.

use gistr_kernels::{Attention, Linear, Norm, RelativePositionBias};
use serde::Deserialize;
use serde_json::Value;

use super::rope::rope_frequencies;
use super::{Dim, Encoder, activation, attention, is_tied, require};
use crate::layer::{LayerConfig, Sublayer, TransformerLayer};
use crate::transformer::{LocalAttention, PositionEncoding, Transformer};
use crate::weights::Weights;
use crate::{Checkpoint, Result, Runtime, Task};

#[derive(Deserialize)]
struct Config {
    vocab_size: Dim,
    max_position_embeddings: Dim,
    hidden_size: Dim,
    intermediate_size: Dim,
    num_hidden_layers: Dim,
    num_attention_heads: Dim,
    hidden_activation: Option<String>,
    norm_eps: Option<f64>,
    /// The width of the sliding window, half of which is on each side of the query.
    local_attention: Option<u16>,
    /// transformers 5 lists each layer's type. Earlier versions give `global_attn_every_n_layers`.
    layer_types: Option<Vec<LayerType>>,
    global_attn_every_n_layers: Option<Dim>,
    classifier_activation: Option<String>,
    classifier_pooling: Option<ClassifierPooling>,
    decoder_bias: Option<bool>,
    #[serde(default)]
    norm_bias: bool,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    mlp_bias: bool,
    /// Whether the head's dense layer has a bias. The classifier after it always has one.
    #[serde(default)]
    classifier_bias: bool,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum LayerType {
    FullAttention,
    SlidingAttention,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum ClassifierPooling {
    Cls,
    Mean,
}

impl Config {
    fn is_local(&self, layer: usize) -> bool {
        match &self.layer_types {
            Some(types) => types.get(layer) == Some(&LayerType::SlidingAttention),
            None => !layer.is_multiple_of(self.global_attn_every_n_layers.map_or(3, Dim::get)),
        }
    }

    fn norm(&self, weights: &Weights, name: &str) -> Result<Norm> {
        let load = if self.norm_bias { Weights::layer_norm } else { Weights::layer_norm_without_bias };
        load(weights, name, self.hidden_size.get(), self.norm_eps.unwrap_or(1e-5))
    }
}

pub(super) fn load(checkpoint: &Checkpoint<'_>, task: Task, runtime: &Runtime) -> Result<Encoder> {
    let config: Config = checkpoint.typed_config()?;
    require(checkpoint, "is_causal", false)?;
    if config.layer_types.as_ref().is_some_and(|types| types.len() != config.num_hidden_layers.get()) {
        return Err(checkpoint.bad_config("its layer_types does not have one entry for each layer"));
    }
    let weights = Weights::open(checkpoint, &["model."], &runtime.backend)?;
    runtime.run(|| {
        let transformer = load_transformer(&config, &checkpoint.config, &weights)?;
        let hidden_size = config.hidden_size.get();
        let output = match task {
            Task::MaskedLm => {
                let load_bias = || weights.tensor("decoder.bias", &[config.vocab_size.get()]);
                let bias = config.decoder_bias.unwrap_or(true).then(load_bias).transpose()?;
                let is_tied = is_tied(checkpoint, true);
                Some(weights.lm_head(
                    "decoder.weight",
                    &transformer.token_embeddings,
                    is_tied,
                    bias.as_ref(),
                )?)
            }
            Task::SequenceClassification | Task::TokenClassification => Some(weights.linear(
                "classifier",
                weights.num_rows("classifier.weight")?,
                hidden_size,
                true,
            )?),
            _ => None,
        };
        let transform = match output {
            Some(_) => Some((
                weights.linear("head.dense", hidden_size, hidden_size, config.classifier_bias)?,
                activation(config.classifier_activation.as_deref().unwrap_or("gelu"))?,
                Some(config.norm(&weights, "head.norm")?),
            )),
            None => None,
        };
        let classifies_mean = config.classifier_pooling == Some(ClassifierPooling::Mean);
        Ok(Encoder { transformer, transform, output, classifies_mean })
    })
}

fn load_transformer(config: &Config, raw_config: &Value, weights: &Weights) -> Result<Transformer> {
    let hidden_size = config.hidden_size.get();
    let token_embeddings =
        weights.embedding("embeddings.tok_embeddings", config.vocab_size.get(), hidden_size)?;
    let layers = weights
        .layers("layers", config.num_hidden_layers.get(), |layer| load_layer(config, weights, layer))?;
    let global = attention(hidden_size, config.num_attention_heads, false, &weights.backend)?;
    let radius = usize::from(config.local_attention.unwrap_or(128) / 2);
    let local = Attention {
        bias: Some(RelativePositionBias::sliding_window(global.num_heads, radius)),
        ..global.clone()
    };
    let activation = activation(config.hidden_activation.as_deref().unwrap_or("gelu"))?;
    let layer_config = |attention| LayerConfig { attention, activation, is_pre_norm: true };
    // Before transformers 5, the bases had keys of their own, and a null local base meant the global one.
    let global_theta = raw_config["global_rope_theta"].as_f64().unwrap_or(160_000.0);
    let local_theta =
        raw_config.get("local_rope_theta").map_or(10_000.0, |theta| theta.as_f64().unwrap_or(global_theta));
    let frequencies = |layer_type: &str, theta| {
        rope_frequencies(raw_config, &raw_config["rope_parameters"][layer_type], theta, global.head_dim)
    };
    Ok(Transformer {
        token_embeddings,
        embedding_scale: 1.0,
        position_encoding: PositionEncoding::Rotary(frequencies("full_attention", global_theta)?),
        token_type_embeddings: None,
        embedding_norm: Some(config.norm(weights, "embeddings.norm")?),
        local_attention: Some(LocalAttention {
            layers: (0..layers.len()).filter(|&layer| config.is_local(layer)).collect(),
            layer_config: layer_config(local),
            rope_frequencies: frequencies("sliding_attention", local_theta)?,
        }),
        layers,
        final_norm: Some(config.norm(weights, "final_norm")?),
        layer_config: layer_config(global),
        max_positions: config.max_position_embeddings.get(),
    })
}

fn load_layer(config: &Config, weights: &Weights, layer: &str) -> Result<TransformerLayer> {
    let (hidden_size, intermediate_size) = (config.hidden_size.get(), config.intermediate_size.get());
    let norm = |name: &str| config.norm(weights, &format!("{layer}.{name}"));
    let linear = |name: &str, out_features, in_features, has_bias| {
        weights.linear(&format!("{layer}.{name}"), out_features, in_features, has_bias)
    };
    // `Wi` holds the gate projection and then the input projection.
    let weight = weights.tensor(&format!("{layer}.mlp.Wi.weight"), &[2 * intermediate_size, hidden_size])?;
    let load_bias = || weights.tensor(&format!("{layer}.mlp.Wi.bias"), &[2 * intermediate_size]);
    let bias = config.mlp_bias.then(load_bias).transpose()?;
    let half = |start| {
        let bias = bias.as_ref().map(|bias| bias.narrow(1, start, intermediate_size)).transpose()?;
        Linear::new(&weight.narrow(0, start, intermediate_size)?, bias.as_ref(), &weights.backend)
    };
    Ok(TransformerLayer {
        attention: Sublayer {
            norm: (layer != "layers.0").then(|| norm("attn_norm")).transpose()?,
            input: linear("attn.Wqkv", 3 * hidden_size, hidden_size, config.attention_bias)?,
            output: linear("attn.Wo", hidden_size, hidden_size, config.attention_bias)?,
        },
        cross_attention: None,
        mlp: Sublayer {
            norm: Some(norm("mlp_norm")?),
            input: half(intermediate_size)?,
            output: linear("mlp.Wo", hidden_size, intermediate_size, config.mlp_bias)?,
        },
        gate: Some(half(0)?),
        qk_norm: None,
    })
}
