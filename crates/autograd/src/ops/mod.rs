//! The operations, each with its backward pass beside it.

mod additive;
mod attention;
mod convolution;
mod elementwise;
mod gating;
mod indexing;
mod linear;
mod loss;
mod lstm;
mod norm;
mod vocabulary;

pub use additive::KeyRanges;
pub use attention::{AttentionMask, KvCache};
pub use elementwise::Function;
pub use gating::Routing;
pub(crate) use linear::DeferredGrads;

use std::ops::Range;

use gistr_kernels::{WIDTH_ALIGN, exp_minus_max};

/// Returns the range of rows of each sequence in a packed batch.
pub(crate) fn sequence_ranges(lengths: &[usize]) -> impl Iterator<Item = Range<usize>> {
    lengths.iter().scan(0, |end, length| {
        *end += length;
        Some(*end - length..*end)
    })
}

/// Replaces the first `length` of `scores` by their softmax, and returns their log-sum-exp. The slice must extend to a
/// multiple of [`STEP`], and that padding becomes 0.
fn softmax(scores: &mut [f32], length: usize) -> f32 {
    let scores = &mut scores[..length.next_multiple_of(WIDTH_ALIGN)];
    scores[length..].fill(f32::NEG_INFINITY);
    let (max, sum) = exp_minus_max(scores);
    let inverse = sum.recip();
    vectorized!(scores.iter_mut().for_each(|score| *score *= inverse));
    max + sum.ln()
}

/// Returns the softmax of `scores` and their log-sum-exp.
fn softmax_of(scores: &[f32]) -> (Vec<f32>, f32) {
    let mut probs = scores.to_vec();
    probs.resize(scores.len().next_multiple_of(WIDTH_ALIGN), 0.0);
    let log_sum_exp = softmax(&mut probs, scores.len());
    probs.truncate(scores.len());
    (probs, log_sum_exp)
}
