//! GPT-2 (Radford et al. 2019): a pre-norm decoder with learned position embeddings.

use gistr_kernels::Linear;
use serde::Deserialize;

use super::{Dim, LanguageModel, activation, attention, is_tied, require};
use crate::layer::{LayerConfig, Sublayer, TransformerLayer};
use crate::transformer::{PositionEncoding, Transformer};
use crate::weights::Weights;
use crate::{Checkpoint, Error, Result};

#[derive(Deserialize)]
struct Config {
    vocab_size: Dim,
    n_positions: Dim,
    n_embd: Dim,
    n_layer: Dim,
    n_head: Dim,
    n_inner: Option<Dim>,
    activation_function: Option<String>,
    layer_norm_epsilon: Option<f64>,
}

pub(super) fn load(checkpoint: &Checkpoint<'_>, weights: &Weights) -> Result<LanguageModel> {
    let config: Config = checkpoint.typed_config()?;
    require(checkpoint, "scale_attn_weights", true)?;
    require(checkpoint, "scale_attn_by_inverse_layer_idx", false)?;
    let (hidden_size, max_positions) = (config.n_embd.get(), config.n_positions.get());
    let intermediate_size = config.n_inner.map_or(4 * hidden_size, Dim::get);
    let norm = |name: &str| weights.layer_norm(name, hidden_size, config.layer_norm_epsilon.unwrap_or(1e-5));
    // GPT-2 stores its weights transposed, as `[in_features, out_features]`.
    let linear = |name: String, out_features: usize, in_features: usize| {
        let weight = weights.tensor(&format!("{name}.weight"), &[in_features, out_features])?.transposed()?;
        let bias = weights.tensor(&format!("{name}.bias"), &[out_features])?;
        Ok::<_, Error>(Linear::new(&weight, Some(&bias), &weights.backend)?)
    };
    let token_embeddings = weights.embedding("wte", config.vocab_size.get(), hidden_size)?;
    let layers = weights.layers("h", config.n_layer.get(), |layer| {
        Ok(TransformerLayer {
            attention: Sublayer {
                norm: Some(norm(&format!("{layer}.ln_1"))?),
                input: linear(format!("{layer}.attn.c_attn"), 3 * hidden_size, hidden_size)?,
                output: linear(format!("{layer}.attn.c_proj"), hidden_size, hidden_size)?,
            },
            cross_attention: None,
            mlp: Sublayer {
                norm: Some(norm(&format!("{layer}.ln_2"))?),
                input: linear(format!("{layer}.mlp.c_fc"), intermediate_size, hidden_size)?,
                output: linear(format!("{layer}.mlp.c_proj"), hidden_size, intermediate_size)?,
            },
            gate: None,
            qk_norm: None,
        })
    })?;
    let lm_head = weights.lm_head("lm_head.weight", &token_embeddings, is_tied(checkpoint, true), None)?;
    let decoder = Transformer {
        token_embeddings,
        embedding_scale: 1.0,
        position_encoding: PositionEncoding::Learned(weights.embedding("wpe", max_positions, hidden_size)?),
        token_type_embeddings: None,
        embedding_norm: None,
        layers,
        final_norm: Some(norm("ln_f")?),
        local_attention: None,
        layer_config: LayerConfig {
            attention: attention(hidden_size, config.n_head, true, &weights.backend)?,
            activation: activation(config.activation_function.as_deref().unwrap_or("gelu_new"))?,
            is_pre_norm: true,
        },
        max_positions,
    };
    Ok(LanguageModel { encoder: None, decoder, lm_head })
}
