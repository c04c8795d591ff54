//! Llama (Touvron et al. 2023): a decoder with rotary embeddings, RMS norm, a gated MLP and grouped-query
//! attention.

use std::f32::consts::TAU;

use gistr_kernels::Attention;
use serde::Deserialize;
use serde_json::Value;

use super::{Dim, LanguageModel, activation, attention, is_tied};
use crate::layer::{LayerConfig, Sublayer, TransformerLayer};
use crate::transformer::{PositionEncoding, Transformer};
use crate::weights::Weights;
use crate::{Checkpoint, Error, Result};

#[derive(Deserialize)]
struct Config {
    vocab_size: Dim,
    max_position_embeddings: Dim,
    hidden_size: Dim,
    intermediate_size: Dim,
    num_hidden_layers: Dim,
    num_attention_heads: Dim,
    num_key_value_heads: Option<Dim>,
    head_dim: Option<Dim>,
    hidden_act: Option<String>,
    rms_norm_eps: Option<f64>,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    mlp_bias: bool,
}

pub(super) fn load(checkpoint: &Checkpoint<'_>, weights: &Weights) -> Result<LanguageModel> {
    let config: Config = checkpoint.typed_config()?;
    let (hidden_size, intermediate_size, num_heads) =
        (config.hidden_size.get(), config.intermediate_size.get(), config.num_attention_heads);
    let q_dim = config.head_dim.map_or(hidden_size, |head_dim| head_dim.get() * num_heads.get());
    let num_kv_heads = config.num_key_value_heads.unwrap_or(num_heads).get();
    let attention = Attention { num_kv_heads, ..attention(q_dim, num_heads, true, &weights.backend)? };
    let norm = |name: &str| weights.rms_norm(name, hidden_size, config.rms_norm_eps.unwrap_or(1e-6));
    let token_embeddings = weights.embedding("embed_tokens", config.vocab_size.get(), hidden_size)?;
    let layers = weights.layers("layers", config.num_hidden_layers.get(), |layer| {
        let kv_dim = num_kv_heads * attention.head_dim;
        let parts = [("q", q_dim), ("k", kv_dim), ("v", kv_dim)];
        let parts =
            parts.map(|(part, out_features)| (format!("{layer}.self_attn.{part}_proj"), out_features));
        let mlp = |part, out_features, in_features| {
            weights.linear(&format!("{layer}.mlp.{part}_proj"), out_features, in_features, config.mlp_bias)
        };
        Ok(TransformerLayer {
            attention: Sublayer {
                norm: norm(&format!("{layer}.input_layernorm"))?,
                input: weights.concat_linear(&parts, hidden_size, config.attention_bias)?,
                output: weights.linear(
                    &format!("{layer}.self_attn.o_proj"),
                    hidden_size,
                    q_dim,
                    config.attention_bias,
                )?,
            },
            cross_attention: None,
            mlp: Sublayer {
                norm: norm(&format!("{layer}.post_attention_layernorm"))?,
                input: mlp("up", intermediate_size, hidden_size)?,
                output: mlp("down", hidden_size, intermediate_size)?,
            },
            gate: Some(mlp("gate", intermediate_size, hidden_size)?),
        })
    })?;
    let lm_head = weights.lm_head("lm_head.weight", &token_embeddings, is_tied(checkpoint, false), None)?;
    let decoder = Transformer {
        token_embeddings,
        embedding_scale: 1.0,
        position_encoding: PositionEncoding::Rotary(rope_frequencies(
            &checkpoint.config,
            attention.head_dim,
        )?),
        token_type_embeddings: None,
        embedding_norm: None,
        layers,
        final_norm: Some(norm("norm")?),
        layer_config: LayerConfig {
            attention,
            activation: activation(config.hidden_act.as_deref().unwrap_or("silu"))?,
            is_pre_norm: true,
        },
        max_positions: config.max_position_embeddings.get(),
    };
    Ok(LanguageModel { encoder: None, decoder, lm_head })
}

fn rope_frequencies(config: &Value, head_dim: usize) -> Result<Vec<f32>> {
    // Different versions of transformers keep the RoPE settings in different places.
    let sections = [&config["rope_parameters"], &config["rope_scaling"], config];
    let number = |key: &str, default: f64| {
        sections.iter().find_map(|section| section[key].as_f64()).unwrap_or(default) as f32
    };
    let rope_type =
        sections[..2].iter().find_map(|section| section["rope_type"].as_str().or(section["type"].as_str()));
    let (theta, factor) = (number("rope_theta", 1e4), number("factor", 1.0));
    let base = (0..head_dim / 2).map(|pair| theta.powf(2.0 * pair as f32 / head_dim as f32).recip());
    match rope_type.unwrap_or("default") {
        // Dynamic scaling only starts beyond the context length, which gistr never exceeds.
        "default" | "dynamic" => Ok(base.collect()),
        "linear" => Ok(base.map(|frequency| frequency / factor).collect()),
        "llama3" => {
            let (low, high) = (number("low_freq_factor", 1.0), number("high_freq_factor", 4.0));
            let scale = |frequency: f32| {
                let rotations = number("original_max_position_embeddings", 8192.0) * frequency / TAU;
                let smooth = ((rotations - low) / (high - low)).clamp(0.0, 1.0);
                frequency * (smooth + (1.0 - smooth) / factor)
            };
            Ok(base.map(scale).collect())
        }
        other => Err(Error::Unsupported(format!(
            "its rope_type is {other:?}, and gistr has default, dynamic, linear and llama3"
        ))),
    }
}
