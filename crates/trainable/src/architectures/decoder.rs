//! The decoder that NN-WE and NN-ABS share: an LSTM over the summary so far, with attention over the
//! sentences.
//!
//! ```text
//! g(t)   [words, document_size]   LSTM(previous word, g(t-1)), starting from the reader's final state
//! a(t)   [words x sentences, 1]   z · tanh(We g(t) + Wr h(j))
//! c(t)   [words, document_size]   the mean of h under softmax(a(t))
//! ```

use std::ops::ControlFlow;

use gistr_autograd::{Parameters, Tape, Var};
use gistr_pretrained::{FinishReason, GenerationConfig, IncrementalDecoder};
use serde::{Deserialize, Serialize};

use super::reader::{self, Document, Reader, ReaderOutput};
use super::{check_range, finite_values, key_ranges};
use crate::layers::{AdditiveAttention, Linear, Lstm, LstmState, PackedSequence};
use crate::text::{TokenizedDocument, Vocabulary, Word, join};
use crate::{Builder, Result};

/// The hyperparameters of the reader and the decoder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The reader's hyperparameters.
    #[serde(flatten)]
    pub reader: reader::Config,
    /// The hidden size of additive attention.
    pub attention_size: usize,
    /// A document is truncated to the leading sentences that fit in this many words.
    #[serde(rename = "most_words")]
    pub max_words: usize,
    /// The minimum number of words to generate, if the budget allows.
    #[serde(rename = "shortest_summary")]
    pub min_summary_words: usize,
    /// The maximum number of summary words in training and generation.
    #[serde(rename = "longest_summary")]
    pub max_summary_words: usize,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        self.reader.check()?;
        check_range("attention_size", self.attention_size, 1..=4096)?;
        check_range("most_words", self.max_words, 1..=20_000)?;
        check_range("longest_summary", self.max_summary_words, 1..=2000)?;
        check_range("shortest_summary", self.min_summary_words, 0..=self.max_summary_words)
    }
}

/// A model that generates a summary word by word.
pub trait SummaryGenerator {
    /// Returns the model's decoder, which also holds its reader.
    fn decoder(&self) -> &Decoder;

    /// Generates a summary with one sentence per line, and says why it ended. `sentences` must not be empty.
    fn generate(
        &self,
        parameters: &Parameters,
        sentences: &[String],
        decoding: &GenerationConfig,
    ) -> Result<(String, FinishReason)>;
}

/// The reader, and an LSTM that attends over its output.
pub struct Decoder {
    /// The document reader.
    pub reader: Reader,
    /// The decoder's hyperparameters.
    pub config: Config,
    lstm: Lstm,
    query: Linear,
    key: Linear,
    z: AdditiveAttention,
}

