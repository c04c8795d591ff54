//! Shortens a line K times, for a learned code (Kaiser & Bengio 2018).
//!
//! ```text
//! x   [symbols * K, width]   the line, padded, through one Transformer layer, so that the padding's codes are used too
//! x   [symbols, width]       convolutions as wide as their strides, which are the prime factors of K
//! y   [symbols, size]        a linear layer, less its moving mean at that position
//! ```

use gistr_tape::{Function, Matrix, Parameter, Tape, Var};

use super::Config;
use crate::architectures::language::{self, Line};
use crate::layers::{Embedding, Linear, Role, Stack};
use crate::text::Vocabulary;
use crate::{Builder, Result};

const INERTIA: f32 = 0.9;

pub(super) struct Compressor {
    stack: Stack,
    /// Each with its stride.
    convolutions: Vec<(Linear, usize)>,
    output: Linear,
    /// `[symbols, size + 1]`: the sum of a step's results at each position, and their number.
    sums: Parameter,
    padded: usize,
}

impl Compressor {
    pub fn new(builder: &mut Builder<'_>, config: &Config, size: usize) -> Result<Self> {
        let (shape, width) = (language::Config { layers: 1, ..config.shape.clone() }, config.shape.width);
        let stack = Stack::new(builder, "compressor", &shape, Role::Encoder)?;
        let (mut convolutions, mut left) = (Vec::new(), config.factor);
        while let Some(stride) = (2..=left).find(|&stride| left.is_multiple_of(stride)) {
            let name = format!("compressor.convolution.{}", convolutions.len());
            convolutions.push((Linear::scaled(builder, &name, stride * width, width)?, stride));
            left /= stride;
        }
        builder.spread = (width as f32).sqrt().recip();
        let output = Linear::without_bias(builder, "compressor.output", width, size)?;
        let sums = builder.average("compressor.sums", [config.symbols, size + 1], INERTIA)?;
        Ok(Self { stack, convolutions, output, sums, padded: config.symbols * config.factor })
    }

    pub fn forward(&self, tape: &Tape<'_>, words: &Embedding, batch: &[&Line]) -> Var {
        let padded = |line: &&Line| {
            let mut ids = line.ids.clone();
            ids.resize(self.padded, Vocabulary::END);
            ids
        };
        let (ids, lengths): (Vec<u32>, _) = (batch.iter().flat_map(padded).collect(), vec![self.padded; batch.len()]);
        let mut x = self.stack.forward(tape, words.forward(tape, &ids, &lengths), &lengths, None);
        for (convolution, stride) in &self.convolutions {
            let y = convolution.forward(tape, &tape.reshape(&x, stride * x.columns));
            // With the mean of its window beside it, no signal dies on the way down.
            let windows: Vec<u32> = (0..x.rows).map(|row| (row / stride) as u32).collect();
            x = tape.add(&tape.apply(Function::Gelu, &y), &tape.mean_by(&x, &windows, y.rows));
        }
        self.centred(tape, &self.output.forward(tape, &x))
    }

    /// A young decoder wants only a bias of its memory, and would drive every line to one code. So what the lines have in
    /// common is taken away: going forward by a moving mean, and going back by the batch's own (Ioffe 2017).
    fn centred(&self, tape: &Tape<'_>, x: &Var) -> Var {
        let (sums, size) = (&tape.parameters[self.sums], x.columns);
        let positions: Vec<u32> = (0..x.rows).map(|row| (row % sums.shape[0]) as u32).collect();
        tape.tally(self.sums, &positions, super::with_counts(x));
        let mut values = Matrix::clone(x);
        for (row, sums) in values.chunks_mut(size).zip(sums.values().chunks(size + 1).cycle()) {
            row.iter_mut().zip(sums).for_each(|(value, sum)| *value -= sum / sums[size].max(f32::MIN_POSITIVE));
        }
        let means = tape.pick(&tape.mean_by(x, &positions, sums.shape[0]), &positions);
        tape.stand_in(&tape.add(x, &tape.scale(&means, -1.0)), values)
    }
}
