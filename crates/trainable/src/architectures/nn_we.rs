//! NN-WE (Cheng & Lapata 2016): a pointer network that generates a summary from the document's own words. It
//! attends over the sentences and then over the words.
//!
//! ```text
//! g, c   from the decoder
//! u(t)   v · tanh(We' c(t) + Wg g(t) + Wr' w(i) + Wh h(sentence of i)) + b(n-gram at i), for each position i
//! p      the softmax of u(t) over the document's positions, summed over the occurrences of each word
//! ```
//!
//! Departures from the paper:
//! - The paper's u depends only on c(t) and w(i). With `context`, `Wg` tells the scorer what has been
//!   generated, and `Wh` tells two unknown words apart.
//! - The paper reranks beams by the n-grams they share with the document. With `context`, the bias b does
//!   that inside the model. It is one learned value for each combination of how many of the last generated
//!   words also precede position i, and whether the word at i was already generated.
//! - The loss uses the full softmax, without negative sampling.
//! - Two extra positions after the document's own stand for the end of a line and the end of the summary.

use gistr_autograd::{Matrix, Parameter, Parameters, Tape, Var};
use gistr_pretrained::{FinishReason, GenerationConfig};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::decoder::{self, Decoder, DecoderOutput, SummaryGenerator};
use super::reader::{Document, ReaderOutput};
use super::{Objective, TrainingExample, key_ranges};
use crate::layers::{AdditiveAttention, Linear};
use crate::text::{TokenizedDocument, Vocabulary};
use crate::{Builder, Folder, Result};

const MAX_MATCH_LENGTH: usize = 3;
/// The bias b is multiplied by this, because it must grow to several nats with updates as small as other
/// weights get.
const N_GRAM_SCALE: f32 = 10.0;
const BREAK_TOKENS: [u32; 2] = [Vocabulary::LINE, Vocabulary::END];
/// A logit that is far too low to be chosen, but is still finite.
const MASKED_LOGIT: f32 = -1e4;

/// The hyperparameters of NN-WE.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The hyperparameters of the reader and the decoder.
    #[serde(flatten)]
    pub decoder: decoder::Config,
    /// Whether the scorer has the terms `Wg`, `Wh` and b. Without them it is the paper's formula.
    pub context: bool,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        self.decoder.check()
    }
}

/// A document and its summary. Tokens index the document's copy vocabulary: the special tokens, followed by
/// the document's distinct words.
#[derive(Serialize, Deserialize)]
pub struct Example {
    /// The source document.
    pub document: Document,
    /// The token at each source position, followed by the two break tokens.
    pub source_tokens: Vec<u32>,
    /// The summary's tokens.
    pub targets: Vec<u32>,
    /// The same words as ids in the model's vocabulary, for the decoder's input.
    pub target_ids: Vec<u32>,
}

/// `Wg`, `Wh` and b.
struct ContextLayers {
    state_proj: Linear,
    sentence_proj: Linear,
    n_gram_bias: Parameter,
}

/// The word extractor.
pub struct NnWe {
    decoder: Decoder,
    query: Linear,
    key: Linear,
    v: AdditiveAttention,
    context: Option<ContextLayers>,
}

/// The words that can be copied from one document.
struct CopyVocabulary<'a> {
    by_key: FxHashMap<&'a str, u32>,
    /// Each token's id in the model's vocabulary, and its surface form. Special tokens have none.
    tokens: Vec<(u32, Option<&'a str>)>,
    source_tokens: Vec<u32>,
}

