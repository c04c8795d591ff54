//! Transformer layers that are trained from nothing. Each sublayer's norm comes first (Xiong et al. 2020), which takes
//! a higher rate than the published order does, and so fewer steps.

use gistr_autograd::{Function, Parameters, Routing, Sight, Tape, Var};

use super::priming::Primer;
use super::{Experts, Linear, Norm};
use crate::architectures::language::Config;
use crate::{Builder, Result};

/// What a decoder attends to beside itself: a sequence for each of its own.
pub(crate) struct Memory {
    pub states: Var,
    pub lengths: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub width: usize,
    pub inner: usize,
    pub layers: usize,
    pub heads: usize,
    pub dropout: f32,
    /// How many take the place of the middle layer's feed-forward part, and how many of those a row goes to.
    pub experts: Option<[usize; 2]>,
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
        shape: Shape,
        [entered, left]: [usize; 2],
        copies: bool,
    ) -> Result<Self> {
        Ok(Self {
            norm: Norm::plain(builder, &format!("{name}.norm"), shape.width)?,
            input: Linear::scaled(builder, &format!("{name}.input"), shape.width, entered)?,
            output: linear(copies)(builder, &format!("{name}.output"), left, shape.width)?,
            dropout: shape.dropout,
        })
    }

    fn forward(&self, tape: &Tape<'_>, x: &Var, f: impl FnOnce(&Var) -> Var) -> Var {
        let entered = self.input.forward(tape, &self.norm.forward(tape, x));
        tape.add(x, &tape.dropout(&self.output.forward(tape, &f(&entered)), self.dropout))
    }
}

fn linear(copies: bool) -> fn(&mut Builder<'_>, &str, usize, usize) -> Result<Linear> {
    if copies { Linear::copying } else { Linear::scaled }
}

enum FeedForward {
    Dense(Sublayer),
    Sparse(Experts),
}

struct Layer {
    attention: Sublayer,
    /// With the layer that makes keys and values of the memory.
    cross: Option<(Sublayer, Linear)>,
    feed_forward: FeedForward,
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
    pub heads: usize,
    sight: Sight,
}

/// A row for each of the input's, and which experts they went to.
pub(crate) type Passed = (Var, Option<Routing>);

impl Stack {
    pub fn new(builder: &mut Builder<'_>, name: &str, config: &Config, role: Role) -> Result<Self> {
        let &Config { width, inner, layers, heads, dropout, .. } = config;
        let shape = Shape { width, inner, layers, heads, dropout: dropout as f32, experts: None };
        Self::of(builder, name, shape, role)
    }

    pub fn of(builder: &mut Builder<'_>, name: &str, shape: Shape, role: Role) -> Result<Self> {
        let (width, mut layers) = (shape.width, Vec::new());
        for layer in 0..shape.layers {
            let part = |part: &str| format!("{name}.{layer}.{part}");
            let attention = Sublayer::new(builder, &part("attention"), shape, [3 * width, width], false)?;
            let mut cross = None;
            if let Role::DecoderWithMemory { copies } = role {
                let own = Sublayer::new(builder, &part("cross"), shape, [width; 2], copies)?;
                cross = Some((own, linear(copies)(builder, &part("cross.memory"), width, 2 * width)?));
            }
            let feed_forward = match shape.experts.filter(|_| layer == shape.layers / 2) {
                Some(counts) => FeedForward::Sparse(Experts::new(builder, &part("experts"), shape, counts)?),
                None => FeedForward::Dense(Sublayer::new(
                    builder,
                    &part("feed_forward"),
                    shape,
                    [shape.inner; 2],
                    false,
                )?),
            };
            layers.push(Layer { attention, cross, feed_forward });
        }
        let sight = if role == Role::Encoder { Sight::All } else { Sight::Past };
        Ok(Self {
            layers,
            norm: Norm::plain(builder, &format!("{name}.norm"), width)?,
            heads: shape.heads,
            sight,
        })
    }

    /// `[rows, width]` to the same. `lengths` has each sequence's number of rows.
    pub fn forward(&self, tape: &Tape<'_>, x: Var, lengths: &[usize], memory: Option<&Memory>) -> Var {
        self.pass(tape, x, lengths, memory).0
    }

    pub fn pass(&self, tape: &Tape<'_>, x: Var, lengths: &[usize], memory: Option<&Memory>) -> Passed {
        self.pass_with(tape, x, |layer, entered| match memory.zip(layer.memory) {
            Some((memory, linear)) => {
                let pairs = linear.forward(tape, &memory.states);
                tape.attend_to(entered, &pairs, self.heads, [lengths, &memory.lengths], Sight::All)
            }
            None => tape.attend(entered, self.heads, lengths, self.sight),
        })
    }

    /// With an attention of the caller's. It gets queries, keys and values side by side, or for a memory the queries.
    pub fn pass_with(
        &self,
        tape: &Tape<'_>,
        mut x: Var,
        mut attend: impl FnMut(Site<'_>, &Var) -> Var,
    ) -> Passed {
        let mut routing = None;
        for (index, layer) in self.layers.iter().enumerate() {
            x = layer.attention.forward(tape, &x, |entered| attend(Site { index, memory: None }, entered));
            if let Some((cross, linear)) = &layer.cross {
                x = cross.forward(tape, &x, |queries| attend(Site { index, memory: Some(linear) }, queries));
            }
            x = match &layer.feed_forward {
                FeedForward::Dense(own) => {
                    own.forward(tape, &x, |entered| tape.apply(Function::Gelu, entered))
                }
                FeedForward::Sparse(experts) => {
                    let (y, own) = experts.forward(tape, &x);
                    routing = Some(own);
                    y
                }
            };
        }
        (self.norm.forward(tape, &x), routing)
    }

    fn primer<'a>(&self, parameters: &'a mut Parameters) -> Primer<'a> {
        let width = parameters[self.layers[0].attention.input.weight].shape[1];
        Primer { parameters, width, size: width / self.heads }
    }

    /// In the first layer.
    pub fn prime_to_recall(&self, parameters: &mut Parameters) {
        let (mut primer, Sublayer { input, output, .. }) =
            (self.primer(parameters), &self.layers[0].attention);
        primer.recall([0, 1, 2].map(|part| (input, part * primer.width)), output);
    }

    /// In the last attention to a memory, or without one in the second layer.
    pub fn prime_to_match(&self, parameters: &mut Parameters) {
        let mut primer = self.primer(parameters);
        if let Some((own, memory)) = self.layers.last().and_then(|layer| layer.cross.as_ref()) {
            primer.matching([(&own.input, 0), (memory, 0), (memory, primer.width)], &own.output);
        } else if let Some(Layer { attention: own, .. }) = self.layers.get(1) {
            primer.matching([0, 1, 2].map(|part| (&own.input, part * primer.width)), &own.output);
        }
    }

    /// Each layer's keys and values of a memory.
    pub fn pairs_of(&self, tape: &Tape<'_>, states: &Var) -> impl Iterator<Item = Var> {
        self.layers.iter().flat_map(|layer| &layer.cross).map(|(_, linear)| linear.forward(tape, states))
    }
}

/// Which attention is asked for.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    /// Its layer.
    pub index: usize,
    /// What makes keys and values of the memory, if it is that one.
    pub memory: Option<&'a Linear>,
}
