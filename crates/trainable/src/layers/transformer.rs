//! A Transformer layer (Vaswani et al. 2017), with a norm after each sublayer, as in BERT.

use gistr_autograd::{Function, Sight, Tape, Var};
use gistr_pretrained::EncoderSizes;

use super::{Linear, Norm};
use crate::{Builder, Result};

/// `norm(x + output(f(input(x))))`
struct Sublayer {
    input: Linear,
    output: Linear,
    norm: Norm,
}

impl Sublayer {
    fn forward(&self, tape: &Tape<'_>, x: &Var, dropout: f32, f: impl Fn(&Var) -> Var) -> Var {
        let change = self.output.forward(tape, &f(&self.input.forward(tape, x)));
        self.norm.forward(tape, &tape.add(x, &tape.dropout(&change, dropout)))
    }
}

pub(crate) struct Block {
    attention: Sublayer,
    feed_forward: Sublayer,
    heads: usize,
}

impl Block {
    pub fn new(builder: &mut Builder<'_>, name: &str, sizes: &EncoderSizes) -> Result<Self> {
        let mut sublayer = |part: &str, entered: usize, left: usize| -> Result<Sublayer> {
            Ok(Sublayer {
                input: Linear::new(builder, &format!("{name}.{part}.input"), sizes.width, entered)?,
                output: Linear::new(builder, &format!("{name}.{part}.output"), left, sizes.width)?,
                norm: Norm::new(builder, &format!("{name}.{part}.norm"), sizes)?,
            })
        };
        let attention = sublayer("attention", 3 * sizes.width, sizes.width)?;
        Ok(Self {
            attention,
            feed_forward: sublayer("feed_forward", sizes.inner, sizes.inner)?,
            heads: sizes.heads,
        })
    }

    /// `[rows, width]` to the same. `lengths` has each sequence's number of rows.
    pub fn forward(&self, tape: &Tape<'_>, x: &Var, lengths: &[usize], dropout: f32) -> Var {
        let x = self
            .attention
            .forward(tape, x, dropout, |entered| tape.attend(entered, self.heads, lengths, Sight::All));
        self.feed_forward.forward(tape, &x, dropout, |entered| tape.apply(Function::Gelu, entered))
    }
}
