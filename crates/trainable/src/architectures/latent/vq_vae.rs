//! The VQ-VAE bottleneck (van den Oord et al. 2017), with hard EM: a code is the moving average of the vectors that
//! were nearest to it.
//!
//! Against collapse, vectors are few-dimensional and normalized (Yu et al. 2022), and a code that goes unused drifts back
//! to its random start, which is where vectors lie.

use gistr_autograd::{Matrix, Parameter, Tape, Var};

use super::{Coded, Config};
use crate::layers::Norm;
use crate::{Builder, Result};

const INERTIA: f32 = 0.99;
/// The weight of a vector's mean squared distance from its code.
const COMMITMENT: f32 = 0.25;
/// A code's start counts for this share of one vector a step.
const START_WEIGHT: f32 = 1e-4;

pub(super) struct VqVae {
    norm: Norm,
    /// `[codes, size]`
    starts: Parameter,
    /// `[codes, size + 1]`: the sum of a step's vectors, and their number.
    sums: Parameter,
}

impl VqVae {
    pub fn new(builder: &mut Builder<'_>, config: &Config) -> Result<Self> {
        let (codes, size) = (1 << config.bits, config.code_size);
        (builder.pace, builder.spread) = (0.0, 1.0);
        let (norm, starts) =
            (Norm::plain(builder, "codebook.norm", size)?, builder.weight("codebook.starts", codes, size)?);
        builder.pace = 1.0;
        Ok(Self { norm, starts, sums: builder.average("codebook.sums", [codes, size + 1], INERTIA)? })
    }

    /// `[codes, size]`
    pub fn codebook(&self, tape: &Tape<'_>) -> Var {
        let [codes, size] = tape.parameters[self.starts].shape;
        let starts =
            self.norm.forward(tape, &Matrix::new(tape.parameters[self.starts].values(), size).into());
        let mut codebook = Matrix::zeros(codes, size);
        for (code, sums) in tape.parameters[self.sums].values().chunks(size + 1).enumerate() {
            for ((value, start), sum) in codebook.row_mut(code).iter_mut().zip(starts.row(code)).zip(sums) {
                *value = (sum + START_WEIGHT * start) / (sums[size] + START_WEIGHT);
            }
        }
        codebook.into()
    }

    pub fn forward(&self, tape: &Tape<'_>, x: &Var) -> Coded {
        let (x, codebook) = (self.norm.forward(tape, x), self.codebook(tape));
        let codes = x.nearest(&codebook);
        let counted: Vec<f32> =
            x.chunks(x.columns).flat_map(|row| row.iter().copied().chain([1.0])).collect();
        tape.tally(self.sums, &codes, Matrix::new(&counted, x.columns + 1));
        let nearest = Matrix::clone(&tape.pick(&codebook, &codes));
        let loss = tape.scale(&tape.squared_loss(&x, &nearest), COMMITMENT / x.columns as f32);
        Coded { vectors: tape.stand_in(&x, nearest), codes, loss: Some(loss) }
    }
}
