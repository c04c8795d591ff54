//! A table of words, with the sines and cosines of their positions (Vaswani et al. 2017).

use gistr_tape::{Matrix, Parameter, Tape, Var};

use crate::{Builder, Result};

pub(crate) struct Embedding {
    /// `[words, width]`, small enough to be the output layer's weight too.
    pub table: Parameter,
    width: usize,
}

impl Embedding {
    pub fn new(builder: &mut Builder<'_>, name: &str, words: usize, width: usize) -> Result<Self> {
        builder.spread = (width as f32).sqrt().recip();
        Ok(Self { table: builder.weight(name, words, width)?, width })
    }

    pub fn look_up(&self, tape: &Tape<'_>, ids: &[u32]) -> Var {
        tape.scale(&tape.look_up(self.table, ids), (self.width as f32).sqrt())
    }

    /// With their positions.
    pub fn forward(&self, tape: &Tape<'_>, ids: &[u32], lengths: &[usize]) -> Var {
        with_positions(tape, &self.look_up(tape, ids), lengths, 1)
    }
}

/// Each row is in the middle of `stride` positions.
pub(crate) fn with_positions(tape: &Tape<'_>, x: &Var, lengths: &[usize], stride: usize) -> Var {
    let mut waves = Matrix::zeros(lengths.iter().copied().max().unwrap_or(0), x.columns);
    for pair in 0..x.columns / 2 {
        let pace = 1e-4f32.powf(2.0 * pair as f32 / x.columns as f32);
        for position in 0..waves.rows {
            waves.row_mut(position)[2 * pair..][..2].copy_from_slice(&<[f32; 2]>::from(
                ((position * stride + stride / 2) as f32 * pace).sin_cos(),
            ));
        }
    }
    let positions: Vec<u32> = lengths.iter().flat_map(|&length| 0..length as u32).collect();
    tape.add(x, &tape.pick(&waves.into(), &positions))
}
