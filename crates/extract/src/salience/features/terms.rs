//! The features of a term.

use gistr_text::Kind;

use super::{Features, SentenceStats, log_count, share};
use crate::input::{Input, NONE};
use crate::salience::ln;
use crate::salience::model::{TERM_FEATURES, UNKNOWN};
use crate::terms::Terms;

#[derive(Clone, Copy)]
pub(crate) struct TermStats {
    pub count: u32,
    /// The numbers of sentences and sources that have it.
    pub sentences: u32,
    pub sources: u32,
    pub first_sentence: u32,
    pub last_sentence: u32,
    /// Its first token's place in its sentence.
    first_place: u32,
    /// The lowest number of any of its sentences among the prose of its source.
    earliest: u32,
    capitals: u32,
    in_headings: u32,
    as_speaker: u32,
}

/// Counts the terms, and each sentence's kinds of token on the way.
pub(super) fn count(input: &Input<'_>, terms: &Terms, sentence_stats: &mut [SentenceStats]) -> Vec<TermStats> {
    let mut all: Vec<TermStats> = Vec::with_capacity(terms.len());
    let mut source_start = 0;
    for (index, (sentence, own)) in (0..).zip(input.sentences.iter().zip(sentence_stats)) {
        if input.sentences[source_start as usize].source != sentence.source {
            source_start = index;
        }
        let text = input.document_of(sentence).text();
        let speech_start = input.speech_of(sentence).start;
        let range = terms.sentence_range(index as usize);
        for (place, (&id, &start)) in (0..).zip(terms.tokens[range.clone()].iter().zip(&terms.starts[range])) {
            // Ids are given in order of first use.
            if id as usize == all.len() {
                let (count, sentences, sources, capitals, in_headings, as_speaker) = Default::default();
                let (first_sentence, last_sentence, first_place, earliest) = (index, NONE, place, NONE);
                all.push(TermStats { count, sentences, sources, first_sentence, last_sentence, first_place, earliest, capitals, in_headings, as_speaker });
            }
            let stats = &mut all[id as usize];
            let byte = text.as_bytes()[start as usize];
            let is_capital = (place > 0) & if byte.is_ascii() { byte.is_ascii_uppercase() } else { text[start as usize..].starts_with(char::is_uppercase) };
            stats.count += 1;
            stats.sentences += u32::from(stats.last_sentence != index);
            stats.sources += u32::from((stats.last_sentence == NONE) | (stats.last_sentence < source_start));
            stats.last_sentence = index;
            stats.earliest = stats.earliest.min(own.prose_before);
            stats.capitals += u32::from(is_capital);
            stats.in_headings += u32::from(sentence.kind == Kind::Heading);
            stats.as_speaker += u32::from(start < speech_start);
            own.capitals += u32::from(is_capital);
            own.numbers += u32::from(byte.is_ascii_digit());
            own.stop_words += u32::from(terms.is_stop_word(id));
        }
    }
    all
}

impl Features<'_> {
    #[inline]
    pub(in crate::salience) fn of_term(&self, id: usize) -> [f32; TERM_FEATURES] {
        let (stats, info) = (&self.term_stats[id], &self.terms.info[id]);
        let sentences = self.sentence_stats.len() as u32;
        let (source, span) = info.first;
        let first_byte = self.input.documents[source as usize].text().as_bytes()[span.start as usize];
        let rarity = self.rarities[id] / 8.0;
        [
            log_count(stats.count),
            f32::from(stats.count == 1),
            share(stats.sentences, sentences).sqrt(),
            ln(share(stats.count, self.terms.tokens.len() as u32).max(5e-5)) / 4.0 + 1.5,
            share(stats.count, self.top_count).min(4.0).sqrt(),
            share(stats.sources, self.input.documents.len() as u32),
            log_count(stats.sources.min(30) - 1),
            log_count(stats.earliest),
            share(stats.first_sentence, sentences),
            share(stats.last_sentence, sentences),
            log_count(stats.first_place),
            f32::from(info.is_stop_word),
            share(stats.capitals, stats.count),
            f32::from(first_byte.is_ascii_digit()),
            if first_byte.is_ascii() { (span.end - span.start).min(14) as f32 / 8.0 } else { 0.75 },
            rarity,
            f32::from(self.rows[id] == UNKNOWN),
            rarity * log_count(stats.count),
            log_count(stats.in_headings.min(8)) * 2.0,
            share(stats.as_speaker, stats.count),
            self.focus.in_query(id),
            self.focus.in_title(id),
        ]
    }
}
