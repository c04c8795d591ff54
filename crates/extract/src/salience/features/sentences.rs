//! The features of a sentence: its position, its shape, and how central its words are.

use gistr_text::{Kind, ends_sentence};

use super::{Features, TermStats, log_count, ratio};
use crate::input::Input;
use crate::salience::ln;
use crate::salience::model::SENTENCE_FEATURES;
use crate::terms::Terms;

const CENTRALITIES: usize = 5;

#[derive(Clone, Copy, Default)]
pub(crate) struct SentenceStats {
    pub tokens: u32,
    pub capitals: u32,
    pub numbers: u32,
    pub stop_words: u32,
    /// The number of its pairs that also occur elsewhere, and the longest run of such pairs.
    pub repeats: u32,
    pub longest_repeat: u32,
    /// Whether it ends with a full stop or the like.
    pub is_terminated: bool,
    is_question: bool,
    opens_with_quote: bool,
    /// The counts of commas, quotation marks, brackets and colons.
    marks: [u8; 4],
    /// The number of full sentences before it in its source. Counting only those keeps menus from shifting the
    /// position.
    pub prose_before: u32,
    /// The number of full sentences in its whole source.
    prose_in_source: u32,
    in_section: u16,
    sections_before: u16,
    paragraphs_before: u16,
    pub in_paragraph: u16,
    paragraph_length: u16,
    /// Its similarity to the whole input, to what follows, to what precedes, to the other sources, and to the opening.
    centrality: [f32; CENTRALITIES],
}

/// Computes every statistic except the counts of tokens by kind and the centralities.
pub(super) fn shapes(input: &Input<'_>, terms: &Terms) -> Vec<SentenceStats> {
    let mut all: Vec<SentenceStats> = Vec::with_capacity(input.sentences.len());
    for source in input.sentences.chunk_by(|a, b| a.source == b.source) {
        let source_start = all.len();
        let (mut prose_before, mut in_section, mut sections_before, mut paragraphs_before) =
            (0, 0u16, 0u16, 0u16);
        for paragraph in source.chunk_by(|a, b| a.paragraph == b.paragraph) {
            let prose_at_start = prose_before;
            for (in_paragraph, sentence) in paragraph.iter().enumerate() {
                let text = input.document_of(sentence).slice(input.span_without_speaker(sentence));
                let tokens = terms.sentence_range(all.len()).len() as u32;
                let tail = &text[text.floor_char_boundary(text.len().saturating_sub(6))..];
                // Thai has no full stops.
                let is_terminated =
                    ends_sentence(text) || tokens >= 8 && text.ends_with(gistr_text::is_unspaced);
                all.push(SentenceStats {
                    tokens,
                    is_terminated,
                    is_question: tail.contains(['?', '？', '؟']),
                    opens_with_quote: text.starts_with(['"', '\'', '“', '‘', '«', '»', '„', '`']),
                    marks: count_marks(text),
                    prose_before,
                    in_section,
                    sections_before,
                    paragraphs_before,
                    in_paragraph: in_paragraph.min(999) as u16,
                    paragraph_length: paragraph.len().min(999) as u16,
                    ..SentenceStats::default()
                });
                if sentence.kind == Kind::Heading {
                    (in_section, sections_before) =
                        (0, sections_before.saturating_add(u16::from(prose_before > 0)));
                } else {
                    in_section = in_section.saturating_add(1);
                    prose_before += u32::from(
                        sentence.kind.is_body()
                            && (tokens >= 5 && is_terminated || tokens >= 16 || sentence.kind != Kind::Prose),
                    );
                }
            }
            paragraphs_before = paragraphs_before.saturating_add(u16::from(prose_before > prose_at_start));
        }
        all[source_start..].iter_mut().for_each(|stats| stats.prose_in_source = prose_before);
    }
    all
}

fn count_marks(text: &str) -> [u8; 4] {
    let bytes = &text.as_bytes()[..text.len().min(255)];
    let count =
        |is_mark: fn(u8) -> bool| bytes.iter().fold(0u8, |count, &byte| count + u8::from(is_mark(byte)));
    let curly = if text.is_ascii() {
        0
    } else {
        text.chars().take(255).filter(|c| matches!(c, '“' | '”' | '«' | '»' | '„')).count()
    };
    let loose = memchr::memchr_iter(b'\'', bytes)
        .filter(|&at| bytes.get(at + 1).is_none_or(|&next| next == b' '))
        .count();
    [
        count(|byte| byte == b','),
        count(|byte| byte == b'"').saturating_add(curly as u8).saturating_add(loose as u8),
        count(|byte| byte == b'(' || byte == b'['),
        count(|byte| byte == b':' || byte == b';' || byte == b'|'),
    ]
}

/// A term's weight, and that weight times how much the whole input and the other sources use it.
struct TermWeights {
    weight: f32,
    in_whole: f32,
    in_others: f32,
    is_seen: bool,
    is_in_opening: bool,
}

