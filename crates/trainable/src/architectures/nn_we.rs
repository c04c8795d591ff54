//! NN-WE (Cheng & Lapata 2016): writes a summary from the document's own words, attending over its sentences and then
//! over its words.
//!
//! ```text
//! g, c   from the decoder
//! u(t)   [words x places, 1]   v · tanh(We' c(t) + Wg g(t) + Wr' w(i) + Wh h(sentence of i)) + b(n-gram at i)
//! p      the softmax of u(t) over the document's places, summed over those of one word
//! ```
//!
//! Departures from the paper:
//! - Its u has only c(t) and w(i). With `context`, `Wg` tells the scorer what has been written, and `Wh` tells two unknown
//!   words apart.
//! - It reranks beams by their n-grams in common with the document. With `context`, b does that inside the model: one
//!   learned number for how many of the last words written also lead up to place i, and whether its word was used.
//! - The softmax is whole, with no sampled negatives.
//! - Two more places, after the document's, end a line and the summary.

use gistr_autograd::{Matrix, Parameter, Parameters, Tape, Var};
use gistr_pretrained::{Decoding, Ending};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::decoder::{self, Attended, Author, Decoder};
use super::reader::{Document, Reading};
use super::{Objective, Target, pairing};
use crate::layers::{Additive, Linear};
use crate::text::{Article, Vocabulary};
use crate::{Builder, Folder, Result};

const LONGEST_MATCH: usize = 3;
/// b is stored this many times smaller, since it must grow to several nats in steps as small as the other weights'.
const N_GRAM_SCALE: f32 = 10.0;
const BREAKS: [u32; 2] = [Vocabulary::LINE, Vocabulary::END];
/// Stands for a score that is far too low to be chosen, and is still a number.
const NEVER: f32 = -1e4;

/// Its settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    /// The reader's and the decoder's.
    #[serde(flatten)]
    pub decoder: decoder::Config,
    /// Whether it has `Wg`, `Wh` and b. Without them it is the paper's formula.
    pub context: bool,
}

impl crate::Config for Config {
    fn check(&self) -> Result<()> {
        self.decoder.check()
    }
}

/// A document and its summary. A token is a distinct word of the document, numbered after the special ones.
pub struct Example {
    /// The document.
    pub document: Document,
    /// The token at each place.
    pub places: Vec<u32>,
    /// The summary's tokens.
    pub targets: Vec<u32>,
    /// Their ids in the vocabulary.
    pub target_ids: Vec<u32>,
}

struct Context {
    of_state: Linear,
    of_sentence: Linear,
    n_grams: Parameter,
}

/// The word extractor.
pub struct NnWe {
    decoder: Decoder,
    query: Linear,
    key: Linear,
    v: Additive,
    context: Option<Context>,
}

/// A document's tokens.
struct Lexicon<'a> {
    by_key: FxHashMap<&'a str, u32>,
    /// Each one's id in the vocabulary, and how it is written.
    tokens: Vec<(u32, Option<&'a str>)>,
    places: Vec<u32>,
}

impl NnWe {
    /// With the weights that `builder` gives.
    pub fn new(config: Config, vocabulary: Vocabulary, builder: &mut Builder<'_>) -> Result<Self> {
        let (reader, attention) = (config.decoder.reader.clone(), config.decoder.attention_size);
        let context = |builder: &mut Builder<'_>| -> Result<Context> {
            Ok(Context {
                of_state: Linear::without_bias(builder, "words.state", reader.document_size, attention)?,
                of_sentence: Linear::without_bias(
                    builder,
                    "words.sentence",
                    reader.document_size,
                    attention,
                )?,
                n_grams: builder.tensor("words.n_grams", [2 * (LONGEST_MATCH + 1), 1], |_, _| 0.0)?,
            })
        };
        Ok(Self {
            decoder: Decoder::new(config.decoder, vocabulary, builder)?,
            query: Linear::without_bias(builder, "words.query", reader.document_size, attention)?,
            key: Linear::new(builder, "words.key", reader.word_size, attention)?,
            v: Additive::new(builder, "words.v", attention)?,
            context: config.context.then(|| context(builder)).transpose()?,
        })
    }

    /// From a trained one's folder.
    pub fn load(folder: &Folder) -> Result<(Self, Parameters)> {
        folder.load(|config, builder| Self::new(config, Vocabulary::load(&folder.path)?, builder))
    }

    /// `sentences` is not empty. `None` if it can write no word of `summary`.
    pub fn example(&self, sentences: &[String], summary: &str) -> Option<Example> {
        let article = self.decoder.article(sentences);
        let Lexicon { by_key, tokens, places } = self.lexicon(&article);
        let targets =
            self.decoder.targets(&article.summary(summary), |word| by_key.get(&*word.key).copied())?;
        let target_ids = targets.iter().map(|&token| tokens[token as usize].0).collect();
        Some(Example {
            document: self.decoder.reader.document(&article.sentences),
            places,
            targets,
            target_ids,
        })
    }

    fn lexicon<'a>(&self, article: &'a Article<'_>) -> Lexicon<'a> {
        let (reader, tokens) = (&self.decoder.reader, (0..=Vocabulary::END).map(|id| (id, None)).collect());
        let mut lexicon = Lexicon { by_key: FxHashMap::default(), tokens, places: Vec::new() };
        for (at, word) in
            article.sentences.iter().flat_map(|sentence| reader.shortened(sentence).iter().enumerate())
        {
            let token = *lexicon.by_key.entry(&word.key).or_insert_with(|| {
                lexicon.tokens.push((reader.vocabulary.id(&word.key), Some(&word.text)));
                lexicon.tokens.len() as u32 - 1
            });
            // A word that is ever in lower case inside a sentence has its capital only for being first.
            if at > 0 && word.text == word.key {
                lexicon.tokens[token as usize].1 = Some(&word.text);
            }
            lexicon.places.push(token);
        }
        lexicon.places.extend(BREAKS);
        lexicon
    }

    /// `[places, attention_size]`
    fn keys<'d>(
        &self,
        tape: &Tape<'_>,
        reading: &Reading,
        documents: impl Iterator<Item = &'d Document>,
    ) -> Var {
        let (mut ids, mut sentences, mut end) = (Vec::new(), Vec::new(), 0);
        for document in documents {
            ids.extend(document.ids.iter().chain(&BREAKS));
            sentences.extend(
                (end..).zip(&document.lengths).flat_map(|(at, &length)| std::iter::repeat_n(at, length)),
            );
            end += document.lengths.len() as u32;
            sentences.extend([end - 1; BREAKS.len()]);
        }
        let keys = self.key.forward(tape, &tape.look_up(self.decoder.reader.embeddings, &ids));
        let Some(context) = &self.context else { return keys };
        tape.add(&keys, &tape.pick(&context.of_sentence.forward(tape, &reading.states), &sentences))
    }

    /// u. `queries` has, for each row of `attended`, its document's places and the tokens written before it.
    fn scores(
        &self,
        tape: &Tape<'_>,
        attended: &Attended,
        keys: &Var,
        pairing: &gistr_autograd::Pairing,
        queries: &[(&[u32], &[u32])],
    ) -> Var {
        let query = self.query.forward(tape, &attended.contexts);
        let Some(context) = &self.context else { return self.v.scores(tape, &query, keys, pairing) };
        let query = tape.add(&query, &context.of_state.forward(tape, &attended.states));
        let mut kinds = Vec::new();
        queries.iter().for_each(|(places, written)| n_gram_kinds(places, written, &mut kinds));
        let n_grams = tape.scale(&tape.look_up(context.n_grams, &kinds), N_GRAM_SCALE);
        tape.add(&self.v.scores(tape, &query, keys, pairing), &n_grams)
    }
}

