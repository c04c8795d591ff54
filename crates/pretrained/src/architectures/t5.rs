//! T5 (Raffel et al. 2020): an encoder and a decoder with RMS norm, no biases, and a learned score for
//! each bucket of distances. Version 1.1 and Flan-T5 gate the feed-forward.

use gistr_kernels::{Attention, DistanceBias, Norm};
use serde::Deserialize;

use super::{Predictor, Size, activation, attention, is_tied};
use crate::block::{Block, Design, Sublayer};
use crate::stack::{Positions, Stack};
use crate::weights::Weights;
use crate::{Checkpoint, Error, Result};

#[derive(Deserialize)]
struct Config {
    vocab_size: Size,
    n_positions: Option<Size>,
    d_model: Size,
    d_kv: Size,
    d_ff: Size,
    num_layers: Size,
    num_decoder_layers: Option<Size>,
    num_heads: Size,
    relative_attention_num_buckets: Option<Size>,
    relative_attention_max_distance: Option<u16>,
    feed_forward_proj: Option<String>,
    layer_norm_epsilon: Option<f64>,
    scale_decoder_outputs: Option<bool>,
}

pub(super) fn load(checkpoint: &Checkpoint<'_>, weights: &Weights) -> Result<Predictor> {
    const HEAD: &str = "lm_head.weight";
    let config: Config = checkpoint.typed_config()?;
    let (width, inner, wide) =
        (config.d_model.get(), config.d_ff.get(), config.num_heads.get() * config.d_kv.get());
    let epsilon = config.layer_norm_epsilon.unwrap_or(1e-6);
    let (is_gated, function) = match config.feed_forward_proj.as_deref().unwrap_or("relu") {
        "gated-gelu" => (true, "gelu_new"),
        name => (name.starts_with("gated-"), name.trim_start_matches("gated-")),
    };
    let tokens = weights.table("shared", config.vocab_size.get(), width)?;
    let is_tied = is_tied(checkpoint, true);
    let is_scaled = config.scale_decoder_outputs.unwrap_or(is_tied);

    let stack = |side: &str, layers: Size, is_decoder: bool| {
        let blocks = weights.layers(&format!("{side}.block"), layers.get(), |block| {
            let norm =
                |index: usize| weights.rms_norm(&format!("{block}.layer.{index}.layer_norm"), width, epsilon);
            let joined = |name: &str, parts: &[&str]| {
                let parts: Vec<_> =
                    parts.iter().map(|part| (format!("{block}.layer.{name}.{part}"), wide)).collect();
                weights.joined(&parts, width, false)
            };
            let attending = |index: usize, name: &str, parts: &[&str]| {
                let output = weights.linear(&format!("{block}.layer.{name}.o"), width, wide, false)?;
                Ok::<_, Error>(Sublayer { norm: norm(index)?, input: joined(name, parts)?, output })
            };
            let cross = || {
                Ok::<_, Error>((
                    attending(1, "1.EncDecAttention", &["q"])?,
                    joined("1.EncDecAttention", &["k", "v"])?,
                ))
            };
            let last = 1 + usize::from(is_decoder);
            let dense = |name, outputs, inputs| {
                weights.linear(&format!("{block}.layer.{last}.DenseReluDense.{name}"), outputs, inputs, false)
            };
            Ok(Block {
                attention: attending(0, "0.SelfAttention", &["q", "k", "v"])?,
                cross: is_decoder.then(cross).transpose()?,
                feed_forward: Sublayer {
                    norm: norm(last)?,
                    input: dense(if is_gated { "wi_1" } else { "wi" }, inner, width)?,
                    output: dense("wo", width, inner)?,
                },
                gate: is_gated.then(|| dense("wi_0", inner, width)).transpose()?,
            })
        })?;
        // The scaling before a tied head is folded into the last norm.
        let scale = if is_decoder && is_scaled { (width as f64).sqrt().recip() } else { 1.0 };
        let gain = (weights.tensor(&format!("{side}.final_layer_norm.weight"), &[width])? * scale)?;
        let bias = Some(distance_bias(&config, weights, side, is_decoder)?);
        let attention = Attention {
            scale: 1.0,
            bias,
            ..attention(wide, config.num_heads, is_decoder, &weights.backend)?
        };
        Ok::<_, Error>(Stack {
            tokens: tokens.clone(),
            token_scale: 1.0,
            positions: Positions::Relative,
            segments: None,
            first_norm: None,
            blocks,
            last_norm: Some(Norm::new(&gain, None, epsilon, &weights.backend)?),
            design: Design { attention, activation: activation(function)?, is_norm_first: true },
            window: config.n_positions.map_or(512, Size::get),
        })
    };
    Ok(Predictor {
        encoder: Some(stack("encoder", config.num_layers, false)?),
        decoder: stack("decoder", config.num_decoder_layers.unwrap_or(config.num_layers), true)?,
        // transformers 5 calls every T5 tied, and still stores a head that differs.
        head: weights.vocabulary_head(HEAD, &tokens, is_tied && !weights.has(HEAD), None)?,
    })
}

fn distance_bias(config: &Config, weights: &Weights, side: &str, is_decoder: bool) -> Result<DistanceBias> {
    let (heads, buckets) =
        (config.num_heads.get(), config.relative_attention_num_buckets.map_or(32, Size::get));
    let reach = usize::from(config.relative_attention_max_distance.unwrap_or(128));
    let name = format!("{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight");
    let table: Vec<Vec<f32>> = weights.tensor(&name, &[buckets, heads])?.to_vec2()?;
    // The encoder has half of the buckets for each direction. Half of those are exact, and the rest grow.
    let each_way = if is_decoder { buckets } else { buckets / 2 };
    let exact = each_way / 2;
    Ok(DistanceBias::new(heads, reach, |head, distance| {
        let (first, far) = (if distance > 0 && !is_decoder { each_way } else { 0 }, distance.unsigned_abs());
        let share = (far as f32 / exact as f32).ln() / (reach as f64 / exact as f64).ln() as f32;
        let bucket = if far < exact {
            far
        } else {
            exact.saturating_add((share * (each_way - exact) as f32) as usize)
        };
        table[first + bucket.min(each_way.saturating_sub(1))][head]
    }))
}
