//! The best sentences and this model's logits for their words, for a larger model to read and correct.

use gistr_text::Span;
use rustc_hash::FxHashMap;

use super::model::TERM_OUTPUTS;
use super::{Coverage, Flaw, Model, Salience, flaw_of};
use crate::input::{Input, NONE};
use crate::overlap::Reference;
use crate::select::ranking;

/// Added to each sentence's length when ranking, so that very short ones do not win on length alone.
const OVERHEAD: usize = 10;
/// A sentence is cut at this many bytes for each word of a shortlist.
const BYTES_PER_WORD: usize = 40;

/// Some of the best sentences, in source order.
#[derive(Clone, Debug, Default)]
pub struct Shortlist {
    /// The sentences, joined on one line.
    pub text: String,
    /// The words of the sentences.
    pub words: Vec<ListedWord>,
    /// For each distinct term and pair of terms, the log-odds that a summary has it.
    pub logits: Vec<f32>,
    grams: Vec<Gram>,
}

/// One word of a [`Shortlist`].
#[derive(Clone, Copy, Debug)]
pub struct ListedWord {
    /// Its first byte in the text.
    pub start: u32,
    /// The index of its sentence in the shortlist.
    pub sentence: u32,
    /// The index of that sentence in its source.
    pub position: u32,
    /// The indices into the logits of its term and of the pair that it ends. The second is out of range if it ends no
    /// pair.
    pub grams: [u32; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Gram {
    Term(u32),
    Pair(u32),
}

impl Shortlist {
    /// Builds a shortlist of up to `words` words from `input`, and says for each logit whether `reference` has its term
    /// or pair.
    pub fn with_targets(
        input: &Input<'_>,
        model: &Model,
        words: usize,
        reference: &str,
    ) -> Option<(Self, Vec<bool>)> {
        input.body.first()?;
        let salience = Salience::new(input, model);
        let (shortlist, reference) =
            (salience.shortlists(words, 1).pop()?, Reference::new(&input.terms().phrase(reference).ids));
        let is_used = |gram: &Gram| match *gram {
            Gram::Term(id) => reference.count(id, None) > 0,
            Gram::Pair(id) => {
                let [first, second] = salience.pairs.pairs[id as usize].terms;
                reference.count(first, Some(second)) > 0
            }
        };
        let targets = shortlist.grams.iter().map(is_used).collect();
        Some((shortlist, targets))
    }
}

impl Salience<'_> {
    /// Up to `count` shortlists of at most `words` words: the best sentences, then the next best.
    pub(crate) fn shortlists(&self, words: usize, count: usize) -> Vec<Shortlist> {
        let (input, terms, mut coverage) = (self.features.input, self.features.terms, Coverage::new(self));
        let answers = self.lexical_answer_probs();
        let length = |at: usize| terms.sentence_range(at).len();
        let candidates: Vec<usize> = (0..input.sentences.len())
            .filter(|&at| {
                input.sentences[at].kind.is_body() && length(at) > 0 && flaw_of(self, at) != Some(Flaw::Junk)
            })
            .collect();
        let mut density = |&at: &usize| {
            let bonus = answers.get(at).map_or(0.0, |probability| probability * coverage.expected_length);
            (coverage.gain(terms.sentence_range(at)) + bonus) / (length(at) + OVERHEAD) as f32
        };
        let best = ranking(&candidates.iter().map(&mut density).collect::<Vec<_>>());
        let mut best = best.into_iter().map(|rank| candidates[rank as usize]).peekable();
        let tiers = std::iter::from_fn(|| {
            let mut sentences = vec![best.next()?];
            let mut total = length(sentences[0]);
            while let Some(at) = best.next_if(|&at| total + length(at) <= words) {
                total += length(at);
                sentences.push(at);
            }
            sentences.sort_unstable();
            Some(self.shortlist(&sentences, words))
        });
        tiers.take(count).filter(|shortlist| !shortlist.words.is_empty()).collect()
    }

    fn shortlist(&self, sentences: &[usize], words: usize) -> Shortlist {
        let (input, terms) = (self.features.input, self.features.terms);
        let (mut list, mut indices) = (Shortlist::default(), FxHashMap::default());
        for (number, &at) in (0..).zip(sentences) {
            let sentence = &input.sentences[at];
            let position = input.position_in_source(at) as u32;
            let (Span { start, .. }, text) =
                (sentence.span, input.document_of(sentence).slice(sentence.span));
            let text = &text[..text.floor_char_boundary(BYTES_PER_WORD * words)];
            let is_inside = |token: &usize| ((terms.starts[*token] - start) as usize) < text.len();
            for token in terms.sentence_range(at).take(words).take_while(is_inside) {
                let mut index_of = |gram: Gram| {
                    *indices.entry(gram).or_insert_with(|| {
                        list.grams.push(gram);
                        list.logits.push(match gram {
                            Gram::Term(id) => self.term_output(id as usize)[0],
                            Gram::Pair(id) => self.pair_logits[id as usize],
                        });
                        list.grams.len() as u32 - 1
                    })
                };
                let term = index_of(Gram::Term(terms.tokens[token]));
                let pair = Some(self.pairs.ending_at[token])
                    .filter(|&id| id != NONE)
                    .map_or(NONE, |id| index_of(Gram::Pair(id)));
                let start = list.text.len() as u32 + terms.starts[token] - start;
                list.words.push(ListedWord { start, sentence: number, position, grams: [term, pair] });
            }
            list.text
                .extend(text.chars().map(|c| if c.is_ascii_whitespace() { ' ' } else { c }).chain([' ']));
        }
        list.text.pop();
        list
    }

    /// Adds `changes` to the logits of `shortlists`. Where several have a term, the first decides.
    pub(crate) fn correct(&mut self, shortlists: &[Shortlist], changes: &[Vec<f32>]) {
        (self.first_uses, self.sentence_gains) = Default::default();
        for (shortlist, changes) in shortlists.iter().zip(changes).rev() {
            for ((gram, logit), change) in shortlist.grams.iter().zip(&shortlist.logits).zip(changes) {
                *match *gram {
                    Gram::Term(id) => &mut self.term_outputs[id as usize * TERM_OUTPUTS],
                    Gram::Pair(id) => &mut self.pair_logits[id as usize],
                } = logit + change;
            }
        }
    }
}