/// Appends each place's row of b.
fn n_gram_kinds(places: &[u32], written: &[u32], kinds: &mut Vec<u32>) {
    let mut is_used = vec![false; places.len() + Vocabulary::END as usize];
    written.iter().for_each(|&token| is_used[token as usize] = true);
    kinds.extend(places.iter().enumerate().map(|(at, &token)| {
        let before = places[..at].iter().rev().zip(written.iter().rev()).take(LONGEST_MATCH);
        2 * before.take_while(|(a, b)| a == b).count() as u32 + u32::from(is_used[token as usize])
    }));
}

impl Objective for NnWe {
    type Example = Example;

    fn loss(&self, tape: &Tape<'_>, batch: &[&Example], _: f32) -> Var {
        let pairs: Vec<_> =
            batch.iter().map(|example| (&example.document, &example.target_ids[..])).collect();
        let (reading, attended) = self.decoder.follow(tape, &pairs);
        let keys = self.keys(tape, &reading, batch.iter().map(|example| &example.document));
        let (words, places): (Vec<_>, Vec<_>) =
            batch.iter().map(|one| (one.targets.len(), one.places.len())).unzip();
        let (pairing, mut queries, mut is_right) = (pairing(&words, &places), Vec::new(), Vec::new());
        for Example { places, targets, .. } in batch {
            for (at, target) in targets.iter().enumerate() {
                queries.push((&places[..], &targets[..at]));
                is_right.extend(places.iter().map(|token| token == target));
            }
        }
        tape.choice_loss(&self.scores(tape, &attended, &keys, &pairing, &queries), &pairing, &is_right)
    }
}

impl Author for NnWe {
    fn decoder(&self) -> &Decoder {
        &self.decoder
    }

    fn write(
        &self,
        parameters: &Parameters,
        sentences: &[String],
        decoding: &Decoding,
    ) -> Result<(String, Ending)> {
        let (tape, article) = (&Tape::reading(parameters), self.decoder.article(sentences));
        let (Lexicon { tokens, places, .. }, document) =
            (self.lexicon(&article), self.decoder.reader.document(&article.sentences));
        let reading = self.decoder.reader.read(tape, [&document].into_iter());
        let keys = self.keys(tape, &reading, [&document].into_iter());
        self.decoder.search(tape, &reading, &tokens, decoding, &|attended, texts| {
            let queries: Vec<_> = texts.iter().map(|text| (&places[..], &text[..])).collect();
            let scores =
                self.scores(tape, attended, &keys, &pairing(&[texts.len()], &[places.len()]), &queries);
            let mut logits = Matrix::zeros(texts.len(), tokens.len());
            for (logits, scores) in logits.chunks_mut(tokens.len()).zip(scores.chunks(places.len())) {
                let most = scores.iter().copied().fold(f32::MIN, f32::max);
                places
                    .iter()
                    .zip(scores)
                    .for_each(|(&token, score)| logits[token as usize] += (score - most).exp());
                logits.iter_mut().for_each(|sum| *sum = if *sum == 0.0 { NEVER } else { sum.ln() });
            }
            logits.into()
        })
    }
}

impl Target for Example {
    fn length(&self) -> usize {
        self.targets.len()
    }

    fn predictions(&self) -> usize {
        self.targets.len()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_place_counts_the_written_words_that_lead_up_to_it() {
        let mut kinds = Vec::new();
        super::n_gram_kinds(&[4, 5, 6, 5, 7, 2, 3], &[4, 5], &mut kinds);
        assert_eq!(kinds, [1, 1, 4, 1, 2, 0, 0]);
    }
}
