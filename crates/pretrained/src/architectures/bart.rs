//! BART (Lewis et al. 2020): a post-norm encoder-decoder with learned position embeddings.

use serde::Deserialize;

use super::{Dim, LanguageModel, activation, attention, is_tied};
use crate::layer::{LayerConfig, Sublayer, TransformerLayer};
use crate::transformer::{PositionEncoding, Transformer};
use crate::weights::Weights;
use crate::{Checkpoint, Error, Result};

const EPSILON: f64 = 1e-5;
/// The first rows of BART's position embeddings are reserved for padding.
const POSITION_OFFSET: usize = 2;

#[derive(Deserialize)]
struct Config {
    vocab_size: Dim,
    max_position_embeddings: Dim,
    d_model: Dim,
    encoder_layers: Dim,
    encoder_attention_heads: Dim,
    encoder_ffn_dim: Dim,
    decoder_layers: Dim,
    decoder_attention_heads: Dim,
    decoder_ffn_dim: Dim,
    activation_function: Option<String>,
    #[serde(default)]
    scale_embedding: bool,
}

pub(super) fn load(checkpoint: &Checkpoint<'_>, weights: &Weights) -> Result<LanguageModel> {
    const BIAS: &str = "final_logits_bias";
    let config: Config = checkpoint.typed_config()?;
    let (hidden_size, max_positions, vocab_size) =
        (config.d_model.get(), config.max_position_embeddings.get(), config.vocab_size.get());
    // A safetensors file stores tied embeddings only once, under any one of their names.
    let embedding_name = ["decoder.embed_tokens", "encoder.embed_tokens"]
        .into_iter()
        .find(|name| weights.contains(&format!("{name}.weight")));
    let token_embeddings = weights.embedding(embedding_name.unwrap_or("shared"), vocab_size, hidden_size)?;

    let load_transformer = |side: &str, num_layers: Dim, num_heads: Dim, intermediate_size: Dim| {
        let is_decoder = side == "decoder";
        let layers = weights.layers(&format!("{side}.layers"), num_layers.get(), |layer| {
            let norm =
                |name: &str| weights.layer_norm(&format!("{layer}.{name}_layer_norm"), hidden_size, EPSILON);
            let concat_linear = |name: &str, parts: &[&str]| {
                let parts: Vec<_> =
                    parts.iter().map(|part| (format!("{layer}.{name}.{part}_proj"), hidden_size)).collect();
                weights.concat_linear(&parts, hidden_size, true)
            };
            let attention_sublayer = |name: &str, parts: &[&str]| {
                Ok::<_, Error>(Sublayer {
                    norm: Some(norm(name)?),
                    input: concat_linear(name, parts)?,
                    output: concat_linear(name, &["out"])?,
                })
            };
            let cross_attention = || {
                Ok::<_, Error>((
                    attention_sublayer("encoder_attn", &["q"])?,
                    concat_linear("encoder_attn", &["k", "v"])?,
                ))
            };
            Ok(TransformerLayer {
                attention: attention_sublayer("self_attn", &["q", "k", "v"])?,
                cross_attention: is_decoder.then(cross_attention).transpose()?,
                mlp: Sublayer {
                    norm: Some(norm("final")?),
                    input: weights.linear(
                        &format!("{layer}.fc1"),
                        intermediate_size.get(),
                        hidden_size,
                        true,
                    )?,
                    output: weights.linear(
                        &format!("{layer}.fc2"),
                        hidden_size,
                        intermediate_size.get(),
                        true,
                    )?,
                },
                gate: None,
                qk_norm: None,
            })
        })?;
        let positions = weights.embedding(
            &format!("{side}.embed_positions"),
            POSITION_OFFSET + max_positions,
            hidden_size,
        )?;
        Ok::<_, Error>(Transformer {
            token_embeddings: token_embeddings.clone(),
            embedding_scale: if config.scale_embedding { (hidden_size as f64).sqrt() as f32 } else { 1.0 },
            position_encoding: PositionEncoding::Learned(positions.narrow(
                0,
                POSITION_OFFSET,
                max_positions,
            )?),
            token_type_embeddings: None,
            embedding_norm: Some(weights.layer_norm(
                &format!("{side}.layernorm_embedding"),
                hidden_size,
                EPSILON,
            )?),
            layers,
            final_norm: None,
            local_attention: None,
            layer_config: LayerConfig {
                attention: attention(hidden_size, num_heads, is_decoder, &weights.backend)?,
                activation: activation(config.activation_function.as_deref().unwrap_or("gelu"))?,
                is_pre_norm: false,
            },
            max_positions,
        })
    };
    let bias = weights.contains(BIAS).then(|| weights.tensor(BIAS, &[1, vocab_size])).transpose()?;
    Ok(LanguageModel {
        encoder: Some(load_transformer(
            "encoder",
            config.encoder_layers,
            config.encoder_attention_heads,
            config.encoder_ffn_dim,
        )?),
        decoder: load_transformer(
            "decoder",
            config.decoder_layers,
            config.decoder_attention_heads,
            config.decoder_ffn_dim,
        )?,
        lm_head: weights.lm_head(
            "lm_head.weight",
            &token_embeddings,
            is_tied(checkpoint, true),
            bias.as_ref(),
        )?,
    })
}
