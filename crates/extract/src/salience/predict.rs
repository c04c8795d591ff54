//! The forward pass at inference, from sentences to terms to pairs.

use std::sync::OnceLock;

use fearless_simd::{Level, dispatch};
use gistr_sync::parallel;

use super::coverage::Uses;
use super::features::{Features, Pairs};
use super::ln;
use super::mlp::{Row, add};
use super::model::{EMBEDDING_DIM, MESSAGE_WIDTH, Model, PAIR_MLP, SENTENCE_MLP, TERM_MLP, TERM_OUTPUTS};
use super::model::{INPUT_FEATURES, MATCH_FEATURES, SENTENCE_FEATURES};
use crate::input::{Input, NONE, SENTENCES_PER_THREAD};
use crate::select::ranking;

/// Pairs outnumber terms many times over in a long input, so only its best sentences get them, up to this many tokens.
pub(super) const MAX_PAIRED_TOKENS: usize = 60_000;
/// A sentence gets no pairs if its probability per token is under this fraction of the mean.
const MIN_PAIRED_FRACTION: f32 = 0.4;
/// Scales a sentence's probability to the size of the other channels in its message.
pub const PROBABILITY_SCALE: f32 = 20.0;

type Pooled = [f32; MESSAGE_WIDTH];

/// The length of [`Salience::lexical_features`].
pub(crate) const LEXICAL_FEATURES: usize = QUERY_FREE_FEATURES + MATCH_FEATURES;
/// How many of those, from the first, do not compare the sentence with the query.
pub(crate) const QUERY_FREE_FEATURES: usize = INPUT_FEATURES + SENTENCE_FEATURES;

/// The model's predictions for an input.
pub(crate) struct Salience<'a> {
    pub(super) model: &'a Model,
    pub(super) features: Features<'a>,
    /// `[sentences, MESSAGE_WIDTH]`: a logit of being the best sentence, then the channels.
    pub(super) sentence_outputs: Vec<f32>,
    /// The softmax of those logits over the body. With a query, it is each sentence's probability of containing the
    /// answer.
    pub(super) sentence_probs: Vec<f32>,
    /// For each term, the sum over its occurrences of their sentences' messages, squashed.
    term_pools: Vec<Pooled>,
    /// `[terms, TERM_OUTPUTS]`
    pub(super) term_outputs: Vec<f32>,
    pub(super) pairs: Pairs,
    pair_pools: Vec<Pooled>,
    /// Each pair's logit of being in the summary.
    pub(super) pair_logits: Vec<f32>,
    /// What [`Coverage`](super::Coverage) starts from, which several stages need.
    pub(super) first_uses: OnceLock<Uses>,
    pub(super) sentence_gains: OnceLock<Vec<f32>>,
}

impl<'a> Salience<'a> {
    pub(crate) fn new(input: &'a Input<'a>, model: &'a Model) -> Self {
        let features = Features::new(input, model, || false);
        let terms = features.terms;
        let count = features.input.sentences.len();
        let (sentence_outputs, sentence_probs, term_outputs, pair_logits, term_pools, pair_pools) =
            Default::default();
        let pairs = Pairs { pairs: Vec::new(), ending_at: Vec::new() };
        let mut this = Self {
            model,
            features,
            sentence_outputs,
            sentence_probs,
            term_pools,
            term_outputs,
            pairs,
            pair_pools,
            pair_logits,
            first_uses: OnceLock::new(),
            sentence_gains: OnceLock::new(),
        };

        this.sentence_outputs =
            SENTENCE_MLP.forward(&model.dense, count, |index, row| this.sentence_row(index, row));
        this.sentence_probs = this.softmax();
        let pool_pairs = || {
            let paired = this.paired_sentences();
            let pairs = Pairs::new(&this.features, &paired);
            (this.pool(pairs.pairs.len(), paired.into_iter(), &pairs.ending_at), pairs)
        };
        let pool_terms = || this.pool(terms.len(), 0..count as u32, &terms.tokens);
        (this.term_pools, (this.pair_pools, this.pairs)) =
            parallel::join(count >= SENTENCES_PER_THREAD, pool_terms, pool_pairs);
        this.term_outputs = TERM_MLP.forward(&model.dense, terms.len(), |id, row| this.term_row(id, row));
        this.pair_logits =
            PAIR_MLP.forward(&model.dense, this.pair_pools.len(), |id, row| this.pair_row(id, row));
        this
    }

