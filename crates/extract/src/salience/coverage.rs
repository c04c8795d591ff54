//! What a stretch of text adds to a summary: the chances of the terms and pairs that it is the next use of.

use std::ops::Range;

use super::model::{TERM_OUTPUTS, USES};
use super::{Salience, sigmoids};

#[derive(Clone)]
pub(crate) struct Coverage<'a> {
    salience: &'a Salience<'a>,
    /// For each term: the chance of its next use, and the ratios for the use after that and for each later one.
    terms: Vec<[f32; USES]>,
    /// For each pair, the chance of its next use.
    pairs: Vec<f32>,
    undo_terms: Vec<(u32, [f32; USES])>,
    /// The number of the input's words that the summary is expected to use.
    pub expected_length: f32,
}

/// A pair's worth beside a term's.
const PAIR_WEIGHT: f32 = 0.5;
/// How much of its chance a pair has left once it is used.
const PAIR_REUSE: f32 = 0.1;

impl<'a> Coverage<'a> {
    pub fn new(salience: &'a Salience<'a>) -> Self {
        let uses = |chances: &[f32]| [chances[0], chances[1], chances[2].min(0.97)];
        let terms: Vec<_> = sigmoids(&salience.term_outputs).chunks_exact(TERM_OUTPUTS).map(uses).collect();
        let expected_length = terms
            .iter()
            .map(|[first, second, later]| first * (1.0 + second / (1.0 - later)))
            .sum::<f32>()
            .max(1e-3);
        let pairs = sigmoids(&salience.pair_logits).into_iter().map(|chance| PAIR_WEIGHT * chance).collect();
        Self { salience, terms, pairs, undo_terms: Vec::new(), expected_length }
    }

    /// The chance that the summary has the term at least once more.
    pub fn chance_of(&self, id: u32) -> f32 {
        self.terms[id as usize][0]
    }

    fn use_term(&mut self, id: u32) -> f32 {
        let [chance, next, later] = self.terms[id as usize];
        // The floor keeps clear of slow subnormal numbers.
        self.terms[id as usize] = [if chance > 1e-9 { chance * next } else { 0.0 }, later, later];
        chance
    }

    pub fn gain(&mut self, tokens: Range<usize>) -> f32 {
        let mut gain = 0.0;
        for token in tokens {
            let id = self.salience.features.terms.tokens[token];
            self.undo_terms.push((id, self.terms[id as usize]));
            gain += self.use_term(id)
                + self.pairs.get(self.salience.pairs.ending_at[token] as usize).unwrap_or(&0.0);
        }
        while let Some((id, chances)) = self.undo_terms.pop() {
            self.terms[id as usize] = chances;
        }
        gain
    }

    pub fn keep(&mut self, tokens: Range<usize>) {
        for token in tokens {
            self.use_term(self.salience.features.terms.tokens[token]);
            if let Some(chance) = self.pairs.get_mut(self.salience.pairs.ending_at[token] as usize) {
                *chance = if *chance > 1e-9 { *chance * PAIR_REUSE } else { 0.0 };
            }
        }
    }
}
