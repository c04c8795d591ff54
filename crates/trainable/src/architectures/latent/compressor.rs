//! Downsamples a line by the compression factor K, as the input of a discrete bottleneck (Kaiser & Bengio
//! 2018).
//!
//! ```text
//! x   [symbols * K, width]   the padded line after one Transformer layer, so that padding carries content too
//! x   [symbols, width]       non-overlapping convolutions, whose strides are the prime factors of K
//! y   [symbols, size]        a linear layer
//! ```

use gistr_autograd::{Function, Matrix, Tape, Var};

use super::Config;
use crate::architectures::language::{self, Line};
use crate::layers::{Embedding, Linear, StackKind, TransformerStack};
use crate::text::Vocabulary;
use crate::{Builder, Result};

pub(super) struct Compressor {
    stack: TransformerStack,
    /// Each convolution, as a linear layer over a window, with its stride.
    convolutions: Vec<(Linear, usize)>,
    output: Linear,
    num_symbols: usize,
    padded_length: usize,
}

impl Compressor {
    pub fn new(builder: &mut Builder<'_>, config: &Config, output_size: usize) -> Result<Self> {
        let (transformer, width) =
            (language::Config { layers: 1, ..config.transformer.clone() }, config.transformer.width);
        let stack = TransformerStack::new(builder, "compressor", &transformer, StackKind::Encoder)?;
        let (mut convolutions, mut remaining) = (Vec::new(), config.compression_factor);
        while let Some(stride) = (2..=remaining).find(|&stride| remaining.is_multiple_of(stride)) {
            let name = format!("compressor.convolution.{}", convolutions.len());
            convolutions.push((Linear::fan_in_init(builder, &name, stride * width, width)?, stride));
            remaining /= stride;
        }
        builder.init_range = (width as f32).sqrt().recip();
        let output = Linear::without_bias(builder, "compressor.output", width, output_size)?;
        Ok(Self {
            stack,
            convolutions,
            output,
            num_symbols: config.num_symbols,
            padded_length: config.num_symbols * config.compression_factor,
        })
    }

    /// Returns `num_symbols` vectors per line. No gradient flows back into `embedding`.
    pub fn forward(&self, tape: &Tape<'_>, embedding: &Embedding, batch: &[&Line]) -> Var {
        let pad = |line: &&Line| {
            let mut ids = line.ids.clone();
            ids.resize(self.padded_length, Vocabulary::END);
            ids
        };
        let (ids, lengths): (Vec<u32>, _) =
            (batch.iter().flat_map(pad).collect(), vec![self.padded_length; batch.len()]);
        let mut x = self.stack.forward(
            tape,
            embedding.forward(&Tape::inference(tape.parameters), &ids, &lengths),
            &lengths,
            None,
        );
        for (convolution, stride) in &self.convolutions {
            let y = convolution.forward(tape, &tape.reshape(&x, stride * x.columns));
            // Adding the window's mean is a residual connection, which keeps the signal from vanishing.
            let windows: Vec<u32> = (0..x.rows).map(|row| (row / stride) as u32).collect();
            x = tape.add(&tape.apply(Function::Gelu, &y), &tape.segment_mean(&x, &windows, y.rows));
        }
        self.output.forward(tape, &x)
    }

    /// A regularizer against codebook collapse. Early in training the decoder uses the encoder only as a
    /// bias, which would drive all lines to a few codes. So this penalizes the mean of the outputs `x` at
    /// each position, and their covariance's distance from the identity (Bardes et al. 2022).
    pub fn whitening_loss(&self, tape: &Tape<'_>, x: &Var) -> Var {
        let positions: Vec<u32> = (0..x.rows).map(|row| (row % self.num_symbols) as u32).collect();
        let means = tape.gather(&tape.segment_mean(x, &positions, self.num_symbols), &positions);
        let mean_penalty = tape.squared_error(&means, &Matrix::zeros(x.rows, x.columns).into());
        tape.add(&mean_penalty, &tape.whitening_loss(&tape.add(x, &tape.scale(&means, -1.0))))
    }
}
