//! A stack of Transformer layers that is trained from scratch. It is pre-norm (Xiong et al. 2020), which
//! tolerates a higher learning rate than the published post-norm order and so needs fewer steps.

use gistr_autograd::{AttentionMask, Function, Parameters, Routing, Tape, Var};

use super::induction::InductionInit;
use super::{LayerNorm, Linear, MixtureOfExperts};
use crate::architectures::language::Config;
use crate::{Builder, Result};

/// The encoder's output, which a decoder cross-attends to. It has one sequence per decoder sequence.
pub(crate) struct EncoderMemory {
    pub states: Var,
    pub lengths: Vec<usize>,
}

/// The hyperparameters of a [`TransformerStack`].
#[derive(Clone, Copy)]
pub(crate) struct StackConfig {
    pub width: usize,
    pub ffn_width: usize,
    pub layers: usize,
    pub heads: usize,
    pub dropout: f32,
    /// `[num_experts, top_k]` of a mixture of experts that replaces the middle layer's feed-forward sublayer.
    pub experts: Option<[usize; 2]>,
}

/// A pre-norm residual sublayer, `x + output(f(input(norm(x))))`, where `f` is attention or an activation.
struct Sublayer {
    norm: LayerNorm,
    input: Linear,
    output: Linear,
    dropout: f32,
}

impl Sublayer {
    fn new(
        builder: &mut Builder<'_>,
        name: &str,
        config: StackConfig,
        [input_proj_width, output_proj_width]: [usize; 2],
        identity_init: bool,
    ) -> Result<Self> {
        Ok(Self {
            norm: LayerNorm::new(builder, &format!("{name}.norm"), config.width)?,
            input: Linear::fan_in_init(builder, &format!("{name}.input"), config.width, input_proj_width)?,
            output: linear_initializer(identity_init)(
                builder,
                &format!("{name}.output"),
                output_proj_width,
                config.width,
            )?,
            dropout: config.dropout,
        })
    }

    fn forward(&self, tape: &Tape<'_>, x: &Var, f: impl FnOnce(&Var) -> Var) -> Var {
        let projected = self.input.forward(tape, &self.norm.forward(tape, x));
        tape.add(x, &tape.dropout(&self.output.forward(tape, &f(&projected)), self.dropout))
    }
}

fn linear_initializer(identity_init: bool) -> fn(&mut Builder<'_>, &str, usize, usize) -> Result<Linear> {
    if identity_init { Linear::identity_init } else { Linear::fan_in_init }
}

enum FeedForward {
    Dense(Sublayer),
    Sparse(MixtureOfExperts),
}

struct Layer {
    attention: Sublayer,
    /// Cross-attention, with the layer that projects the encoder's output to keys and values.
    cross_attention: Option<(Sublayer, Linear)>,
    feed_forward: FeedForward,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StackKind {
    /// Bidirectional self-attention.
    Encoder,
    /// Causal self-attention.
    Decoder,
    /// Causal self-attention and cross-attention. With `identity_init`, the value and output projections of
    /// cross-attention start near the identity (Trockman & Kolter 2023), so the decoder learns far sooner to
    /// copy words from its source.
    DecoderWithCrossAttention { identity_init: bool },
}

/// Transformer layers followed by a final layer norm.
pub(crate) struct TransformerStack {
    layers: Vec<Layer>,
    norm: LayerNorm,
    pub heads: usize,
    mask: AttentionMask,
}

/// One hidden state per input token, and the tokens' routing if there is a mixture of experts.
pub(crate) type StackOutput = (Var, Option<Routing>);

impl TransformerStack {
    pub fn new(builder: &mut Builder<'_>, name: &str, config: &Config, kind: StackKind) -> Result<Self> {
        let &Config { width, ffn_width, layers, heads, dropout, .. } = config;
        let sizes = StackConfig { width, ffn_width, layers, heads, dropout: dropout as f32, experts: None };
        Self::from_config(builder, name, sizes, kind)
    }

    pub fn from_config(
        builder: &mut Builder<'_>,
        name: &str,
        config: StackConfig,
        kind: StackKind,
    ) -> Result<Self> {
        let (width, mut layers) = (config.width, Vec::new());
        for layer in 0..config.layers {
            let part = |part: &str| format!("{name}.{layer}.{part}");
            let attention = Sublayer::new(builder, &part("attention"), config, [3 * width, width], false)?;
            let mut cross_attention = None;
            if let StackKind::DecoderWithCrossAttention { identity_init } = kind {
                let sublayer = Sublayer::new(builder, &part("cross"), config, [width; 2], identity_init)?;
                cross_attention = Some((
                    sublayer,
                    linear_initializer(identity_init)(builder, &part("cross.memory"), width, 2 * width)?,
                ));
            }
            let feed_forward = match config.experts.filter(|_| layer == config.layers / 2) {
                Some(counts) => {
                    FeedForward::Sparse(MixtureOfExperts::new(builder, &part("experts"), config, counts)?)
                }
                None => FeedForward::Dense(Sublayer::new(
                    builder,
                    &part("feed_forward"),
                    config,
                    [config.ffn_width; 2],
                    false,
                )?),
            };
            layers.push(Layer { attention, cross_attention, feed_forward });
        }
        let mask = if kind == StackKind::Encoder { AttentionMask::Full } else { AttentionMask::Causal };
        Ok(Self {
            layers,
            norm: LayerNorm::new(builder, &format!("{name}.norm"), width)?,
            heads: config.heads,
            mask,
        })
    }

