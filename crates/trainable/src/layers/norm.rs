//! Layer normalization with a learned gain and bias.

use gistr_autograd::{Parameter, Tape, Var};
use gistr_pretrained::EncoderSizes;

use crate::{Builder, Result};

pub(crate) struct LayerNorm {
    gain: Parameter,
    bias: Parameter,
    epsilon: f32,
}

impl LayerNorm {
    /// Uses the width and epsilon of a pretrained model.
    pub fn pretrained(builder: &mut Builder<'_>, name: &str, sizes: &EncoderSizes) -> Result<Self> {
        Ok(Self { epsilon: sizes.layer_norm_eps as f32, ..Self::new(builder, name, sizes.hidden_size)? })
    }

    pub fn new(builder: &mut Builder<'_>, name: &str, width: usize) -> Result<Self> {
        let gain = builder.constant_row(&format!("{name}.weight"), width, 1.0)?;
        Ok(Self { gain, bias: builder.constant_row(&format!("{name}.bias"), width, 0.0)?, epsilon: 1e-5 })
    }

    pub fn forward(&self, tape: &Tape<'_>, x: &Var) -> Var {
        tape.layer_norm(x, self.gain, self.bias, self.epsilon)
    }
}
