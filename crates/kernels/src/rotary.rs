//! Rotary positions (Su et al. 2021), in Llama's layout: element `i` of a head pairs with `i + size / 2`.

use candle_core::{Result, Tensor, bail};

use crate::Backend;
use crate::rows::with_rows;

/// The turn for each row of a batch, which all layers share.
pub struct Rotary {
    /// `[rows, size]`: the cosines, then the sines.
    turns: Tensor,
    is_fused: bool,
}

impl Rotary {
    /// For rows at `positions`, with one of `frequencies` for each pair.
    pub fn new(frequencies: &[f32], positions: &[u32], backend: &Backend) -> Result<Self> {
        let row = |&position: &u32| {
            let angles = frequencies.iter().map(move |frequency| position as f32 * frequency);
            angles.clone().map(f32::cos).chain(angles.map(f32::sin))
        };
        let shape = (positions.len(), 2 * frequencies.len());
        let turns = Tensor::from_vec(positions.iter().flat_map(row).collect(), shape, backend.device())?;
        Ok(Self { turns, is_fused: backend.is_fused() })
    }

    /// Turns each head of `[rows, heads * size]`.
    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        let ((count, width), (rows, size)) = (x.dims2()?, self.turns.dims2()?);
        if count != rows || size == 0 || !width.is_multiple_of(size) {
            bail!("{rows} turns for heads of {size} do not fit {:?}", x.dims());
        }
        let half = size / 2;
        if !self.is_fused {
            let (x, turns) = (x.reshape((count, width / size, size))?, self.turns.unsqueeze(1)?);
            let (a, b) = (x.narrow(2, 0, half)?, x.narrow(2, half, half)?);
            let (cos, sin) = (turns.narrow(2, 0, half)?, turns.narrow(2, half, half)?);
            let first = (a.broadcast_mul(&cos)? - b.broadcast_mul(&sin)?)?;
            let second = (b.broadcast_mul(&cos)? + a.broadcast_mul(&sin)?)?;
            return Tensor::cat(&[first, second], 2)?.reshape((count, width));
        }
        let mut out = Vec::with_capacity(count * width);
        with_rows(x, |x| {
            with_rows(&self.turns, |turns| {
                for row in 0..count {
                    let (cos, sin) = turns.row(row).split_at(half);
                    for (a, b) in x.row(row).chunks(size).map(|head| head.split_at(half)) {
                        let pairs = a.iter().zip(b).zip(cos.iter().zip(sin));
                        out.extend(pairs.clone().map(|((a, b), (cos, sin))| a * cos - b * sin));
                        out.extend(pairs.map(|((a, b), (cos, sin))| b * cos + a * sin));
                    }
                }
                Ok(())
            })
        })?;
        Tensor::from_vec(out, (count, width), x.device())
    }
}
