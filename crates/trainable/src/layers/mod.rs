//! The layers that the architectures are built from.
//!
//! A batch is never padded. Its sequences are concatenated into one `[tokens, width]` matrix, and a `lengths`
//! slice gives the number of rows in each.

mod decoding;
mod embedding;
mod experts;
mod induction;
mod lstm;
mod norm;
mod stack;
mod transformer;

use gistr_autograd::{KeyRanges, Parameter, Tape, Var};

pub use decoding::DecodeStep;
pub(crate) use embedding::{Embedding, add_positional_encoding};
pub(crate) use experts::MixtureOfExperts;
pub(crate) use lstm::{Lstm, LstmState, PackedSequence};
pub(crate) use norm::LayerNorm;
pub(crate) use stack::{EncoderMemory, StackConfig, StackKind, StackOutput, TransformerStack};
pub(crate) use transformer::TransformerBlock;

use crate::{Builder, Result};

/// A fully connected layer.
pub(crate) struct Linear {
    /// `[outputs, inputs]`
    pub weight: Parameter,
    pub bias: Option<Parameter>,
}

impl Linear {
    /// Initializes the weight within the builder's current `init_range`, and the bias to 0.
    pub fn new(builder: &mut Builder<'_>, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        let unbiased = Self::without_bias(builder, name, inputs, outputs)?;
        Ok(Self { bias: Some(builder.constant_row(&format!("{name}.bias"), outputs, 0.0)?), ..unbiased })
    }

    /// Initializes the weight within `1 / sqrt(inputs)`. That range stays set on the builder.
    pub fn fan_in_init(builder: &mut Builder<'_>, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        builder.init_range = (inputs as f32).sqrt().recip();
        Self::new(builder, name, inputs, outputs)
    }

    /// Like [`Self::fan_in_init`], but the last `inputs` rows of the weight start near the identity.
    pub fn identity_init(
        builder: &mut Builder<'_>,
        name: &str,
        inputs: usize,
        outputs: usize,
    ) -> Result<Self> {
        let (init_range, first_identity_row) = ((inputs as f32).sqrt().recip(), outputs - inputs);
        let weight = builder.tensor(&format!("{name}.weight"), [outputs, inputs], |index, rng| {
            let noise = init_range * (2.0 * rng.f32() - 1.0);
            (index / inputs)
                .checked_sub(first_identity_row)
                .map_or(noise, |row| f32::from(row == index % inputs) + 0.2 * noise)
        })?;
        Ok(Self { weight, bias: Some(builder.constant_row(&format!("{name}.bias"), outputs, 0.0)?) })
    }

    pub fn without_bias(
        builder: &mut Builder<'_>,
        name: &str,
        inputs: usize,
        outputs: usize,
    ) -> Result<Self> {
        Ok(Self { weight: builder.weight(&format!("{name}.weight"), outputs, inputs)?, bias: None })
    }

    pub fn forward(&self, tape: &Tape<'_>, x: &Var) -> Var {
        tape.linear(x, self.weight, self.bias)
    }
}

/// Additive attention (Bahdanau et al. 2015). It holds the vector `z` of the score `z · tanh(query + key)`.
pub(crate) struct AdditiveAttention(Parameter);

impl AdditiveAttention {
    pub fn new(builder: &mut Builder<'_>, name: &str, size: usize) -> Result<Self> {
        Ok(Self(builder.weight(name, 1, size)?))
    }

    /// Scores each query against the keys in its range.
    pub fn scores(&self, tape: &Tape<'_>, queries: &Var, keys: &Var, key_ranges: &KeyRanges) -> Var {
        tape.additive_scores(queries, keys, self.0, key_ranges)
    }
}

#[cfg(test)]
mod tests;