impl NnWe {
    /// Builds the model with parameters from `builder`.
    pub fn new(config: Config, vocabulary: Vocabulary, builder: &mut Builder<'_>) -> Result<Self> {
        let (reader, attention) = (config.decoder.reader.clone(), config.decoder.attention_size);
        let context = |builder: &mut Builder<'_>| -> Result<ContextLayers> {
            Ok(ContextLayers {
                state_proj: Linear::without_bias(builder, "words.state", reader.document_size, attention)?,
                sentence_proj: Linear::without_bias(
                    builder,
                    "words.sentence",
                    reader.document_size,
                    attention,
                )?,
                n_gram_bias: builder.tensor("words.n_grams", [2 * (MAX_MATCH_LENGTH + 1), 1], |_, _| 0.0)?,
            })
        };
        Ok(Self {
            decoder: Decoder::new(config.decoder, vocabulary, builder)?,
            query: Linear::without_bias(builder, "words.query", reader.document_size, attention)?,
            key: Linear::new(builder, "words.key", reader.word_size, attention)?,
            v: AdditiveAttention::new(builder, "words.v", attention)?,
            context: config.context.then(|| context(builder)).transpose()?,
        })
    }

    /// Loads a trained model from its folder.
    pub fn load(folder: &Folder) -> Result<(Self, Parameters)> {
        folder.load(|config, builder| Self::new(config, Vocabulary::load(&folder.path)?, builder))
    }

    /// Builds a training example. `sentences` must not be empty. Returns `None` if no word of `summary` can
    /// be copied from them.
    pub fn example(&self, sentences: &[String], summary: &str) -> Option<Example> {
        let tokenized = self.decoder.tokenize(sentences);
        let CopyVocabulary { by_key, tokens, source_tokens } = self.copy_vocabulary(&tokenized);
        let targets = self
            .decoder
            .targets(&tokenized.tokenize_summary(summary), |word| by_key.get(&*word.key).copied())?;
        let target_ids = targets.iter().map(|&token| tokens[token as usize].0).collect();
        Some(Example {
            document: self.decoder.reader.to_ids(&tokenized.sentences),
            source_tokens,
            targets,
            target_ids,
        })
    }

    fn copy_vocabulary<'a>(&self, tokenized: &'a TokenizedDocument<'_>) -> CopyVocabulary<'a> {
        let (reader, tokens) = (&self.decoder.reader, (0..=Vocabulary::END).map(|id| (id, None)).collect());
        let mut copy_vocabulary =
            CopyVocabulary { by_key: FxHashMap::default(), tokens, source_tokens: Vec::new() };
        for (index, word) in tokenized
            .sentences
            .iter()
            .flat_map(|sentence| reader.truncate_sentence(sentence).iter().enumerate())
        {
            let token = *copy_vocabulary.by_key.entry(&word.key).or_insert_with(|| {
                copy_vocabulary.tokens.push((reader.vocabulary.id(&word.key), Some(&word.text)));
                copy_vocabulary.tokens.len() as u32 - 1
            });
            // Prefer a lower-case form from mid-sentence, since a capital may only mark the start of a
            // sentence.
            if index > 0 && word.text == word.key {
                copy_vocabulary.tokens[token as usize].1 = Some(&word.text);
            }
            copy_vocabulary.source_tokens.push(token);
        }
        copy_vocabulary.source_tokens.extend(BREAK_TOKENS);
        copy_vocabulary
    }

    /// Returns the attention keys of the source positions, `[positions, attention_size]`.
    fn keys<'d>(
        &self,
        tape: &Tape<'_>,
        encoded: &ReaderOutput,
        documents: impl Iterator<Item = &'d Document>,
    ) -> Var {
        let (mut ids, mut sentences, mut end) = (Vec::new(), Vec::new(), 0);
        for document in documents {
            ids.extend(document.ids.iter().chain(&BREAK_TOKENS));
            sentences.extend(
                (end..)
                    .zip(&document.lengths)
                    .flat_map(|(index, &length)| std::iter::repeat_n(index, length)),
            );
            end += document.lengths.len() as u32;
            sentences.extend([end - 1; BREAK_TOKENS.len()]);
        }
        let keys = self.key.forward(tape, &tape.embedding(self.decoder.reader.embeddings, &ids));
        let Some(context) = &self.context else { return keys };
        tape.add(
            &keys,
            &tape.gather(&context.sentence_proj.forward(tape, &encoded.hidden_states), &sentences),
        )
    }

    /// Computes u. For each row of `decoded`, `queries` has its document's tokens and the tokens generated
    /// before it.
    fn scores(
        &self,
        tape: &Tape<'_>,
        decoded: &DecoderOutput,
        keys: &Var,
        key_ranges: &gistr_autograd::KeyRanges,
        queries: &[(&[u32], &[u32])],
    ) -> Var {
        let query = self.query.forward(tape, &decoded.contexts);
        let Some(context) = &self.context else { return self.v.scores(tape, &query, keys, key_ranges) };
        let query = tape.add(&query, &context.state_proj.forward(tape, &decoded.hidden_states));
        let mut buckets = Vec::new();
        queries
            .iter()
            .for_each(|(source_tokens, generated)| n_gram_buckets(source_tokens, generated, &mut buckets));
        let n_gram_bias = tape.scale(&tape.embedding(context.n_gram_bias, &buckets), N_GRAM_SCALE);
        tape.add(&self.v.scores(tape, &query, keys, key_ranges), &n_gram_bias)
    }
}

