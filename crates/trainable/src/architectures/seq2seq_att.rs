//! seq2seq-att, the baseline of Liu et al. 2018: LSTMs with additive attention (Bahdanau et al. 2015).
//!
//! ```text
//! h(j)     [source, width]        the sum of an LSTM from the left and one from the right
//! g(t)     [target, width]        LSTM(the token before, g(t-1)), from the last state of the one from the right
//! a(t)     [target x source, 1]   z · tanh(Wq g(t) + Wk h(j))
//! c(t)     [target, width]        the mean of h under softmax(a(t))
//! states   [target, width]        norm(Wg g(t) + Wc c(t))
//! ```
//!
//! As in Luong et al. 2015 without input feeding, attention comes after the LSTM and is not fed back to it. Each layer
//! of the encoder adds to its input, so `h` still has the token, and `Wc` starts by copying it.

use gistr_autograd::{Tape, Var};

use super::pairing;
use super::transducer::{Advance, Config, Example, Transducer, sides};
use crate::layers::{Additive, Embedding, Linear, Lstm, Norm, Passed, State, Timetable};
use crate::{Builder, Result};

pub(super) struct Seq2seqAtt {
    /// From the left, and from the right.
    encoder: Vec<[Lstm; 2]>,
    decoder: Vec<Lstm>,
    query: Linear,
    key: Linear,
    z: Additive,
    of_state: Linear,
    of_context: Linear,
    norm: Norm,
    dropout: f32,
}

/// `h`, `Wk h`, and the length of each source.
struct Read {
    states: Var,
    keys: Var,
    lengths: Vec<usize>,
}

impl Seq2seqAtt {
    pub fn new(config: &Config, builder: &mut Builder<'_>) -> Result<Self> {
        let (width, mut encoder, mut decoder) = (config.width, Vec::new(), Vec::new());
        builder.spread = (width as f32).sqrt().recip();
        for layer in 0..config.layers {
            let mut lstm = |name: &str| Lstm::new(builder, &format!("{name}.{layer}"), width, width);
            encoder.push([lstm("encoder.left")?, lstm("encoder.right")?]);
            decoder.push(lstm("decoder")?);
        }
        Ok(Self {
            encoder,
            decoder,
            query: Linear::without_bias(builder, "attention.query", width, config.inner)?,
            key: Linear::new(builder, "attention.key", width, config.inner)?,
            z: Additive::new(builder, "attention.z", config.inner)?,
            of_state: Linear::new(builder, "hidden.state", width, width)?,
            of_context: Linear::copying(builder, "hidden.context", width, width)?,
            norm: Norm::plain(builder, "hidden.norm", width)?,
            dropout: config.dropout as f32,
        })
    }

    /// Also gives the first state of each layer of the decoder.
    fn read(&self, tape: &Tape<'_>, mut x: Var, lengths: Vec<usize>) -> (Read, Vec<State>) {
        // Turning all rows round turns each source round, and their order too.
        let turned = |count: usize| Vec::from_iter((0..count as u32).rev());
        let (rows, sources) = (turned(x.rows), turned(lengths.len()));
        let timetables =
            [Timetable::new(&lengths), Timetable::new(&Vec::from_iter(lengths.iter().copied().rev()))];
        let mut firsts = Vec::new();
        for [left, right] in &self.encoder {
            let blank = left.blank(lengths.len());
            let (from_left, _) = left.forward(tape, &x, &timetables[0], &blank);
            let (from_right, last) = right.forward(tape, &tape.pick(&x, &rows), &timetables[1], &blank);
            x = tape
                .add(&x, &tape.dropout(&tape.add(&from_left, &tape.pick(&from_right, &rows)), self.dropout));
            firsts.push(last.pick(tape, &sources));
        }
        (Read { keys: self.key.forward(tape, &x), states: x, lengths }, firsts)
    }

    fn attend(&self, tape: &Tape<'_>, read: &Read, g: &Var, lengths: &[usize]) -> Var {
        let pairing = pairing(lengths, &read.lengths);
        let scores = self.z.scores(tape, &self.query.forward(tape, g), &read.keys, &pairing);
        let c = tape.mix(&scores, &read.states, &pairing);
        self.norm
            .forward(tape, &tape.add(&self.of_state.forward(tape, g), &self.of_context.forward(tape, &c)))
    }
}

impl Transducer for Seq2seqAtt {
    fn states(&self, tape: &Tape<'_>, words: &Embedding, batch: &[&Example]) -> Passed {
        let [(source, source_lengths), (before, lengths)] = sides(batch);
        let (read, firsts) = self.read(tape, words.look_up(tape, &source), source_lengths);
        let (mut g, timetable) = (words.look_up(tape, &before), Timetable::new(&lengths));
        for (lstm, first) in self.decoder.iter().zip(&firsts) {
            g = tape.dropout(&lstm.forward(tape, &g, &timetable, first).0, self.dropout);
        }
        (self.attend(tape, &read, &g, &lengths), None)
    }

    fn begin<'a>(&'a self, tape: &'a Tape<'_>, words: &'a Embedding, source: &[u32]) -> Advance<'a> {
        let (read, mut states) = self.read(tape, words.look_up(tape, source), vec![source.len()]);
        Box::new(move |parents, ids| {
            let mut g = words.look_up(tape, ids);
            for (lstm, state) in self.decoder.iter().zip(&mut states) {
                *state = lstm.step(tape, &tape.linear(&g, lstm.input, None), &state.pick(tape, parents));
                g = state.output.clone();
            }
            self.attend(tape, &read, &g, &[ids.len()])
        })
    }
}
