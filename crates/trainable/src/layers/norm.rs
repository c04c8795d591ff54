//! Layer norm, with its gain and bias.

use gistr_autograd::{Parameter, Tape, Var};
use gistr_pretrained::EncoderSizes;

use crate::{Builder, Result};

pub(crate) struct Norm {
    gain: Parameter,
    bias: Parameter,
    epsilon: f32,
}

impl Norm {
    /// As a pretrained model has it.
    pub fn new(builder: &mut Builder<'_>, name: &str, sizes: &EncoderSizes) -> Result<Self> {
        Ok(Self { epsilon: sizes.epsilon as f32, ..Self::plain(builder, name, sizes.width)? })
    }

    pub fn plain(builder: &mut Builder<'_>, name: &str, width: usize) -> Result<Self> {
        let gain = builder.row(&format!("{name}.weight"), width, 1.0)?;
        Ok(Self { gain, bias: builder.row(&format!("{name}.bias"), width, 0.0)?, epsilon: 1e-5 })
    }

    pub fn forward(&self, tape: &Tape<'_>, x: &Var) -> Var {
        tape.norm(x, self.gain, self.bias, self.epsilon)
    }
}
