//! A training example: the features and targets of one text, as plain numbers. The differentiable forward pass and the
//! losses are in `gistr-train`.

mod shortenings;
mod targets;

use std::ops::Range;

use self::shortenings::shortenings;
use super::features::{Features, Pairs};
use super::mlp::Row;
use super::model::{
    INPUT_FEATURES, MATCH_FEATURES, Model, PAIR_FEATURES, SENTENCE_FEATURES, TERM_FEATURES, WORD_EMBEDDINGS,
    WORD_FEATURES,
};
use super::predict::{MAX_PAIRED_TOKENS, Salience};
use super::words::Words;
use crate::input::{Input, NONE};
use crate::overlap::Reference;

/// The features and targets of one text. Terms, pairs and sentences are numbered within the text.
#[derive(Clone)]
pub struct Example {
    /// The term of each token.
    pub tokens: Vec<u32>,
    /// The pair that each token ends, if any.
    pub token_pairs: Vec<Option<u32>>,
    /// The range of tokens of each sentence.
    pub sentences: Vec<Range<usize>>,
    /// Whether each sentence can be selected, unlike a heading.
    pub is_body: Vec<bool>,
    /// The inputs of the sentence network that do not depend on the weights.
    pub sentence_features: Vec<[f32; INPUT_FEATURES + SENTENCE_FEATURES + MATCH_FEATURES]>,
    /// The target distribution over the sentences.
    pub sentence_targets: Vec<f32>,
    /// Each term's row in the model's vocabulary.
    pub term_rows: Vec<u32>,
    /// The inputs of the term network that do not depend on the weights.
    pub term_features: Vec<[f32; INPUT_FEATURES + TERM_FEATURES]>,
    /// The two terms of each pair.
    pub pair_terms: Vec<[u32; 2]>,
    /// The inputs of the pair network that do not depend on the weights.
    pub pair_features: Vec<[f32; PAIR_FEATURES]>,
    /// The words of the sentences that a person shortened, in order. There may be none.
    pub words: Vec<WordExample>,
    /// The summary's terms and pairs, or `None` if the targets come from answers.
    summary: Option<Reference>,
}

/// One word of a sentence that a person shortened.
#[derive(Clone)]
pub struct WordExample {
    /// The word's row in the model's vocabulary.
    pub row: u32,
    /// The rows whose embeddings start the word network's input: the window around the word, and the first words of
    /// three clauses.
    pub context_rows: [u32; WORD_EMBEDDINGS - 1],
    /// The number of its clause. The words of a clause are consecutive.
    pub clause: u32,
    /// The inputs of the word network that do not depend on the weights.
    pub features: [f32; WORD_FEATURES],
    /// Whether the shortened sentence has the word.
    pub is_kept: bool,
}

/// How often a reference uses each term and pair of an [`Example`].
pub struct ReferenceCounts {
    /// The count of each term.
    pub terms: Vec<u32>,
    /// The count of each pair.
    pub pairs: Vec<u32>,
    /// The length of the reference, in tokens.
    pub length: u32,
}

/// The raw outputs of the four networks at inference.
pub struct Outputs {
    /// The sentence network's outputs, row by row.
    pub sentences: Vec<f32>,
    /// The term network's outputs, row by row.
    pub terms: Vec<f32>,
    /// The logit of each pair. Without a query, inference skips the pairs of unpromising sentences.
    pub pairs: Vec<f32>,
    /// The word network's logit for each token.
    pub words: Vec<f32>,
}

impl Example {
    /// Builds the example for `input` from its `summary`, which has a sentence on each line, or else from the `answers`
    /// to its query. Only the vocabulary of `model` matters. `is_dropped` is called once for each term, and makes it an
    /// unknown word by returning true.
    ///
    /// Returns `None` if there is nothing to learn: the text shares no word with the summary, or contains no answer.
    pub fn new(
        input: &Input<'_>,
        model: &Model,
        summary: Option<&str>,
        answers: &[String],
        is_dropped: impl FnMut() -> bool,
    ) -> Option<Self> {
        input.body.first()?;
        let (terms, count) = (input.terms(), input.sentences.len());
        terms.tokens.first()?;
        let mut reference = summary.map(|summary| Reference::new(&terms.phrase(summary).ids));
        let sentence_targets = match &mut reference {
            Some(reference) => targets::from_summary(input, reference)?,
            None => targets::from_answers(input, answers)?,
        };
        let features = Features::new(input, model, is_dropped);
        let sentences: Vec<_> = (0..count).map(|index| terms.sentence_range(index)).collect();
        // Training learns from every pair, up to the limit that inference has too.
        let paired = sentences.partition_point(|tokens| tokens.end <= MAX_PAIRED_TOKENS);
        let pairs = Pairs::new(&features, &Vec::from_iter(0..paired as u32));
        let (shortened, labels) = shortenings(input, summary);
        Some(Self {
            tokens: terms.tokens.clone(),
            token_pairs: pairs.ending_at.iter().map(|&pair| (pair != NONE).then_some(pair)).collect(),
            sentences,
            is_body: input.sentences.iter().map(|sentence| sentence.kind.is_body()).collect(),
            sentence_features: feature_rows(count, |index, row| features.write_sentence(index, row)),
            sentence_targets,
            term_features: feature_rows(terms.len(), |id, row| features.write_term(id, row)),
            pair_terms: pairs.pairs.iter().map(|pair| pair.terms).collect(),
            pair_features: pairs.pairs.iter().map(|pair| features.of_pair(pair)).collect(),
            words: Words::new(&features, model, shortened.into_iter()).examples(labels),
            term_rows: features.rows,
            summary: reference,
        })
    }

    /// Whether the targets come from answers. Then any one sentence with a target over 0 is a right choice.
    pub fn is_question(&self) -> bool {
        self.summary.is_none()
    }

    /// Counts the terms and pairs of the summary. For a question, the sentence with an answer that has the highest of
    /// `sentence_logits` takes the summary's place.
    pub fn reference_counts(&self, sentence_logits: &[f32]) -> ReferenceCounts {
        let answer;
        let reference = match &self.summary {
            Some(summary) => summary,
            None => {
                let with_answer = (0..self.sentences.len()).filter(|&at| self.sentence_targets[at] > 0.0);
                let best = with_answer.max_by(|&a, &b| sentence_logits[a].total_cmp(&sentence_logits[b]));
                answer = Reference::new(&self.tokens[best.map_or(0..0, |at| self.sentences[at].clone())]);
                &answer
            }
        };
        ReferenceCounts {
            terms: (0..self.term_rows.len() as u32).map(|id| reference.count(id, None)).collect(),
            pairs: self
                .pair_terms
                .iter()
                .map(|&[first, second]| reference.count(first, Some(second)))
                .collect(),
            length: reference.totals[0],
        }
    }
}

fn feature_rows<const N: usize>(count: usize, write: impl Fn(usize, Row<'_>)) -> Vec<[f32; N]> {
    let mut rows = vec![[0.0; N]; count];
    rows.iter_mut().enumerate().for_each(|(index, row)| write(index, Row(row)));
    rows
}

impl Model {
    /// Runs inference and returns its raw outputs, which the training forward pass must reproduce. Returns `None` if
    /// the input has no body.
    pub fn outputs(&self, input: &Input<'_>) -> Option<Outputs> {
        input.body.first()?;
        let salience = Salience::new(input, self);
        Some(Outputs {
            words: Words::new(&salience.features, self, 0..input.sentences.len()).logits(),
            sentences: salience.sentence_outputs,
            terms: salience.term_outputs,
            pairs: salience.pair_logits,
        })
    }
}
