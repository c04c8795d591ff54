//! `auto` for words, when the budget holds only a few sentences. They are shortened as a person would shorten them, so
//! that each still reads as a sentence.

use crate::input::Input;
use crate::salience::ends_unfinished;
use crate::select::{Selection, ranking};

/// A sentence's core is the words that are at least this likely to be kept, beside its likeliest.
const CORE: f32 = 0.5;
/// The weight of the salience model's word network. The BiLSTM has seen only the first sentences of news.
const PRIOR_WEIGHT: f32 = 0.3;
/// So many sentences are tried, the best first.
const MAX_CANDIDATES: usize = 14;
/// A phrase that is at least this likely to be kept goes before the next sentence's core.
const GOOD_PHRASE: f32 = 0.1;
/// In a longer sentence, the words are ranked once and not after each pick.
const MAX_RANKED_UNITS: usize = 100;

/// The words of one sentence: its first unit, and each unit's probability of being kept.
struct Words {
    first: u32,
    probs: Vec<f32>,
}

/// `order` has the sentences, best first. The budget is expected to hold the first `planned` of them. `prior`
/// has each token's probability by the salience model.
pub(super) fn take(
    input: &Input<'_>,
    prior: &[f32],
    order: &[u32],
    planned: usize,
    selection: &mut Selection<'_>,
) {
    let candidates = words_of(input, prior, &order[..order.len().min(MAX_CANDIDATES)]);
    if let [only] = &candidates[..] {
        return only.take_each(input, selection);
    }
    let mut kept = Vec::new();
    for (rank, words) in candidates.iter().enumerate() {
        if words.offer(input, words.core(), selection) {
            kept.push(words);
        } else if rank == 0 {
            // The best sentence says more in part than another does whole.
            words.take_each(input, selection);
            kept.push(words);
        }
        let floor = if rank + 1 < planned { GOOD_PHRASE } else { 0.0 };
        kept.iter().for_each(|words| words.take_phrases(input, floor, selection));
    }
    // With every sentence in, the budget is a share of the words and not a choice of sentences.
    if planned == order.len() {
        candidates.iter().for_each(|words| words.take_each(input, selection));
    }
}

fn words_of(input: &Input<'_>, prior: &[f32], sentences: &[u32]) -> Vec<Words> {
    let texts =
        Vec::from_iter(sentences.iter().map(|&index| input.speech_of(&input.sentences[index as usize])));
    let words = |((&index, text), tokens): ((&u32, &&str), Vec<(usize, f32)>)| {
        let (units, start) =
            (input.units_of(index), input.span_without_speaker(&input.sentences[index as usize]).start);
        let probability = |unit: u32| {
            let span = input.units[unit as usize].span;
            let token_at = |offset: u32| tokens.partition_point(|&(at, _)| at < (offset - start) as usize);
            let own = tokens[token_at(span.start)..token_at(span.end)].iter();
            // A full stop is nearly always kept, which says nothing of the word before it.
            let own = own.filter(|&&(at, _)| text[at..].starts_with(char::is_alphanumeric));
            let own =
                own.clone().map(|&(_, probability)| probability).sum::<f32>() / own.count().max(1) as f32;
            let prior = &prior[input.terms().unit_range(input, &input.units[unit as usize])];
            own + PRIOR_WEIGHT * (prior.iter().sum::<f32>() / prior.len().max(1) as f32 - own)
        };
        Words { first: units.start, probs: units.map(probability).collect() }
    };
    sentences.iter().zip(&texts).zip(crate::compressor::keep_probs(&texts)).map(words).collect()
}

impl Words {
    fn core(&self) -> impl Iterator<Item = usize> {
        let best = self.probs.iter().copied().fold(0.0, f32::max);
        (0..self.probs.len()).filter(move |&at| self.probs[at] >= CORE * best)
    }