    /// Maps `[tokens, width]` to `[tokens, width]`. `lengths` gives the number of tokens in each sequence.
    pub fn forward(&self, tape: &Tape<'_>, x: Var, lengths: &[usize], memory: Option<&EncoderMemory>) -> Var {
        self.forward_with_routing(tape, x, lengths, memory).0
    }

    /// Like [`Self::forward`], but also returns the routing.
    pub fn forward_with_routing(
        &self,
        tape: &Tape<'_>,
        x: Var,
        lengths: &[usize],
        memory: Option<&EncoderMemory>,
    ) -> StackOutput {
        self.forward_with_attention(tape, x, |site, projected| match memory.zip(site.memory_proj) {
            Some((memory, kv_proj)) => {
                let kv = kv_proj.forward(tape, &memory.states);
                tape.cross_attention(
                    projected,
                    &kv,
                    self.heads,
                    [lengths, &memory.lengths],
                    AttentionMask::Full,
                )
            }
            None => tape.self_attention(projected, self.heads, lengths, self.mask),
        })
    }

    /// Runs the layers with the caller's attention function, such as one that uses a KV cache. `attend`
    /// receives the concatenated queries, keys and values for self-attention, and only the queries for
    /// cross-attention.
    pub fn forward_with_attention(
        &self,
        tape: &Tape<'_>,
        mut x: Var,
        mut attend: impl FnMut(AttentionSite<'_>, &Var) -> Var,
    ) -> StackOutput {
        let mut routing = None;
        for (layer_index, layer) in self.layers.iter().enumerate() {
            x = layer
                .attention
                .forward(tape, &x, |qkv| attend(AttentionSite { layer_index, memory_proj: None }, qkv));
            if let Some((cross_attention, kv_proj)) = &layer.cross_attention {
                x = cross_attention.forward(tape, &x, |queries| {
                    attend(AttentionSite { layer_index, memory_proj: Some(kv_proj) }, queries)
                });
            }
            x = match &layer.feed_forward {
                FeedForward::Dense(sublayer) => {
                    sublayer.forward(tape, &x, |hidden| tape.apply(Function::Gelu, hidden))
                }
                FeedForward::Sparse(experts) => {
                    let (y, layer_routing) = experts.forward(tape, &x);
                    routing = Some(layer_routing);
                    y
                }
            };
        }
        (self.norm.forward(tape, &x), routing)
    }

    fn induction_init<'a>(&self, parameters: &'a mut Parameters) -> InductionInit<'a> {
        let width = parameters[self.layers[0].attention.input.weight].shape[1];
        InductionInit { parameters, width, head_dim: width / self.heads }
    }

    /// Initializes a previous-token head in the first layer.
    pub fn init_previous_token_head(&self, parameters: &mut Parameters) {
        let (mut init, Sublayer { input, output, .. }) =
            (self.induction_init(parameters), &self.layers[0].attention);
        init.previous_token_head([0, 1, 2].map(|part| (input, part * init.width)), output);
    }

    /// Initializes matching heads in the last cross-attention, or, without one, in the second layer's
    /// self-attention.
    pub fn init_matching_heads(&self, parameters: &mut Parameters) {
        let mut init = self.induction_init(parameters);
        if let Some((sublayer, kv_proj)) = self.layers.last().and_then(|layer| layer.cross_attention.as_ref())
        {
            init.matching_heads(
                [(&sublayer.input, 0), (kv_proj, 0), (kv_proj, init.width)],
                &sublayer.output,
            );
        } else if let Some(Layer { attention: sublayer, .. }) = self.layers.get(1) {
            init.matching_heads([0, 1, 2].map(|part| (&sublayer.input, part * init.width)), &sublayer.output);
        }
    }

    pub fn num_layers(&self) -> usize {
        self.layers.len()
    }

    /// Projects the encoder's hidden states to each layer's concatenated keys and values.
    pub fn cross_attention_kv(&self, tape: &Tape<'_>, states: &Var) -> impl Iterator<Item = Var> {
        self.layers
            .iter()
            .flat_map(|layer| &layer.cross_attention)
            .map(|(_, kv_proj)| kv_proj.forward(tape, states))
    }
}

/// Identifies the attention sublayer that a callback is computing.
#[derive(Clone, Copy)]
pub(crate) struct AttentionSite<'a> {
    /// The index of its layer.
    pub layer_index: usize,
    /// For cross-attention, the projection of the encoder's output to keys and values. `None` for
    /// self-attention.
    pub memory_proj: Option<&'a Linear>,
}
