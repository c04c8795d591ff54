//! The terms of an input, interned once for every method.

use std::ops::Range;

use gistr_sync::parallel;
use gistr_text::{Document, Language, Span, Term, scan_terms};
use rustc_hash::FxHashMap;

use crate::input::{Granularity, Input, NONE, SENTENCES_PER_THREAD, Sentence, Unit};

pub(crate) type TermId = u32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct TermInfo {
    pub key: u64,
    pub is_stop_word: bool,
    /// Its first occurrence: the index of the source and the span there.
    pub first: (u32, Span),
}

/// A query, title or reference, as terms.
#[derive(Debug, Default)]
pub(crate) struct Phrase {
    /// `NONE` for a term that the text lacks.
    pub ids: Vec<TermId>,
    pub terms: Vec<Term>,
}

impl Phrase {
    /// The distinct terms that also occur in the input. Stop words count only if the phrase has nothing else.
    pub fn content_terms(&self) -> Vec<TermId> {
        let all_stop_words = self.terms.iter().all(|term| term.is_stop_word);
        let informative = self
            .ids
            .iter()
            .zip(&self.terms)
            .filter(|(id, term)| **id != NONE && (all_stop_words || !term.is_stop_word));
        let mut ids: Vec<TermId> = informative.map(|(&id, _)| id).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}

/// A token is one occurrence of a term. Tokens are numbered through all sources.
pub(crate) struct Terms {
    pub info: Vec<TermInfo>,
    pub tokens: Vec<TermId>,
    /// Each token's first byte in its source.
    pub starts: Vec<u32>,
    /// Each sentence's first token, and then the number of tokens.
    sentence_starts: Vec<u32>,
    ids: FxHashMap<u64, TermId>,
    /// The language of most of the text, which queries are taken to be in.
    pub language: Language,
}

impl Terms {
    pub fn new(input: &Input<'_>) -> Self {
        let (count, language) = (input.sentences.len(), main_language(input));
        let threads = parallel::threads_for(count / SENTENCES_PER_THREAD);
        let parts = input.sentences.chunks(count.div_ceil(threads).max(1)).collect();
        let parts = parallel::map(threads, parts, |part| Self::of(input, part, language));
        let mut terms =
            parts.into_iter().reduce(Self::joined).unwrap_or_else(|| Self::of(input, &[], language));
        terms.sentence_starts.push(terms.tokens.len() as u32);
        terms
    }

    /// The terms of some of the sentences, without the last of `sentence_starts`.
    fn of(input: &Input<'_>, sentences: &[Sentence], language: Language) -> Self {
        let bytes: usize = sentences.iter().map(|sentence| sentence.span.range().len()).sum();
        let distinct = (bytes / 10).min(1 << 14);
        let mut terms = Self {
            info: Vec::with_capacity(distinct),
            tokens: Vec::with_capacity(bytes / 5),
            starts: Vec::with_capacity(bytes / 5),
            sentence_starts: Vec::with_capacity(sentences.len() + 1),
            ids: FxHashMap::with_capacity_and_hasher(distinct, Default::default()),
            language,
        };
        for sentence in sentences {
            gistr_sync::checkpoint();

            let document = input.document_of(sentence);
            terms.sentence_starts.push(terms.tokens.len() as u32);
            scan_terms(document.slice(sentence.span), terms.language_of(document), |term| {
                let start = sentence.span.start + term.range.start as u32;
                let id = *terms.ids.entry(term.key).or_insert_with(|| {
                    let first = (sentence.source, Span { start, end: start + term.range.len() as u32 });
                    terms.info.push(TermInfo { key: term.key, is_stop_word: term.is_stop_word, first });
                    terms.info.len() as TermId - 1
                });
                terms.tokens.push(id);
                terms.starts.push(start);
            });
        }
        terms
    }

    /// Appends the terms of the sentences that follow, numbering them as if all had been read in one pass.
    fn joined(mut self, next: Self) -> Self {
        let ids = Vec::from_iter(next.info.into_iter().map(|info| {
            *self.ids.entry(info.key).or_insert_with(|| {
                self.info.push(info);
                self.info.len() as TermId - 1
            })
        }));
        self.sentence_starts
            .extend(next.sentence_starts.iter().map(|start| start + self.tokens.len() as u32));
        self.tokens.extend(next.tokens.into_iter().map(|id| ids[id as usize]));
        self.starts.extend(next.starts);
        self
    }

    /// A source too short to tell its own language is stemmed like the others.
    pub fn language_of(&self, document: &Document) -> Language {
        if document.language_is_certain() { document.language() } else { self.language }
    }

    pub fn len(&self) -> usize {
        self.info.len()
    }

    pub fn is_stop_word(&self, id: TermId) -> bool {
        self.info[id as usize].is_stop_word
    }

    /// The tokens of a sentence, its speaker's included.
    pub fn sentence_range(&self, sentence: usize) -> Range<usize> {
        self.sentence_starts[sentence] as usize..self.sentence_starts[sentence + 1] as usize
    }

    pub fn of_sentence(&self, sentence: usize) -> &[TermId] {
        &self.tokens[self.sentence_range(sentence)]
    }

    pub fn unit_range(&self, input: &Input<'_>, unit: &Unit) -> Range<usize> {
        let sentences = input.sentence_range(unit);
        let all =
            self.sentence_starts[sentences.start] as usize..self.sentence_starts[sentences.end] as usize;
        if input.granularity == Granularity::Paragraph || unit.span == input.sentence_of(unit).span {
            return all;
        }
        let token_at =
            |offset: u32| all.start + self.starts[all.clone()].partition_point(|&start| start < offset);
        token_at(unit.span.start)..token_at(unit.span.end)
    }

    pub fn of_unit(&self, input: &Input<'_>, unit: u32) -> &[TermId] {
        &self.tokens[self.unit_range(input, &input.units[unit as usize])]
    }

    /// The terms of the heading above a unit.
    pub fn of_heading_above(&self, input: &Input<'_>, unit: u32) -> &[TermId] {
        match input.sentence_of(&input.units[unit as usize]).heading {
            NONE => &[],
            heading => self.of_sentence(heading as usize),
        }
    }

    pub fn phrase(&self, text: &str) -> Phrase {
        let mut phrase = Phrase::default();
        scan_terms(text, self.language, |term| {
            phrase.ids.push(self.ids.get(&term.key).copied().unwrap_or(NONE));
            phrase.terms.push(term);
        });
        phrase
    }

    /// The content terms of the query, or else of the title. `None` if there is neither.
    pub fn query_terms(&self, input: &Input<'_>) -> Option<Vec<TermId>> {
        input.context.query.or(input.context.title).map(|text| self.phrase(text).content_terms())
    }
}

fn main_language(input: &Input<'_>) -> Language {
    let mut votes: Vec<(Language, usize)> = Vec::new();
    for document in input.documents {
        let weight = document.text().len() * if document.language_is_certain() { 4 } else { 1 };
        match votes.iter_mut().find(|(language, _)| *language == document.language()) {
            Some((_, total)) => *total += weight,
            None => votes.push((document.language(), weight)),
        }
    }
    votes.iter().rev().max_by_key(|(_, total)| *total).map_or(Language::ENGLISH, |(language, _)| *language)
}
