//! First weights with which a Transformer already goes on with a phrase of its source, as an induction head does
//! (Olsson et al. 2022). Left to itself it takes far more than a few thousand examples to find that.
//!
//! ```text
//! columns    a head's worth for the position, then the token, whose last head's worth serves as its code
//! recall     the first head of a first layer attends one position back, and adds that token's code to the first columns
//! match      a later layer's other heads attend to where that is their own token's code, and pass on the token there
//! ```
//!
//! The figures were chosen on valid rows. All these weights learn like any other.

use std::ops::Range;

use gistr_autograd::Parameters;

use super::Linear;
use super::embedding::pace_apart;

const RECALL_SHARPNESS: f32 = 4.0;
const RECALL_GAIN: f32 = 1.5;
const MATCH_SHARPNESS: f32 = 0.8;
const MATCH_GAIN: f32 = 2.0;
/// What is kept of the random weights, so that the heads can part.
const NOISE: f32 = 0.2;

/// Changes the weights of attention.
pub(super) struct Primer<'a> {
    pub parameters: &'a mut Parameters,
    pub width: usize,
    /// Of a head.
    pub size: usize,
}

/// A linear layer, and its first row that makes queries, keys or values.
pub(super) type Rows<'a> = (&'a Linear, usize);

impl Primer<'_> {
    /// Damps these of the rows, and adds to each the weight that `link` gives for one of its columns.
    fn link(&mut self, (linear, first): Rows<'_>, rows: Range<usize>, link: impl Fn(usize) -> (usize, f32)) {
        let weights = self.parameters[linear.weight].values_mut();
        for row in rows {
            let (own, (column, weight)) =
                (&mut weights[(first + row) * self.width..][..self.width], link(row));
            own.iter_mut().for_each(|value| *value *= NOISE);
            own[column] += weight;
        }
    }

    pub fn recall(&mut self, [queries, keys, values]: [Rows<'_>; 3], output: &Linear) {
        let (size, width, paired) = (self.size, self.width, self.size / 2 * 2);
        // A query is its position's waves, turned back by one step.
        let turn = |row: usize| pace_apart(row / 2, size).sin_cos();
        self.link(queries, 0..paired, |row| (row, RECALL_SHARPNESS * turn(row).1));
        for row in 0..paired {
            let sine = if row % 2 == 0 { -turn(row).0 } else { turn(row).0 };
            self.parameters[queries.0.weight].values_mut()[(queries.1 + row) * width + (row ^ 1)] +=
                RECALL_SHARPNESS * sine;
        }
        self.link(keys, 0..paired, |row| (row, RECALL_SHARPNESS));
        self.link(values, 0..size, |row| (width - size + row, 1.0));
        self.link((output, 0), 0..size, |row| (row, RECALL_GAIN));
    }

    pub fn matching(&mut self, [queries, keys, values]: [Rows<'_>; 3], output: &Linear) {
        let (size, width) = (self.size, self.width);
        self.link(queries, size..width, |row| (width - size + row % size, MATCH_SHARPNESS));
        self.link(keys, size..width, |row| (row % size, MATCH_SHARPNESS));
        self.link(values, size..width, |row| (row, 1.0));
        self.link((output, 0), size..width, |row| (row, MATCH_GAIN));
    }
}
