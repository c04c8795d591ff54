//! The features of a sentence for the key point network.

use gistr_sync::LazyLock;
use gistr_text::{Kind, Language, scan_terms, word_list};
use rustc_hash::FxHashMap;

use super::outline::{Position, Section, outline};
use super::wording::{WORDING, wording};
use crate::input::{Input, NONE};
use crate::salience::{Coverage, MESSAGE_WIDTH, QUERY_FREE_FEATURES, Row, Salience, ln, log_count, ratio};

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
    + 9
    + 5
    + WORDING
    + CLASSES
    + 2 * HEADING_CLASSES.len();

/// For each term's key, a bit for each class that it is in.
static CUE_BITS: LazyLock<FxHashMap<u64, u32>> = LazyLock::new(|| {
    let listed = |class| Vec::from_iter(word_list::words(CUES, class)).join(" ");
    let lists = SENTENCE_CLASSES
        .map(listed)
        .into_iter()
        .chain(PRONOUN_CLASSES.map(str::to_owned))
        .chain(HEADING_CLASSES.map(listed));
    let mut bits = FxHashMap::default();
    for (class, words) in lists.enumerate() {
        scan_terms(&words, Language::ENGLISH, |term| *bits.entry(term.key).or_default() |= 1 << class);
    }
    bits
});

pub(super) struct Features<'a> {
    input: &'a Input<'a>,
    salience: &'a Salience<'a>,
    sections: Vec<Section>,
    positions: Vec<Position>,
    /// For each sentence, its terms' cue bits.
    cues: Vec<u32>,
    /// For each sentence, its expected summary words for its length, relative to the mean of the body.
    densities: Vec<f32>,
    /// For each term, whether the title has it, and whether any heading does.
    in_headings: Vec<[bool; 2]>,
    /// The result of [`topics`].
    topics: Vec<[f32; 5]>,
    title_terms: u32,
    headings: u32,
    list_share: f32,
}

