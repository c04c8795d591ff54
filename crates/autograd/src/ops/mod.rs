//! The operations, each with its backward pass beside it.

mod additive;
mod attention;
mod convolution;
mod elements;
mod gating;
mod linear;
mod loss;
mod lstm;
mod norm;
mod rows;
mod vocabulary;

pub use additive::Pairing;
pub use attention::{Past, Sight};
pub use elements::Function;
pub use gating::Routing;
pub(crate) use linear::Postponed;

use std::ops::Range;

use gistr_kernels::{STEP, exponentials};

/// The rows of each of some sequences that stand one after another.
fn stretches(lengths: &[usize]) -> impl Iterator<Item = Range<usize>> {
    lengths.iter().scan(0, |end, length| {
        *end += length;
        Some(*end - length..*end)
    })
}

/// Turns the first `length` of `scores` into chances, and returns the logarithm of what they were divided by. There
/// must be room up to a multiple of [`STEP`], which becomes 0.
fn softmax(scores: &mut [f32], length: usize) -> f32 {
    let scores = &mut scores[..length.next_multiple_of(STEP)];
    scores[length..].fill(f32::NEG_INFINITY);
    let (most, sum) = exponentials(scores);
    let share = sum.recip();
    wide!(scores.iter_mut().for_each(|score| *score *= share));
    most + sum.ln()
}
