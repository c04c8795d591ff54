//! Llama (Touvron et al. 2023): a decoder with rotary embeddings, RMS norm, a gated MLP and grouped-query
//! attention. Qwen2 adds a bias to the queries, keys and values, and Qwen3 instead normalizes each head of the queries
//! and keys.

use gistr_kernels::Attention;
use serde::Deserialize;

use super::rope::rope_frequencies;
use super::{Dim, LanguageModel, ModelType, activation, attention, is_tied, require};
use crate::layer::{LayerConfig, Sublayer, TransformerLayer};
use crate::transformer::{PositionEncoding, Transformer};
use crate::weights::Weights;
use crate::{Checkpoint, Result};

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
    require(checkpoint, "use_sliding_window", false)?;
    let has_qkv_bias = config.attention_bias || checkpoint.model_type == ModelType::Qwen2;
    let (hidden_size, intermediate_size, num_heads) =
        (config.hidden_size.get(), config.intermediate_size.get(), config.num_attention_heads);
    let q_dim = config.head_dim.map_or(hidden_size, |head_dim| head_dim.get() * num_heads.get());
    let num_kv_heads = config.num_key_value_heads.unwrap_or(num_heads).get();
    let attention = Attention { num_kv_heads, ..attention(q_dim, num_heads, true, &weights.backend)? };
    let epsilon = config.rms_norm_eps.unwrap_or(1e-6);
    let norm = |name: &str| weights.rms_norm(name, hidden_size, epsilon);
    let token_embeddings = weights.embedding("embed_tokens", config.vocab_size.get(), hidden_size)?;
    let layers = weights.layers("layers", config.num_hidden_layers.get(), |layer| {
        let kv_dim = num_kv_heads * attention.head_dim;
        let parts = [("q", q_dim), ("k", kv_dim), ("v", kv_dim)];
        let parts =
            parts.map(|(part, out_features)| (format!("{layer}.self_attn.{part}_proj"), out_features));
        let mlp = |part, out_features, in_features| {
            weights.linear(&format!("{layer}.mlp.{part}_proj"), out_features, in_features, config.mlp_bias)
        };
        let head_norm =
            |part| weights.rms_norm(&format!("{layer}.self_attn.{part}_norm"), attention.head_dim, epsilon);
        Ok(TransformerLayer {
            qk_norm: if checkpoint.model_type == ModelType::Qwen3 {
                Some([head_norm("q")?, head_norm("k")?])
            } else {
                None
            },
            attention: Sublayer {
                norm: Some(norm(&format!("{layer}.input_layernorm"))?),
                input: weights.concat_linear(&parts, hidden_size, has_qkv_bias)?,
                output: weights.linear(
                    &format!("{layer}.self_attn.o_proj"),
                    hidden_size,
                    q_dim,
                    config.attention_bias,
                )?,
            },
            cross_attention: None,
            mlp: Sublayer {
                norm: Some(norm(&format!("{layer}.post_attention_layernorm"))?),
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
            &checkpoint.config["rope_parameters"],
            1e4,
            attention.head_dim,
        )?),
        token_type_embeddings: None,
        embedding_norm: None,
        layers,
        final_norm: Some(norm("norm")?),
        local_attention: None,
        layer_config: LayerConfig {
            attention,
            activation: activation(config.hidden_act.as_deref().unwrap_or("silu"))?,
            is_pre_norm: true,
        },
        max_positions: config.max_position_embeddings.get(),
    };
    Ok(LanguageModel { encoder: None, decoder, lm_head })
}
