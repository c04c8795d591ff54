//! Improved semantic hashing (Kaiser & Bengio 2018). A code's bits are the signs of some logits. In training
//! the logits get Gaussian noise, half of the lines use their saturating sigmoid instead of the bits, and the
//! bits get the sigmoid's gradient through a straight-through estimator.

use std::f32::consts::TAU;

use gistr_autograd::{Function, Matrix, Tape, Var};

use super::Quantized;

/// The whitening loss holds the logits near unit variance, where the noise would drown them unless scaled up.
const LOGIT_SCALE: f32 = 3.0;

/// Binarizes `logits`, which has `num_symbols` rows per line.
pub(super) fn forward(tape: &Tape<'_>, logits: &Var, num_symbols: usize) -> Quantized {
    let (mut rng, mut noise) = (tape.random(), Matrix::zeros(logits.rows, logits.columns));
    if let Some(rng) = &mut rng {
        noise.fill_with(|| (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (TAU * rng.f32()).cos());
    }
    let soft =
        tape.apply(Function::SaturatingSigmoid, &tape.add(&tape.scale(logits, LOGIT_SCALE), &noise.into()));
    let code_of = |row: &[f32]| row.iter().rev().fold(0, |code, &value| 2 * code + u32::from(value > 0.5));
    let (codes, mut values) = (soft.chunks(soft.columns).map(code_of).collect(), Matrix::clone(&soft));
    for line in values.chunks_mut(num_symbols * soft.columns) {
        if rng.as_mut().is_none_or(|rng| rng.bool()) {
            line.iter_mut().for_each(|value| *value = f32::from(*value > 0.5));
        }
    }
    Quantized { vectors: centred(tape, &tape.straight_through(&soft, &values.into())), codes, loss: None }
}

/// Returns the vectors that [`forward`] produces for these codes at inference.
pub(super) fn vectors(tape: &Tape<'_>, codes: &[u32], bits: usize) -> Var {
    let values: Vec<f32> =
        codes.iter().flat_map(|code| (0..bits).map(move |bit| (code >> bit & 1) as f32)).collect();
    centred(tape, &Matrix::new(&values, bits).into())
}

/// Maps values from `[0, 1]` to `[-1, 1]`.
fn centred(tape: &Tape<'_>, bits: &Var) -> Var {
    tape.add(&tape.scale(bits, 2.0), &Matrix::new(&vec![-1.0; bits.len()], bits.columns).into())
}
