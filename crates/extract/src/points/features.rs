//! The features of a sentence for the key point network.

use gistr_sync::{LazyLock, parallel};
use gistr_text::{Kind, Language, scan_terms, word_list};
use rustc_hash::FxHashMap;

use super::outline::{Position, Section, outline};
use super::overlap::{OVERLAPS, Overlaps, TOPICS};
use super::wording::{self, Phrase, WORDING};
use crate::input::{Input, NONE, SENTENCES_PER_THREAD};
use crate::salience::{MESSAGE_WIDTH, QUERY_FREE_FEATURES, Row, Salience, ln, log_count, ratio};

const CUES: &str = include_str!("../../data/points.txt");
const SENTENCE_CLASSES: [&str; 12] = [
    "purpose", "decision", "action", "finding", "duty", "problem", "change", "stress", "example", "pointer",
    "courtesy", "hedge",
];
const HEADING_CLASSES: [&str; 3] = ["overview", "ending", "aside"];
/// These are matched as written, since they are stop words.
const PRONOUN_CLASSES: [&str; 4] = ["i me my", "we our us", "you your", "will ll going"];
const CLASSES: usize = SENTENCE_CLASSES.len() + PRONOUN_CLASSES.len();

pub(super) const FEATURES: usize = QUERY_FREE_FEATURES + MESSAGE_WIDTH - 1
    + 7
    + 15
    + 15
    + OVERLAPS
    + TOPICS
    + WORDING
    + CLASSES
    + 2 * HEADING_CLASSES.len();

/// What a term signals: a bit for each class that it is in, and the phrases to look for where it occurs.
#[derive(Default)]
struct Cue {
    classes: u32,
    phrases: Vec<Phrase>,
}

static CUE_OF_KEY: LazyLock<FxHashMap<u64, Cue>> = LazyLock::new(|| {
    let listed = |class| Vec::from_iter(word_list::words(CUES, class)).join(" ");
    let lists = SENTENCE_CLASSES
        .map(listed)
        .into_iter()
        .chain(PRONOUN_CLASSES.map(str::to_owned))
        .chain(HEADING_CLASSES.map(listed));
    let mut cues: FxHashMap<u64, Cue> = FxHashMap::default();
    for (class, words) in lists.enumerate() {
        scan_terms(&words, Language::ENGLISH, |term| cues.entry(term.key).or_default().classes |= 1 << class);
    }
    wording::phrases().for_each(|(key, phrase)| cues.entry(key).or_default().phrases.push(phrase));
    cues
});

pub(super) struct Features<'a> {
    input: &'a Input<'a>,
    salience: &'a Salience<'a>,
    sections: Vec<Section>,
    positions: Vec<Position>,
    /// For each sentence, the bits of its terms' classes, and those of its phrases.
    cues: Vec<(u32, u32)>,
    /// For each sentence, its expected summary words for its length, relative to the mean of the body.
    densities: Vec<f32>,
    overlaps: Vec<[f32; OVERLAPS]>,
    topics: Vec<[f32; TOPICS]>,
    headings: u32,
    list_share: f32,
}

impl<'a> Features<'a> {
    pub fn new(salience: &'a Salience<'a>) -> Self {
        let input = salience.input();
        let (terms, (sections, positions), count) = (input.terms(), outline(input), input.sentences.len());
        let gains = salience.sentence_gains().iter().enumerate();
        let mut densities =
            Vec::from_iter(gains.map(|(index, gain)| gain / (terms.sentence_range(index).len() + 4) as f32));
        let mean = densities.iter().sum::<f32>() / count as f32 + 1e-6;
        densities.iter_mut().for_each(|density| *density = (*density / mean).min(4.0));

        let headings =
            Vec::from_iter(sections.iter().map(|section| section.heading).filter(|&heading| heading != NONE));
        let by_term = Overlaps::new(salience, &headings);
        let (topics, overlaps) = parallel::join(
            count >= SENTENCES_PER_THREAD,
            || by_term.topics(),
            || by_term.of_sentences(&sections, &positions),
        );
        let items = input.sentences.iter().filter(|sentence| sentence.kind == Kind::ListItem).count();
        Self {
            input,
            salience,
            cues: cues(input),
            sections,
            positions,
            densities,
            overlaps,
            topics,
            headings: headings.len() as u32,
            list_share: ratio(items as u32, count as u32),
        }
    }

    pub fn write(&self, index: usize, row: &mut [f32]) {
        let mut row = Row(row);
        row.put(&self.salience.lexical_features(index)[..QUERY_FREE_FEATURES]);
        row.put(&self.salience.sentence_output(index)[1..]);
        row.put(&self.of_salience(index));
        row.put(&self.of_place(index));
        row.put(&self.of_shape(index));
        row.put(&self.overlaps[index]);
        row.put(&self.topics[index]);
        let section = &self.sections[self.positions[index].section as usize];
        let heading_cues = |section: &Section| {
            self.cues.get(section.heading as usize).map_or(0, |(bits, _)| bits >> CLASSES)
        };
        let parent = &self.sections[section.parent as usize];
        let heading_classes = HEADING_CLASSES.len();
        for (bits, classes) in [
            (self.cues[index].1, WORDING),
            (self.cues[index].0, CLASSES),
            (heading_cues(section), heading_classes),
            (heading_cues(parent), heading_classes),
        ] {
            row.next(classes)
                .iter_mut()
                .enumerate()
                .for_each(|(class, value)| *value = (bits >> class & 1) as f32);
        }
        row.finish();
    }

