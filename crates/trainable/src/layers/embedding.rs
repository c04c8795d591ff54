//! A table of words, with the sines and cosines of their positions (Vaswani et al. 2017).

use gistr_autograd::{Matrix, Parameter, Tape, Var};

use crate::{Builder, Result};

pub(crate) struct Embedding {
    /// `[words, width]`, small enough to be the output layer's weight too.
    pub table: Parameter,
    width: usize,
    /// If not 0, positions are not added, but take the place of this many first columns, where no word blurs them.
    pub apart: usize,
}

impl Embedding {
    pub fn new(builder: &mut Builder<'_>, name: &str, words: usize, width: usize) -> Result<Self> {
        builder.spread = (width as f32).sqrt().recip();
        Ok(Self { table: builder.weight(name, words, width)?, width, apart: 0 })
    }

    pub fn look_up(&self, tape: &Tape<'_>, ids: &[u32]) -> Var {
        tape.scale(&tape.look_up(self.table, ids), (self.width as f32).sqrt())
    }

    /// With their positions.
    pub fn forward(&self, tape: &Tape<'_>, ids: &[u32], lengths: &[usize]) -> Var {
        if self.apart > 0 {
            return self.beside(tape, ids, &Vec::from_iter(lengths.iter().flat_map(|&length| 0..length)));
        }
        with_positions(tape, &self.look_up(tape, ids), lengths, 1)
    }

    /// Each of `ids` at the same `position`.
    pub fn at(&self, tape: &Tape<'_>, ids: &[u32], position: usize) -> Var {
        let positions = vec![position; ids.len()];
        if self.apart > 0 {
            return self.beside(tape, ids, &positions);
        }
        tape.add(&self.look_up(tape, ids), &waves(&positions, self.width, pace).into())
    }

    fn beside(&self, tape: &Tape<'_>, ids: &[u32], positions: &[usize]) -> Var {
        let words = tape.columns(&tape.look_up(self.table, ids), self.apart..self.width);
        tape.beside(
            &waves(positions, self.apart, pace_apart).into(),
            &tape.scale(&words, 2.0 * (self.width as f32).sqrt()),
        )
    }
}

/// Each row is in the middle of `stride` positions.
pub(crate) fn with_positions(tape: &Tape<'_>, x: &Var, lengths: &[usize], stride: usize) -> Var {
    let longest = lengths.iter().copied().max().unwrap_or(0);
    let waves = waves(&Vec::from_iter((0..longest).map(|row| row * stride + stride / 2)), x.columns, pace);
    let rows: Vec<u32> = lengths.iter().flat_map(|&length| 0..length as u32).collect();
    tape.add(x, &tape.pick(&waves.into(), &rows))
}

/// The angle by which a pair of columns turns from one position to the next.
fn pace(pair: usize, width: usize) -> f32 {
    1e-4f32.powf(2.0 * pair as f32 / width as f32)
}

/// With so few columns, the first must turn faster to tell neighbours apart.
pub(super) fn pace_apart(pair: usize, width: usize) -> f32 {
    2.5 * 5e-4f32.powf(2.0 * pair as f32 / width as f32)
}

fn waves(positions: &[usize], width: usize, pace: fn(usize, usize) -> f32) -> Matrix {
    let mut waves = Matrix::zeros(positions.len(), width);
    for pair in 0..width / 2 {
        let pace = pace(pair, width);
        for (row, &position) in positions.iter().enumerate() {
            waves.row_mut(row)[2 * pair..][..2]
                .copy_from_slice(&<[f32; 2]>::from((position as f32 * pace).sin_cos()));
        }
    }
    waves
}
