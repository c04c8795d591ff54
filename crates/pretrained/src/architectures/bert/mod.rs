//! BERT (Devlin et al. 2019): learned positions, attention both ways, and a norm after each sublayer.
//! DistilBERT (Sanh et al. 2019) and RoBERTa (Liu et al. 2019) are the same under other names.

mod weights;

use candle_core::Tensor;
use gistr_kernels::{Activation, Backend, Finish, Linear, Norm};
use serde::Deserialize;

pub use self::weights::{EncoderSizes, EncoderWeights};
use super::{Family, Size, activation, attention, is_tied, require};
use crate::block::{Block, Design, Sublayer};
use crate::stack::{Positions, Sequence, Stack};
use crate::weights::Weights;
use crate::{Checkpoint, Error, Result, Role, Runtime};

#[derive(Deserialize)]
struct Config {
    vocab_size: Size,
    max_position_embeddings: Size,
    #[serde(alias = "dim")]
    hidden_size: Size,
    #[serde(alias = "hidden_dim")]
    intermediate_size: Size,
    #[serde(alias = "n_layers")]
    num_hidden_layers: Size,
    #[serde(alias = "n_heads")]
    num_attention_heads: Size,
    #[serde(alias = "activation")]
    hidden_act: Option<String>,
    type_vocab_size: Option<Size>,
    layer_norm_eps: Option<f64>,
    pad_token_id: Option<u32>,
}

