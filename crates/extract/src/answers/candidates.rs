//! The sentences that the rankers score: all of a short input, and a shortlist of a long one.

use std::ops::Range;

use crate::input::{Input, NONE, Sentence};

/// An input with more sentences than this gets a shortlist.
const MAX_SENTENCES: usize = 1200;
/// The shortlist has this many by words and this many by word vectors, each with its neighbours and its heading.
const SHORTLIST: usize = 200;

/// Sentences in order. A candidate is known by its row, which is its index among them.
pub(super) struct Candidates<'a> {
    input: &'a Input<'a>,
    sentences: Vec<u32>,
}

impl<'a> Candidates<'a> {
    /// `by_words` and `by_vectors` have a score for each sentence.
    pub fn new(input: &'a Input<'a>, by_words: &[f32], by_vectors: impl FnOnce() -> Vec<f32>) -> Self {
        let count = input.sentences.len() as u32;
        if count as usize <= MAX_SENTENCES {
            return Self { input, sentences: (0..count).collect() };
        }
        let mut sentences = Vec::new();
        for scores in [by_words, &by_vectors()] {
            let mut best =
                Vec::from_iter((0..count).filter(|&index| input.sentences[index as usize].kind.is_body()));
            if best.len() > SHORTLIST {
                best.select_nth_unstable_by(SHORTLIST, |&a, &b| {
                    scores[b as usize].total_cmp(&scores[a as usize]).then(a.cmp(&b))
                });
            }
            for &index in best.iter().take(SHORTLIST) {
                sentences.extend([
                    index.wrapping_sub(1),
                    index,
                    index + 1,
                    input.sentences[index as usize].heading,
                ]);
            }
        }
        sentences.retain(|&index| index < count);
        sentences.sort_unstable();
        sentences.dedup();
        Self { input, sentences }
    }

    pub fn len(&self) -> usize {
        self.sentences.len()
    }

    /// The index of a row's sentence in the input.
    pub fn sentence(&self, row: usize) -> usize {
        self.sentences[row] as usize
    }

    pub fn get(&self, row: usize) -> &'a Sentence {
        &self.input.sentences[self.sentence(row)]
    }

    pub fn is_body(&self, row: usize) -> bool {
        self.get(row).kind.is_body()
    }

    pub fn heading(&self, row: usize) -> Option<usize> {
        Some(self.get(row).heading)
            .filter(|&heading| heading != NONE)
            .and_then(|at| self.sentences.binary_search(&at).ok())
    }

    /// The row of the sentence `step` further on in the same source, if that is a candidate.
    pub fn neighbour(&self, row: usize, step: isize) -> Option<usize> {
        let other = row.checked_add_signed(step).filter(|&other| other < self.len())?;
        let is_adjacent = self.sentence(other) as isize == self.sentence(row) as isize + step;
        (is_adjacent && self.get(other).source == self.get(row).source).then_some(other)
    }

    /// The runs of rows for which `key` is the same.
    pub fn groups<K: PartialEq>(&self, key: impl Fn(&Sentence) -> K) -> Vec<Range<usize>> {
        let is_start = |&row: &usize| row == 0 || key(self.get(row)) != key(self.get(row - 1));
        let starts = Vec::from_iter((0..self.len()).filter(is_start).chain([self.len()]));
        starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    /// Rules out headings, captions and the like.
    pub fn masked(&self, mut logits: Vec<f32>) -> Vec<f32> {
        (0..self.len()).filter(|&row| !self.is_body(row)).for_each(|row| logits[row] = f32::NEG_INFINITY);
        logits
    }
}
