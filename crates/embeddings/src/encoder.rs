//! The sentence encoder: BERT's layers, and then the mean of the tokens' states.

use std::sync::OnceLock;

use fearless_simd::{Level, dispatch};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Softmax};

use crate::linear::{Gemm, Linear};
use crate::wordpiece::{END, START};
use crate::{DIM, Vector, add_scaled, lane_dot, normalize, tensors, words};

/// The most pieces of a text that are read.
pub const MAX_TOKENS: usize = 62;
const HEAD_DIM: usize = 32;
const LAYER_NORM_EPS: f32 = 1e-12;
/// Texts are encoded this many at a time, so that their activations stay in the CPU's cache.
const BATCH_SIZE: usize = 6;

struct LayerNorm {
    weight: Vec<f32>,
    bias: Vec<f32>,
}

struct Layer {
    qkv: Linear,
    attention_out: Linear,
    attention_norm: LayerNorm,
    ffn_in: Linear,
    ffn_out: Linear,
    ffn_norm: LayerNorm,
}

struct Encoder {
    positions: Vec<f32>,
    embedding_norm: LayerNorm,
    layers: Vec<Layer>,
}

/// The unit vector of each of `texts`, which [`tokenize`](crate::tokenize) has cut into pieces. A text's vector does not
/// depend on the other texts.
pub fn encode(texts: &[Vec<u16>]) -> Vec<Vector> {
    static ENCODER: OnceLock<Encoder> = OnceLock::new();
    let work = || {
        let gemm = Gemm::new();
        let encoder = ENCODER.get_or_init(|| Encoder::load(&gemm));
        texts.chunks(BATCH_SIZE).flat_map(|batch| encoder.forward(batch, &gemm)).collect()
    };
    // rten-gemm would start rayon's global pool, which takes every core and does not survive a fork.
    match rayon::ThreadPoolBuilder::new().num_threads(1).build() {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}

impl Encoder {
    fn load(gemm: &Gemm) -> Self {
        let names = (0..).map(|layer| format!("layers.{layer}"));
        let layer = |name: String| {
            let [qkv, attention_out, ffn_in, ffn_out] = ["qkv", "attention_out", "ffn_in", "ffn_out"]
                .map(|part| Linear::load(&format!("{name}.{part}"), gemm));
            let [attention_norm, ffn_norm] =
                ["attention_norm", "ffn_norm"].map(|part| LayerNorm::load(&format!("{name}.{part}")));
            Layer { qkv, attention_out, attention_norm, ffn_in, ffn_out, ffn_norm }
        };
        Self {
            positions: tensors::floats("positions"),
            embedding_norm: LayerNorm::load("embedding_norm"),
            layers: names.take_while(|name| tensors::has(&format!("{name}.qkv.bias"))).map(layer).collect(),
        }
    }

    /// The tokens of all texts stand one after another, with no padding.
    fn forward(&self, texts: &[Vec<u16>], gemm: &Gemm) -> Vec<Vector> {
        let (mut hidden, mut positions, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for text in texts {
            let pieces = &text[..text.len().min(MAX_TOKENS)];
            for &id in [&[START], pieces, &[END]].into_iter().flatten() {
                let (row, scale) = words::row(id);
                hidden.extend(row.iter().map(|value| value * scale));
            }
            lengths.push(pieces.len() + 2);
            positions.extend_from_slice(&self.positions[..(pieces.len() + 2) * DIM]);
        }
        self.embedding_norm.add_and_normalize(&mut hidden, &positions);
        for layer in &self.layers {
            let qkv = layer.qkv.forward(&hidden, gemm);
            let attended = layer.attention_out.forward(&self_attention(&qkv, &lengths), gemm);
            layer.attention_norm.add_and_normalize(&mut hidden, &attended);
            let mut inner = layer.ffn_in.forward(&hidden, gemm);
            Gelu {}.map_mut(&mut inner);
            layer.ffn_norm.add_and_normalize(&mut hidden, &layer.ffn_out.forward(&inner, gemm));
        }
        let mut tokens = hidden.as_chunks::<DIM>().0.iter();
        let mean = |length: usize| {
            let mut sum = [0.0; DIM];
            tokens.by_ref().take(length).for_each(|token| add_scaled(&mut sum, token, 1.0));
            normalize(&mut sum);
            sum
        };
        lengths.into_iter().map(mean).collect()
    }
}

/// Each token's row of `qkv` has the queries of all heads, then their keys, then their values.
fn self_attention(qkv: &[f32], lengths: &[usize]) -> Vec<f32> {
    let qkv = qkv.as_chunks::<HEAD_DIM>().0;
    let heads = qkv.len() / lengths.iter().sum::<usize>() / 3;
    let (mut output, mut start) = (vec![[0.0; HEAD_DIM]; qkv.len() / 3], 0);
    dispatch!(Level::new(), _simd => for &length in lengths {
        let tokens = &qkv[start * 3 * heads..(start + length) * 3 * heads];
        let mut weights = vec![0.0; length];
        for (token, own) in tokens.chunks_exact(3 * heads).enumerate() {
            for head in 0..heads {
                for (weight, other) in weights.iter_mut().zip(tokens.chunks_exact(3 * heads)) {
                    *weight = lane_dot(&own[head], &other[heads + head]) * (HEAD_DIM as f32).sqrt().recip();
                }
                Softmax::new_mut(&mut weights).dispatch();
                let mut sum = [0.0; HEAD_DIM];
                for (weight, other) in weights.iter().zip(tokens.chunks_exact(3 * heads)) {
                    sum.iter_mut().zip(&other[2 * heads + head]).for_each(|(sum, value)| *sum += weight * value);
                }
                output[(start + token) * heads + head] = sum;
            }
        }
        start += length;
    });
    output.into_flattened()
}

impl LayerNorm {
    fn load(name: &str) -> Self {
        let [weight, bias] = ["weight", "bias"].map(|part| tensors::floats(&format!("{name}.{part}")));
        Self { weight, bias }
    }

    fn add_and_normalize(&self, hidden: &mut [f32], residual: &[f32]) {
        let rows = hidden.as_chunks_mut::<DIM>().0.iter_mut().zip(residual.as_chunks::<DIM>().0);
        dispatch!(Level::new(), _simd => for (row, residual) in rows {
            row.iter_mut().zip(residual).for_each(|(value, other)| *value += other);
            let mean = lane_dot(row, &[1.0 / DIM as f32; DIM]);
            row.iter_mut().for_each(|value| *value -= mean);
            let scale = (lane_dot(row, row) / DIM as f32 + LAYER_NORM_EPS).sqrt().recip();
            for ((value, weight), bias) in row.iter_mut().zip(&self.weight).zip(&self.bias) {
                *value = *value * scale * weight + bias;
            }
        });
    }
}