struct Names {
    layers: &'static str,
    projections: [&'static str; 3],
    /// The output layer and the norm.
    attention: [&'static str; 2],
    /// The input layer, the output layer and the norm.
    feed_forward: [&'static str; 3],
    /// The layer, the norm, and the vocabulary's weight and bias.
    masked: [&'static str; 4],
    /// The layer, its activation, and the labels' layer.
    pair: (&'static str, Activation, &'static str),
}

const BERT: Names = Names {
    layers: "encoder.layer",
    projections: ["attention.self.query", "attention.self.key", "attention.self.value"],
    attention: ["attention.output.dense", "attention.output.LayerNorm"],
    feed_forward: ["intermediate.dense", "output.dense", "output.LayerNorm"],
    masked: [
        "cls.predictions.transform.dense",
        "cls.predictions.transform.LayerNorm",
        "cls.predictions.decoder.weight",
        "cls.predictions.bias",
    ],
    pair: ("pooler.dense", Activation::Tanh, "classifier"),
};

const DISTILBERT: Names = Names {
    layers: "transformer.layer",
    projections: ["attention.q_lin", "attention.k_lin", "attention.v_lin"],
    attention: ["attention.out_lin", "sa_layer_norm"],
    feed_forward: ["ffn.lin1", "ffn.lin2", "output_layer_norm"],
    masked: ["vocab_transform", "vocab_layer_norm", "vocab_projector.weight", "vocab_projector.bias"],
    pair: ("pre_classifier", Activation::Relu, "classifier"),
};

const ROBERTA: Names = Names {
    masked: ["lm_head.dense", "lm_head.layer_norm", "lm_head.decoder.weight", "lm_head.bias"],
    pair: ("classifier.dense", Activation::Tanh, "classifier.out_proj"),
    ..BERT
};

/// The encoder, and the head for one role.
pub(crate) struct Encoder {
    pub stack: Stack,
    transform: Option<(Linear, Activation, Option<Norm>)>,
    /// Gives logits, over the vocabulary or the labels. There is none for [`Role::Vectors`].
    output: Option<Linear>,
}

impl Encoder {
    pub fn load(checkpoint: &Checkpoint<'_>, role: Role, runtime: &Runtime) -> Result<Self> {
        let (names, config, weights) = &open(checkpoint, &runtime.backend)?;
        runtime.run(|| {
            let stack = load_stack(config, checkpoint.family, names, weights)?;
            let width = config.hidden_size.get();
            let square = |name| weights.linear(name, width, width, true);
            let labels =
                |name| weights.linear(name, weights.rows_of(&format!("{name}.weight"))?, width, true);
            let (transform, output) = match role {
                Role::Masked => {
                    let [layer, norm, weight, bias] = names.masked;
                    let transform =
                        (square(layer)?, stack.design.activation, Some(config.norm(weights, norm)?));
                    let bias = weights.tensor(bias, &[config.vocab_size.get()])?;
                    let output = weights.vocabulary_head(
                        weight,
                        &stack.tokens,
                        is_tied(checkpoint, true),
                        Some(&bias),
                    )?;
                    (Some(transform), Some(output))
                }
                Role::PairScore => {
                    (Some((square(names.pair.0)?, names.pair.1, None)), Some(labels(names.pair.2)?))
                }
                Role::TokenLabels => (None, Some(labels("classifier")?)),
                _ => (None, None),
            };
            Ok(Self { stack, transform, output })
        })
    }

    pub fn labels(&self) -> usize {
        self.output.as_ref().map_or(0, Linear::outputs)
    }

    fn features(&self, sequences: &[Sequence]) -> candle_core::Result<Tensor> {
        let x = self.stack.forward(sequences)?;
        let Some((layer, activation, norm)) = &self.transform else { return Ok(x) };
        let x = layer.forward_then(&x, Finish { activation: Some(*activation), ..Finish::default() })?;
        norm.iter().try_fold(x, |x, norm| norm.forward(&x))
    }

    /// The logits of the wanted rows, or without a head their vectors.
    pub fn forward(&self, sequences: &[Sequence]) -> candle_core::Result<Tensor> {
        self.output.iter().try_fold(self.features(sequences)?, |x, output| output.forward(&x))
    }

    /// The loss of each wanted row's target.
    pub fn loss(&self, sequences: &[Sequence], targets: &[u32]) -> candle_core::Result<Tensor> {
        let Some(output) = &self.output else { candle_core::bail!("the model has no head") };
        output.loss(&self.features(sequences)?, targets)
    }
}

fn open(checkpoint: &Checkpoint<'_>, backend: &Backend) -> Result<(&'static Names, Config, Weights)> {
    let names = match checkpoint.family {
        Family::Bert => &BERT,
        Family::DistilBert => &DISTILBERT,
        Family::Roberta => &ROBERTA,
        _ => return Err(Error::Unsupported("this needs a BERT, DistilBERT or RoBERTa model".to_owned())),
    };
    let config = checkpoint.typed_config()?;
    require(checkpoint, "position_embedding_type", "absolute")?;
    require(checkpoint, "is_decoder", false)?;
    Ok((names, config, Weights::open(checkpoint, &["bert.", "distilbert.", "roberta."], backend)?))
}

impl Config {
    /// The first row of the position table that is used, and their number. RoBERTa counts from after its padding token.
    fn positions(&self, family: Family) -> (usize, usize) {
        let unused = if family == Family::Roberta { self.pad_token_id.unwrap_or(1) as usize + 1 } else { 0 };
        (unused, self.max_position_embeddings.get().saturating_sub(unused))
    }

    fn segments(&self) -> usize {
        self.type_vocab_size.map_or(2, Size::get)
    }

    fn epsilon(&self) -> f64 {
        self.layer_norm_eps.unwrap_or(1e-12)
    }

    fn norm(&self, weights: &Weights, name: &str) -> Result<Norm> {
        weights.layer_norm(name, self.hidden_size.get(), self.epsilon())
    }
}

fn load_stack(config: &Config, family: Family, names: &Names, weights: &Weights) -> Result<Stack> {
    let (width, inner) = (config.hidden_size.get(), config.intermediate_size.get());
    let table =
        |name: &str, rows: usize| weights.table(&format!("embeddings.{name}_embeddings"), rows, width);
    let tokens = table("word", config.vocab_size.get())?;
    let blocks = weights.layers(names.layers, config.num_hidden_layers.get(), |layer| {
        let linear =
            |name: &str, outputs, inputs| weights.linear(&format!("{layer}.{name}"), outputs, inputs, true);
        let norm = |name: &str| config.norm(weights, &format!("{layer}.{name}"));
        Ok(Block {
            attention: Sublayer {
                input: weights.joined(
                    &names.projections.map(|name| (format!("{layer}.{name}"), width)),
                    width,
                    true,
                )?,
                output: linear(names.attention[0], width, width)?,
                norm: norm(names.attention[1])?,
            },
            cross: None,
            feed_forward: Sublayer {
                input: linear(names.feed_forward[0], inner, width)?,
                output: linear(names.feed_forward[1], width, inner)?,
                norm: norm(names.feed_forward[2])?,
            },
            gate: None,
        })
    })?;
    let (unused, window) = config.positions(family);
    let segments = || table("token_type", config.segments());
    Ok(Stack {
        tokens,
        token_scale: 1.0,
        positions: Positions::Learned(
            table("position", config.max_position_embeddings.get())?.narrow(0, unused, window)?,
        ),
        segments: (family != Family::DistilBert).then(segments).transpose()?,
        first_norm: Some(config.norm(weights, "embeddings.LayerNorm")?),
        blocks,
        last_norm: None,
        design: Design {
            attention: attention(width, config.num_attention_heads, false, &weights.backend)?,
            activation: activation(config.hidden_act.as_deref().unwrap_or("gelu"))?,
            is_norm_first: false,
        },
        window,
    })
}
