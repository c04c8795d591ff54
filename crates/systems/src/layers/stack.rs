//! Transformer layers that are trained from nothing. Each sublayer's norm comes first (Xiong et al. 2020), which takes
//! a higher rate than the published order does, and so fewer steps.

use gistr_tape::{Function, Sight, Tape, Var};

use super::{Linear, Norm};
use crate::architectures::language::Config;
use crate::{Builder, Result};

/// What a decoder attends to beside itself: a sequence for each of its own.
pub(crate) struct Memory {
    pub states: Var,
    pub lengths: Vec<usize>,
}

/// `x + output(f(input(norm(x))))`
struct Sublayer {
    norm: Norm,
    input: Linear,
    output: Linear,
    dropout: f32,
}

impl Sublayer {
    fn new(
        builder: &mut Builder<'_>,
        name: &str,
        config: &Config,
        [entered, left]: [usize; 2],
    ) -> Result<Self> {
        Ok(Self {
            norm: Norm::plain(builder, &format!("{name}.norm"), config.width)?,
            input: Linear::scaled(builder, &format!("{name}.input"), config.width, entered)?,
            output: Linear::scaled(builder, &format!("{name}.output"), left, config.width)?,
            dropout: config.dropout as f32,
        })
    }

    fn forward(&self, tape: &Tape<'_>, x: &Var, f: impl FnOnce(&Var) -> Var) -> Var {
        let entered = self.input.forward(tape, &self.norm.forward(tape, x));
        tape.add(x, &tape.dropout(&self.output.forward(tape, &f(&entered)), self.dropout))
    }
}

struct Layer {
    attention: Sublayer,
    /// With the layer that makes keys and values of the memory.
    cross: Option<(Sublayer, Linear)>,
    feed_forward: Sublayer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Encoder,
    Decoder,
    /// One that `copies` starts by passing on what it attends to (Trockman & Kolter 2023), and so learns far sooner to
    /// write its memory's words.
    DecoderWithMemory {
        copies: bool,
    },
}

pub(crate) struct Stack {
    layers: Vec<Layer>,
    norm: Norm,
    heads: usize,
    sight: Sight,
}

impl Stack {
    pub fn new(builder: &mut Builder<'_>, name: &str, config: &Config, role: Role) -> Result<Self> {
        let (width, mut layers) = (config.width, Vec::new());
        for layer in 0..config.layers {
            let part = |part: &str| format!("{name}.{layer}.{part}");
            let attention = Sublayer::new(builder, &part("attention"), config, [3 * width, width])?;
            let mut cross = None;
            if let Role::DecoderWithMemory { copies } = role {
                let linear = if copies { Linear::copying } else { Linear::scaled };
                let own = Sublayer {
                    norm: Norm::plain(builder, &part("cross.norm"), width)?,
                    input: Linear::scaled(builder, &part("cross.input"), width, width)?,
                    output: linear(builder, &part("cross.output"), width, width)?,
                    dropout: config.dropout as f32,
                };
                cross = Some((own, linear(builder, &part("cross.memory"), width, 2 * width)?));
            }
            let feed_forward = Sublayer::new(builder, &part("feed_forward"), config, [config.inner; 2])?;
            layers.push(Layer { attention, cross, feed_forward });
        }
        let sight = if role == Role::Encoder { Sight::All } else { Sight::Past };
        Ok(Self {
            layers,
            norm: Norm::plain(builder, &format!("{name}.norm"), width)?,
            heads: config.heads,
            sight,
        })
    }

    /// `[rows, width]` to the same. `lengths` has each sequence's number of rows.
    pub fn forward(&self, tape: &Tape<'_>, mut x: Var, lengths: &[usize], memory: Option<&Memory>) -> Var {
        for layer in &self.layers {
            x = layer
                .attention
                .forward(tape, &x, |entered| tape.attend(entered, self.heads, lengths, self.sight));
            if let Some(((cross, of_memory), memory)) = layer.cross.as_ref().zip(memory) {
                let keys = of_memory.forward(tape, &memory.states);
                x = cross.forward(tape, &x, |queries| {
                    tape.attend_to(queries, &keys, self.heads, [lengths, &memory.lengths])
                });
            }
            x = layer.feed_forward.forward(tape, &x, |entered| tape.apply(Function::Gelu, entered));
        }
        self.norm.forward(tape, &x)
    }
}
