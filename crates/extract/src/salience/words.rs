//! The word network: which words of a sentence a person keeps when shortening it.

use super::features::{Features, log_count, share};
use super::mlp::{Row, add};
use super::model::{EMBEDDING, Model, UNKNOWN, WORD_EMBEDDINGS, WORD_FEATURES, WORD_NET};
use super::predict::{Salience, mean_scale};
use super::sigmoids;

/// For each token of the input, the chance that a shortened form of its sentence has it.
pub(crate) fn keep_chances(salience: &Salience<'_>) -> Vec<f32> {
    const SENTENCES_AT_ONCE: usize = 64;
    let (features, model) = (&salience.features, salience.model);
    let mut chances = Vec::with_capacity(features.terms.tokens.len());
    let count = features.input.sentences.len();
    for first in (0..count).step_by(SENTENCES_AT_ONCE) {
        let words = Words::new(features, model, first..count.min(first + SENTENCES_AT_ONCE));
        chances.extend(sigmoids(&words.logits()));
    }
    chances
}

/// The tokens of some sentences, cut into clauses at punctuation.
pub(super) struct Words<'a> {
    model: &'a Model,
    words: Vec<Word>,
    clauses: Vec<Clause>,
}

struct Word {
    clause: usize,
    /// The embeddings of the two words before it, itself, and the word after it.
    window: [u32; 4],
    features: [f32; WORD_FEATURES],
}

struct Clause {
    words: std::ops::Range<usize>,
    /// The embeddings of the first word of the clause before, of this one, and of the one after.
    openers: [u32; 3],
    mean: [f32; EMBEDDING],
}

/// What stands between a token and the one before it.
#[derive(Clone, Copy, Default)]
struct Gap {
    comma: bool,
    /// A dash, colon, semicolon or bracket.
    pause: bool,
    hyphen: bool,
    is_in_brackets: bool,
    is_in_quotes: bool,
}

fn gaps(features: &Features<'_>, index: usize) -> Vec<Gap> {
    let sentence = &features.input.sentences[index];
    let text = features.input.document_of(sentence).text();
    let (mut from, mut gap) = (sentence.span.start as usize, Gap::default());
    let starts = features.terms.starts[features.terms.sentence_range(index)].iter();
    let gaps = starts.map(|&start| {
        let between = text[from..start as usize].trim_start_matches(char::is_alphanumeric);
        from = start as usize;
        let last_bracket = between.chars().rfind(|c| "()[]（）".contains(*c));
        let quotes = between.matches(['"', '“', '”', '«', '»', '„']).count() + between.matches(" ' ").count();
        gap = Gap {
            comma: between != "," && between.contains([',', '，', '、', '،']),
            pause: last_bracket.is_some()
                || between.len() > 1 && between.contains([':', ';', '-', '–', '—', '：', '；']),
            hyphen: between == "-",
            is_in_brackets: last_bracket.map_or(gap.is_in_brackets, |bracket| "([（".contains(bracket)),
            is_in_quotes: gap.is_in_quotes ^ (quotes % 2 == 1),
        };
        gap
    });
    gaps.collect()
}

impl<'a> Words<'a> {
    pub fn new(features: &Features<'_>, model: &'a Model, sentences: impl Iterator<Item = usize>) -> Self {
        let mut this = Self { model, words: Vec::new(), clauses: Vec::new() };
        sentences.for_each(|index| this.add_sentence(features, index));
        this
    }

