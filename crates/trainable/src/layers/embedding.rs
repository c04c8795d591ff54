//! Token embeddings with sinusoidal positional encodings (Vaswani et al. 2017).

use gistr_autograd::{Parameter, Tape, Var};

use crate::{Builder, Result};

pub(crate) struct Embedding {
    /// `[vocab_size, width]`. Its initial values are small enough for it to be tied to the output layer.
    pub table: Parameter,
    width: usize,
    /// If this is not 0, the positional encoding replaces this many leading columns instead of being added,
    /// so that the token embedding cannot interfere with it.
    pub position_width: usize,
}

impl Embedding {
    pub fn new(builder: &mut Builder<'_>, name: &str, vocab_size: usize, width: usize) -> Result<Self> {
        builder.init_range = (width as f32).sqrt().recip();
        Ok(Self { table: builder.weight(name, vocab_size, width)?, width, position_width: 0 })
    }

    /// Returns the scaled token embeddings, without positions.
    pub fn embed(&self, tape: &Tape<'_>, ids: &[u32]) -> Var {
        tape.scale(&tape.embedding(self.table, ids), (self.width as f32).sqrt())
    }

    /// Embeds whole sequences, with their positions.
    pub fn forward(&self, tape: &Tape<'_>, ids: &[u32], lengths: &[usize]) -> Var {
        if self.position_width > 0 {
            return self.concat_positions(
                tape,
                ids,
                &Vec::from_iter(lengths.iter().flat_map(|&length| 0..length)),
            );
        }
        add_positional_encoding(tape, &self.embed(tape, ids), lengths, 1)
    }

    /// Embeds all of `ids` at the same `position`, for one decoding step.
    pub fn forward_at(&self, tape: &Tape<'_>, ids: &[u32], position: usize) -> Var {
        let positions = vec![position; ids.len()];
        if self.position_width > 0 {
            return self.concat_positions(tape, ids, &positions);
        }
        tape.add(
            &self.embed(tape, ids),
            &tape.sinusoids(&positions, self.width, |pair| frequency(pair, self.width)),
        )
    }

    fn concat_positions(&self, tape: &Tape<'_>, ids: &[u32], positions: &[usize]) -> Var {
        let tokens = tape.columns(&tape.embedding(self.table, ids), self.position_width..self.width);
        tape.concat(
            &tape.sinusoids(positions, self.position_width, |pair| {
                concatenated_frequency(pair, self.position_width)
            }),
            &tape.scale(&tokens, 2.0 * (self.width as f32).sqrt()),
        )
    }
}

/// Adds positional encodings to `x`. Each row covers `stride` positions and gets the encoding of the middle
/// one.
pub(crate) fn add_positional_encoding(tape: &Tape<'_>, x: &Var, lengths: &[usize], stride: usize) -> Var {
    let max_length = lengths.iter().copied().max().unwrap_or(0);
    let positions = Vec::from_iter((0..max_length).map(|row| row * stride + stride / 2));
    let encodings = tape.sinusoids(&positions, x.columns, |pair| frequency(pair, x.columns));
    let rows: Vec<u32> = lengths.iter().flat_map(|&length| 0..length as u32).collect();
    tape.add(x, &tape.gather(&encodings, &rows))
}

/// The angle in radians by which a sine and cosine pair advances per position.
fn frequency(pair: usize, width: usize) -> f32 {
    1e-4f32.powf(2.0 * pair as f32 / width as f32)
}

/// The frequency when positions have their own columns. There are few of those, so the first pair must
/// advance faster to tell neighbouring positions apart.
pub(super) fn concatenated_frequency(pair: usize, width: usize) -> f32 {
    2.5 * 5e-4f32.powf(2.0 * pair as f32 / width as f32)
}