impl<'a> Features<'a> {
    pub fn new(salience: &'a Salience<'a>) -> Self {
        let input = salience.input();
        let (terms, (sections, positions), count) = (input.terms(), outline(input), input.sentences.len());
        let term_cues =
            Vec::from_iter(terms.info.iter().map(|info| CUE_BITS.get(&info.key).copied().unwrap_or(0)));
        let cues = (0..count)
            .map(|index| terms.of_sentence(index).iter().fold(0, |bits, &id| bits | term_cues[id as usize]));
        let mut coverage = Coverage::new(salience);
        let ranges = (0..count).map(|index| terms.sentence_range(index));
        let mut densities =
            Vec::from_iter(ranges.map(|tokens| coverage.gain(tokens.clone()) / (tokens.len() + 4) as f32));
        let mean = densities.iter().sum::<f32>() / count as f32 + 1e-6;
        densities.iter_mut().for_each(|density| *density = (*density / mean).min(4.0));

        let mut in_headings = vec![[false; 2]; terms.len()];
        let headings =
            Vec::from_iter(sections.iter().map(|section| section.heading).filter(|&heading| heading != NONE));
        for &id in headings.iter().flat_map(|&heading| terms.of_sentence(heading as usize)) {
            in_headings[id as usize][1] = true;
        }
        let first_heading = headings
            .first()
            .filter(|&&heading| heading < 8)
            .map(|&heading| terms.of_sentence(heading as usize).to_vec());
        let mut title = terms.query_terms(input).or(first_heading).unwrap_or_default();
        title.retain(|&id| !terms.is_stop_word(id));
        title.iter().for_each(|&id| in_headings[id as usize][0] = true);
        let items = input.sentences.iter().filter(|sentence| sentence.kind == Kind::ListItem).count();
        Self {
            input,
            salience,
            cues: cues.collect(),
            sections,
            positions,
            densities,
            in_headings,
            topics: topics(salience),
            title_terms: title.len() as u32,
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
        row.put(&self.of_overlap(index));
        row.put(&self.topics[index]);
        row.put(&wording(self.input.speech_of(&self.input.sentences[index])));
        let section = &self.sections[self.positions[index].section as usize];
        let heading_cues =
            |section: &Section| self.cues.get(section.heading as usize).map_or(0, |bits| bits >> CLASSES);
        let parent = &self.sections[section.parent as usize];
        let heading_classes = HEADING_CLASSES.len();
        for (bits, classes) in [
            (self.cues[index], CLASSES),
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
        let has = |needle: &[u8]| {
            f32::from(memchr::memmem::find(&text.as_bytes()[..text.len().min(MAX_BYTES)], needle).is_some())
        };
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

    fn of_overlap(&self, index: usize) -> [f32; 9] {
        const MAX_TOKENS: usize = 80;
        let terms = self.input.terms();
        let content = |at: usize| {
            let ids = if at < self.positions.len() { terms.of_sentence(at) } else { &[] };
            ids.iter().copied().take(MAX_TOKENS).filter(|&id| !terms.is_stop_word(id))
        };
        let own = terms.of_sentence(index);
        let own = &own[..own.len().min(MAX_TOKENS)];
        let shared_with = |at: usize| {
            let (shared, all) = content(at)
                .fold((0, 0), |(shared, all), id| (shared + u32::from(own.contains(&id)), all + 1));
            ratio(shared, all + 1)
        };
        let count =
            |is_counted: &dyn Fn(u32) -> bool| content(index).filter(|&id| is_counted(id)).count() as u32;
        let (length, in_title) = (count(&|_| true), count(&|id| self.in_headings[id as usize][0]));
        let section = &self.sections[self.positions[index].section as usize];
        let start = self.input.sentences[index].span.start;
        let is_introduced =
            |id: u32| terms.info[id as usize].first.1.start >= start && self.salience.count(id) >= 3;
        [
            ratio(in_title, self.title_terms + 1).min(1.0),
            ratio(count(&|id| self.in_headings[id as usize][1]), length + 2),
            shared_with(section.heading as usize),
            shared_with(self.sections[section.parent as usize].heading as usize),
            shared_with(index.wrapping_sub(1)),
            shared_with(index + 1),
            log_count(count(&is_introduced)),
            ratio(count(&|id| self.salience.count(id) == 1), length + 2),
            content(index).map(|id| self.salience.idf(id)).sum::<f32>() / (length + 1) as f32 / 4.0,
        ]
    }
}

/// For each sentence: the weight of its terms that the next few sentences use, and that the last few did; the weight of
/// those that start a topic; how much the whole text uses its terms; and their total weight.
fn topics(salience: &Salience<'_>) -> Vec<[f32; 5]> {
    const WINDOW: u32 = 8;
    let (terms, count) = (salience.input().terms(), salience.input().sentences.len());
    let mut all = vec![[0.0; 5]; count];
    // For each term, the last sentence that had it, and whether it was new to that one's neighbourhood.
    let mut last = vec![(NONE, false); terms.len()];
    for index in 0..count {
        for &id in terms.of_sentence(index).iter().filter(|&&id| !terms.is_stop_word(id)) {
            let ((before, was_new), weight) = (last[id as usize], salience.idf(id));
            if before == index as u32 {
                continue;
            }
            let is_near = before != NONE && index as u32 - before <= WINDOW;
            if is_near {
                all[before as usize][0] += weight;
                all[before as usize][2] += weight * f32::from(was_new);
                all[index][1] += weight;
            }
            all[index][3] += weight * log_count(salience.count(id) - 1);
            all[index][4] += weight;
            last[id as usize] = (index as u32, !is_near);
        }
    }
    let mean_use = all.iter().map(|own| own[3]).sum::<f32>() / count as f32 + 1e-6;
    for [after, before, started, used, total] in &mut all {
        [after, before, started].into_iter().for_each(|weight| *weight /= *total + 8.0);
        (*used, *total) = ((*used / mean_use).min(9.0).sqrt(), (*total / 30.0).min(9.0).sqrt());
    }
    all
}
