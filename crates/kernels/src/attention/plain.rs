//! Attention for one sequence, in candle's own operations.

use candle_core::{D, Result, Tensor};

use super::Attention;

pub(super) fn attend(
    attention: &Attention,
    queries: &Tensor,
    keys: &Tensor,
    values: &Tensor,
) -> Result<Tensor> {
    let Attention { heads, key_heads, size, .. } = *attention;
    let (rows, length) = (queries.dim(0)?, keys.dim(0)?);
    // [count, present * size] to [heads, count, size], repeating the heads that are shared.
    let by_head = |x: &Tensor, count: usize, present: usize| {
        let x =
            x.reshape((count, present, 1, size))?.broadcast_as((count, present, heads / present, size))?;
        x.reshape((count, heads, size))?.transpose(0, 1)?.contiguous()
    };
    let scores = by_head(queries, rows, heads)?.matmul(&by_head(keys, length, key_heads)?.t()?)?;
    let mut scores = (scores * f64::from(attention.scale))?;
    if attention.is_causal || attention.bias.is_some() {
        let layers = if attention.bias.is_some() { heads } else { 1 };
        let added = (0..layers * rows * length).map(|at| {
            let distance = (at % length) as isize - (length - rows + at / length % rows) as isize;
            match &attention.bias {
                _ if attention.is_causal && distance > 0 => f32::NEG_INFINITY,
                Some(bias) => bias.at(at / length / rows, distance),
                None => 0.0,
            }
        });
        scores = scores.broadcast_add(&Tensor::from_vec(
            added.collect(),
            (layers, rows, length),
            keys.device(),
        )?)?;
    }
    // Spelled out, because candle's fast softmax passes no gradient on.
    let weights = scores.broadcast_sub(&scores.max_keepdim(D::Minus1)?.detach())?.exp()?;
    let weights = weights.broadcast_div(&weights.sum_keepdim(D::Minus1)?)?;
    weights.matmul(&by_head(values, length, key_heads)?)?.transpose(0, 1)?.reshape((rows, heads * size))
}
