//! What NN-WE and NN-ABS share: an LSTM over the summary so far, which attends over the reader's sentences.
//!
//! ```text
//! g(t)   [words, document_size]   LSTM(the word before, g(t-1)), from the reader's last state
//! a(t)   [words x sentences, 1]   z · tanh(We g(t) + Wr h(j))
//! c(t)   [words, document_size]   the mean of h under softmax(a(t))
//! ```

use std::ops::ControlFlow;

use gistr_autograd::{Parameters, Tape, Var};
use gistr_pretrained::{Decoding, Ending, Steps};
use serde::{Deserialize, Serialize};

use super::reader::{self, Document, Reader, Reading};
use super::{numbers, pairing, within};
use crate::layers::{Additive, Linear, Lstm, State, Timetable};
use crate::text::{Article, Vocabulary, Word, join};
use crate::{Builder, Result};

/// The settings of the reader and the decoder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The reader's.
    #[serde(flatten)]
    pub reader: reader::Config,
    /// The width inside attention.
    pub attention_size: usize,
    /// It reads a document's first sentences, up to this many words.
    pub most_words: usize,
    /// It writes at least this many words, if the budget allows.
    pub shortest_summary: usize,
    /// It is trained on, and writes, at most this many.
    pub longest_summary: usize,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        self.reader.check()?;
        within("attention_size", self.attention_size, 1..=4096)?;
        within("most_words", self.most_words, 1..=20_000)?;
        within("longest_summary", self.longest_summary, 1..=2000)?;
        within("shortest_summary", self.shortest_summary, 0..=self.longest_summary)
    }
}

/// A model that writes a summary word by word.
pub trait Author {
    /// Its reader and decoder.
    fn decoder(&self) -> &Decoder;

    /// A sentence a line. `sentences` is not empty.
    fn write(
        &self,
        parameters: &Parameters,
        sentences: &[String],
        decoding: &Decoding,
    ) -> Result<(String, Ending)>;
}

/// The reader, and the LSTM that attends over it.
pub struct Decoder {
    /// Its reader.
    pub reader: Reader,
    /// Its settings.
    pub config: Config,
    lstm: Lstm,
    query: Linear,
    key: Linear,
    z: Additive,
}

/// The decoder at some words: `g` and `c`.
pub(super) struct Attended {
    pub states: Var,
    pub contexts: Var,
}

impl Decoder {
    pub(super) fn new(config: Config, vocabulary: Vocabulary, builder: &mut Builder<'_>) -> Result<Self> {
        let (size, attention) = (config.reader.document_size, config.attention_size);
        Ok(Self {
            reader: Reader::new(config.reader.clone(), vocabulary, builder)?,
            lstm: Lstm::new(builder, "decoder", config.reader.word_size, size)?,
            query: Linear::without_bias(builder, "sentences.query", size, attention)?,
            key: Linear::new(builder, "sentences.key", size, attention)?,
            z: Additive::new(builder, "sentences.z", attention)?,
            config,
        })
    }

    /// Its own way to decode.
    pub fn decoding(&self) -> Decoding {
        Decoding::ending_with(Vocabulary::END, self.config.shortest_summary, self.config.longest_summary)
    }

