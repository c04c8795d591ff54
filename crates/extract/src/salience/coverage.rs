//! The marginal gain of adding text to a summary: the sum, over its terms and pairs, of the probability that a
//! reference uses each once more.

use std::ops::Range;

use gistr_sync::parallel;

use super::model::{TERM_OUTPUTS, USE_LOGITS};
use super::{Salience, sigmoids};
use crate::input::SENTENCES_PER_THREAD;

/// The probabilities of the next use of each term and pair.
#[derive(Clone)]
pub(super) struct Uses {
    terms: Vec<TermUses>,
    /// For each pair, the weighted probability of its next use. A last 0 stands for no pair.
    pairs: Vec<f32>,
    expected_length: f32,
}

#[derive(Clone, Copy)]
struct TermUses {
    /// The probability of the next use, and the conditional probabilities of the use after that and of each later one.
    probs: [f32; USE_LOGITS],
    /// The probability of the next use within the text that [`Coverage::gain`] is trying, if `trial` is the current one.
    tried: f32,
    trial: u32,
}

#[derive(Clone)]
pub(crate) struct Coverage<'a> {
    salience: &'a Salience<'a>,
    uses: Uses,
    trials: u32,
    /// The number of the input's words that the summary is expected to use.
    pub expected_length: f32,
}

/// The weight of a pair relative to a term.
const PAIR_WEIGHT: f32 = 0.5;
/// A pair's probability is multiplied by this each time it is used.
const PAIR_REUSE: f32 = 0.1;

impl Uses {
    fn new(salience: &Salience<'_>) -> Self {
        let uses = |probs: &[f32]| TermUses {
            probs: [probs[0], probs[1], probs[2].min(0.97)],
            tried: 0.0,
            trial: 0,
        };
        let terms: Vec<_> = sigmoids(&salience.term_outputs).chunks_exact(TERM_OUTPUTS).map(uses).collect();
        let lengths = terms
            .iter()
            .map(|term| term.probs)
            .map(|[first, second, later]| first * (1.0 + second / (1.0 - later)));
        let expected_length = lengths.sum::<f32>().max(1e-3);
        let pairs = sigmoids(&salience.pair_logits).into_iter().map(|probability| PAIR_WEIGHT * probability);
        Self { terms, pairs: pairs.chain([0.0]).collect(), expected_length }
    }
}

impl Salience<'_> {
    /// Each sentence's gain for an empty summary.
    pub(crate) fn sentence_gains(&self) -> &[f32] {
        self.sentence_gains.get_or_init(|| {
            let (terms, count) = (self.features.terms, self.features.input.sentences.len());
            // Each range copies the probabilities, so there are few.
            parallel::concat_ranges(count, SENTENCES_PER_THREAD.max(count / 4), |range| {
                let mut coverage = Coverage::new(self);
                range.map(|index| coverage.gain(terms.sentence_range(index))).collect()
            })
        })
    }
}

/// Multiplies a probability by `factor`. Flushing to 0 avoids subnormal numbers, which are slow.
fn decayed(probability: f32, factor: f32) -> f32 {
    if probability > 1e-9 { probability * factor } else { 0.0 }
}

impl<'a> Coverage<'a> {
    pub fn new(salience: &'a Salience<'a>) -> Self {
        let uses = salience.first_uses.get_or_init(|| Uses::new(salience)).clone();
        Self { salience, expected_length: uses.expected_length, uses, trials: 0 }
    }

    /// The probability that the summary has the term at least once more.
    pub fn probability_of(&self, id: u32) -> f32 {
        self.uses.terms[id as usize].probs[0]
    }

    pub fn gain(&mut self, tokens: Range<usize>) -> f32 {
        self.trials = self.trials.wrapping_add(1);
        let (Uses { terms, pairs, .. }, mut gain) = (&mut self.uses, 0.0);
        let ids = &self.salience.features.terms.tokens[tokens.clone()];
        for (&id, &pair) in ids.iter().zip(&self.salience.pairs.ending_at[tokens]) {
            let term = &mut terms[id as usize];
            // Indexing is faster here than an unpredictable branch.
            let is_repeat = usize::from(std::mem::replace(&mut term.trial, self.trials) == self.trials);
            let probability = [term.probs[0], term.tried][is_repeat];
            term.tried = decayed(probability, term.probs[1 + is_repeat]);
            gain += probability + pairs[(pair as usize).min(pairs.len() - 1)];
        }
        gain
    }

    pub fn keep(&mut self, tokens: Range<usize>) {
        for token in tokens {
            let probs = &mut self.uses.terms[self.salience.features.terms.tokens[token] as usize].probs;
            *probs = [decayed(probs[0], probs[1]), probs[2], probs[2]];
            if let Some(probability) = self.uses.pairs.get_mut(self.salience.pairs.ending_at[token] as usize)
            {
                *probability = decayed(*probability, PAIR_REUSE);
            }
        }
    }
}
