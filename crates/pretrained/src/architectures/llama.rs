//! Llama (Touvron et al. 2023): rotary positions, RMS norm, a gated feed-forward, and shared key heads.

use std::f32::consts::TAU;

use gistr_kernels::Attention;
use serde::Deserialize;
use serde_json::Value;

use super::{Predictor, Size, activation, attention, is_tied};
use crate::block::{Block, Design, Sublayer};
use crate::stack::{Positions, Stack};
use crate::weights::Weights;
use crate::{Checkpoint, Error, Result};

#[derive(Deserialize)]
struct Config {
    vocab_size: Size,
    max_position_embeddings: Size,
    hidden_size: Size,
    intermediate_size: Size,
    num_hidden_layers: Size,
    num_attention_heads: Size,
    num_key_value_heads: Option<Size>,
    head_dim: Option<Size>,
    hidden_act: Option<String>,
    rms_norm_eps: Option<f64>,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    mlp_bias: bool,
}

pub(super) fn load(checkpoint: &Checkpoint<'_>, weights: &Weights) -> Result<Predictor> {
    let config: Config = checkpoint.typed_config()?;
    let (width, inner, heads) =
        (config.hidden_size.get(), config.intermediate_size.get(), config.num_attention_heads);
    let wide = config.head_dim.map_or(width, |size| size.get() * heads.get());
    let key_heads = config.num_key_value_heads.unwrap_or(heads).get();
    let attention = Attention { key_heads, ..attention(wide, heads, true, &weights.backend)? };
    let norm = |name: &str| weights.rms_norm(name, width, config.rms_norm_eps.unwrap_or(1e-6));
    let tokens = weights.table("embed_tokens", config.vocab_size.get(), width)?;
    let blocks = weights.layers("layers", config.num_hidden_layers.get(), |layer| {
        let narrow = key_heads * attention.size;
        let parts = [("q", wide), ("k", narrow), ("v", narrow)];
        let parts = parts.map(|(part, outputs)| (format!("{layer}.self_attn.{part}_proj"), outputs));
        let mlp = |part, outputs, inputs| {
            weights.linear(&format!("{layer}.mlp.{part}_proj"), outputs, inputs, config.mlp_bias)
        };
        Ok(Block {
            attention: Sublayer {
                norm: norm(&format!("{layer}.input_layernorm"))?,
                input: weights.joined(&parts, width, config.attention_bias)?,
                output: weights.linear(
                    &format!("{layer}.self_attn.o_proj"),
                    width,
                    wide,
                    config.attention_bias,
                )?,
            },
            cross: None,
            feed_forward: Sublayer {
                norm: norm(&format!("{layer}.post_attention_layernorm"))?,
                input: mlp("up", inner, width)?,
                output: mlp("down", width, inner)?,
            },
            gate: Some(mlp("gate", inner, width)?),
        })
    })?;
    let head = weights.vocabulary_head("lm_head.weight", &tokens, is_tied(checkpoint, false), None)?;
    let decoder = Stack {
        tokens,
        token_scale: 1.0,
        positions: Positions::Rotary(frequencies(&checkpoint.config, attention.size)?),
        segments: None,
        first_norm: None,
        blocks,
        last_norm: Some(norm("norm")?),
        design: Design {
            attention,
            activation: activation(config.hidden_act.as_deref().unwrap_or("silu"))?,
            is_norm_first: true,
        },
        window: config.max_position_embeddings.get(),
    };
    Ok(Predictor { encoder: None, decoder, head })
}

fn frequencies(config: &Value, head_size: usize) -> Result<Vec<f32>> {
    // transformers has moved these settings twice.
    let places = [&config["rope_parameters"], &config["rope_scaling"], config];
    let number = |key: &str, default: f64| {
        places.iter().find_map(|place| place[key].as_f64()).unwrap_or(default) as f32
    };
    let kind = places[..2].iter().find_map(|place| place["rope_type"].as_str().or(place["type"].as_str()));
    let (theta, factor) = (number("rope_theta", 1e4), number("factor", 1.0));
    let plain = (0..head_size / 2).map(|pair| theta.powf(2.0 * pair as f32 / head_size as f32).recip());
    match kind.unwrap_or("default") {
        // Dynamic scaling starts only past the window, where gistr never goes.
        "default" | "dynamic" => Ok(plain.collect()),
        "linear" => Ok(plain.map(|frequency| frequency / factor).collect()),
        "llama3" => {
            let (low, high) = (number("low_freq_factor", 1.0), number("high_freq_factor", 4.0));
            let scale = |frequency: f32| {
                let turns = number("original_max_position_embeddings", 8192.0) * frequency / TAU;
                let unscaled = ((turns - low) / (high - low)).clamp(0.0, 1.0);
                frequency * (unscaled + (1.0 - unscaled) / factor)
            };
            Ok(plain.map(scale).collect())
        }
        other => Err(Error::Unsupported(format!(
            "its rope_type is {other:?}, and gistr has default, dynamic, linear and llama3"
        ))),
    }
}
