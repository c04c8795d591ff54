//! How much of a reference summary some text covers, on the input's own terms.

use rustc_hash::FxHashMap;

use crate::input::NONE;
use crate::terms::TermId;

/// The words (index 0) and word pairs (index 1) of one reference that are not yet covered.
#[derive(Clone)]
pub(crate) struct Reference {
    left: FxHashMap<(TermId, TermId), u32>,
    /// The reference's numbers of words and of pairs.
    pub totals: [u32; 2],
}

/// Each word as `(word, NONE)`, then each pair, with its order less one.
fn grams(tokens: &[TermId]) -> impl Iterator<Item = (usize, (TermId, TermId))> {
    let words = tokens.iter().filter(|&&id| id != NONE).map(|&id| (0, (id, NONE)));
    words.chain(tokens.windows(2).filter(|pair| !pair.contains(&NONE)).map(|pair| (1, (pair[0], pair[1]))))
}

impl Reference {
    pub fn new(tokens: &[TermId]) -> Self {
        let mut left = FxHashMap::default();
        grams(tokens).for_each(|(_, gram)| *left.entry(gram).or_default() += 1);
        Self { left, totals: [tokens.len() as u32, (tokens.len() as u32).saturating_sub(1)] }
    }

    /// How often the reference has the word `first`, or with a `second` the pair.
    pub fn count(&self, first: TermId, second: Option<TermId>) -> u32 {
        self.left.get(&(first, second.unwrap_or(NONE))).copied().unwrap_or(0)
    }

    /// Covers what `tokens` match, and returns the numbers of words and pairs.
    pub fn cover(&mut self, tokens: &[TermId]) -> [u32; 2] {
        self.take(tokens, &mut Vec::new())
    }

    /// The numbers of words and pairs that `tokens` would cover.
    pub fn matches(&mut self, tokens: &[TermId]) -> [u32; 2] {
        let mut taken = Vec::new();
        let matches = self.take(tokens, &mut taken);
        taken.into_iter().for_each(|gram| *self.left.entry(gram).or_default() += 1);
        matches
    }

    fn take(&mut self, tokens: &[TermId], taken: &mut Vec<(TermId, TermId)>) -> [u32; 2] {
        let mut matches = [0; 2];
        for (order, gram) in grams(tokens) {
            if let Some(left @ 1..) = self.left.get_mut(&gram) {
                *left -= 1;
                matches[order] += 1;
                taken.push(gram);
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
