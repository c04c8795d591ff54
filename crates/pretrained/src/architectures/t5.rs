//! T5 (Raffel et al. 2020): an encoder-decoder with RMS norm, linear layers without biases, and a bucketed
//! relative position bias. Version 1.1 and Flan-T5 have a gated MLP.

use gistr_kernels::{Attention, Norm, RelativePositionBias, Tensor};
use serde::Deserialize;

use super::position_bias::bucketed_position_bias;
use super::{Dim, LanguageModel, activation, attention, is_tied};
use crate::layer::{LayerConfig, Sublayer, TransformerLayer};
use crate::transformer::{PositionEncoding, Transformer};
use crate::weights::Weights;
use crate::{Checkpoint, Error, Result};

#[derive(Deserialize)]
struct Config {
    vocab_size: Dim,
    n_positions: Option<Dim>,
    d_model: Dim,
    d_kv: Dim,
    d_ff: Dim,
    num_layers: Dim,
    num_decoder_layers: Option<Dim>,
    num_heads: Dim,
    relative_attention_num_buckets: Option<Dim>,
    relative_attention_max_distance: Option<u16>,
    feed_forward_proj: Option<String>,
    layer_norm_epsilon: Option<f64>,
    scale_decoder_outputs: Option<bool>,
}

pub(super) fn load(checkpoint: &Checkpoint<'_>, weights: &Weights) -> Result<LanguageModel> {
    const LM_HEAD: &str = "lm_head.weight";
    let config: Config = checkpoint.typed_config()?;
    let (hidden_size, intermediate_size, q_dim) =
        (config.d_model.get(), config.d_ff.get(), config.num_heads.get() * config.d_kv.get());
    let epsilon = config.layer_norm_epsilon.unwrap_or(1e-6);
    let (is_gated, activation_name) = match config.feed_forward_proj.as_deref().unwrap_or("relu") {
        "gated-gelu" => (true, "gelu_new"),
        name => (name.starts_with("gated-"), name.trim_start_matches("gated-")),
    };
    let token_embeddings = weights.embedding("shared", config.vocab_size.get(), hidden_size)?;
    let is_tied = is_tied(checkpoint, true);
    let is_scaled = config.scale_decoder_outputs.unwrap_or(is_tied);

    let load_transformer = |side: &str, num_layers: Dim, is_decoder: bool| {
        let layers = weights.layers(&format!("{side}.block"), num_layers.get(), |layer| {
            let norm = |index: usize| {
                weights.rms_norm(&format!("{layer}.layer.{index}.layer_norm"), hidden_size, epsilon)
            };
            let concat_linear = |name: &str, parts: &[&str]| {
                let parts: Vec<_> =
                    parts.iter().map(|part| (format!("{layer}.layer.{name}.{part}"), q_dim)).collect();
                weights.concat_linear(&parts, hidden_size, false)
            };
            let attention_sublayer = |index: usize, name: &str, parts: &[&str]| {
                let output = weights.linear(&format!("{layer}.layer.{name}.o"), hidden_size, q_dim, false)?;
                Ok::<_, Error>(Sublayer {
                    norm: Some(norm(index)?),
                    input: concat_linear(name, parts)?,
                    output,
                })
            };
            let cross_attention = || {
                Ok::<_, Error>((
                    attention_sublayer(1, "1.EncDecAttention", &["q"])?,
                    concat_linear("1.EncDecAttention", &["k", "v"])?,
                ))
            };
            let mlp_index = 1 + usize::from(is_decoder);
            let dense = |name, out_features, in_features| {
                weights.linear(
                    &format!("{layer}.layer.{mlp_index}.DenseReluDense.{name}"),
                    out_features,
                    in_features,
                    false,
                )
            };
            Ok(TransformerLayer {
                attention: attention_sublayer(0, "0.SelfAttention", &["q", "k", "v"])?,
                cross_attention: is_decoder.then(cross_attention).transpose()?,
                mlp: Sublayer {
                    norm: Some(norm(mlp_index)?),
                    input: dense(if is_gated { "wi_1" } else { "wi" }, intermediate_size, hidden_size)?,
                    output: dense("wo", hidden_size, intermediate_size)?,
                },
                gate: is_gated.then(|| dense("wi_0", intermediate_size, hidden_size)).transpose()?,
                qk_norm: None,
            })
        })?;
        // T5 scales the decoder's output before a tied LM head. That scale is folded into the final norm's
        // weight.
        let scale = if is_decoder && is_scaled { (hidden_size as f64).sqrt().recip() } else { 1.0 };
        let weight = weights.tensor(&format!("{side}.final_layer_norm.weight"), &[hidden_size])?.to_vec()?;
        let weight = Tensor::from_vec(
            weight.into_iter().map(|value| value * scale as f32).collect(),
            [1, hidden_size],
        )?;
        let bias = Some(relative_position_bias(&config, weights, side, is_decoder)?);
        let attention = Attention {
            scale: 1.0,
            bias,
            ..attention(q_dim, config.num_heads, is_decoder, &weights.backend)?
        };
        Ok::<_, Error>(Transformer {
            token_embeddings: token_embeddings.clone(),
            embedding_scale: 1.0,
            position_encoding: PositionEncoding::Relative,
            token_type_embeddings: None,
            embedding_norm: None,
            layers,
            final_norm: Some(Norm::new(&weight, None, epsilon, &weights.backend)?),
            local_attention: None,
            layer_config: LayerConfig {
                attention,
                activation: activation(activation_name)?,
                is_pre_norm: true,
            },
            max_positions: config.n_positions.map_or(512, Dim::get),
        })
    };
    Ok(LanguageModel {
        encoder: Some(load_transformer("encoder", config.num_layers, false)?),
        decoder: load_transformer("decoder", config.num_decoder_layers.unwrap_or(config.num_layers), true)?,
        // transformers 5 marks every T5 as tied, even when it stores a separate LM head.
        lm_head: weights.lm_head(LM_HEAD, &token_embeddings, is_tied && !weights.contains(LM_HEAD), None)?,
    })
}

fn relative_position_bias(
    config: &Config,
    weights: &Weights,
    side: &str,
    is_decoder: bool,
) -> Result<RelativePositionBias> {
    let (num_heads, num_buckets) =
        (config.num_heads.get(), config.relative_attention_num_buckets.map_or(32, Dim::get));
    let max_distance = usize::from(config.relative_attention_max_distance.unwrap_or(128));
    let name = format!("{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight");
    bucketed_position_bias(&weights.tensor(&name, &[num_buckets, num_heads])?, max_distance, is_decoder)
}