    /// The sentences that it reads, which are at least one.
    pub(super) fn article<'a>(&self, sentences: &'a [String]) -> Article<'a> {
        let (mut article, mut words) = (Article::new(sentences, self.config.reader.anonymize), 0);
        article.sentences.retain(|sentence| {
            let is_first = words == 0;
            words += self.reader.shortened(sentence).len();
            is_first || words <= self.config.most_words
        });
        article
    }

    /// The tokens that `token` gives a summary's words, with the special ones after each line. A summary that is too
    /// long has no end.
    pub(super) fn targets(
        &self,
        lines: &[Vec<Word<'_>>],
        token: impl Fn(&Word<'_>) -> Option<u32>,
    ) -> Option<Vec<u32>> {
        let lines = lines.iter().map(|line| line.iter().filter_map(&token).collect::<Vec<_>>());
        let mut targets = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(&Vocabulary::LINE);
        targets.first()?;
        targets.push(Vocabulary::END);
        targets.truncate(self.config.longest_summary);
        Some(targets)
    }

    /// Reads each document, and then the ids of its summary, each of which is to be predicted.
    pub(super) fn follow(&self, tape: &Tape<'_>, batch: &[(&Document, &[u32])]) -> (Reading, Attended) {
        let reading = self.reader.read(tape, batch.iter().map(|(document, _)| *document));
        let lengths: Vec<usize> = batch.iter().map(|(_, ids)| ids.len()).collect();
        let before =
            batch.iter().flat_map(|(_, ids)| [&Vocabulary::START].into_iter().chain(&ids[..ids.len() - 1]));
        let words = self
            .reader
            .drop(tape, &tape.look_up(self.reader.embeddings, &before.copied().collect::<Vec<_>>()));
        let (states, _) = self.lstm.forward(tape, &words, &Timetable::new(&lengths), &reading.last);
        let attended =
            self.attend(tape, &reading, &self.key.forward(tape, &reading.states), &states, &lengths);
        (reading, attended)
    }

    fn attend(
        &self,
        tape: &Tape<'_>,
        reading: &Reading,
        keys: &Var,
        states: &Var,
        lengths: &[usize],
    ) -> Attended {
        let pairing = pairing(lengths, &reading.counts);
        let scores = self.z.scores(tape, &self.query.forward(tape, states), keys, &pairing);
        let contexts = tape.mix(&scores, &reading.states, &pairing);
        Attended { states: self.reader.drop(tape, states), contexts: self.reader.drop(tape, &contexts) }
    }

    /// Searches for a text about one document. `tokens` has each token's id in the vocabulary, and how it is written.
    /// `logits` gives a row of them for each beam, from its state and its tokens so far.
    pub(super) fn search(
        &self,
        tape: &Tape<'_>,
        reading: &Reading,
        tokens: &[(u32, Option<&str>)],
        decoding: &Decoding,
        logits: &dyn Fn(&Attended, &[Vec<u32>]) -> Var,
    ) -> Result<(String, Ending)> {
        let (keys, state) = (self.key.forward(tape, &reading.states), reading.last.clone());
        let mut beams =
            Beams { decoder: self, tape, reading, tokens, logits, keys, state, texts: vec![Vec::new()] };
        let mut written = Vec::new();
        let ending = gistr_pretrained::decode(&mut beams, Vocabulary::START, &[], decoding, &mut |token| {
            written.push(token);
            ControlFlow::Continue(())
        })?;
        let line = |line: &[u32]| join(line.iter().filter_map(|&token| tokens[token as usize].1));
        Ok((
            written.split(|&token| token == Vocabulary::LINE).map(line).collect::<Vec<_>>().join("\n"),
            ending,
        ))
    }
}

struct Beams<'a, 't> {
    decoder: &'a Decoder,
    tape: &'a Tape<'t>,
    reading: &'a Reading,
    tokens: &'a [(u32, Option<&'a str>)],
    logits: &'a dyn Fn(&Attended, &[Vec<u32>]) -> Var,
    keys: Var,
    state: State,
    texts: Vec<Vec<u32>>,
}

impl Steps for Beams<'_, '_> {
    fn advance(&mut self, next: &[(usize, u32)]) -> std::result::Result<Vec<f32>, gistr_pretrained::Error> {
        let (decoder, tape) = (self.decoder, self.tape);
        let (parents, ids): (Vec<_>, Vec<_>) =
            next.iter().map(|&(parent, token)| (parent as u32, self.tokens[token as usize].0)).unzip();
        let longer = |&(parent, token): &(usize, u32)| {
            self.texts[parent]
                .iter()
                .copied()
                .chain(Some(token).filter(|&token| token != Vocabulary::START))
                .collect()
        };
        self.texts = next.iter().map(longer).collect();
        let entered = tape.linear(&tape.look_up(decoder.reader.embeddings, &ids), decoder.lstm.input, None);
        self.state = decoder.lstm.step(tape, &entered, &self.state.pick(tape, &parents));
        let attended = decoder.attend(tape, self.reading, &self.keys, &self.state.output, &[next.len()]);
        let mut logits = numbers(&(self.logits)(&attended, &self.texts))?;
        for (row, text) in logits.chunks_mut(self.tokens.len()).zip(&self.texts) {
            let may_break = text.last().is_some_and(|&last| last != Vocabulary::LINE);
            for ((token, (_, written)), logit) in (0..).zip(self.tokens).zip(row) {
                if written.is_none() && !(may_break && [Vocabulary::LINE, Vocabulary::END].contains(&token)) {
                    *logit = f32::NEG_INFINITY;
                }
            }
        }
        Ok(logits)
    }
}