    fn add_sentence(&mut self, features: &Features<'_>, index: usize) {
        let (terms, gaps) = (features.terms, gaps(features, index));
        let (ids, starts) = (terms.of_sentence(index), &terms.starts[terms.sentence_range(index)]);
        let text = features.input.document_of(&features.input.sentences[index]).text();
        let slot = |place: usize| 2 * ids.get(place).map_or(UNKNOWN, |&id| features.rows[id as usize]) + 1;
        let is_stop_word = |place: usize| f32::from(ids.get(place).is_some_and(|&id| terms.is_stop_word(id)));
        let starts_with = |place: usize, class: fn(char) -> bool| {
            f32::from(starts.get(place).is_some_and(|&at| text[at as usize..].starts_with(class)))
        };
        let is_capital = |place: usize| if place == 0 { 0.0 } else { starts_with(place, char::is_uppercase) };
        let (length, prose_before) = (ids.len() as u32, features.sentence_stats[index].prose_before);
        let mut bounds: Vec<usize> =
            (0..ids.len()).filter(|&place| place == 0 || gaps[place].comma || gaps[place].pause).collect();
        let clauses = bounds.len();
        bounds.push(ids.len());

        for clause in 0..clauses {
            let places = bounds[clause]..bounds[clause + 1];
            let before = clause.checked_sub(1).map(|before| bounds[before]);
            let mut mean = [0.0; EMBEDDING];
            places.clone().for_each(|place| {
                add(&mut mean, &self.model.embedding(slot(place)), mean_scale(places.len()))
            });
            let words = self.words.len()..self.words.len() + places.len();
            self.clauses.push(Clause {
                words,
                openers: [before.unwrap_or(usize::MAX), places.start, places.end].map(slot),
                mean,
            });
            for place in places.clone() {
                let (gap, next_gap) = (gaps[place], gaps.get(place + 1).copied().unwrap_or_default());
                let at = place as u32;
                let features = [
                    f32::from(prose_before == 0),
                    log_count(prose_before.min(30)),
                    log_count(at.min(80)),
                    share(at, length),
                    log_count((length - 1 - at).min(80)),
                    log_count(length.min(100)),
                    log_count(clause.min(6) as u32) * 2.0,
                    f32::from(clause + 1 == clauses),
                    log_count(places.start.min(60) as u32),
                    log_count((ids.len() - places.end).min(60) as u32),
                    log_count(places.len().min(60) as u32),
                    log_count((place - places.start).min(60) as u32),
                    log_count((places.end - 1 - place).min(60) as u32),
                    before.map_or(0.0, |before| log_count((places.start - before).min(60) as u32)),
                    log_count(bounds[1].min(60) as u32),
                    f32::from(gaps[places.start].pause),
                    f32::from(gaps.get(places.end).is_some_and(|gap| gap.pause)),
                    f32::from(gap.is_in_brackets),
                    f32::from(gap.is_in_quotes),
                    f32::from(gap.hyphen || next_gap.hyphen),
                    is_capital(place.wrapping_sub(1)),
                    is_capital(place),
                    is_capital(place + 1),
                    starts_with(place, char::is_numeric),
                    is_stop_word(place.wrapping_sub(1)),
                    is_stop_word(place),
                    is_stop_word(place + 1),
                    features.rarities[ids[place] as usize] / 8.0,
                    ids.get(place + 1).map_or(0.0, |&id| features.rarities[id as usize] / 8.0),
                    f32::from(slot(place) == 2 * UNKNOWN + 1),
                ];
                let window = [place.wrapping_sub(2), place.wrapping_sub(1), place, place + 1].map(slot);
                self.words.push(Word { clause: self.clauses.len() - 1, window, features });
            }
        }
    }

    /// `[window, openers, clause's mean, word]`
    fn row(&self, index: usize, row: &mut [f32]) {
        let (word, mut row) = (&self.words[index], Row(row));
        let clause = &self.clauses[word.clause];
        word.window.iter().chain(&clause.openers).for_each(|&slot| row.put(&self.model.embedding(slot)));
        row.put(&clause.mean);
        row.put(&word.features);
        row.finish();
    }

    pub fn logits(&self) -> Vec<f32> {
        WORD_NET.forward(&self.model.dense, self.words.len(), |index, row| self.row(index, row))
    }

    /// Adds to `dense`, and hands `embed` each embedding's slot, gradient and scale.
    pub fn backward(
        &self,
        logit_gradients: &[f32],
        dense: &mut [f32],
        mut embed: impl FnMut(u32, &[f32], f32),
    ) {
        let mut means = vec![[0.0; EMBEDDING]; self.clauses.len()];
        WORD_NET.backward(
            &self.model.dense,
            logit_gradients,
            |index, row| self.row(index, row),
            dense,
            |index, gradient| {
                let word = &self.words[index];
                let slots = word.window.iter().chain(&self.clauses[word.clause].openers);
                slots
                    .zip(gradient.chunks(EMBEDDING))
                    .for_each(|(&slot, gradient)| embed(slot, gradient, 1.0));
                add(&mut means[word.clause], &gradient[(WORD_EMBEDDINGS - 1) * EMBEDDING..], 1.0);
            },
        );
        for (clause, gradient) in self.clauses.iter().zip(means) {
            self.words[clause.words.clone()]
                .iter()
                .for_each(|word| embed(word.window[2], &gradient, mean_scale(clause.words.len())));
        }
    }
}
