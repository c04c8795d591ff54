//! The marginal gain of adding text to a summary: the sum, over its terms and pairs, of the probability that a
//! reference uses each once more.

use std::ops::Range;

use super::model::{TERM_OUTPUTS, USE_LOGITS};
use super::{Salience, sigmoids};

#[derive(Clone)]
pub(crate) struct Coverage<'a> {
    salience: &'a Salience<'a>,
    /// For each term: the probability of its next use, and the conditional probabilities of the use after that and of
    /// each later one.
    terms: Vec<[f32; USE_LOGITS]>,
    /// For each pair, the weighted probability of its next use.
    pairs: Vec<f32>,
    undo_terms: Vec<(u32, [f32; USE_LOGITS])>,
    /// The number of the input's words that the summary is expected to use.
    pub expected_length: f32,
}

/// The weight of a pair relative to a term.
const PAIR_WEIGHT: f32 = 0.5;
/// A pair's probability is multiplied by this each time it is used.
const PAIR_REUSE: f32 = 0.1;

impl<'a> Coverage<'a> {
    pub fn new(salience: &'a Salience<'a>) -> Self {
        let uses = |probs: &[f32]| [probs[0], probs[1], probs[2].min(0.97)];
        let terms: Vec<_> = sigmoids(&salience.term_outputs).chunks_exact(TERM_OUTPUTS).map(uses).collect();
        let expected_length = terms
            .iter()
            .map(|[first, second, later]| first * (1.0 + second / (1.0 - later)))
            .sum::<f32>()
            .max(1e-3);
        let pairs = sigmoids(&salience.pair_logits)
            .into_iter()
            .map(|probability| PAIR_WEIGHT * probability)
            .collect();
        Self { salience, terms, pairs, undo_terms: Vec::new(), expected_length }
    }

    /// The probability that the summary has the term at least once more.
    pub fn probability_of(&self, id: u32) -> f32 {
        self.terms[id as usize][0]
    }

    fn use_term(&mut self, id: u32) -> f32 {
        let [probability, next, later] = self.terms[id as usize];
        // Flushing to 0 avoids subnormal numbers, which are slow.
        self.terms[id as usize] = [if probability > 1e-9 { probability * next } else { 0.0 }, later, later];
        probability
    }

    pub fn gain(&mut self, tokens: Range<usize>) -> f32 {
        let mut gain = 0.0;
        for token in tokens {
            let id = self.salience.features.terms.tokens[token];
            self.undo_terms.push((id, self.terms[id as usize]));
            gain += self.use_term(id)
                + self.pairs.get(self.salience.pairs.ending_at[token] as usize).unwrap_or(&0.0);
        }
        while let Some((id, probs)) = self.undo_terms.pop() {
            self.terms[id as usize] = probs;
        }
        gain
    }

    pub fn keep(&mut self, tokens: Range<usize>) {
        for token in tokens {
            self.use_term(self.salience.features.terms.tokens[token]);
            if let Some(probability) = self.pairs.get_mut(self.salience.pairs.ending_at[token] as usize) {
                *probability = if *probability > 1e-9 { *probability * PAIR_REUSE } else { 0.0 };
            }
        }
    }
}