    /// Returns each sentence's probability of containing the answer by words alone, or nothing without a query. Few
    /// training questions are just a keyword or two, so the network is mixed with lexical matching when one sentence has
    /// most of the query's words.
    pub(crate) fn lexical_answer_probs(&self) -> Vec<f32> {
        const MAX_LEXICAL_WEIGHT: f32 = 0.6;
        if self.features.input.context.query.is_none() {
            return Vec::new();
        }
        let (matches, confidence) = self.features.query.lexical_matches(self.features.input);
        let weight = MAX_LEXICAL_WEIGHT * confidence * confidence;
        self.sentence_probs
            .iter()
            .zip(matches)
            .map(|(probability, lexical)| (1.0 - weight) * probability + weight * lexical)
            .collect()
    }

    /// Returns [`Self::lexical_answer_probs`], or without a query each sentence's probability of being the best.
    pub(crate) fn best_probs(&self) -> Vec<f32> {
        if self.features.input.context.query.is_some() {
            self.lexical_answer_probs()
        } else {
            self.sentence_probs.clone()
        }
    }

    pub(crate) fn input(&self) -> &'a Input<'a> {
        self.features.input
    }

    pub(crate) fn is_built_in(&self) -> bool {
        self.model.is_built_in()
    }

    /// How many sentences end with a full stop or the like.
    pub(crate) fn full_sentences(&self) -> usize {
        self.features.terminated
    }

    /// How often the input has a term.
    pub(crate) fn count(&self, id: u32) -> u32 {
        self.features.term_stats[id as usize].count
    }

    /// How well a term matches a word of the query, from 0 to 1.
    pub(crate) fn in_query(&self, id: u32) -> f32 {
        self.features.query.in_query(id as usize)
    }

    /// A sentence's position, shape and lexical match to the query.
    pub(crate) fn lexical_features(&self, index: usize) -> [f32; LEXICAL_FEATURES] {
        let mut row = [0.0; LEXICAL_FEATURES];
        self.features.write_sentence(index, Row(&mut row));
        row
    }

    /// The largest fraction of the query's words that one sentence has.
    pub(crate) fn best_query_share(&self) -> f32 {
        self.features.query.best_coverage
    }

    /// The IDF in the training texts of a term of the input.
    pub(crate) fn idf(&self, id: u32) -> f32 {
        self.features.idfs[id as usize]
    }

    /// The IDF in the training texts of any term.
    pub(crate) fn idf_of(&self, term: &gistr_text::Term) -> f32 {
        self.model.idfs[self.model.row(term.key) as usize]
    }

    /// A sentence's probability of being the best.
    pub(crate) fn sentence_prob(&self, index: usize) -> f32 {
        self.sentence_probs[index]
    }

    pub(crate) fn sentence_output(&self, index: usize) -> &[f32] {
        &self.sentence_outputs[index * MESSAGE_WIDTH..][..MESSAGE_WIDTH]
    }

    pub(super) fn term_output(&self, id: usize) -> &[f32] {
        &self.term_outputs[id * TERM_OUTPUTS..][..TERM_OUTPUTS]
    }

    fn softmax(&self) -> Vec<f32> {
        let sentences = self.features.input.sentences.iter().enumerate();
        let logits =
            sentences.map(
                |(index, sentence)| {
                    if sentence.kind.is_body() { self.sentence_output(index)[0] } else { -1e9 }
                },
            );
        let largest = logits.clone().fold(f32::MIN, f32::max);
        let mut probs: Vec<f32> = logits.map(|logit| (logit - largest).max(-40.0).exp()).collect();
        let total = probs.iter().map(|&probability| f64::from(probability)).sum::<f64>() as f32;
        probs.iter_mut().for_each(|probability| *probability /= total);
        probs
    }