    fn text<'a>(&self, input: &Input<'a>, at: usize) -> &'a str {
        input.text_of(&input.units[self.first as usize + at])
    }

    /// The units at `positions` that are not kept yet, each with what it would leave hanging.
    fn completed(
        &self,
        input: &Input<'_>,
        positions: impl Iterator<Item = usize>,
        selection: &Selection<'_>,
    ) -> Vec<u32> {
        let (mut all, count) = (Vec::from_iter(positions), self.probs.len());
        let mut next = 0;
        while let Some(&at) = all.get(next) {
            // An article or a preposition may lose an adjective, but no more.
            let is_skipped = |other: usize| other == at + 1 && !self.text(input, other).ends_with([',', '.']);
            let is_word = |other: usize| {
                !input
                    .terms()
                    .of_unit(input, self.first + other as u32)
                    .iter()
                    .all(|&id| input.terms().is_stop_word(id))
            };
            let reach = at + 1
                ..count.min(at + 2 + usize::from(at + 2 < count && is_skipped(at + 1) && is_word(at + 2)));
            let is_kept = |other: usize| {
                selection.is_kept(self.first + other as u32) || all.binary_search(&other).is_ok()
            };
            if ends_unfinished(self.text(input, at)) && !reach.clone().any(is_kept) {
                let likeliest = reach.rev().max_by(|&a, &b| self.probs[a].total_cmp(&self.probs[b]));
                likeliest.into_iter().for_each(|other| all.insert(next + 1, other));
            }
            next += 1;
        }
        all.into_iter().map(|at| self.first + at as u32).filter(|&unit| !selection.is_kept(unit)).collect()
    }

    fn probability(&self, unit: u32) -> f32 {
        self.probs.get(unit.wrapping_sub(self.first) as usize).copied().unwrap_or(CORE)
    }

    /// Offers the words at `positions`, which are in order, together.
    fn offer(
        &self,
        input: &Input<'_>,
        positions: impl Iterator<Item = usize>,
        selection: &mut Selection<'_>,
    ) -> bool {
        selection.offer_together(&self.completed(input, positions, selection), |unit| self.probability(unit))
    }

    /// Offers every word, by the mean probability of all that it brings.
    fn take_each(&self, input: &Input<'_>, selection: &mut Selection<'_>) {
        let mut left = Vec::from_iter(ranking(&self.probs).into_iter().rev().map(|at| at as usize));
        while !left.is_empty() {
            let mean = |at: usize| {
                let units = selection.closure(&self.completed(input, [at].into_iter(), selection));
                let length =
                    |unit: u32| (input.units[unit as usize].span.range().len() as f32 / 8.0).max(1.0);
                let (sum, count) = units.iter().fold((0.0, 1e-6), |(sum, count), &unit| {
                    (sum + length(unit) * self.probability(unit), count + length(unit))
                });
                sum / count
            };
            let means = left
                .iter()
                .take(if self.probs.len() <= MAX_RANKED_UNITS { left.len() } else { 0 })
                .map(|&at| mean(at));
            let best =
                means.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(left.len() - 1, |(best, _)| best);
            self.offer(input, [left.remove(best)].into_iter(), selection);
        }
    }

    /// Offers each run of words that were left out, up to a comma, if it is next to a kept word and its mean
    /// probability reaches `floor`.
    fn take_phrases(&self, input: &Input<'_>, floor: f32, selection: &mut Selection<'_>) {
        let is_kept = |selection: &Selection<'_>, at: usize| {
            at < self.probs.len() && selection.is_kept(self.first + at as u32)
        };
        let left_out = Vec::from_iter((0..self.probs.len()).filter(|&at| !is_kept(selection, at)));
        let phrases = Vec::from_iter(
            left_out.chunk_by(|&a, &b| a + 1 == b && !self.text(input, a).ends_with([',', ';'])),
        );
        let mean =
            |phrase: &&[usize]| phrase.iter().map(|&at| self.probs[at]).sum::<f32>() / phrase.len() as f32;
        for phrase in
            ranking(&Vec::from_iter(phrases.iter().map(mean))).into_iter().map(|at| phrases[at as usize])
        {
            let is_attached = is_kept(selection, phrase[0].wrapping_sub(1))
                || is_kept(selection, phrase[phrase.len() - 1] + 1);
            if is_attached && mean(&phrase) >= floor {
                self.offer(input, phrase.iter().copied(), selection);
            }
        }
    }
}
