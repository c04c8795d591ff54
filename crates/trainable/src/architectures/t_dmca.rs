//! T-DMCA (Liu et al. 2018): T-D for long sources, with local and memory-compressed attention in turn, as in LMLML.
//!
//! ```text
//! L   attention inside each block of 256 positions
//! M   attention to slots, which a convolution of kernel 3 and stride 3 makes of the keys and of the values
//!
//!     slot       0   1       2       3
//!     is made of 0   0 1 2   3 4 5   6 7 8     slot 0 is the first position as it is
//!     seen from  0   3       6       9         so no position sees a later one
//! ```

use gistr_autograd::{Matrix, Parameter, Past, Sight, Tape, Var};

use super::t_d::{Attention, Kept, TD};
use super::transducer::Config;
use crate::{Builder, Result};

pub(super) fn new(config: &Config, builder: &mut Builder<'_>) -> Result<TD> {
    let attention = |layer: usize| -> Result<Box<dyn Attention>> {
        Ok(match layer % 2 {
            0 => Box::new(Local { block: config.block }),
            _ => Box::new(Compressed::new(config, &format!("decoder.{layer}.attention"), builder)?),
        })
    };
    TD::with((0..config.layers).map(attention).collect::<Result<_>>()?, config, builder)
}

struct Local {
    block: usize,
}

impl Attention for Local {
    fn forward(&self, tape: &Tape<'_>, x: &Var, heads: usize, lengths: &[usize]) -> Var {
        let blocks = |&length: &usize| {
            (0..length).step_by(self.block).map(move |start| self.block.min(length - start))
        };
        tape.attend(x, heads, &Vec::from_iter(lengths.iter().flat_map(blocks)), Sight::Past)
    }

    fn keep(&self, _: &Tape<'_>, kept: &mut Kept, position: usize, pair: &[f32]) {
        if position.is_multiple_of(self.block) {
            kept.past = Past::default();
        }
        kept.past.push(pair);
    }
}

struct Compressed {
    /// Of the keys and of the values, each `[width, stride * width]`.
    kernels: [Parameter; 2],
    stride: usize,
    width: usize,
}

impl Compressed {
    fn new(config: &Config, name: &str, builder: &mut Builder<'_>) -> Result<Self> {
        let &Config { stride, width, .. } = config;
        // Each starts near the mean of its positions.
        let mut kernel = |part: &str| {
            builder.tensor(&format!("{name}.{part}"), [width, stride * width], |at, random| {
                let noise = 0.4 * (random.f32() - 0.5) / (width as f32).sqrt();
                (f32::from(at / (stride * width) == at % width) + noise) / stride as f32
            })
        };
        Ok(Self { kernels: [kernel("key_kernel")?, kernel("value_kernel")?], stride, width })
    }

    /// Keys and values side by side, `[slots * stride, 2 * width]` to `[slots, 2 * width]`. Windows do not overlap, so
    /// the convolution is a linear layer on each window as one row.
    fn compress(&self, tape: &Tape<'_>, pairs: &Var) -> Var {
        let [keys, values] = [0, 1].map(|part| {
            let own = tape.columns(pairs, part * self.width..(part + 1) * self.width);
            tape.linear(&tape.reshape(&own, self.stride * self.width), self.kernels[part], None)
        });
        tape.beside(&keys, &values)
    }
}

impl Attention for Compressed {
    fn forward(&self, tape: &Tape<'_>, x: &Var, heads: usize, lengths: &[usize]) -> Var {
        let (queries, pairs) = (tape.columns(x, 0..self.width), tape.columns(x, self.width..3 * self.width));
        let (mut slots, mut counts, mut start) = (Vec::new(), Vec::new(), 0);
        for &length in lengths {
            // Only the windows that some position sees.
            let windows = (length - 1) / self.stride;
            let covered = Vec::from_iter(start..start + (windows * self.stride) as u32);
            slots.push(tape.pick(&pairs, &[start]));
            slots.extend((windows > 0).then(|| self.compress(tape, &tape.pick(&pairs, &covered))));
            counts.push(1 + windows);
            start += length as u32;
        }
        tape.attend_to(&queries, &tape.stack(&slots), heads, [lengths, &counts], Sight::Strided(self.stride))
    }

    fn keep(&self, tape: &Tape<'_>, kept: &mut Kept, position: usize, pair: &[f32]) {
        if position == 0 {
            kept.past.push(pair);
        } else if position.is_multiple_of(self.stride) {
            kept.past.push(&self.compress(tape, &Matrix::new(&kept.waiting, pair.len()).into()));
            kept.waiting.clear();
        }
        kept.waiting.extend(pair);
    }
}
