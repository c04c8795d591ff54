//! The forward pass, from sentences to terms to pairs.

use fearless_simd::{Level, dispatch};

use super::features::{Features, Pairs};
use super::ln;
use super::mlp::{Row, add};
use super::model::{EMBEDDING, Model, PAIR_NET, POOLED, SENTENCE_NET, TERM_NET, TERM_OUTPUTS};
use crate::input::{Input, NONE};
use crate::select::ranking;

/// Pairs outnumber terms many times over in a long input, so only its best sentences get them, up to this many tokens.
const MOST_PAIRED_TOKENS: usize = 60_000;
/// Nor does a sentence whose chance, for its length, is under this share of the mean.
const LEAST_PAIRED_SHARE: f32 = 0.4;
/// Brings a sentence's chance of being the best to the scale of the other channels.
pub(super) const CHANCE_SCALE: f32 = 20.0;

pub(super) type Pooled = [f32; POOLED];

/// What the model says about an input.
pub(crate) struct Salience<'a> {
    pub(super) model: &'a Model,
    pub(super) features: Features<'a>,
    /// `[sentences, POOLED]`: a logit of being the best sentence, then the channels.
    pub(super) sentence_outputs: Vec<f32>,
    /// The softmax of those logits over the body: with a query, each sentence's chance of holding the answer.
    pub(super) sentence_chances: Vec<f32>,
    /// For each term, the sum over its occurrences of their sentences' messages, squashed.
    pub(super) term_pools: Vec<Pooled>,
    /// `[terms, TERM_OUTPUTS]`
    pub(super) term_outputs: Vec<f32>,
    pub(super) pairs: Pairs,
    pub(super) pair_pools: Vec<Pooled>,
    /// Each pair's logit of being in the summary.
    pub(super) pair_logits: Vec<f32>,
}

impl<'a> Salience<'a> {
    pub(crate) fn new(input: &'a Input<'a>, model: &'a Model) -> Self {
        Self::from_features(Features::new(input, model, || false), model, LEAST_PAIRED_SHARE)
    }

    /// `least_share` is 0 in training, so that every pair is learned from.
    pub(super) fn from_features(features: Features<'a>, model: &'a Model, least_share: f32) -> Self {
        let terms = features.terms;
        let count = features.input.sentences.len();
        let (sentence_outputs, sentence_chances, term_outputs, pair_logits, pair_pools) = Default::default();
        let (pairs, term_pools) =
            (Pairs { pairs: Vec::new(), ending_at: Vec::new() }, vec![[0.0; POOLED]; terms.len()]);
        let mut this = Self {
            model,
            features,
            sentence_outputs,
            sentence_chances,
            term_pools,
            term_outputs,
            pairs,
            pair_pools,
            pair_logits,
        };

        this.sentence_outputs =
            SENTENCE_NET.forward(&model.dense, count, |index, row| this.sentence_row(index, row));
        this.sentence_chances = this.softmax();
        this.pairs = Pairs::new(&this.features, &this.paired_sentences(least_share));
        this.pair_pools = vec![[0.0; POOLED]; this.pairs.pairs.len()];
        for index in 0..count {
            let message = this.message(index);
            for token in terms.sentence_range(index) {
                add(&mut this.term_pools[terms.tokens[token] as usize], &message, 1.0);
                if this.pairs.ending_at[token] != NONE {
                    add(&mut this.pair_pools[this.pairs.ending_at[token] as usize], &message, 1.0);
                }
            }
        }
        squash(this.term_pools.as_flattened_mut());
        squash(this.pair_pools.as_flattened_mut());
        this.term_outputs = TERM_NET.forward(&model.dense, terms.len(), |id, row| this.term_row(id, row));
        this.pair_logits =
            PAIR_NET.forward(&model.dense, this.pair_pools.len(), |id, row| this.pair_row(id, row));
        this
    }

    /// Each sentence's chance of holding the answer to the query, or none without a query. Few training
    /// questions are a keyword or two, so where one sentence has most of the query's words, plain
    /// matching has a say beside the network.
    pub(crate) fn answer_chances(&self) -> Vec<f32> {
        const MOST_SAY: f32 = 0.6;
        if self.features.input.context.query.is_none() {
            return Vec::new();
        }
        let (matches, trust) = self.features.focus.plain_matches(self.features.input);
        let weight = MOST_SAY * trust * trust;
        self.sentence_chances
            .iter()
            .zip(matches)
            .map(|(chance, plain)| (1.0 - weight) * chance + weight * plain)
            .collect()
    }

