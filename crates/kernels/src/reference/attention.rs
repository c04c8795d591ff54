//! The reference implementation of attention for one sequence, in candle's own operations.

use candle_core::{D, Device, Result, Tensor};

use crate::Attention;

/// `operands` are the queries, the keys and the values.
pub(crate) fn attend(
    attention: &Attention,
    operands: [&crate::Tensor; 3],
    device: &Device,
) -> crate::Result<crate::Tensor> {
    let [queries, keys, values] = operands.map(|operand| operand.to_candle(device));
    scaled_dot_product(attention, &queries?, &keys?, &values?)?.try_into()
}

fn scaled_dot_product(
    attention: &Attention,
    queries: &Tensor,
    keys: &Tensor,
    values: &Tensor,
) -> Result<Tensor> {
    let Attention { num_heads, num_kv_heads, head_dim, .. } = *attention;
    let (query_len, key_len) = (queries.dim(0)?, keys.dim(0)?);
    // Reshapes `[len, x_heads * head_dim]` to `[num_heads, len, head_dim]`, repeating shared key/value heads.
    let split_heads = |x: &Tensor, len: usize, x_heads: usize| {
        let x = x.reshape((len, x_heads, 1, head_dim))?.broadcast_as((
            len,
            x_heads,
            num_heads / x_heads,
            head_dim,
        ))?;
        x.reshape((len, num_heads, head_dim))?.transpose(0, 1)?.contiguous()
    };
    let scores = split_heads(queries, query_len, num_heads)?
        .matmul(&split_heads(keys, key_len, num_kv_heads)?.t()?)?;
    let mut scores = (scores * f64::from(attention.scale))?;
    if attention.is_causal || attention.bias.is_some() {
        let mask_heads = if attention.bias.is_some() { num_heads } else { 1 };
        let mask = (0..mask_heads * query_len * key_len).map(|i| {
            let distance = (i % key_len) as isize - (key_len - query_len + i / key_len % query_len) as isize;
            match &attention.bias {
                _ if attention.is_causal && distance > 0 => f32::NEG_INFINITY,
                Some(bias) => bias.get(i / key_len / query_len, distance),
                None => 0.0,
            }
        });
        scores = scores.broadcast_add(&Tensor::from_vec(
            mask.collect(),
            (mask_heads, query_len, key_len),
            keys.device(),
        )?)?;
    }
    // The softmax is written out because candle's fast one does not propagate gradients.
    let weights = scores.broadcast_sub(&scores.max_keepdim(D::Minus1)?.detach())?.exp()?;
    let weights = weights.broadcast_div(&weights.sum_keepdim(D::Minus1)?)?;
    weights
        .matmul(&split_heads(values, key_len, num_kv_heads)?)?
        .transpose(0, 1)?
        .reshape((query_len, num_heads * head_dim))
}
