//! One Transformer layer. The architectures differ only in which of its parts they have.

use candle_core::{Result, Tensor};
use gistr_kernels::{Activation, Attention, Finish, Linear, Memory, Norm, Rotary};

pub(crate) struct Block {
    /// Its input layer gives queries, keys and values side by side.
    pub attention: Sublayer,
    /// Attention over an encoder's output. Its input layer gives queries; the other, keys and values.
    pub cross: Option<(Sublayer, Linear)>,
    pub feed_forward: Sublayer,
    /// If there is one, the activation is of this, and multiplies the feed-forward's input layer.
    pub gate: Option<Linear>,
}

/// `x + output(f(input(x)))`, with a norm before `input` or after the sum.
pub(crate) struct Sublayer {
    pub norm: Norm,
    pub input: Linear,
    pub output: Linear,
}

/// What all of a stack's layers share.
pub(crate) struct Design {
    pub attention: Attention,
    pub activation: Activation,
    pub is_norm_first: bool,
}

/// What the rows of one call attend to.
pub(crate) struct Sight<'a> {
    /// Each sequence's number of rows.
    pub lengths: &'a [usize],
    /// Each sequence's earlier rows in this layer, if they are kept.
    pub memories: Option<Vec<&'a mut Memory>>,
    /// The encoder's output, as [`Block::remember_source`] gave it.
    pub source: Option<&'a Memory>,
    pub rotary: Option<&'a Rotary>,
    /// The only rows whose results are needed, and how many of them each sequence has.
    pub wanted: Option<(&'a Tensor, &'a [usize])>,
}

impl Design {
    fn cross_attention(&self) -> Attention {
        Attention { is_causal: false, bias: None, backend: self.attention.backend.clone(), ..self.attention }
    }
}

impl Sublayer {
    fn enter(&self, design: &Design, x: &Tensor) -> Result<Tensor> {
        if design.is_norm_first { self.norm.forward(x) } else { Ok(x.clone()) }
    }

    fn leave(&self, design: &Design, inner: &Tensor, x: &Tensor) -> Result<Tensor> {
        let sum = self.output.forward_then(inner, Finish { plus: Some(x), ..Finish::default() })?;
        if design.is_norm_first { Ok(sum) } else { self.norm.forward(&sum) }
    }
}

impl Block {
    /// `[rows, width]` to `[wanted rows, width]`.
    pub fn forward(&self, design: &Design, x: &Tensor, sight: Sight<'_>) -> Result<Tensor> {
        let source = sight.source;
        let mut x = self.attend(design, x, sight)?;
        if let Some(((cross, _), source)) = self.cross.as_ref().zip(source) {
            let queries = cross.input.forward(&cross.enter(design, &x)?)?;
            // The sequences are guesses at one text, so they share its source.
            let attended = design.cross_attention().over(&queries, &[(x.dim(0)?, source)])?;
            x = cross.leave(design, &attended, &x)?;
        }
        let entered = self.feed_forward.enter(design, &x)?;
        let activated = Finish { activation: Some(design.activation), ..Finish::default() };
        let gate = self.gate.as_ref().map(|gate| gate.forward_then(&entered, activated)).transpose()?;
        let finish =
            gate.as_ref().map_or(activated, |gate| Finish { times: Some(gate), ..Finish::default() });
        self.feed_forward.leave(design, &self.feed_forward.input.forward_then(&entered, finish)?, &x)
    }

    fn attend(&self, design: &Design, x: &Tensor, sight: Sight<'_>) -> Result<Tensor> {
        let attention = &design.attention;
        let (wide, narrow) = (attention.heads * attention.size, attention.key_heads * attention.size);
        let all = self.attention.input.forward(&self.attention.enter(design, x)?)?;
        let values = all.narrow(1, wide + narrow, narrow)?;
        let turned = sight
            .rotary
            .map_or_else(|| Ok(all.clone()), |rotary| rotary.apply(&all.narrow(1, 0, wide + narrow)?))?;
        let keys = turned.narrow(1, wide, narrow)?;
        let (x, turned, counts) = match sight.wanted {
            Some((rows, counts)) => (x.index_select(rows, 0)?, turned.index_select(rows, 0)?, counts),
            None => (x.clone(), turned, sight.lengths),
        };
        let (queries, counts) = (turned.narrow(1, 0, wide)?, counts.iter().copied());
        let attended = if let Some(mut memories) = sight.memories {
            let mut start = 0;
            for (memory, &length) in memories.iter_mut().zip(sight.lengths) {
                attention.remember(
                    memory,
                    &keys.narrow(0, start, length)?,
                    &values.narrow(0, start, length)?,
                )?;
                start += length;
            }
            attention
                .over(&queries, &counts.zip(memories.iter().map(|memory| &**memory)).collect::<Vec<_>>())?
        } else {
            attention.within(
                &queries,
                &keys,
                &values,
                &counts.zip(sight.lengths.iter().copied()).collect::<Vec<_>>(),
            )?
        };
        self.attention.leave(design, &attended, &x)
    }

    /// The keys and values of an encoder's output, made once for all steps of decoding.
    pub fn remember_source(&self, design: &Design, encoded: &Tensor) -> Result<Memory> {
        let mut memory = Memory::default();
        if let Some((_, layer)) = &self.cross {
            let (both, half) = (layer.forward(encoded)?, layer.outputs() / 2);
            design.cross_attention().remember(
                &mut memory,
                &both.narrow(1, 0, half)?,
                &both.narrow(1, half, half)?,
            )?;
        }
        Ok(memory)
    }
}
