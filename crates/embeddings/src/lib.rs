//! The word vectors and the sentence encoder that are built into gistr.
//!
//! The encoder is a BERT with six narrow layers, distilled from all-MiniLM-L6-v2 by `scripts/distill`. Its embedding
//! table doubles as the word vectors. It knows only English. `docs/model-card.md` has the details.
//!
//! Nothing is read from the weights until it is first needed, and the word vectors do not need the layers.

mod encoder;
#[cfg_attr(all(target_family = "wasm", target_feature = "simd128"), path = "gemm_wasm.rs")]
mod gemm;
mod linear;
mod tensors;
mod wordpiece;
mod words;

use fearless_simd::{Level, dispatch};

pub use encoder::{MAX_TOKENS, encode};
pub use wordpiece::tokenize;
pub use words::word_vector;

/// The length of every vector.
pub const DIM: usize = 384;

/// The vector of a word or a sentence.
pub type Vector = [f32; DIM];

/// The dot product, which for unit vectors is their cosine.
pub fn dot(a: &Vector, b: &Vector) -> f32 {
    dispatch!(Level::new(), _simd => lane_dot(a, b))
}

/// Adds `weight` times `vector` to `sum`.
pub fn add_scaled(sum: &mut Vector, vector: &Vector, weight: f32) {
    dispatch!(Level::new(), _simd => sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += weight * value));
}

/// Scales `vector` to length 1, unless it is 0.
pub fn normalize(vector: &mut Vector) {
    let scale = dot(vector, vector).max(1e-20).sqrt().recip();
    vector.iter_mut().for_each(|value| *value *= scale);
}

/// Sums in a fixed number of lanes, so that it vectorizes and every CPU adds in the same order.
#[inline(always)]
fn lane_dot(a: &[f32], b: &[f32]) -> f32 {
    let mut lanes = [0.0; 16];
    for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
        (0..16).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
    }
    let half: [f32; 8] = std::array::from_fn(|lane| lanes[lane] + lanes[lane + 8]);
    let quarter: [f32; 4] = std::array::from_fn(|lane| half[lane] + half[lane + 4]);
    (quarter[0] + quarter[2]) + (quarter[1] + quarter[3])
}
