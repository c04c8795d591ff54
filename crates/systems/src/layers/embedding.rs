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

    /// Each of `ids` at the same `position`.
    pub fn at(&self, tape: &Tape<'_>, ids: &[u32], position: usize) -> Var {
        tape.add(&self.look_up(tape, ids), &waves(&vec![position; ids.len()], self.width).into())
    }
}

/// Each row is in the middle of `stride` positions.
pub(crate) fn with_positions(tape: &Tape<'_>, x: &Var, lengths: &[usize], stride: usize) -> Var {
    let longest = lengths.iter().copied().max().unwrap_or(0);
    let waves = waves(&Vec::from_iter((0..longest).map(|row| row * stride + stride / 2)), x.columns);
    let rows: Vec<u32> = lengths.iter().flat_map(|&length| 0..length as u32).collect();
    tape.add(x, &tape.pick(&waves.into(), &rows))
}

fn waves(positions: &[usize], width: usize) -> Matrix {
    let mut waves = Matrix::zeros(positions.len(), width);
    for pair in 0..width / 2 {
        let pace = 1e-4f32.powf(2.0 * pair as f32 / width as f32);
        for (row, &position) in positions.iter().enumerate() {
            waves.row_mut(row)[2 * pair..][..2].copy_from_slice(&<[f32; 2]>::from((position as f32 * pace).sin_cos()));
        }
    }
    waves
}