/// The decoder's hidden states `g` and context vectors `c`, with one row per target word or beam.
pub(super) struct DecoderOutput {
    pub hidden_states: Var,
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
            z: AdditiveAttention::new(builder, "sentences.z", attention)?,
            config,
        })
    }

    /// Returns the decoding settings that the model uses unless the caller overrides them.
    pub fn default_decoding(&self) -> GenerationConfig {
        GenerationConfig::with_eos_token(
            Vocabulary::END,
            self.config.min_summary_words,
            self.config.max_summary_words,
        )
    }

    /// Tokenizes the leading sentences that fit in [`Config::max_words`], and always at least one.
    pub(super) fn tokenize<'a>(&self, sentences: &'a [String]) -> TokenizedDocument<'a> {
        let (mut tokenized, mut words) = (TokenizedDocument::new(sentences, self.config.reader.anonymize), 0);
        tokenized.sentences.retain(|sentence| {
            let is_first = words == 0;
            words += self.reader.truncate_sentence(sentence).len();
            is_first || words <= self.config.max_words
        });
        tokenized
    }

    /// Maps a summary's words to target tokens with `token`, dropping those that it has none for. A line
    /// token separates the lines, and the end token follows unless the summary is truncated. Returns `None`
    /// if no word is left.
    pub(super) fn targets(
        &self,
        lines: &[Vec<Word<'_>>],
        token: impl Fn(&Word<'_>) -> Option<u32>,
    ) -> Option<Vec<u32>> {
        let lines = lines.iter().map(|line| line.iter().filter_map(&token).collect::<Vec<_>>());
        let mut targets = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(&Vocabulary::LINE);
        targets.first()?;
        targets.push(Vocabulary::END);
        targets.truncate(self.config.max_summary_words);
        Some(targets)
    }

    /// Encodes each document and runs the decoder over its summary's ids with teacher forcing.
    pub(super) fn teacher_forced(
        &self,
        tape: &Tape<'_>,
        batch: &[(&Document, &[u32])],
    ) -> (ReaderOutput, DecoderOutput) {
        let encoded = self.reader.forward(tape, batch.iter().map(|(document, _)| *document));
        let lengths: Vec<usize> = batch.iter().map(|(_, ids)| ids.len()).collect();
        let previous_ids =
            batch.iter().flat_map(|(_, ids)| [&Vocabulary::START].into_iter().chain(&ids[..ids.len() - 1]));
        let words = self.reader.dropout(
            tape,
            &tape.embedding(self.reader.embeddings, &previous_ids.copied().collect::<Vec<_>>()),
        );
        let (hidden_states, _) =
            self.lstm.forward(tape, &words, &PackedSequence::new(&lengths), &encoded.final_state);
        let decoded = self.attend(
            tape,
            &encoded,
            &self.key.forward(tape, &encoded.hidden_states),
            &hidden_states,
            &lengths,
        );
        (encoded, decoded)
    }

    fn attend(
        &self,
        tape: &Tape<'_>,
        encoded: &ReaderOutput,
        keys: &Var,
        hidden_states: &Var,
        lengths: &[usize],
    ) -> DecoderOutput {
        let key_ranges = key_ranges(lengths, &encoded.sentence_counts);
        let scores = self.z.scores(tape, &self.query.forward(tape, hidden_states), keys, &key_ranges);
        let contexts = tape.attention_pool(&scores, &encoded.hidden_states, &key_ranges);
        DecoderOutput {
            hidden_states: self.reader.dropout(tape, hidden_states),
            contexts: self.reader.dropout(tape, &contexts),
        }
    }

    /// Decodes a summary of one document. `tokens` gives each output token's vocabulary id and surface form.
    /// `logits` computes one row of logits per beam, from the decoder's output and the beam's tokens so far.
    pub(super) fn beam_search(
        &self,
        tape: &Tape<'_>,
        encoded: &ReaderOutput,
        tokens: &[(u32, Option<&str>)],
        decoding: &GenerationConfig,
        logits: &dyn Fn(&DecoderOutput, &[Vec<u32>]) -> Var,
    ) -> Result<(String, FinishReason)> {
        let (keys, state) = (self.key.forward(tape, &encoded.hidden_states), encoded.final_state.clone());
        let mut beams = BeamState {
            decoder: self,
            tape,
            encoded,
            tokens,
            logits,
            keys,
            state,
            prefixes: vec![Vec::new()],
        };
        let mut generated = Vec::new();
        let ending = gistr_pretrained::decode(&mut beams, Vocabulary::START, &[], decoding, &mut |token| {
            generated.push(token);
            ControlFlow::Continue(())
        })?;
        let line = |line: &[u32]| join(line.iter().filter_map(|&token| tokens[token as usize].1));
        Ok((
            generated.split(|&token| token == Vocabulary::LINE).map(line).collect::<Vec<_>>().join("\n"),
            ending,
        ))
    }
}

/// Adapts the decoder to the shared beam search.
struct BeamState<'a, 't> {
    decoder: &'a Decoder,
    tape: &'a Tape<'t>,
    encoded: &'a ReaderOutput,
    tokens: &'a [(u32, Option<&'a str>)],
    logits: &'a dyn Fn(&DecoderOutput, &[Vec<u32>]) -> Var,
    keys: Var,
    state: LstmState,
    prefixes: Vec<Vec<u32>>,
}

impl IncrementalDecoder for BeamState<'_, '_> {
    fn step(&mut self, next: &[(usize, u32)]) -> std::result::Result<Vec<f32>, gistr_pretrained::Error> {
        let (decoder, tape) = (self.decoder, self.tape);
        let (parents, ids): (Vec<_>, Vec<_>) =
            next.iter().map(|&(parent, token)| (parent as u32, self.tokens[token as usize].0)).unzip();
        let extend_prefix = |&(parent, token): &(usize, u32)| {
            self.prefixes[parent]
                .iter()
                .copied()
                .chain(Some(token).filter(|&token| token != Vocabulary::START))
                .collect()
        };
        self.prefixes = next.iter().map(extend_prefix).collect();
        let projected =
            tape.linear(&tape.embedding(decoder.reader.embeddings, &ids), decoder.lstm.input, None);
        self.state = decoder.lstm.step(tape, &projected, &self.state.gather(tape, &parents));
        let decoded = decoder.attend(tape, self.encoded, &self.keys, &self.state.hidden, &[next.len()]);
        let mut logits = finite_values(&(self.logits)(&decoded, &self.prefixes))?;
        for (row, prefix) in logits.chunks_mut(self.tokens.len()).zip(&self.prefixes) {
            let may_break = prefix.last().is_some_and(|&last| last != Vocabulary::LINE);
            for ((token, (_, surface)), logit) in (0..).zip(self.tokens).zip(row) {
                if surface.is_none() && !(may_break && [Vocabulary::LINE, Vocabulary::END].contains(&token)) {
                    *logit = f32::NEG_INFINITY;
                }
            }
        }
        Ok(logits)
    }
}