    /// [`Self::answer_chances`], or without a query each sentence's chance of being the best.
    pub(crate) fn best_chances(&self) -> Vec<f32> {
        if self.features.input.context.query.is_some() {
            self.answer_chances()
        } else {
            self.sentence_chances.clone()
        }
    }

    /// How well a term matches a word of the query, from 0 to 1.
    pub(crate) fn in_query(&self, id: u32) -> f32 {
        self.features.focus.in_query(id as usize)
    }

    pub(super) fn sentence_output(&self, index: usize) -> &[f32] {
        &self.sentence_outputs[index * POOLED..][..POOLED]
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
        let mut chances: Vec<f32> = logits.map(|logit| (logit - largest).max(-40.0).exp()).collect();
        let total = chances.iter().map(|&chance| f64::from(chance)).sum::<f64>() as f32;
        chances.iter_mut().for_each(|chance| *chance /= total);
        chances
    }

    /// The sentences that are promising enough, for their length, to be worth the time that pairs take.
    fn paired_sentences(&self, least_share: f32) -> Vec<u32> {
        let terms = self.features.terms;
        let length = |index: u32| terms.sentence_range(index as usize).len();
        let densities: Vec<f32> = (0..)
            .zip(&self.sentence_chances)
            .map(|(index, chance)| chance / (length(index) + 5) as f32)
            .collect();
        let least = least_share / (terms.tokens.len() + 5 * densities.len()) as f32;
        let (mut best, mut tokens) = (ranking(&densities), 0);
        best.retain(|&index| {
            tokens += length(index);
            // With a query nearly all the chance is on one sentence, which says little about the rest.
            tokens <= MOST_PAIRED_TOKENS
                && (self.features.input.context.query.is_some() || densities[index as usize] >= least)
        });
        best.sort_unstable();
        best
    }

    /// What a sentence adds to the pool of each of its terms and pairs. Squares keep it positive.
    fn message(&self, index: usize) -> Pooled {
        let output = self.sentence_output(index);
        std::array::from_fn(|channel| {
            if channel == 0 { CHANCE_SCALE * self.sentence_chances[index] } else { output[channel].powi(2) }
        })
    }

    /// `[mean embedding, first word's embedding, input, sentence, match]`
    pub(super) fn sentence_row(&self, index: usize, row: &mut [f32]) {
        let (features, mut row) = (&self.features, Row(row));
        let (mut mean, ids) = ([0.0; EMBEDDING], features.terms.of_sentence(index));
        ids.iter().for_each(|&id| add(&mut mean, &features.embeddings[id as usize], 1.0));
        row.next(EMBEDDING)
            .iter_mut()
            .zip(mean)
            .for_each(|(value, sum)| *value = sum * mean_scale(ids.len()));
        row.put(ids.first().map_or(&[0.0; EMBEDDING], |&id| &features.embeddings[id as usize]));
        row.put(&features.overall);
        row.put(&features.of_sentence(index));
        row.put(features.focus.of_sentence(index));
        row.finish();
    }

    /// `[embedding, pool, input, term]`
    pub(super) fn term_row(&self, id: usize, row: &mut [f32]) {
        let (features, mut row) = (&self.features, Row(row));
        row.put(&features.embeddings[id]);
        row.put(&self.term_pools[id]);
        row.put(&features.overall);
        row.put(&features.of_term(id));
        row.finish();
    }

    /// `[first term's outputs, second term's outputs, pool, pair]`
    pub(super) fn pair_row(&self, id: usize, row: &mut [f32]) {
        let (pair, mut row) = (&self.pairs.pairs[id], Row(row));
        row.put(self.term_output(pair.terms[0] as usize));
        row.put(self.term_output(pair.terms[1] as usize));
        row.put(&self.pair_pools[id]);
        row.put(&self.features.of_pair(pair));
        row.finish();
    }
}

/// Between a sum and a mean, so that one cue word still shows in a long sentence.
pub(super) fn mean_scale(tokens: usize) -> f32 {
    4.0 / (tokens as f32 + 8.0)
}

const LARGEST_SQUASHED: f32 = 4.0;

fn squash(pools: &mut [f32]) {
    // The compiler vectorizes this loop for whichever instructions the processor has.
    dispatch!(Level::new(), _simd => for pool in pools {
        let squashed = ln(1.0 + *pool) / 2.0;
        *pool = if squashed < LARGEST_SQUASHED { squashed } else { LARGEST_SQUASHED };
    });
}

/// The slope of [`squash`] where it gave `squashed`.
pub(super) fn squash_slope(squashed: f32) -> f32 {
    if squashed < LARGEST_SQUASHED { 0.5 * (-2.0 * squashed).exp() } else { 0.0 }
}
