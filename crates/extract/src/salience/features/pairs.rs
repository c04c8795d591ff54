//! Pairs of neighbouring terms, and their features.

use rustc_hash::FxHashMap;

use super::terms::WINDOW;
use super::{Features, log_count, ratio};
use crate::input::NONE;
use crate::salience::model::PAIR_FEATURES;
use crate::terms::TermId;

#[derive(Clone, Copy)]
pub(crate) struct Pair {
    pub terms: [TermId; 2],
    count: u32,
    sources: u32,
    last_source: u32,
    /// Occurrences with more than one byte between the two, which is mostly punctuation.
    apart: u32,
}

pub(crate) struct Pairs {
    pub pairs: Vec<Pair>,
    /// For each token, the pair that it ends, or `NONE`.
    pub ending_at: Vec<u32>,
}

impl Pairs {
    /// The pairs of the given sentences, which are in order.
    pub fn new(features: &Features<'_>, sentences: &[u32]) -> Self {
        let terms = features.terms;
        let expected = terms.tokens.len().min(1 << 16);
        let mut ids: FxHashMap<u64, u32> =
            FxHashMap::with_capacity_and_hasher(expected / 4, Default::default());
        let (mut pairs, mut ending_at) =
            (Vec::<Pair>::with_capacity(expected), vec![NONE; terms.tokens.len()]);
        for &index in sentences {
            let sentence = &features.input.sentences[index as usize];
            let text = features.input.document_of(sentence).text().as_bytes();
            for token in terms.sentence_range(index as usize).skip(1) {
                let both = [terms.tokens[token - 1], terms.tokens[token]];
                let mut add = || {
                    pairs.push(Pair { terms: both, count: 0, sources: 0, last_source: NONE, apart: 0 });
                    pairs.len() as u32 - 1
                };
                // Most pairs are already known to occur only once, and need no hash lookup.
                let is_single = terms.tokens.len() <= WINDOW && !features.repeats[token];
                let id = if is_single {
                    add()
                } else {
                    *ids.entry(u64::from(both[0]) << 32 | u64::from(both[1])).or_insert_with(add)
                };
                let pair = &mut pairs[id as usize];
                let before_gap = text[(terms.starts[token] as usize).saturating_sub(2)];
                pair.count += 1;
                pair.sources += u32::from(pair.last_source != sentence.source);
                pair.last_source = sentence.source;
                pair.apart += u32::from(before_gap.is_ascii() & !before_gap.is_ascii_alphanumeric());
                ending_at[token] = id;
            }
        }
        Self { pairs, ending_at }
    }
}

impl Features<'_> {
    #[inline]
    pub(in crate::salience) fn of_pair(&self, pair: &Pair) -> [f32; PAIR_FEATURES] {
        let [first, second] = pair.terms.map(|id| self.term_stats[id as usize].count);
        [
            log_count(pair.count - 1),
            ratio(pair.count, first),
            ratio(pair.count, second),
            ratio(pair.sources - 1, self.input.documents.len() as u32 - 1),
            ratio(pair.apart, pair.count),
            f32::from(self.query.has_pair(pair.terms)),
            self.global[0],
            self.global[2],
        ]
    }
}