    fn of_salience(&self, index: usize) -> [f32; 7] {
        let count = self.densities.len();
        let odds = |at: usize| {
            if at < count { ln(0.02 + self.salience.sentence_prob(at) * count as f32).min(4.0) } else { 0.0 }
        };
        let density = |at: usize| self.densities.get(at).copied().unwrap_or(1.0);
        let around = &self.densities[index.saturating_sub(4)..count.min(index + 5)];
        let (before, after) = (index.wrapping_sub(1), index + 1);
        [
            odds(index),
            odds(before),
            odds(after),
            density(index),
            density(before),
            density(after),
            around.iter().sum::<f32>() / around.len() as f32,
        ]
    }

    fn of_place(&self, index: usize) -> [f32; 15] {
        let position = self.positions[index];
        let section = &self.sections[position.section as usize];
        let (parent, count) = (&self.sections[section.parent as usize], self.positions.len() as u32);
        [
            log_count(self.headings.min(60)),
            self.list_share,
            section.depth.min(4) as f32 / 2.0,
            f32::from(position.sentences_before == 0),
            f32::from(position.sentences_before + 1 == section.sentences),
            f32::from(position.paragraphs_before == 0),
            f32::from(position.paragraphs_before + 1 == section.paragraphs),
            ratio(position.sentences_before, section.sentences),
            log_count(section.sentences.min(100)),
            ratio(section.all_sentences, count).sqrt(),
            ratio(parent.all_sentences, count),
            f32::from(section.children > 0),
            log_count(section.siblings_before.min(20)),
            f32::from(section.siblings_before + 1 == parent.children),
            log_count(parent.children.min(30)),
        ]
    }

    fn of_shape(&self, index: usize) -> [f32; 15] {
        const MAX_BYTES: usize = 400;
        let (input, sentence) = (self.input, &self.input.sentences[index]);
        let (text, block) = (input.speech_of(sentence), input.block_of(sentence));
        let start = &text.as_bytes()[..text.len().min(MAX_BYTES)];
        let is_sign = |byte: u8| b"*`/]%$".iter().fold(false, |found, &sign| found | (sign == byte));
        let has_signs = start.iter().fold(false, |found, &byte| found | is_sign(byte));
        let has = |needle: &[u8]| f32::from(has_signs && memchr::memmem::find(start, needle).is_some());
        let kind_at = |at: usize| input.sentences.get(at).map(|other| other.kind);
        let opens_block = block.span.start == sentence.span.start;
        [
            f32::from(sentence.kind == Kind::ListItem),
            f32::from(sentence.kind == Kind::ListItem && opens_block),
            f32::from(sentence.kind != Kind::ListItem && kind_at(index + 1) == Some(Kind::ListItem)),
            f32::from(kind_at(index + 1) == Some(Kind::Code)),
            f32::from(kind_at(index + 1) == Some(Kind::Heading)),
            f32::from(sentence.kind == Kind::ListItem && block.depth > 1),
            f32::from(opens_block),
            log_count((block.span.end - block.span.start).min(4000) / 16),
            f32::from(text.ends_with(':')),
            f32::from(text.starts_with(char::is_lowercase)),
            f32::from(input.dependencies.is_scrap(index)),
            has(b"**"),
            has(b"`"),
            has(b"://").max(has(b"](")),
            has(b"%").max(has(b"$")),
        ]
    }
}

fn cues(input: &Input<'_>) -> Vec<(u32, u32)> {
    static NO_CUE: Cue = Cue { classes: 0, phrases: Vec::new() };
    let (terms, known) = (input.terms(), &*CUE_OF_KEY);
    let by_term = Vec::from_iter(terms.info.iter().map(|info| known.get(&info.key).unwrap_or(&NO_CUE)));
    parallel::map_indices(input.sentences.len(), SENTENCES_PER_THREAD, |index| {
        let sentence = &input.sentences[index];
        let (text, offset) = (input.speech_of(sentence), input.span_without_speaker(sentence).start);
        let (mut classes, mut phrases) = (0, wording::pause_bit(text));
        for (&id, start) in terms.of_sentence(index).iter().zip(&terms.starts[terms.sentence_range(index)]) {
            let cue = by_term[id as usize];
            classes |= cue.classes;
            for phrase in &cue.phrases {
                phrases |=
                    start.checked_sub(offset).map_or(0, |at| phrase.bit_at(text.as_bytes(), at as usize));
            }
        }
        (classes, phrases)
    })
}
