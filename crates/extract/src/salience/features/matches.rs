//! The words of a query or title, matched to the input's terms.

use std::ops::Range;

use gistr_text::{fold, is_unspaced, stable_hash};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::input::{Input, NONE};
use crate::methods::bm25;
use crate::terms::{Phrase, TermId, Terms};

/// The maximum number of query words that are matched. Each has a slot, which is one bit of a mask.
pub(super) const SLOTS: usize = 64;
pub(super) type Mask = u64;

pub(super) struct Matches {
    /// For each term, the slot of the query word that it matches, and the strength of the match.
    pub(super) of_term: Vec<(u8, f32)>,
    /// Each query word's IDF in the training texts.
    idfs: Vec<f32>,
    /// For each source, the words that its own title has.
    pub(super) in_titles: Vec<Mask>,
}

pub(super) fn bits(mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)))
        .take_while(|&rest| rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}

pub(super) fn scale_to_one(scores: &mut [f32]) {
    let largest = scores.iter().fold(1e-6f32, |largest, &score| largest.max(score));
    scores.iter_mut().for_each(|score| *score /= largest);
}

impl Matches {
    pub(super) fn new(input: &Input<'_>, terms: &Terms, idfs: &[f32], text: &str, phrase: &Phrase) -> Self {
        const ABSENT_IDF: f32 = 5.0;
        let all_stop_words = phrase.terms.iter().all(|term| term.is_stop_word);
        let mut keys = FxHashSet::default();
        let words = phrase
            .terms
            .iter()
            .zip(&phrase.ids)
            .filter(|(term, _)| (all_stop_words || !term.is_stop_word) && keys.insert(term.key));
        let words: Vec<_> = words.take(SLOTS).collect();

        // Stemmers miss compounds, prefixes and many languages, so words also match by shared character n-grams.
        let mut slots_with: FxHashMap<u64, Mask> = FxHashMap::default();
        let mut sizes = Vec::new();
        for (slot, (term, _)) in words.iter().enumerate() {
            let grams = char_ngrams(&text[term.range.clone()]);
            sizes.push(grams.len());
            grams.into_iter().for_each(|gram| *slots_with.entry(gram).or_default() |= 1 << slot);
        }
        let nearest = |info: &crate::terms::TermInfo| {
            let grams = if info.is_stop_word {
                Vec::new()
            } else {
                char_ngrams(input.documents[info.first.0 as usize].slice(info.first.1))
            };
            let mut shared = [0u8; SLOTS];
            grams
                .iter()
                .filter_map(|gram| slots_with.get(gram))
                .flat_map(|&mask| bits(mask))
                .for_each(|slot| shared[slot] += 1);
            let dice = sizes
                .iter()
                .zip(shared)
                .map(|(size, shared)| 2.0 * f32::from(shared) / (size + grams.len()).max(1) as f32);
            (0..).zip(dice).fold((0, 0.0), |best, (slot, dice)| {
                if dice >= 0.5 && 0.8 * dice > best.1 { (slot, 0.8 * dice.min(1.0)) } else { best }
            })
        };
        let mut of_term: Vec<(u8, f32)> = terms.info.iter().map(nearest).collect();
        for (slot, (_, id)) in (0..).zip(&words).filter(|(_, (_, id))| **id != NONE) {
            of_term[**id as usize] = (slot, 1.0);
        }
        let bit_of =
            |key: u64| words.iter().position(|(term, _)| term.key == key).map_or(0, |slot| 1 << slot);
        let in_title = |title: &Option<&str>| {
            terms.phrase(title.unwrap_or_default()).terms.iter().fold(0, |mask, term| mask | bit_of(term.key))
        };
        Self {
            in_titles: input.context.source_titles.iter().map(in_title).collect(),
            of_term,
            idfs: words
                .iter()
                .map(|(_, id)| idfs.get(**id as usize).copied().unwrap_or(ABSENT_IDF))
                .collect(),
        }
    }

    /// The number of words.
    pub(super) fn len(&self) -> usize {
        self.idfs.len()
    }

    pub(super) fn bit(&self, id: TermId) -> Mask {
        let (slot, strength) = self.of_term[id as usize];
        Mask::from(strength > 0.0) << slot
    }

    /// Returns the BM25 score of each range of tokens relative to the best, and the weight of each query word.
    pub(super) fn bm25(
        &self,
        terms: &Terms,
        groups: impl ExactSizeIterator<Item = Range<usize>> + Clone,
    ) -> (Vec<f32>, Vec<f32>) {
        let total = groups.len() as f32;
        let mut document_counts = [0.0f32; SLOTS];
        for group in groups.clone() {
            bits(terms.tokens[group].iter().fold(0, |mask, &id| mask | self.bit(id)))
                .for_each(|slot| document_counts[slot] += 1.0);
        }
        let in_any_title = self.in_titles.iter().fold(0, |all, mask| all | mask);
        bits(in_any_title).for_each(|slot| document_counts[slot] = document_counts[slot].max(1.0));
        // The IDF within the input finds words that tell its parts apart, and the training IDF finds words that are
        // informative at all.
        let weight = |(term_idf, document_counts): (&f32, f32)| {
            f32::from(document_counts > 0.0)
                * bm25::idf(total, document_counts)
                * (0.5 + term_idf.min(6.0) / 6.0)
        };
        let weights: Vec<f32> = self.idfs.iter().zip(document_counts).map(weight).collect();
        let mean = (terms.tokens.len() as f32 / total).max(1.0);
        let score = |group: Range<usize>| {
            let (mut counts, length) = ([0.0; SLOTS], (group.len() as f32 / mean).midpoint(1.0));
            terms.tokens[group]
                .iter()
                .map(|&id| self.of_term[id as usize])
                .for_each(|(slot, strength)| counts[usize::from(slot)] += strength);
            weights.iter().zip(counts).map(|(weight, count)| weight * bm25::saturated_tf(count, length)).sum()
        };
        let mut scores: Vec<f32> = groups.map(score).collect();
        scale_to_one(&mut scores);
        (scores, weights)
    }
}

/// Hashes a word's character trigrams, with its start marked. Han words are short, so they use single characters.
fn char_ngrams(word: &str) -> Vec<u64> {
    const MAX_CHARS: usize = 24;
    let letters: Vec<char> = std::iter::once('^')
        .chain(fold(&word[..word.floor_char_boundary(4 * MAX_CHARS)]).chars().take(MAX_CHARS))
        .collect();
    let hash = |gram: &[char]| stable_hash(gram.iter().flat_map(|&c| (c as u16).to_le_bytes()));
    match letters.get(1) {
        Some(&first) if is_unspaced(first) && first >= '\u{3400}' => {
            letters[1..].chunks(1).map(hash).collect()
        }
        Some(first) if !first.is_numeric() && letters.len() > 4 => letters.windows(3).map(hash).collect(),
        _ => Vec::new(),
    }
}
