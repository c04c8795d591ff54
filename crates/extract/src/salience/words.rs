//! The word network: which words of a sentence a person keeps when shortening it.

use gistr_sync::parallel;

use super::example::WordExample;
use super::features::{Features, log_count, ratio};
use super::mlp::{Mlp, Row, add};
use super::model::{EMBEDDING_DIM, Model, UNKNOWN, WORD_EMBEDDINGS, WORD_FEATURES, WORD_MLP};
use super::predict::{Salience, mean_scale};
use super::sigmoids;

/// Returns, for each token of the input, the probability that a shortened form of its sentence keeps it.
pub(crate) fn keep_probs(salience: &Salience<'_>) -> Vec<f32> {
    const SENTENCES_AT_ONCE: usize = 64;
    let (features, model) = (&salience.features, salience.model);
    let (count, network) = (features.input.sentences.len(), Network::new(model));
    parallel::concat_ranges(count, SENTENCES_AT_ONCE * 4, |range| {
        let mut probs = Vec::new();
        for first in range.clone().step_by(SENTENCES_AT_ONCE) {
            let words = Words::new(features, model, first..range.end.min(first + SENTENCES_AT_ONCE));
            probs.extend(sigmoids(&network.logits(&words)));
        }
        probs
    })
}

const HIDDEN_SIZE: usize = WORD_MLP.widths[1];
const WINDOW_INPUTS: usize = 4 * EMBEDDING_DIM;
const CLAUSE_INPUTS: usize = WORD_EMBEDDINGS * EMBEDDING_DIM - WINDOW_INPUTS;

/// The word network. Its input is `[window, openers, clause's mean, word]`. The openers and the mean are the same for a
/// whole clause, so their part of the first layer is computed once.
struct Network<'a> {
    model: &'a Model,
    by_clause: Vec<f32>,
    by_word: Vec<f32>,
}

impl<'a> Network<'a> {
    const BY_CLAUSE: Mlp = Mlp { widths: &[CLAUSE_INPUTS, HIDDEN_SIZE], offset: 0, ..WORD_MLP };
    const BY_WORD: Mlp = Mlp { widths: &[WINDOW_INPUTS + WORD_FEATURES, HIDDEN_SIZE], offset: 0, ..WORD_MLP };
    const REST: Mlp = Mlp {
        widths: WORD_MLP.widths.split_at(1).1,
        offset: WORD_MLP.offset + (WORD_MLP.widths[0] + 1) * HIDDEN_SIZE,
        ..WORD_MLP
    };

    fn new(model: &'a Model) -> Self {
        let (window, rest) =
            model.dense[WORD_MLP.offset..Self::REST.offset].split_at(WINDOW_INPUTS * HIDDEN_SIZE);
        let (clause, word_and_biases) = rest.split_at(CLAUSE_INPUTS * HIDDEN_SIZE);
        Self {
            model,
            by_clause: [clause, &[0.0; HIDDEN_SIZE]].concat(),
            by_word: [window, word_and_biases].concat(),
        }
    }

    fn logits(&self, Words { words, clauses, .. }: &Words<'_>) -> Vec<f32> {
        let fill = |row: &mut [f32], slots: &[u32], rest: &[f32]| {
            let mut row = Row(row);
            slots.iter().for_each(|&slot| row.put(&self.model.embedding(slot)));
            row.put(rest);
            row.finish();
        };
        let by_clause = Self::BY_CLAUSE.forward(&self.by_clause, clauses.len(), |at, row| {
            fill(row, &clauses[at].openers, &clauses[at].mean)
        });
        let by_word = Self::BY_WORD
            .forward(&self.by_word, words.len(), |at, row| fill(row, &words[at].window, &words[at].features));
        let (by_clause, by_word) =
            (by_clause.as_chunks::<HIDDEN_SIZE>().0, by_word.as_chunks::<HIDDEN_SIZE>().0);
        Self::REST.forward(&self.model.dense, words.len(), |at, row| {
            for ((hidden, word), clause) in row.iter_mut().zip(&by_word[at]).zip(&by_clause[words[at].clause])
            {
                *hidden = if word + clause > 0.0 { word + clause } else { 0.0 };
            }
        })
    }
}

/// The tokens of some sentences, cut into clauses at punctuation.
pub(super) struct Words<'a> {
    model: &'a Model,
    words: Vec<Word>,
    clauses: Vec<Clause>,
}

struct Word {
    clause: usize,
    /// The embedding slots of the two words before it, the word itself, and the word after it.
    window: [u32; 4],
    features: [f32; WORD_FEATURES],
}

struct Clause {
    /// The embedding slots of the first words of the previous clause, this clause and the next.
    openers: [u32; 3],
    mean: [f32; EMBEDDING_DIM],
}

