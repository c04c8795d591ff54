//! BART (Lewis et al. 2020): an encoder and a decoder with learned positions, and a norm after each sublayer.

use serde::Deserialize;

use super::{Predictor, Size, activation, attention, is_tied};
use crate::block::{Block, Design, Sublayer};
use crate::stack::{Positions, Stack};
use crate::weights::Weights;
use crate::{Checkpoint, Error, Result};

const EPSILON: f64 = 1e-5;
/// The first rows of a position table are for padding.
const UNUSED_POSITIONS: usize = 2;

#[derive(Deserialize)]
struct Config {
    vocab_size: Size,
    max_position_embeddings: Size,
    d_model: Size,
    encoder_layers: Size,
    encoder_attention_heads: Size,
    encoder_ffn_dim: Size,
    decoder_layers: Size,
    decoder_attention_heads: Size,
    decoder_ffn_dim: Size,
    activation_function: Option<String>,
    #[serde(default)]
    scale_embedding: bool,
}

pub(super) fn load(checkpoint: &Checkpoint<'_>, weights: &Weights) -> Result<Predictor> {
    const BIAS: &str = "final_logits_bias";
    let config: Config = checkpoint.typed_config()?;
    let (width, window, vocabulary) =
        (config.d_model.get(), config.max_position_embeddings.get(), config.vocab_size.get());
    // A file holds a shared table once, under any of its names.
    let stored = ["decoder.embed_tokens", "encoder.embed_tokens"]
        .into_iter()
        .find(|name| weights.has(&format!("{name}.weight")));
    let tokens = weights.table(stored.unwrap_or("shared"), vocabulary, width)?;

    let stack = |side: &str, layers: Size, heads: Size, inner: Size| {
        let is_decoder = side == "decoder";
        let blocks = weights.layers(&format!("{side}.layers"), layers.get(), |layer| {
            let norm = |name: &str| weights.layer_norm(&format!("{layer}.{name}_layer_norm"), width, EPSILON);
            let joined = |name: &str, parts: &[&str]| {
                let parts: Vec<_> =
                    parts.iter().map(|part| (format!("{layer}.{name}.{part}_proj"), width)).collect();
                weights.joined(&parts, width, true)
            };
            let attending = |name: &str, parts: &[&str]| {
                Ok::<_, Error>(Sublayer {
                    norm: norm(name)?,
                    input: joined(name, parts)?,
                    output: joined(name, &["out"])?,
                })
            };
            let cross =
                || Ok::<_, Error>((attending("encoder_attn", &["q"])?, joined("encoder_attn", &["k", "v"])?));
            Ok(Block {
                attention: attending("self_attn", &["q", "k", "v"])?,
                cross: is_decoder.then(cross).transpose()?,
                feed_forward: Sublayer {
                    norm: norm("final")?,
                    input: weights.linear(&format!("{layer}.fc1"), inner.get(), width, true)?,
                    output: weights.linear(&format!("{layer}.fc2"), width, inner.get(), true)?,
                },
                gate: None,
            })
        })?;
        let positions =
            weights.table(&format!("{side}.embed_positions"), UNUSED_POSITIONS + window, width)?;
        Ok::<_, Error>(Stack {
            tokens: tokens.clone(),
            token_scale: if config.scale_embedding { (width as f64).sqrt() as f32 } else { 1.0 },
            positions: Positions::Learned(positions.narrow(0, UNUSED_POSITIONS, window)?),
            segments: None,
            first_norm: Some(weights.layer_norm(&format!("{side}.layernorm_embedding"), width, EPSILON)?),
            blocks,
            last_norm: None,
            design: Design {
                attention: attention(width, heads, is_decoder, &weights.backend)?,
                activation: activation(config.activation_function.as_deref().unwrap_or("gelu"))?,
                is_norm_first: false,
            },
            window,
        })
    };
    let bias = weights
        .has(BIAS)
        .then(|| Ok::<_, Error>(weights.tensor(BIAS, &[1, vocabulary])?.squeeze(0)?))
        .transpose()?;
    Ok(Predictor {
        encoder: Some(stack(
            "encoder",
            config.encoder_layers,
            config.encoder_attention_heads,
            config.encoder_ffn_dim,
        )?),
        decoder: stack(
            "decoder",
            config.decoder_layers,
            config.decoder_attention_heads,
            config.decoder_ffn_dim,
        )?,
        head: weights.vocabulary_head("lm_head.weight", &tokens, is_tied(checkpoint, true), bias.as_ref())?,
    })
}