/// Computes the centralities in linear time, by comparing each sentence with sums over the others.
pub(super) fn add_centrality(
    input: &Input<'_>,
    terms: &Terms,
    stats: &[TermStats],
    idfs: &[f32],
    compares_sources: bool,
    all: &mut [SentenceStats],
) {
    let total = all.len() as f32;
    let weight = |((stats, info), term_idf): ((&TermStats, &crate::terms::TermInfo), &f32)| {
        if info.is_stop_word {
            0.0
        } else {
            ln(1.0 + total / stats.sentences as f32).min(5.0) + term_idf / 2.0
        }
    };
    let other_sources = (input.documents.len() - 1).max(1) as f32;
    let by_term = stats.iter().zip(&terms.info).zip(idfs).map(|term @ ((stats, _), _)| {
        let weight = weight(term);
        let (in_whole, in_others) =
            (((stats.count - 1) as f32).sqrt(), (stats.sources - 1) as f32 / other_sources);
        TermWeights {
            weight,
            in_whole: weight * in_whole,
            in_others: if compares_sources { weight * in_others } else { 0.0 },
            is_seen: false,
            is_in_opening: false,
        }
    });
    let mut by_term = Vec::from_iter(by_term);
    for (index, _) in all
        .iter()
        .enumerate()
        .filter(|(_, this_sentence)| this_sentence.prose_before == 0 && this_sentence.tokens >= 4)
    {
        terms.of_sentence(index).iter().for_each(|&id| by_term[id as usize].is_in_opening = true);
    }
    let mut largest = [1e-6f32; CENTRALITIES];
    for (index, this_sentence) in all.iter_mut().enumerate() {
        let (mut sums, mut norm) = ([0.0; CENTRALITIES], 4.0);
        for &id in terms.of_sentence(index) {
            let term = &mut by_term[id as usize];
            let is_seen = std::mem::replace(&mut term.is_seen, true);
            let similarities = [
                term.in_whole,
                term.in_whole * f32::from(!is_seen),
                term.weight * f32::from(is_seen),
                term.in_others,
                term.weight * f32::from(term.is_in_opening & (this_sentence.prose_before > 0)),
            ];
            sums.iter_mut().zip(similarities).for_each(|(sum, similarity)| *sum += similarity);
            norm += term.weight;
        }
        this_sentence.centrality = sums.map(|sum| sum / (norm + 20.0));
        largest
            .iter_mut()
            .zip(this_sentence.centrality)
            .for_each(|(largest, value)| *largest = largest.max(value));
    }
    for this_sentence in all {
        this_sentence.centrality[0] /= largest[0];
        this_sentence.centrality[1] /= largest[1];
    }
}

impl Features<'_> {
    pub(in crate::salience) fn of_sentence(&self, index: usize) -> [f32; SENTENCE_FEATURES] {
        let (sentence, this_sentence) = (&self.input.sentences[index], &self.sentence_stats[index]);
        let neighbour = |step: isize| {
            let at = index.checked_add_signed(step)?;
            self.input
                .sentences
                .get(at)
                .filter(|other| other.source == sentence.source)
                .map(|_| &self.sentence_stats[at])
        };
        let of_neighbour = |step, value: fn(&SentenceStats) -> f32| neighbour(step).map_or(0.0, value);
        let nearby = [neighbour(-3), neighbour(-2), neighbour(-1), neighbour(1), neighbour(2), neighbour(3)];
        let around = |value: fn(&SentenceStats) -> f32| {
            nearby.iter().flatten().map(|other| value(other)).sum::<f32>() / 6.0
        };
        let mark = |kind: usize| f32::from(this_sentence.marks[kind].min(4)) / 2.0;
        [
            log_count(this_sentence.prose_before),
            f32::from(this_sentence.prose_before == 0),
            1.0 / (1 + this_sentence.prose_before) as f32,
            ratio(this_sentence.prose_before, this_sentence.prose_in_source),
            log_count((this_sentence.prose_in_source - this_sentence.prose_before).min(30)),
            log_count(this_sentence.prose_in_source),
            log_count(this_sentence.in_section.min(20).into()),
            log_count(this_sentence.sections_before.min(20).into()),
            log_count(this_sentence.paragraphs_before.min(40).into()),
            log_count(this_sentence.in_paragraph.min(10).into()),
            f32::from(this_sentence.in_paragraph + 1 == this_sentence.paragraph_length),
            log_count(this_sentence.paragraph_length.min(12).into()),
            // The order of retrieved passages says little, but the first of several reports sets the topic.
            f32::from(sentence.source == 0 && self.input.context.query.is_none()),
            log_count(this_sentence.tokens.min(120)),
            this_sentence.tokens.min(80) as f32 / 30.0,
            ratio(this_sentence.stop_words, this_sentence.tokens),
            ratio(this_sentence.capitals, this_sentence.tokens),
            ratio(this_sentence.numbers, this_sentence.tokens) * 2.0,
            ratio(this_sentence.repeats, this_sentence.tokens + 4) * 2.0,
            log_count(this_sentence.longest_repeat.min(20)),
            of_neighbour(-1, |other| ratio(other.repeats, other.tokens + 4) * 2.0),
            of_neighbour(1, |other| ratio(other.repeats, other.tokens + 4) * 2.0),
            f32::from(this_sentence.is_terminated),
            f32::from(this_sentence.is_question),
            f32::from(this_sentence.opens_with_quote),
            mark(0),
            mark(1),
            mark(2),
            mark(3),
            f32::from(sentence.kind == Kind::Heading),
            f32::from(sentence.kind == Kind::Turn),
            f32::from(!sentence.kind.is_body() || sentence.kind.is_atomic()),
            this_sentence.centrality[0],
            this_sentence.centrality[1],
            this_sentence.centrality[2],
            this_sentence.centrality[3] * 2.0,
            this_sentence.centrality[4] * 2.0,
            of_neighbour(-1, |other| other.centrality[0]),
            of_neighbour(1, |other| other.centrality[0]),
            of_neighbour(-1, |other| f32::from(other.is_question)),
            of_neighbour(-1, |other| log_count(other.tokens.min(120))),
            of_neighbour(1, |other| log_count(other.tokens.min(120))),
            around(|other| other.centrality[0]),
            around(|other| f32::from(other.is_terminated)),
            around(|other| other.tokens.min(60) as f32 / 30.0),
            around(|other| f32::from(other.marks[1].min(2)) / 2.0),
        ]
    }
}