/// The punctuation between a token and the one before it.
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
        if between == " " {
            return Gap {
                is_in_brackets: gap.is_in_brackets,
                is_in_quotes: gap.is_in_quotes,
                ..Gap::default()
            };
        }
        let last_bracket = between.chars().rfind(|c| "()[]（）".contains(*c));
        let quotes = between.matches(['"', '“', '”', '«', '»', '„']).count()
            + if between.len() < 3 { 0 } else { between.matches(" ' ").count() };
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
    pub fn new(
        features: &Features<'_>,
        model: &'a Model,
        sentences: impl Iterator<Item = usize> + Clone,
    ) -> Self {
        let count = sentences.clone().map(|index| features.terms.sentence_range(index).len()).sum();
        let mut this = Self { model, words: Vec::with_capacity(count), clauses: Vec::new() };
        sentences.for_each(|index| this.add_sentence(features, index));
        this
    }

    fn add_sentence(&mut self, features: &Features<'_>, index: usize) {
        let (terms, gaps) = (features.terms, gaps(features, index));
        let (ids, starts) = (terms.of_sentence(index), &terms.starts[terms.sentence_range(index)]);
        let text = features.input.document_of(&features.input.sentences[index]).text();
        let slot =
            |position: usize| 2 * ids.get(position).map_or(UNKNOWN, |&id| features.rows[id as usize]) + 1;
        let is_stop_word =
            |position: usize| f32::from(ids.get(position).is_some_and(|&id| terms.is_stop_word(id)));
        let starts_with = |position: usize, class: fn(char) -> bool| {
            f32::from(starts.get(position).is_some_and(|&at| text[at as usize..].starts_with(class)))
        };
        let capitals =
            Vec::from_iter((0..ids.len()).map(|position| starts_with(position, char::is_uppercase)));
        let is_capital = |position: usize| {
            if position == 0 { 0.0 } else { capitals.get(position).copied().unwrap_or(0.0) }
        };
        let (length, prose_before) = (ids.len() as u32, features.sentence_stats[index].prose_before);
        let mut bounds: Vec<usize> = (0..ids.len())
            .filter(|&position| position == 0 || gaps[position].comma || gaps[position].pause)
            .collect();
        let clauses = bounds.len();
        bounds.push(ids.len());

        for clause in 0..clauses {
            let positions = bounds[clause]..bounds[clause + 1];
            let before = clause.checked_sub(1).map(|before| bounds[before]);
            let mut mean = [0.0; EMBEDDING_DIM];
            positions.clone().for_each(|position| {
                add(&mut mean, &self.model.embedding(slot(position)), mean_scale(positions.len()))
            });
            self.clauses.push(Clause {
                openers: [before.unwrap_or(usize::MAX), positions.start, positions.end].map(slot),
                mean,
            });
            for position in positions.clone() {
                let (gap, next_gap) = (gaps[position], gaps.get(position + 1).copied().unwrap_or_default());
                let at = position as u32;
                let features = [
                    f32::from(prose_before == 0),
                    log_count(prose_before.min(30)),
                    log_count(at.min(80)),
                    ratio(at, length),
                    log_count((length - 1 - at).min(80)),
                    log_count(length.min(100)),
                    log_count(clause.min(6) as u32) * 2.0,
                    f32::from(clause + 1 == clauses),
                    log_count(positions.start.min(60) as u32),
                    log_count((ids.len() - positions.end).min(60) as u32),
                    log_count(positions.len().min(60) as u32),
                    log_count((position - positions.start).min(60) as u32),
                    log_count((positions.end - 1 - position).min(60) as u32),
                    before.map_or(0.0, |before| log_count((positions.start - before).min(60) as u32)),
                    log_count(bounds[1].min(60) as u32),
                    f32::from(gaps[positions.start].pause),
                    f32::from(gaps.get(positions.end).is_some_and(|gap| gap.pause)),
                    f32::from(gap.is_in_brackets),
                    f32::from(gap.is_in_quotes),
                    f32::from(gap.hyphen || next_gap.hyphen),
                    is_capital(position.wrapping_sub(1)),
                    is_capital(position),
                    is_capital(position + 1),
                    starts_with(position, char::is_numeric),
                    is_stop_word(position.wrapping_sub(1)),
                    is_stop_word(position),
                    is_stop_word(position + 1),
                    features.idfs[ids[position] as usize] / 8.0,
                    ids.get(position + 1).map_or(0.0, |&id| features.idfs[id as usize] / 8.0),
                    f32::from(slot(position) == 2 * UNKNOWN + 1),
                ];
                let window =
                    [position.wrapping_sub(2), position.wrapping_sub(1), position, position + 1].map(slot);
                self.words.push(Word { clause: self.clauses.len() - 1, window, features });
            }
        }
    }

    pub fn logits(&self) -> Vec<f32> {
        Network::new(self.model).logits(self)
    }

    /// Pairs each word with its label, for training.
    pub fn examples(&self, labels: Vec<bool>) -> Vec<WordExample> {
        let example = |(word, is_kept): (&Word, bool)| {
            let mut context_rows = [UNKNOWN; WORD_EMBEDDINGS - 1];
            let slots = word.window.iter().chain(&self.clauses[word.clause].openers);
            context_rows.iter_mut().zip(slots).for_each(|(row, slot)| *row = slot / 2);
            let (row, clause) = (word.window[2] / 2, word.clause as u32);
            WordExample { row, context_rows, clause, features: word.features, is_kept }
        };
        self.words.iter().zip(labels).map(example).collect()
    }
}
