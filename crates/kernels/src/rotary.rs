//! Rotary position embeddings (Su et al. 2021), in Llama's layout: element `i` of a head is paired with
//! element `i + head_dim / 2`.

use candle_core::{Result, Tensor, bail};

use crate::Backend;
use crate::strided::with_matrix;

/// The rotation for each row of a batch. It is computed once and shared by all layers.
pub struct RotaryEmbedding {
    /// Shape `[rows, head_dim]`. Each row holds the cosines and then the sines.
    cos_sin: Tensor,
    is_fused: bool,
}

impl RotaryEmbedding {
    /// Computes the rotations for rows at `positions`. `frequencies` has one entry per pair of elements.
    pub fn new(frequencies: &[f32], positions: &[u32], backend: &Backend) -> Result<Self> {
        let row = |&position: &u32| {
            let angles = frequencies.iter().map(move |frequency| position as f32 * frequency);
            angles.clone().map(f32::cos).chain(angles.map(f32::sin))
        };
        let shape = (positions.len(), 2 * frequencies.len());
        let cos_sin = Tensor::from_vec(positions.iter().flat_map(row).collect(), shape, backend.device())?;
        Ok(Self { cos_sin, is_fused: backend.is_fused() })
    }

    /// Rotates each head of `x`, which has shape `[rows, num_heads * head_dim]`.
    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        let ((num_rows, width), (rows, head_dim)) = (x.dims2()?, self.cos_sin.dims2()?);
        if num_rows != rows || head_dim == 0 || !width.is_multiple_of(head_dim) {
            bail!("rotary embeddings for {rows} rows and heads of size {head_dim} do not fit {:?}", x.dims());
        }
        let half = head_dim / 2;
        if !self.is_fused {
            let (x, cos_sin) =
                (x.reshape((num_rows, width / head_dim, head_dim))?, self.cos_sin.unsqueeze(1)?);
            let (a, b) = (x.narrow(2, 0, half)?, x.narrow(2, half, half)?);
            let (cos, sin) = (cos_sin.narrow(2, 0, half)?, cos_sin.narrow(2, half, half)?);
            let first = (a.broadcast_mul(&cos)? - b.broadcast_mul(&sin)?)?;
            let second = (b.broadcast_mul(&cos)? + a.broadcast_mul(&sin)?)?;
            return Tensor::cat(&[first, second], 2)?.reshape((num_rows, width));
        }
        let mut out = Vec::with_capacity(num_rows * width);
        with_matrix(x, |x| {
            with_matrix(&self.cos_sin, |cos_sin| {
                for row in 0..num_rows {
                    let (cos, sin) = cos_sin.row(row).split_at(half);
                    for (a, b) in x.row(row).chunks(head_dim).map(|head| head.split_at(half)) {
                        let pairs = a.iter().zip(b).zip(cos.iter().zip(sin));
                        out.extend(pairs.clone().map(|((a, b), (cos, sin))| a * cos - b * sin));
                        out.extend(pairs.map(|((a, b), (cos, sin))| b * cos + a * sin));
                    }
                }
                Ok(())
            })
        })?;
        Tensor::from_vec(out, (num_rows, width), x.device())
    }
}
