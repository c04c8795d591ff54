//! What the architectures are made of.

mod embedding;
mod experts;
mod lstm;
mod norm;
mod priming;
mod stack;
mod transformer;

use gistr_autograd::{Pairing, Parameter, Tape, Var};

pub(crate) use embedding::{Embedding, with_positions};
pub(crate) use experts::Experts;
pub(crate) use lstm::{Lstm, State, Timetable};
pub(crate) use norm::Norm;
pub(crate) use stack::{Memory, Passed, Role, Shape, Stack};
pub(crate) use transformer::Block;

use crate::{Builder, Result};

pub(crate) struct Linear {
    /// `[outputs, inputs]`
    pub weight: Parameter,
    pub bias: Option<Parameter>,
}

impl Linear {
    pub fn new(builder: &mut Builder<'_>, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        let plain = Self::without_bias(builder, name, inputs, outputs)?;
        Ok(Self { bias: Some(builder.row(&format!("{name}.bias"), outputs, 0.0)?), ..plain })
    }

    /// With first weights that suit its number of inputs.
    pub fn scaled(builder: &mut Builder<'_>, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        builder.spread = (inputs as f32).sqrt().recip();
        Self::new(builder, name, inputs, outputs)
    }

    /// The same, but its last outputs start near its inputs.
    pub fn copying(builder: &mut Builder<'_>, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        let (spread, first) = ((inputs as f32).sqrt().recip(), outputs - inputs);
        let weight = builder.tensor(&format!("{name}.weight"), [outputs, inputs], |at, random| {
            let noise = spread * (2.0 * random.f32() - 1.0);
            (at / inputs).checked_sub(first).map_or(noise, |row| f32::from(row == at % inputs) + 0.2 * noise)
        })?;
        Ok(Self { weight, bias: Some(builder.row(&format!("{name}.bias"), outputs, 0.0)?) })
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

/// The weights `z` of `z · tanh(query + key)`.
pub(crate) struct Additive(Parameter);

impl Additive {
    pub fn new(builder: &mut Builder<'_>, name: &str, size: usize) -> Result<Self> {
        Ok(Self(builder.weight(name, 1, size)?))
    }

    pub fn scores(&self, tape: &Tape<'_>, queries: &Var, keys: &Var, pairing: &Pairing) -> Var {
        tape.additive_scores(queries, keys, self.0, pairing)
    }
}

#[cfg(test)]
mod tests;
