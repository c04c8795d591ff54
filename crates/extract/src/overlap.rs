//! Unigram and bigram overlap with a reference summary, computed on the input's term ids.

use rustc_hash::FxHashMap;

use crate::input::NONE;
use crate::terms::TermId;

/// The n-grams of one reference that are not yet covered. In each `[u32; 2]`, index 0 counts unigrams and
/// index 1 bigrams.
#[derive(Clone)]
pub(crate) struct Reference {
    uncovered: FxHashMap<(TermId, TermId), u32>,
    /// The reference's total numbers of unigrams and bigrams.
    pub totals: [u32; 2],
}

/// Yields `(n - 1, n-gram)` for each unigram, written `(word, NONE)`, and then for each bigram.
fn ngrams(tokens: &[TermId]) -> impl Iterator<Item = (usize, (TermId, TermId))> {
    let words = tokens.iter().filter(|&&id| id != NONE).map(|&id| (0, (id, NONE)));
    words.chain(tokens.windows(2).filter(|pair| !pair.contains(&NONE)).map(|pair| (1, (pair[0], pair[1]))))
}

impl Reference {
    pub fn new(tokens: &[TermId]) -> Self {
        let mut uncovered = FxHashMap::default();
        ngrams(tokens).for_each(|(_, ngram)| *uncovered.entry(ngram).or_default() += 1);
        Self { uncovered, totals: [tokens.len() as u32, (tokens.len() as u32).saturating_sub(1)] }
    }

    /// The uncovered count of the unigram `first`, or of the bigram if there is a `second`.
    pub fn count(&self, first: TermId, second: Option<TermId>) -> u32 {
        self.uncovered.get(&(first, second.unwrap_or(NONE))).copied().unwrap_or(0)
    }

    /// Marks the n-grams that `tokens` match as covered, and returns the numbers of unigrams and bigrams
    /// matched.
    pub fn cover(&mut self, tokens: &[TermId]) -> [u32; 2] {
        self.consume(tokens, &mut Vec::new())
    }

    /// The numbers of unigrams and bigrams that `tokens` would cover. The reference is left as it was.
    pub fn matches(&mut self, tokens: &[TermId]) -> [u32; 2] {
        let mut consumed = Vec::new();
        let matches = self.consume(tokens, &mut consumed);
        consumed.into_iter().for_each(|ngram| *self.uncovered.entry(ngram).or_default() += 1);
        matches
    }

    fn consume(&mut self, tokens: &[TermId], consumed: &mut Vec<(TermId, TermId)>) -> [u32; 2] {
        let mut matches = [0; 2];
        for (order, ngram) in ngrams(tokens) {
            if let Some(uncovered @ 1..) = self.uncovered.get_mut(&ngram) {
                *uncovered -= 1;
                matches[order] += 1;
                consumed.push(ngram);
            }
        }
        matches
    }

    /// The mean of ROUGE-1 and ROUGE-2 F1 for a text of `length` words with these matches.
    pub fn f1(&self, matches: [u32; 2], length: u32) -> f32 {
        let f1 = |order: usize| {
            2.0 * matches[order] as f32
                / (length.saturating_sub(order as u32) + self.totals[order]).max(1) as f32
        };
        f1(0).midpoint(f1(1))
    }
}
