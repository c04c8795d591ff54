//! A post-norm Transformer encoder layer (Vaswani et al. 2017), laid out as in BERT so that it can load
//! pretrained weights.

use gistr_autograd::{AttentionMask, Function, Tape, Var};
use gistr_pretrained::EncoderSizes;

use super::{LayerNorm, Linear};
use crate::{Builder, Result};

/// A post-norm residual sublayer, `norm(x + output(f(input(x))))`, where `f` is attention or an activation.
struct Sublayer {
    input: Linear,
    output: Linear,
    norm: LayerNorm,
}

impl Sublayer {
    fn forward(&self, tape: &Tape<'_>, x: &Var, dropout: f32, f: impl Fn(&Var) -> Var) -> Var {
        let update = self.output.forward(tape, &f(&self.input.forward(tape, x)));
        self.norm.forward(tape, &tape.add(x, &tape.dropout(&update, dropout)))
    }
}

/// Bidirectional self-attention followed by a feed-forward sublayer.
pub(crate) struct TransformerBlock {
    attention: Sublayer,
    feed_forward: Sublayer,
    heads: usize,
}

impl TransformerBlock {
    pub fn new(builder: &mut Builder<'_>, name: &str, sizes: &EncoderSizes) -> Result<Self> {
        let mut sublayer =
            |part: &str, input_proj_width: usize, output_proj_width: usize| -> Result<Sublayer> {
                Ok(Sublayer {
                    input: Linear::new(
                        builder,
                        &format!("{name}.{part}.input"),
                        sizes.hidden_size,
                        input_proj_width,
                    )?,
                    output: Linear::new(
                        builder,
                        &format!("{name}.{part}.output"),
                        output_proj_width,
                        sizes.hidden_size,
                    )?,
                    norm: LayerNorm::pretrained(builder, &format!("{name}.{part}.norm"), sizes)?,
                })
            };
        let attention = sublayer("attention", 3 * sizes.hidden_size, sizes.hidden_size)?;
        Ok(Self {
            attention,
            feed_forward: sublayer("feed_forward", sizes.intermediate_size, sizes.intermediate_size)?,
            heads: sizes.num_heads,
        })
    }

    /// Maps `[tokens, width]` to `[tokens, width]`. `lengths` gives the number of tokens in each sequence.
    pub fn forward(&self, tape: &Tape<'_>, x: &Var, lengths: &[usize], dropout: f32) -> Var {
        let x = self.attention.forward(tape, x, dropout, |qkv| {
            tape.self_attention(qkv, self.heads, lengths, AttentionMask::Full)
        });
        self.feed_forward.forward(tape, &x, dropout, |hidden| tape.apply(Function::Gelu, hidden))
    }
}