/// Appends each source position's index into b: twice the match length, plus 1 if its word was already
/// generated.
fn n_gram_buckets(source_tokens: &[u32], generated: &[u32], buckets: &mut Vec<u32>) {
    let mut is_used = vec![false; source_tokens.len() + Vocabulary::END as usize];
    generated.iter().for_each(|&token| is_used[token as usize] = true);
    buckets.extend(source_tokens.iter().enumerate().map(|(index, &token)| {
        let before = source_tokens[..index].iter().rev().zip(generated.iter().rev()).take(MAX_MATCH_LENGTH);
        2 * before.take_while(|(a, b)| a == b).count() as u32 + u32::from(is_used[token as usize])
    }));
}

impl Objective for NnWe {
    type Example = Example;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Example], _: f32) -> Var {
        let pairs: Vec<_> =
            batch.iter().map(|example| (&example.document, &example.target_ids[..])).collect();
        let (encoded, decoded) = self.decoder.teacher_forced(tape, &pairs);
        let keys = self.keys(tape, &encoded, batch.iter().map(|example| &example.document));
        let (target_lengths, source_lengths): (Vec<_>, Vec<_>) =
            batch.iter().map(|example| (example.targets.len(), example.source_tokens.len())).unzip();
        let (key_ranges, mut queries, mut is_target) =
            (key_ranges(&target_lengths, &source_lengths), Vec::new(), Vec::new());
        for Example { source_tokens, targets, .. } in batch {
            for (index, target) in targets.iter().enumerate() {
                queries.push((&source_tokens[..], &targets[..index]));
                is_target.extend(source_tokens.iter().map(|token| token == target));
            }
        }
        tape.marginal_nll(&self.scores(tape, &decoded, &keys, &key_ranges, &queries), &key_ranges, &is_target)
    }
}

impl SummaryGenerator for NnWe {
    fn decoder(&self) -> &Decoder {
        &self.decoder
    }

    fn generate(
        &self,
        parameters: &Parameters,
        sentences: &[String],
        decoding: &GenerationConfig,
    ) -> Result<(String, FinishReason)> {
        let (tape, tokenized) = (&Tape::inference(parameters), self.decoder.tokenize(sentences));
        let (CopyVocabulary { tokens, source_tokens, .. }, document) =
            (self.copy_vocabulary(&tokenized), self.decoder.reader.to_ids(&tokenized.sentences));
        let encoded = self.decoder.reader.forward(tape, [&document].into_iter());
        let keys = self.keys(tape, &encoded, [&document].into_iter());
        self.decoder.beam_search(tape, &encoded, &tokens, decoding, &|decoded, prefixes| {
            let queries: Vec<_> = prefixes.iter().map(|prefix| (&source_tokens[..], &prefix[..])).collect();
            let scores = self.scores(
                tape,
                decoded,
                &keys,
                &key_ranges(&[prefixes.len()], &[source_tokens.len()]),
                &queries,
            );
            let mut logits = Matrix::zeros(prefixes.len(), tokens.len());
            for (logits, scores) in logits.chunks_mut(tokens.len()).zip(scores.chunks(source_tokens.len())) {
                let max_score = scores.iter().copied().fold(f32::MIN, f32::max);
                source_tokens
                    .iter()
                    .zip(scores)
                    .for_each(|(&token, score)| logits[token as usize] += (score - max_score).exp());
                logits.iter_mut().for_each(|sum| *sum = if *sum == 0.0 { MASKED_LOGIT } else { sum.ln() });
            }
            logits.into()
        })
    }
}

impl TrainingExample for Example {
    fn length(&self) -> usize {
        self.targets.len()
    }

    fn num_predictions(&self) -> usize {
        self.targets.len()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_position_counts_the_generated_words_that_also_precede_it() {
        let mut buckets = Vec::new();
        super::n_gram_buckets(&[4, 5, 6, 5, 7, 2, 3], &[4, 5], &mut buckets);
        assert_eq!(buckets, [1, 1, 4, 1, 2, 0, 0]);
    }
}