    /// Returns the sentences that score high enough, for their length, to justify the time that their pairs take.
    fn paired_sentences(&self) -> Vec<u32> {
        let terms = self.features.terms;
        let length = |index: u32| terms.sentence_range(index as usize).len();
        let densities: Vec<f32> = (0..)
            .zip(&self.sentence_probs)
            .map(|(index, probability)| probability / (length(index) + 5) as f32)
            .collect();
        let threshold = MIN_PAIRED_FRACTION / (terms.tokens.len() + 5 * densities.len()) as f32;
        // With a query nearly all the probability is on one sentence, so it says little about the rest.
        let is_wanted = |index: &u32| {
            self.features.input.context.query.is_some() || densities[*index as usize] >= threshold
        };
        if terms.tokens.len() <= MAX_PAIRED_TOKENS {
            return (0..densities.len() as u32).filter(is_wanted).collect();
        }
        let (mut best, mut tokens) = (ranking(&densities), 0);
        best.retain(|index| {
            tokens += length(*index);
            tokens <= MAX_PAIRED_TOKENS && is_wanted(index)
        });
        best.sort_unstable();
        best
    }

    /// Sums the messages of `sentences` into `count` pools. `pool_of_token` names each token's pool, or has `NONE`.
    fn pool(&self, count: usize, sentences: impl Iterator<Item = u32>, pool_of_token: &[u32]) -> Vec<Pooled> {
        let mut pools = vec![[0.0; MESSAGE_WIDTH]; count];
        for index in sentences.map(|index| index as usize) {
            let message = self.message(index);
            for &pool in
                pool_of_token[self.features.terms.sentence_range(index)].iter().filter(|&&pool| pool != NONE)
            {
                add(&mut pools[pool as usize], &message, 1.0);
            }
        }
        squash(pools.as_flattened_mut());
        pools
    }

    /// Returns what a sentence adds to the pool of each of its terms and pairs. Squaring keeps the channels positive.
    fn message(&self, index: usize) -> Pooled {
        let output = self.sentence_output(index);
        std::array::from_fn(|channel| {
            if channel == 0 {
                PROBABILITY_SCALE * self.sentence_probs[index]
            } else {
                output[channel].powi(2)
            }
        })
    }

    /// `[mean embedding, first word's embedding, input, sentence, match]`
    fn sentence_row(&self, index: usize, row: &mut [f32]) {
        let (features, mut row) = (&self.features, Row(row));
        let (mut mean, ids) = ([0.0; EMBEDDING_DIM], features.terms.of_sentence(index));
        ids.iter().for_each(|&id| add(&mut mean, &features.embeddings[id as usize], 1.0));
        row.next(EMBEDDING_DIM)
            .iter_mut()
            .zip(mean)
            .for_each(|(value, sum)| *value = sum * mean_scale(ids.len()));
        row.put(ids.first().map_or(&[0.0; EMBEDDING_DIM], |&id| &features.embeddings[id as usize]));
        features.write_sentence(index, row);
    }

    /// `[embedding, pool, input, term]`
    fn term_row(&self, id: usize, row: &mut [f32]) {
        let (features, mut row) = (&self.features, Row(row));
        row.put(&features.embeddings[id]);
        row.put(&self.term_pools[id]);
        features.write_term(id, row);
    }

    /// `[first term's outputs, second term's outputs, pool, pair]`
    fn pair_row(&self, id: usize, row: &mut [f32]) {
        let (pair, mut row) = (&self.pairs.pairs[id], Row(row));
        row.put(self.term_output(pair.terms[0] as usize));
        row.put(self.term_output(pair.terms[1] as usize));
        row.put(&self.pair_pools[id]);
        row.put(&self.features.of_pair(pair));
        row.finish();
    }
}

/// The weight of each embedding in a bag of `tokens`. The result lies between a sum and a mean, so that one cue word
/// still shows in a long sentence.
pub fn mean_scale(tokens: usize) -> f32 {
    4.0 / (tokens as f32 + 8.0)
}

/// A pool is squashed to `ln(1 + x) / 2`, and capped at this value.
pub const MAX_SQUASHED: f32 = 4.0;

fn squash(pools: &mut [f32]) {
    // The compiler vectorizes this loop for whichever instructions the CPU has.
    dispatch!(Level::new(), _simd => for pool in pools {
        let squashed = ln(1.0 + *pool) / 2.0;
        *pool = if squashed < MAX_SQUASHED { squashed } else { MAX_SQUASHED };
    });
}
