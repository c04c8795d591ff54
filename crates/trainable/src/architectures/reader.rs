//! The document reader of Cheng & Lapata 2016: a convolutional sentence encoder, then an LSTM over the
//! sentences.
//!
//! ```text
//! words     [distinct words, word_size]   embeddings
//! s         [sentences, sentence_size]    sum over widths of tanh(max over time of a convolution)
//! h         [sentences, document_size]    an LSTM over s
//! ```
//!
//! The paper max-pools after the tanh, which is equivalent. It does not say where dropout goes. Here it is
//! applied to each LSTM's input and before each scoring layer.

use gistr_autograd::{Function, Parameter, Tape, Var};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::check_range;
use crate::layers::{Lstm, LstmState, PackedSequence};
use crate::text::{Vocabulary, Word};
use crate::{Builder, Result};

/// A long document's sentences are convolved this many at a time, to bound memory.
const SENTENCE_CHUNK_SIZE: usize = 1024;

/// The reader's hyperparameters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The maximum number of words in the vocabulary.
    #[serde(rename = "vocabulary")]
    pub max_vocab_size: usize,
    /// The size of a word embedding.
    pub word_size: usize,
    /// The number of filters per kernel width, which is also the size of a sentence embedding.
    pub sentence_size: usize,
    /// The hidden size of each LSTM.
    pub document_size: usize,
    /// The widths of the convolution kernels, in words.
    #[serde(rename = "widths")]
    pub kernel_widths: Vec<usize>,
    /// Sentences are truncated to this many words.
    #[serde(rename = "longest_sentence")]
    pub max_sentence_words: usize,
    /// The dropout probability.
    pub dropout: f64,
    /// Weights are initialized uniformly between `-init_range` and `init_range`.
    #[serde(rename = "spread")]
    pub init_range: f64,
    /// Whether named entities are replaced with `entityN`.
    pub anonymize: bool,
}

impl Config {
    pub(super) fn check(&self) -> Result<()> {
        check_range("vocabulary", self.max_vocab_size, 1..=1_000_000)?;
        check_range("word_size", self.word_size, 1..=4096)?;
        check_range("sentence_size", self.sentence_size, 1..=4096)?;
        check_range("document_size", self.document_size, 1..=4096)?;
        check_range("the number of widths", self.kernel_widths.len(), 1..=16)?;
        self.kernel_widths.iter().try_for_each(|&width| check_range("a width", width, 1..=16))?;
        check_range("longest_sentence", self.max_sentence_words, 1..=1000)?;
        check_range("dropout", self.dropout, 0.0..=0.9)?;
        check_range("spread", self.init_range, 0.001..=1.0)
    }
}

/// A document as word ids.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Document {
    /// The ids of all its sentences, concatenated.
    pub ids: Vec<u32>,
    /// The number of words in each sentence.
    pub lengths: Vec<usize>,
}

/// The reader's output for a batch of documents.
pub(super) struct ReaderOutput {
    /// The sentence embeddings `s`.
    pub sentences: Var,
    /// The LSTM's hidden states `h`, one per sentence.
    pub hidden_states: Var,
    /// The LSTM's final state for each document.
    pub final_state: LstmState,
    /// The number of sentences in each document.
    pub sentence_counts: Vec<usize>,
    pub packed: PackedSequence,
}

/// The convolutional sentence encoder and the recurrent document encoder.
pub struct Reader {
    /// The reader's hyperparameters.
    pub config: Config,
    /// The vocabulary that maps words to embedding rows.
    pub vocabulary: Vocabulary,
    /// The word embeddings, `[vocab_size, word_size]`.
    pub embeddings: Parameter,
    /// The convolution's weight and bias for each kernel width.
    kernels: Vec<(Parameter, Parameter)>,
    lstm: Lstm,
}

impl Reader {
    pub(super) fn new(config: Config, vocabulary: Vocabulary, builder: &mut Builder<'_>) -> Result<Self> {
        builder.init_range = config.init_range as f32;
        let embeddings = builder.weight("embeddings", vocabulary.words.len(), config.word_size)?;
        let kernel = |(index, width): (usize, &usize)| {
            let weight = builder.weight(
                &format!("convolutions.{index}.weight"),
                width * config.sentence_size,
                config.word_size,
            )?;
            Ok((
                weight,
                builder.constant_row(&format!("convolutions.{index}.bias"), config.sentence_size, 0.0)?,
            ))
        };
        let kernels = config.kernel_widths.iter().enumerate().map(kernel).collect::<Result<_>>()?;
        let lstm = Lstm::new(builder, "encoder", config.sentence_size, config.document_size)?;
        Ok(Self { config, vocabulary, embeddings, kernels, lstm })
    }

    /// Truncates a sentence to [`Config::max_sentence_words`].
    pub(super) fn truncate_sentence<'s, 'w>(&self, sentence: &'s [Word<'w>]) -> &'s [Word<'w>] {
        &sentence[..sentence.len().min(self.config.max_sentence_words)]
    }

    pub(super) fn to_ids(&self, sentences: &[Vec<Word<'_>>]) -> Document {
        let sentences = sentences.iter().map(|sentence| self.truncate_sentence(sentence));
        let ids = sentences.clone().flatten().map(|word| self.vocabulary.id(&word.key)).collect();
        Document { ids, lengths: sentences.map(<[_]>::len).collect() }
    }

    pub(super) fn dropout(&self, tape: &Tape<'_>, x: &Var) -> Var {
        tape.dropout(x, self.config.dropout as f32)
    }

    /// Encodes a batch of documents, each of which has at least one sentence.
    pub(super) fn forward<'d>(
        &self,
        tape: &Tape<'_>,
        documents: impl Iterator<Item = &'d Document> + Clone,
    ) -> ReaderOutput {
        let sentence_counts: Vec<usize> = documents.clone().map(|document| document.lengths.len()).collect();
        let lengths: Vec<usize> = documents.clone().flat_map(|document| &document.lengths).copied().collect();
        let mut ids = documents.flat_map(|document| &document.ids).copied();
        let parts = lengths
            .chunks(SENTENCE_CHUNK_SIZE)
            .map(|lengths| self.encode_sentences(tape, ids.by_ref().take(lengths.iter().sum()), lengths));
        let (sentences, packed) =
            (tape.concat_rows(&parts.collect::<Vec<_>>()), PackedSequence::new(&sentence_counts));
        let (hidden_states, final_state) = self.lstm.forward(
            tape,
            &self.dropout(tape, &sentences),
            &packed,
            &self.lstm.zero_state(sentence_counts.len()),
        );
        ReaderOutput { sentences, hidden_states, final_state, sentence_counts, packed }
    }

    /// Computes sentence embeddings. Each distinct word is looked up only once.
    fn encode_sentences(&self, tape: &Tape<'_>, ids: impl Iterator<Item = u32>, lengths: &[usize]) -> Var {
        let (mut distinct, mut rows) = (Vec::new(), FxHashMap::default());
        let row_of = |id: u32| {
            *rows.entry(id).or_insert_with(|| {
                distinct.push(id);
                distinct.len() as u32 - 1
            })
        };
        let rows: Vec<u32> = ids.map(row_of).collect();
        let words = tape.embedding(self.embeddings, &distinct);
        let convolve = |&(kernel, bias): &_| {
            tape.apply(Function::Tanh, &tape.conv_max_pool(&words, &rows, lengths, kernel, bias))
        };
        self.kernels[1..]
            .iter()
            .fold(convolve(&self.kernels[0]), |sum, kernel| tape.add(&sum, &convolve(kernel)))
    }
}
