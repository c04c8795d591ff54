//! T-DMCA (Liu et al. 2018): T-D for long sources. Its layers alternate between local (L) and
//! memory-compressed (M) attention, as in LMLML.
//!
//! ```text
//! L   attention within independent blocks of 256 positions
//! M   attention to slots: the keys and values, downsampled by a convolution of kernel 3 and stride 3
//!
//!     slot           0   1       2       3
//!     positions      0   0 1 2   3 4 5   6 7 8     slot 0 is the first position, uncompressed
//!     visible from   0   3       6       9         which keeps the attention causal
//! ```

use gistr_autograd::{AttentionMask, KvCache, Matrix, Parameter, Tape, Var};

use super::seq2seq::Config;
use super::t_d::{Attention, LayerCache, TD};
use crate::{Builder, Result};

pub(super) fn new(config: &Config, builder: &mut Builder<'_>) -> Result<TD> {
    let attention = |layer: usize| -> Result<Box<dyn Attention>> {
        Ok(match layer % 2 {
            0 => Box::new(LocalAttention { block_size: config.block_size }),
            _ => Box::new(CompressedAttention::new(config, &format!("decoder.{layer}.attention"), builder)?),
        })
    };
    TD::with_attention((0..config.layers).map(attention).collect::<Result<_>>()?, config, builder)
}

struct LocalAttention {
    block_size: usize,
}

impl Attention for LocalAttention {
    fn forward(&self, tape: &Tape<'_>, qkv: &Var, heads: usize, lengths: &[usize]) -> Var {
        let blocks = |&length: &usize| {
            (0..length).step_by(self.block_size).map(move |start| self.block_size.min(length - start))
        };
        tape.self_attention(
            qkv,
            heads,
            &Vec::from_iter(lengths.iter().flat_map(blocks)),
            AttentionMask::Causal,
        )
    }

    fn update_cache(&self, _: &Tape<'_>, cache: &mut LayerCache, position: usize, kv: &[f32]) {
        if position.is_multiple_of(self.block_size) {
            cache.kv_cache = KvCache::default();
        }
        cache.kv_cache.push(kv);
    }
}

struct CompressedAttention {
    /// The convolution kernels for the keys and for the values, each `[width, stride * width]`.
    kernels: [Parameter; 2],
    stride: usize,
    width: usize,
}

impl CompressedAttention {
    fn new(config: &Config, name: &str, builder: &mut Builder<'_>) -> Result<Self> {
        let &Config { stride, width, .. } = config;
        // Each kernel is initialized close to mean pooling.
        let mut kernel = |part: &str| {
            builder.tensor(&format!("{name}.{part}"), [width, stride * width], |index, rng| {
                let noise = 0.4 * (rng.f32() - 0.5) / (width as f32).sqrt();
                (f32::from(index / (stride * width) == index % width) + noise) / stride as f32
            })
        };
        Ok(Self { kernels: [kernel("key_kernel")?, kernel("value_kernel")?], stride, width })
    }

    /// Compresses concatenated keys and values from `[slots * stride, 2 * width]` to `[slots, 2 * width]`.
    /// The windows do not overlap, so the convolution is a linear layer on each flattened window.
    fn compress(&self, tape: &Tape<'_>, kv: &Var) -> Var {
        let [keys, values] = [0, 1].map(|part| {
            let half = tape.columns(kv, part * self.width..(part + 1) * self.width);
            tape.linear(&tape.reshape(&half, self.stride * self.width), self.kernels[part], None)
        });
        tape.concat(&keys, &values)
    }
}

impl Attention for CompressedAttention {
    fn forward(&self, tape: &Tape<'_>, qkv: &Var, heads: usize, lengths: &[usize]) -> Var {
        let (queries, kv) = (tape.columns(qkv, 0..self.width), tape.columns(qkv, self.width..3 * self.width));
        let (mut slots, mut slot_counts, mut start) = (Vec::new(), Vec::new(), 0);
        for &length in lengths {
            // The last window is skipped, because no position comes after it to attend to it.
            let windows = (length - 1) / self.stride;
            let covered = Vec::from_iter(start..start + (windows * self.stride) as u32);
            slots.push(tape.gather(&kv, &[start]));
            slots.extend((windows > 0).then(|| self.compress(tape, &tape.gather(&kv, &covered))));
            slot_counts.push(1 + windows);
            start += length as u32;
        }
        tape.cross_attention(
            &queries,
            &tape.concat_rows(&slots),
            heads,
            [lengths, &slot_counts],
            AttentionMask::Strided(self.stride),
        )
    }

    fn update_cache(&self, tape: &Tape<'_>, cache: &mut LayerCache, position: usize, kv: &[f32]) {
        if position == 0 {
            cache.kv_cache.push(kv);
        } else if position.is_multiple_of(self.stride) {
            cache.kv_cache.push(&self.compress(tape, &Matrix::new(&cache.pending, kv.len()).into()));
            cache.pending.clear();
        }
        cache.pending.extend(kv);
    }
}
