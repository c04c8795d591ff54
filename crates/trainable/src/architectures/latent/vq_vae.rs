//! The VQ-VAE bottleneck (van den Oord et al. 2017), trained with hard EM: each codebook vector is the
//! exponential moving average of the inputs that were nearest to it.
//!
//! Two measures prevent codebook collapse. The vectors are low-dimensional and normalized (Yu et al. 2022),
//! and an unused code drifts back to its random initial value, which lies in the region that the inputs
//! occupy.

use gistr_autograd::{Matrix, Parameter, Tape, Var};

use super::{Config, Quantized};
use crate::layers::LayerNorm;
use crate::{Builder, Result};

const EMA_DECAY: f32 = 0.99;
/// The weight of the commitment loss, which is an input's mean squared distance from its code.
const COMMITMENT_WEIGHT: f32 = 0.25;
/// In a code's average, its initial value weighs as much as this many inputs per step.
const INITIAL_CODE_WEIGHT: f32 = 1e-4;

pub(super) struct VqVae {
    norm: LayerNorm,
    /// `[codes, size]`: the frozen random initial codebook.
    initial_codes: Parameter,
    /// `[codes, size + 1]`: for each code, moving averages of the sum of its inputs in a step and of their
    /// count.
    sums: Parameter,
}

impl VqVae {
    pub fn new(builder: &mut Builder<'_>, config: &Config) -> Result<Self> {
        let (codes, size) = (1 << config.bits, config.code_size);
        (builder.lr_scale, builder.init_range) = (0.0, 1.0);
        let (norm, initial_codes) = (
            LayerNorm::new(builder, "codebook.norm", size)?,
            builder.weight("codebook.starts", codes, size)?,
        );
        builder.lr_scale = 1.0;
        Ok(Self {
            norm,
            initial_codes,
            sums: builder.moving_average("codebook.sums", [codes, size + 1], EMA_DECAY)?,
        })
    }

    /// Computes the current codebook, `[codes, size]`, from the moving averages.
    pub fn codebook(&self, tape: &Tape<'_>) -> Var {
        let [codes, size] = tape.parameters[self.initial_codes].shape;
        let initial_codes =
            self.norm.forward(tape, &Matrix::new(tape.parameters[self.initial_codes].values(), size).into());
        let mut codebook = Matrix::zeros(codes, size);
        for (code, sums) in tape.parameters[self.sums].values().chunks(size + 1).enumerate() {
            for ((value, initial), sum) in
                codebook.row_mut(code).iter_mut().zip(initial_codes.row(code)).zip(sums)
            {
                *value = (sum + INITIAL_CODE_WEIGHT * initial) / (sums[size] + INITIAL_CODE_WEIGHT);
            }
        }
        codebook.into()
    }

    /// Replaces each row of `x` with its nearest code, with a straight-through gradient.
    pub fn forward(&self, tape: &Tape<'_>, x: &Var) -> Quantized {
        let (x, codebook) = (self.norm.forward(tape, x), self.codebook(tape));
        let codes = tape.nearest(&x, &codebook);
        let with_counts: Vec<f32> =
            x.chunks(x.columns).flat_map(|row| row.iter().copied().chain([1.0])).collect();
        tape.accumulate_ema(self.sums, &codes, Matrix::new(&with_counts, x.columns + 1));
        let nearest = tape.gather(&codebook, &codes);
        let loss = tape.scale(&tape.squared_error(&x, &nearest), COMMITMENT_WEIGHT / x.columns as f32);
        Quantized { vectors: tape.straight_through(&x, &nearest), codes, loss: Some(loss) }
    }
}
