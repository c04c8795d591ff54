//! Improved semantic hashing (Kaiser & Bengio 2018). A code is the signs of some logits. In training they get noise,
//! half of the lines use their saturating sigmoid in place of the bits, and the bits have its gradient.

use std::f32::consts::TAU;

use gistr_autograd::{Function, Matrix, Tape, Var};

use super::Coded;

/// The logits are held near a size of 1, where the noise would drown them.
const SCALE: f32 = 3.0;

/// `logits` has `symbols` rows for each line.
pub(super) fn forward(tape: &Tape<'_>, logits: &Var, symbols: usize) -> Coded {
    let (mut random, mut noise) = (tape.random(), Matrix::zeros(logits.rows, logits.columns));
    if let Some(random) = &mut random {
        noise.fill_with(|| (-2.0 * (1.0 - random.f32()).ln()).sqrt() * (TAU * random.f32()).cos());
    }
    let soft = tape.apply(Function::SaturatingSigmoid, &tape.add(&tape.scale(logits, SCALE), &noise.into()));
    let code_of = |row: &[f32]| row.iter().rev().fold(0, |code, &value| 2 * code + u32::from(value > 0.5));
    let (codes, mut values) = (soft.chunks(soft.columns).map(code_of).collect(), Matrix::clone(&soft));
    for line in values.chunks_mut(symbols * soft.columns) {
        if random.as_mut().is_none_or(|random| random.bool()) {
            line.iter_mut().for_each(|value| *value = f32::from(*value > 0.5));
        }
    }
    Coded { vectors: centred(tape, &tape.stand_in(&soft, values)), codes, loss: None }
}

/// The vectors that [`forward`] gives for these codes.
pub(super) fn vectors(tape: &Tape<'_>, codes: &[u32], bits: usize) -> Var {
    let values: Vec<f32> =
        codes.iter().flat_map(|code| (0..bits).map(move |bit| (code >> bit & 1) as f32)).collect();
    centred(tape, &Matrix::new(&values, bits).into())
}

/// From -1 to 1.
fn centred(tape: &Tape<'_>, bits: &Var) -> Var {
    tape.add(&tape.scale(bits, 2.0), &Matrix::new(&vec![-1.0; bits.len()], bits.columns).into())
}
