//! Shortens a line K times, for a learned code (Kaiser & Bengio 2018).
//!
//! ```text
//! x   [symbols * K, width]   the line, padded, through one Transformer layer, so that the padding's codes are used too
//! x   [symbols, width]       convolutions as wide as their strides, which are the prime factors of K
//! y   [symbols, size]        a linear layer
//! ```

use gistr_autograd::{Function, Matrix, Tape, Var};

use super::Config;
use crate::architectures::language::{self, Line};
use crate::layers::{Embedding, Linear, Role, Stack};
use crate::text::Vocabulary;
use crate::{Builder, Result};

pub(super) struct Compressor {
    stack: Stack,
    /// Each with its stride.
    convolutions: Vec<(Linear, usize)>,
    output: Linear,
    symbols: usize,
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
        Ok(Self {
            stack,
            convolutions,
            output,
            symbols: config.symbols,
            padded: config.symbols * config.factor,
        })
    }

    pub fn forward(&self, tape: &Tape<'_>, words: &Embedding, batch: &[&Line]) -> Var {
        let padded = |line: &&Line| {
            let mut ids = line.ids.clone();
            ids.resize(self.padded, Vocabulary::END);
            ids
        };
        let (ids, lengths): (Vec<u32>, _) =
            (batch.iter().flat_map(padded).collect(), vec![self.padded; batch.len()]);
        let mut x = self.stack.forward(
            tape,
            words.forward(&Tape::reading(tape.parameters), &ids, &lengths),
            &lengths,
            None,
        );
        for (convolution, stride) in &self.convolutions {
            let y = convolution.forward(tape, &tape.reshape(&x, stride * x.columns));
            // With the mean of its window beside it, no signal dies on the way down.
            let windows: Vec<u32> = (0..x.rows).map(|row| (row / stride) as u32).collect();
            x = tape.add(&tape.apply(Function::Gelu, &y), &tape.mean_by(&x, &windows, y.rows));
        }
        self.output.forward(tape, &x)
    }

    /// A young decoder wants only a bias of its memory, and would drive all lines to a few codes. So the results `x` pay
    /// for what the lines have in common at each position, and for being correlated or not of size 1 (Bardes et al. 2022).
    pub fn collapse_loss(&self, tape: &Tape<'_>, x: &Var) -> Var {
        let positions: Vec<u32> = (0..x.rows).map(|row| (row % self.symbols) as u32).collect();
        let means = tape.pick(&tape.mean_by(x, &positions, self.symbols), &positions);
        let common = tape.squared_loss(&means, &Matrix::zeros(x.rows, x.columns));
        tape.add(&common, &tape.whiteness_loss(&tape.add(x, &tape.scale(&means, -1.0))))
    }
}
