//! Cheng & Lapata's document reader.
//!
//! ```text
//! words     [distinct words, word_size]   embeddings
//! s         [sentences, sentence_size]    sum over widths of tanh(max over time of a convolution)
//! h         [sentences, document_size]    an LSTM over s
//! ```
//!
//! The paper takes the maximum after the tanh, which is the same. Its text does not say where dropout goes; here it is
//! on each LSTM's input and before each scoring layer.

use gistr_autograd::{Function, Parameter, Tape, Var};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::within;
use crate::layers::{Lstm, State, Timetable};
use crate::text::{Vocabulary, Word};
use crate::{Builder, Result};

/// A long document's sentences are convolved this many at a time, to bound memory.
const SENTENCES_AT_ONCE: usize = 1024;

/// The reader's settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The most words that it knows.
    pub vocabulary: usize,
    /// The width of a word's embedding.
    pub word_size: usize,
    /// The filters of each width, which is the width of a sentence's vector.
    pub sentence_size: usize,
    /// The width of each LSTM.
    pub document_size: usize,
    /// The widths of the kernels, in words.
    pub widths: Vec<usize>,
    /// The words of a sentence after this many are not read.
    pub longest_sentence: usize,
    /// The share that is dropped in training.
    pub dropout: f64,
    /// The first weights are drawn from within this of 0.
    pub spread: f64,
    /// Whether names are hidden as `entityN`.
    pub anonymize: bool,
}

impl Config {
    pub(super) fn check(&self) -> Result<()> {
        within("vocabulary", self.vocabulary, 1..=1_000_000)?;
        within("word_size", self.word_size, 1..=4096)?;
        within("sentence_size", self.sentence_size, 1..=4096)?;
        within("document_size", self.document_size, 1..=4096)?;
        within("the number of widths", self.widths.len(), 1..=16)?;
        self.widths.iter().try_for_each(|&width| within("a width", width, 1..=16))?;
        within("longest_sentence", self.longest_sentence, 1..=1000)?;
        within("dropout", self.dropout, 0.0..=0.9)?;
        within("spread", self.spread, 0.001..=1.0)
    }
}

/// A document as ids.
#[derive(Clone, Debug, Default)]
pub struct Document {
    /// The words of all its sentences.
    pub ids: Vec<u32>,
    /// The number in each sentence.
    pub lengths: Vec<usize>,
}

/// What the reader made of some documents.
pub(super) struct Reading {
    /// `s`
    pub sentences: Var,
    /// `h`
    pub states: Var,
    /// Each document's last state.
    pub last: State,
    /// Each document's number of sentences.
    pub counts: Vec<usize>,
    pub timetable: Timetable,
}

/// The convolutional sentence encoder and the recurrent document encoder.
pub struct Reader {
    /// Its settings.
    pub config: Config,
    /// The words that it knows.
    pub vocabulary: Vocabulary,
    /// `[vocabulary, word_size]`
    pub embeddings: Parameter,
    /// Each width's kernel and bias.
    kernels: Vec<(Parameter, Parameter)>,
    lstm: Lstm,
}

impl Reader {
    pub(super) fn new(config: Config, vocabulary: Vocabulary, builder: &mut Builder<'_>) -> Result<Self> {
        builder.spread = config.spread as f32;
        let embeddings = builder.weight("embeddings", vocabulary.words.len(), config.word_size)?;
        let kernel = |(at, width): (usize, &usize)| {
            let weight = builder.weight(
                &format!("convolutions.{at}.weight"),
                width * config.sentence_size,
                config.word_size,
            )?;
            Ok((weight, builder.row(&format!("convolutions.{at}.bias"), config.sentence_size, 0.0)?))
        };
        let kernels = config.widths.iter().enumerate().map(kernel).collect::<Result<_>>()?;
        let lstm = Lstm::new(builder, "encoder", config.sentence_size, config.document_size)?;
        Ok(Self { config, vocabulary, embeddings, kernels, lstm })
    }

    /// What is read of a sentence.
    pub(super) fn shortened<'s, 'w>(&self, sentence: &'s [Word<'w>]) -> &'s [Word<'w>] {
        &sentence[..sentence.len().min(self.config.longest_sentence)]
    }

    pub(super) fn document(&self, sentences: &[Vec<Word<'_>>]) -> Document {
        let sentences = sentences.iter().map(|sentence| self.shortened(sentence));
        let ids = sentences.clone().flatten().map(|word| self.vocabulary.id(&word.key)).collect();
        Document { ids, lengths: sentences.map(<[_]>::len).collect() }
    }

    pub(super) fn drop(&self, tape: &Tape<'_>, x: &Var) -> Var {
        tape.dropout(x, self.config.dropout as f32)
    }

    /// Each document has at least one sentence.
    pub(super) fn read<'d>(
        &self,
        tape: &Tape<'_>,
        documents: impl Iterator<Item = &'d Document> + Clone,
    ) -> Reading {
        let counts: Vec<usize> = documents.clone().map(|document| document.lengths.len()).collect();
        let lengths: Vec<usize> = documents.clone().flat_map(|document| &document.lengths).copied().collect();
        let mut ids = documents.flat_map(|document| &document.ids).copied();
        let parts = lengths
            .chunks(SENTENCES_AT_ONCE)
            .map(|lengths| self.encode(tape, ids.by_ref().take(lengths.iter().sum()), lengths));
        let (sentences, timetable) = (tape.stack(&parts.collect::<Vec<_>>()), Timetable::new(&counts));
        let (states, last) =
            self.lstm.forward(tape, &self.drop(tape, &sentences), &timetable, &self.lstm.blank(counts.len()));
        Reading { sentences, states, last, counts, timetable }
    }

    fn encode(&self, tape: &Tape<'_>, ids: impl Iterator<Item = u32>, lengths: &[usize]) -> Var {
        let (mut distinct, mut rows) = (Vec::new(), FxHashMap::default());
        let row_of = |id: u32| {
            *rows.entry(id).or_insert_with(|| {
                distinct.push(id);
                distinct.len() as u32 - 1
            })
        };
        let rows: Vec<u32> = ids.map(row_of).collect();
        let words = tape.look_up(self.embeddings, &distinct);
        let of_width = |&(kernel, bias): &_| {
            tape.apply(Function::Tanh, &tape.convolve(&words, &rows, lengths, kernel, bias))
        };
        self.kernels[1..]
            .iter()
            .fold(of_width(&self.kernels[0]), |sum, kernel| tape.add(&sum, &of_width(kernel)))
    }
}
