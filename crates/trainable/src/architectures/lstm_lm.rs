//! An LSTM language model. So that it differs from the Transformer only in how it reads the past, it too adds each
//! layer to its input, ends with a norm, and has its words as its output layer.
//!
//! ```text
//! x        [rows, width]   the word before each; then x + LSTM(x), for each layer
//! logits   [rows, words]   norm(x) · the table of words + bias
//! ```

use gistr_autograd::{Tape, Var};

use super::Objective;
use super::language::{Config, Line, Output, Predictor, lengths, shifted};
use crate::layers::{Embedding, Lstm, Norm, State, Timetable};
use crate::{Builder, Result};

/// The LSTM language model.
pub struct LstmLm {
    words: Embedding,
    layers: Vec<Lstm>,
    norm: Norm,
    output: Output,
    dropout: f32,
}

impl LstmLm {
    /// For a vocabulary of this many `words`.
    pub fn new(config: &Config, words: usize, builder: &mut Builder<'_>) -> Result<Self> {
        Self::named("lstm", config, words, builder)
    }

    pub(super) fn named(
        name: &str,
        config: &Config,
        words: usize,
        builder: &mut Builder<'_>,
    ) -> Result<Self> {
        let width = config.width;
        let words = Embedding::new(builder, &format!("{name}.words"), words, width)?;
        let layers =
            (0..config.layers).map(|layer| Lstm::new(builder, &format!("{name}.{layer}"), width, width));
        Ok(Self {
            layers: layers.collect::<Result<_>>()?,
            norm: Norm::plain(builder, &format!("{name}.norm"), width)?,
            output: Output::new(builder, name, words.table)?,
            words,
            dropout: config.dropout as f32,
        })
    }

    /// Each layer's state, before some lines.
    pub(super) fn blank(&self, lines: usize) -> Vec<State> {
        self.layers.iter().map(|layer| layer.blank(lines)).collect()
    }

    /// Reads one more word of each line, and gives the rows that the next are predicted from.
    pub(super) fn step(&self, tape: &Tape<'_>, ids: &[u32], states: &mut [State]) -> Var {
        let mut x = self.words.look_up(tape, ids);
        for (layer, state) in self.layers.iter().zip(states) {
            *state = layer.step(tape, &tape.linear(&x, layer.input, None), state);
            x = tape.add(&x, &state.output);
        }
        self.norm.forward(tape, &x)
    }
}

impl Predictor for LstmLm {
    fn states(&self, tape: &Tape<'_>, batch: &[&Line]) -> Var {
        let (mut x, timetable) = (self.words.look_up(tape, &shifted(batch)), Timetable::new(&lengths(batch)));
        for layer in &self.layers {
            let (outputs, _) = layer.forward(tape, &x, &timetable, &layer.blank(batch.len()));
            x = tape.add(&x, &tape.dropout(&outputs, self.dropout));
        }
        self.norm.forward(tape, &x)
    }

    fn output(&self) -> Output {
        self.output
    }
}

impl Objective for LstmLm {
    type Example = Line;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Line], _: f32) -> Var {
        self.output.loss(tape, &self.states(tape, batch), batch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn word_by_word_is_as_all_at_once() {
        let config =
            Config { vocabulary: 9, width: 4, inner: 1, layers: 2, heads: 1, dropout: 0.0, longest: 3 };
        let mut builder = Builder::fresh(0);
        let (model, line) = (LstmLm::new(&config, 9, &mut builder).unwrap(), Line::ended(&[5, 8, 4]));
        let (tape, mut states) = (Tape::reading(&builder.parameters), model.blank(1));
        let rows =
            Vec::from_iter(shifted(&[&line]).into_iter().map(|id| model.step(&tape, &[id], &mut states)));
        assert_eq!(tape.stack(&rows)[..], model.states(&tape, &[&line])[..]);
    }
}
