//! GPT-2 (Radford et al. 2019): learned positions, and a norm before each sublayer.

use gistr_kernels::Linear;
use serde::Deserialize;

use super::{Predictor, Size, activation, attention, is_tied, require};
use crate::block::{Block, Design, Sublayer};
use crate::stack::{Positions, Stack};
use crate::weights::Weights;
use crate::{Checkpoint, Error, Result};

#[derive(Deserialize)]
struct Config {
    vocab_size: Size,
    n_positions: Size,
    n_embd: Size,
    n_layer: Size,
    n_head: Size,
    n_inner: Option<Size>,
    activation_function: Option<String>,
    layer_norm_epsilon: Option<f64>,
}

pub(super) fn load(checkpoint: &Checkpoint<'_>, weights: &Weights) -> Result<Predictor> {
    let config: Config = checkpoint.typed_config()?;
    require(checkpoint, "scale_attn_weights", true)?;
    require(checkpoint, "scale_attn_by_inverse_layer_idx", false)?;
    let (width, window) = (config.n_embd.get(), config.n_positions.get());
    let inner = config.n_inner.map_or(4 * width, Size::get);
    let norm = |name: &str| weights.layer_norm(name, width, config.layer_norm_epsilon.unwrap_or(1e-5));
    // Its matrices are stored as [inputs, outputs].
    let linear = |name: String, outputs: usize, inputs: usize| {
        let weight = weights.tensor(&format!("{name}.weight"), &[inputs, outputs])?.t()?;
        let bias = weights.tensor(&format!("{name}.bias"), &[outputs])?;
        Ok::<_, Error>(Linear::new(&weight, Some(&bias), &weights.backend)?)
    };
    let tokens = weights.table("wte", config.vocab_size.get(), width)?;
    let blocks = weights.layers("h", config.n_layer.get(), |layer| {
        Ok(Block {
            attention: Sublayer {
                norm: norm(&format!("{layer}.ln_1"))?,
                input: linear(format!("{layer}.attn.c_attn"), 3 * width, width)?,
                output: linear(format!("{layer}.attn.c_proj"), width, width)?,
            },
            cross: None,
            feed_forward: Sublayer {
                norm: norm(&format!("{layer}.ln_2"))?,
                input: linear(format!("{layer}.mlp.c_fc"), inner, width)?,
                output: linear(format!("{layer}.mlp.c_proj"), width, inner)?,
            },
            gate: None,
        })
    })?;
    let head = weights.vocabulary_head("lm_head.weight", &tokens, is_tied(checkpoint, true), None)?;
    let decoder = Stack {
        tokens,
        token_scale: 1.0,
        positions: Positions::Learned(weights.table("wpe", window, width)?),
        segments: None,
        first_norm: None,
        blocks,
        last_norm: Some(norm("ln_f")?),
        design: Design {
            attention: attention(width, config.n_head, true, &weights.backend)?,
            activation: activation(config.activation_function.as_deref().unwrap_or("gelu_new"))?,
            is_norm_first: true,
        },
        window,
    };
    Ok(Predictor { encoder: None, decoder, head })
}
