//! seq2seq-att, the baseline of Liu et al. 2018: LSTMs with additive attention (Bahdanau et al. 2015).
//!
//! ```text
//! h(j)     [source, width]        the sum of a forward and a backward LSTM
//! g(t)     [target, width]        LSTM(previous token, g(t-1)), from the backward LSTM's final state
//! a(t)     [target x source, 1]   z · tanh(Wq g(t) + Wk h(j))
//! c(t)     [target, width]        the mean of h under softmax(a(t))
//! hidden   [target, width]        norm(Wg g(t) + Wc c(t))
//! ```
//!
//! As in Luong et al. 2015 without input feeding, attention comes after the LSTM and is not fed back into it.
//! The encoder's layers are residual, so `h` still contains the token's embedding, and `Wc` is initialized
//! near the identity to copy it.

use gistr_autograd::{Tape, Var};

use super::key_ranges;
use super::seq2seq::{Backbone, Config, Example, sources_and_decoder_inputs};
use crate::layers::{
    AdditiveAttention, DecodeStep, Embedding, LayerNorm, Linear, Lstm, LstmState, PackedSequence, StackOutput,
};
use crate::{Builder, Result};

pub(super) struct Seq2seqAtt {
    /// The forward and the backward LSTM of each layer.
    encoder: Vec<[Lstm; 2]>,
    decoder: Vec<Lstm>,
    query: Linear,
    key: Linear,
    z: AdditiveAttention,
    state_proj: Linear,
    context_proj: Linear,
    norm: LayerNorm,
    dropout: f32,
}

/// The encoder's hidden states `h`, the attention keys `Wk h`, and the length of each source.
struct EncoderOutput {
    states: Var,
    keys: Var,
    lengths: Vec<usize>,
}

impl Seq2seqAtt {
    pub fn new(config: &Config, builder: &mut Builder<'_>) -> Result<Self> {
        let (width, mut encoder, mut decoder) = (config.width, Vec::new(), Vec::new());
        builder.init_range = (width as f32).sqrt().recip();
        for layer in 0..config.layers {
            let mut lstm = |name: &str| Lstm::new(builder, &format!("{name}.{layer}"), width, width);
            encoder.push([lstm("encoder.left")?, lstm("encoder.right")?]);
            decoder.push(lstm("decoder")?);
        }
        Ok(Self {
            encoder,
            decoder,
            query: Linear::without_bias(builder, "attention.query", width, config.ffn_width)?,
            key: Linear::new(builder, "attention.key", width, config.ffn_width)?,
            z: AdditiveAttention::new(builder, "attention.z", config.ffn_width)?,
            state_proj: Linear::new(builder, "hidden.state", width, width)?,
            context_proj: Linear::identity_init(builder, "hidden.context", width, width)?,
            norm: LayerNorm::new(builder, "hidden.norm", width)?,
            dropout: config.dropout as f32,
        })
    }

    /// Encodes the sources, and also returns the initial state of each decoder layer.
    fn encode(&self, tape: &Tape<'_>, mut x: Var, lengths: Vec<usize>) -> (EncoderOutput, Vec<LstmState>) {
        // Reversing all rows reverses each source, and also the order of the sources.
        let reversed = |count: usize| Vec::from_iter((0..count as u32).rev());
        let (rows, sources) = (reversed(x.rows), reversed(lengths.len()));
        let packed = [
            PackedSequence::new(&lengths),
            PackedSequence::new(&Vec::from_iter(lengths.iter().copied().rev())),
        ];
        let mut initial_states = Vec::new();
        for [forward_lstm, backward_lstm] in &self.encoder {
            let zeros = forward_lstm.zero_state(lengths.len());
            let (forward_states, _) = forward_lstm.forward(tape, &x, &packed[0], &zeros);
            let (backward_states, last) =
                backward_lstm.forward(tape, &tape.gather(&x, &rows), &packed[1], &zeros);
            x = tape.add(
                &x,
                &tape
                    .dropout(&tape.add(&forward_states, &tape.gather(&backward_states, &rows)), self.dropout),
            );
            initial_states.push(last.gather(tape, &sources));
        }
        (EncoderOutput { keys: self.key.forward(tape, &x), states: x, lengths }, initial_states)
    }

    fn attend(&self, tape: &Tape<'_>, encoded: &EncoderOutput, g: &Var, lengths: &[usize]) -> Var {
        let key_ranges = key_ranges(lengths, &encoded.lengths);
        let scores = self.z.scores(tape, &self.query.forward(tape, g), &encoded.keys, &key_ranges);
        let context = tape.attention_pool(&scores, &encoded.states, &key_ranges);
        self.norm.forward(
            tape,
            &tape.add(&self.state_proj.forward(tape, g), &self.context_proj.forward(tape, &context)),
        )
    }
}

impl Backbone for Seq2seqAtt {
    fn hidden_states(&self, tape: &Tape<'_>, embedding: &Embedding, batch: &[&Example]) -> StackOutput {
        let [(source, source_lengths), (decoder_input, lengths)] = sources_and_decoder_inputs(batch);
        let (encoded, initial_states) = self.encode(tape, embedding.embed(tape, &source), source_lengths);
        let (mut g, packed) = (embedding.embed(tape, &decoder_input), PackedSequence::new(&lengths));
        for (lstm, initial) in self.decoder.iter().zip(&initial_states) {
            g = tape.dropout(&lstm.forward(tape, &g, &packed, initial).0, self.dropout);
        }
        (self.attend(tape, &encoded, &g, &lengths), None)
    }

    fn prefill<'a>(&'a self, tape: &'a Tape<'_>, embedding: &'a Embedding, source: &[u32]) -> DecodeStep<'a> {
        let (encoded, mut states) = self.encode(tape, embedding.embed(tape, source), vec![source.len()]);
        Box::new(move |parents, ids| {
            let mut g = embedding.embed(tape, ids);
            for (lstm, state) in self.decoder.iter().zip(&mut states) {
                *state = lstm.step(tape, &tape.linear(&g, lstm.input, None), &state.gather(tape, parents));
                g = state.hidden.clone();
            }
            self.attend(tape, &encoded, &g, &[ids.len()])
        })
    }
}
