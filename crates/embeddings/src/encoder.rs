//! The sentence encoder: BERT's layers, and then the mean of the tokens' states.

use fearless_simd::{Level, dispatch};
use gistr_sync::OnceLock;
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Softmax};

use crate::gemm::Gemm;
use crate::linear::{Linear, Quantized};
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

/// The activations of a batch. They are reused, because page faults in fresh memory would take a fifth of the time.
#[derive(Default)]
struct Buffers {
    hidden: Vec<f32>,
    residual: Vec<f32>,
    qkv: Vec<f32>,
    inner: Vec<f32>,
    quantized: Quantized,
}

/// The unit vector of each of `texts`, which [`tokenize`](crate::tokenize) has cut into pieces. A text's vector does not
/// depend on the other texts.
pub fn encode(texts: &[Vec<u16>]) -> Vec<Vector> {
    static ENCODER: OnceLock<Encoder> = OnceLock::new();
    let work = || {
        let gemm = Gemm::new();
        let encoder = ENCODER.get_or_init(|| Encoder::load(&gemm));
        let mut buffers = Buffers::default();
        texts.chunks(BATCH_SIZE).flat_map(|batch| encoder.forward(batch, &gemm, &mut buffers)).collect()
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
    fn forward(&self, texts: &[Vec<u16>], gemm: &Gemm, buffers: &mut Buffers) -> Vec<Vector> {
        let (Buffers { hidden, residual, qkv, inner, quantized }, mut lengths) = (buffers, Vec::new());
        hidden.clear();
        residual.clear();
        for text in texts {
            let pieces = &text[..text.len().min(MAX_TOKENS)];
            for &id in [&[START], pieces, &[END]].into_iter().flatten() {
                let (row, scale) = words::row(id);
                hidden.extend(row.iter().map(|value| value * scale));
            }
            lengths.push(pieces.len() + 2);
            residual.extend_from_slice(&self.positions[..(pieces.len() + 2) * DIM]);
        }
        self.embedding_norm.add_and_normalize(hidden, residual);
        for layer in &self.layers {
            layer.qkv.forward(hidden, qkv, quantized, gemm);
            self_attention(qkv, &lengths, inner);
            layer.attention_out.forward(inner, residual, quantized, gemm);
            layer.attention_norm.add_and_normalize(hidden, residual);
            layer.ffn_in.forward(hidden, inner, quantized, gemm);
            Gelu {}.map_mut(inner);
            layer.ffn_out.forward(inner, residual, quantized, gemm);
            layer.ffn_norm.add_and_normalize(hidden, residual);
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
fn self_attention(qkv: &[f32], lengths: &[usize], output: &mut Vec<f32>) {
    /// A query is scored against this many keys at once, which needs no sum across a register's lanes.
    const KEYS: usize = 16;
    output.resize(qkv.len() / 3, 0.0);
    let (qkv, output) = (qkv.as_chunks::<HEAD_DIM>().0, output.as_chunks_mut::<HEAD_DIM>().0);
    let (heads, mut start) = (output.len() / lengths.iter().sum::<usize>(), 0);
    let mut keys = [[[0.0f32; KEYS]; HEAD_DIM]; (MAX_TOKENS + 2).div_ceil(KEYS)];
    let mut weights = [[0.0f32; KEYS]; (MAX_TOKENS + 2).div_ceil(KEYS)];
    dispatch!(Level::new(), _simd => for &length in lengths {
        let tokens = qkv[start * 3 * heads..(start + length) * 3 * heads].chunks_exact(3 * heads);
        for head in 0..heads {
            for (token, own) in tokens.clone().enumerate() {
                for (row, value) in keys[token / KEYS].iter_mut().zip(&own[heads + head]) {
                    row[token % KEYS] = value * (HEAD_DIM as f32).sqrt().recip();
                }
            }
            for (token, own) in tokens.clone().enumerate() {
                for (logits, keys) in weights.iter_mut().zip(&keys[..length.div_ceil(KEYS)]) {
                    *logits = weighted_sum(own[head].iter().zip(keys));
                }
                let weights = &mut weights.as_flattened_mut()[..length];
                Softmax::new_mut(weights).dispatch();
                let values = tokens.clone().map(|other| &other[2 * heads + head]);
                output[(start + token) * heads + head] = weighted_sum(weights.iter().zip(values));
            }
        }
        start += length;
    });
}

#[inline(always)]
fn weighted_sum<'a, const N: usize>(rows: impl Iterator<Item = (&'a f32, &'a [f32; N])>) -> [f32; N] {
    let mut sum = [0.0; N];
    for (weight, row) in rows {
        for lane in 0..N {
            sum[lane] += weight * row[lane];
        }
    }
    sum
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
