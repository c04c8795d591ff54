//! Rotary position embeddings (Su et al. 2021), in Llama's layout: element `i` of a head is paired with
//! element `i + head_dim / 2`.

use crate::error::bail;
use crate::{Backend, Result, Tensor};

/// The rotation for each row of a batch. It is computed once and shared by all layers.
pub struct RotaryEmbedding {
    /// Shape `[rows, head_dim]`. Each row holds the cosines and then the sines.
    cos_sin: Tensor,
}

impl RotaryEmbedding {
    /// Computes the rotations for rows at `positions`. `frequencies` has one entry per pair of elements.
    pub fn new(frequencies: &[f32], positions: &[u32], backend: &Backend) -> Result<Self> {
        let row = |&position: &u32| {
            let angles = frequencies.iter().map(move |frequency| position as f32 * frequency);
            angles.clone().map(f32::cos).chain(angles.map(f32::sin))
        };
        let dims = [positions.len(), 2 * frequencies.len()];
        Ok(Self {
            cos_sin: Tensor::from_vec(positions.iter().flat_map(row).collect(), dims)?.to_backend(backend)?,
        })
    }

    /// Rotates each head of `x`, which has shape `[rows, num_heads * head_dim]`.
    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        let ([num_rows, width], [rows, head_dim]) = (x.dims(), self.cos_sin.dims());
        if num_rows != rows || head_dim == 0 || !width.is_multiple_of(head_dim) {
            bail!("rotary embeddings for {rows} rows and heads of size {head_dim} do not fit {:?}", x.dims());
        }
        #[cfg(feature = "device")]
        if let Some(cos_sin) = self.cos_sin.on_device() {
            return crate::reference::rotate(x, cos_sin);
        }
        let (mut out, half) = (Vec::with_capacity(num_rows * width), head_dim / 2);
        for (row, cos_sin) in x.matrix()?.rows().zip(self.cos_sin.matrix()?.rows()) {
            let (cos, sin) = cos_sin.split_at(half);
            for (a, b) in row.chunks(head_dim).map(|head| head.split_at(half)) {
                let pairs = a.iter().zip(b).zip(cos.iter().zip(sin));
                out.extend(pairs.clone().map(|((a, b), (cos, sin))| a * cos - b * sin));
                out.extend(pairs.map(|((a, b), (cos, sin))| b * cos + a * sin));
            }
        }
        Tensor::from_vec(out, [num_rows, width])
    }
}
