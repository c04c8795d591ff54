//! Initializes attention as an induction circuit (Olsson et al. 2022), so that a Transformer can continue a
//! phrase from its source before any training. Learning that unaided takes far more than a few thousand
//! examples. The setting `primed` turns this on.
//!
//! ```text
//! layout                the first head_dim columns hold the position and the rest hold the token;
//!                       the last head_dim columns serve as the token's signature
//! previous-token head   head 0 of the first layer attends one position back, and adds that token's signature
//!                       to the first columns
//! matching heads        the other heads of a later layer attend to positions whose previous token has the
//!                       current token's signature, and copy the token found there
//! ```
//!
//! The constants were tuned on validation data. All of these weights are then trained as usual.

use std::ops::Range;

use gistr_autograd::Parameters;

use super::Linear;
use super::embedding::concatenated_frequency;

const PREVIOUS_TOKEN_SHARPNESS: f32 = 4.0;
const PREVIOUS_TOKEN_GAIN: f32 = 1.5;
const MATCH_SHARPNESS: f32 = 0.8;
const MATCH_GAIN: f32 = 2.0;
/// The fraction of the random initialization that is kept, to break the symmetry between heads.
const NOISE_SCALE: f32 = 0.2;

/// Edits the initial weights of an attention sublayer.
pub(super) struct InductionInit<'a> {
    pub parameters: &'a mut Parameters,
    pub width: usize,
    /// The width of one attention head.
    pub head_dim: usize,
}

/// A linear layer, and the row at which its query, key or value projection starts.
pub(super) type Projection<'a> = (&'a Linear, usize);

impl InductionInit<'_> {
    /// Scales down the random weights in `rows`, and adds to each row the one `(column, weight)` that `entry`
    /// returns.
    fn connect(
        &mut self,
        (linear, offset): Projection<'_>,
        rows: Range<usize>,
        entry: impl Fn(usize) -> (usize, f32),
    ) {
        let weights = self.parameters[linear.weight].values_mut();
        for row in rows {
            let (row_weights, (column, weight)) =
                (&mut weights[(offset + row) * self.width..][..self.width], entry(row));
            row_weights.iter_mut().for_each(|value| *value *= NOISE_SCALE);
            row_weights[column] += weight;
        }
    }

    pub fn previous_token_head(&mut self, [queries, keys, values]: [Projection<'_>; 3], output: &Linear) {
        let (head_dim, width, paired) = (self.head_dim, self.width, self.head_dim / 2 * 2);
        // The query is the positional encoding rotated back by one position.
        let rotation = |row: usize| concatenated_frequency(row / 2, head_dim).sin_cos();
        self.connect(queries, 0..paired, |row| (row, PREVIOUS_TOKEN_SHARPNESS * rotation(row).1));
        for row in 0..paired {
            let sine = if row % 2 == 0 { -rotation(row).0 } else { rotation(row).0 };
            self.parameters[queries.0.weight].values_mut()[(queries.1 + row) * width + (row ^ 1)] +=
                PREVIOUS_TOKEN_SHARPNESS * sine;
        }
        self.connect(keys, 0..paired, |row| (row, PREVIOUS_TOKEN_SHARPNESS));
        self.connect(values, 0..head_dim, |row| (width - head_dim + row, 1.0));
        self.connect((output, 0), 0..head_dim, |row| (row, PREVIOUS_TOKEN_GAIN));
    }

    pub fn matching_heads(&mut self, [queries, keys, values]: [Projection<'_>; 3], output: &Linear) {
        let (head_dim, width) = (self.head_dim, self.width);
        self.connect(queries, head_dim..width, |row| (width - head_dim + row % head_dim, MATCH_SHARPNESS));
        self.connect(keys, head_dim..width, |row| (row % head_dim, MATCH_SHARPNESS));
        self.connect(values, head_dim..width, |row| (row, 1.0));
        self.connect((output, 0), head_dim..width, |row| (row, MATCH_GAIN));
    }
}
