//! The utility and the cost of a sentence or paragraph.

use std::ops::Range;

use gistr_sync::parallel;
use gistr_text::{Kind, Span, count_words};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::answers::Answers;
use crate::input::{Input, SENTENCES_PER_THREAD};
use crate::salience::{Coverage, Flaw, Salience, flaw_of, is_notice};
use crate::select::{Gain, Selection};

/// The utility of an answer is this many times the expected length of the summary, with that length capped. The first
/// figure is for a broad request, where the summary's words matter too, and the second for a focused question.
const ANSWER: [f32; 2] = [2.0, 20.0];
const MAX_ANSWER_LENGTH: f32 = 15.0;
/// The entropy of the answer's position, in nats, at which a query counts as wholly broad, and as wholly focused.
const BROAD_ENTROPY: f32 = 5.0;
const FOCUSED_ENTROPY: f32 = 3.5;

/// The fraction of an answer's utility that the next sentence of its section has, for the same two kinds of query, and
/// how that falls with each further sentence.
const CONTEXT: [f32; 2] = [0.07, 0.02];
const CONTEXT_DECAY: f32 = 0.6;
const MAX_LIKELY_ANSWERS: usize = 12;

/// The utility of a key point, as a multiple of the expected length of the summary.
const KEY_POINT: f32 = 0.7;
/// The fraction of that which is left after each pick from the same paragraph, and from the same section.
const SAME_PARAGRAPH: f32 = 0.7;
const SAME_SECTION: f32 = 0.8;
/// A sentence makes a new point if this share of its content is new.
const NOVEL: f32 = 0.65;
/// In a text of this many sentences, there is always something better to say than a fragment or a few words.
const LONG_TEXT: usize = 40;
const MIN_CONTENT_WORDS: usize = 4;
const MAX_FRAGMENT_TOKENS: usize = 20;
/// A text is taken to have this many parts, besides its sections, so that a summary draws on all of a long one.
const PARTS: usize = 8;

/// Added to each length, in tokens, so that very short units do not win on length alone.
const OVERHEAD: f32 = 1.5;
/// With a budget in sentences, this fraction of the expected summary length is spread over them as overhead.
const REFERENCE_FRACTION: f32 = 0.5;
/// The fraction of its utility that a flawed sentence keeps.
const FRAGMENT: f32 = 0.55;
const JUNK: f32 = 0.1;
/// With a query and several sources, the fraction of its utility that a sentence keeps if it is less likely to answer than
/// the average one. Otherwise a summary of the other files fills the budget.
const UNRELATED: f32 = 0.2;
/// The fraction of its utility that counts for a sentence that only comes with another, since the two share words.
const COMPANION: f32 = 0.85;

/// From 0 for a broad request such as "describe the plot", whose probability is spread over hundreds of sentences, to 1 for
/// a question that a few sentences may answer.
fn focus(probs: &[f32]) -> f32 {
    let entropy: f32 = probs.iter().filter(|&&p| p > 1e-7).map(|p| -p * p.ln()).sum();
    ((BROAD_ENTROPY - entropy) / (BROAD_ENTROPY - FOCUSED_ENTROPY)).clamp(0.0, 1.0)
}

fn has_address(text: &str) -> bool {
    memchr::memchr(b'/', text.as_bytes()).is_some() && text.contains("://")
}

/// For each sentence, its utility for being the answer or the passage around it.
pub(super) fn answer_bonuses(input: &Input<'_>, answers: &Answers) -> Bonuses {
    let (count, focus) = (answers.probs.len(), focus(&answers.probs));
    let by_focus = |[broad, focused]: [f32; 2]| broad * (focused / broad).powf(focus);
    let (mut bonuses, context) = (answers.probs.clone(), by_focus(CONTEXT));
    for is_forward in [true, false] {
        let (mut carried, mut section) = (0.0, None);
        for index in (0..count).map(|step| if is_forward { step } else { count - 1 - step }) {
            let own = Some((input.sentences[index].source, input.sentences[index].heading));
            // Flushing to 0 avoids subnormal numbers, which are slow.
            carried =
                if std::mem::replace(&mut section, own) == own && carried > 1e-9 { carried } else { 0.0 };
            bonuses[index] += context * carried;
            carried = CONTEXT_DECAY * carried + answers.probs[index];
        }
    }
    Bonuses::Answers(bonuses, by_focus(ANSWER))
}

/// For each sentence, what it is worth beyond its words.
pub(in crate::methods) enum Bonuses {
    None,
    /// Its utility as a multiple of a sure answer's, and that one's as a multiple of the summary's expected length.
    Answers(Vec<f32>, f32),
    /// Its probability of making one of the text's key points.
    KeyPoints(Vec<f32>),
}

/// One candidate. Its index ranges are stored as spans only because those are half the size.
struct Item {
    sentences: Span,
    tokens: Span,
    /// Its length, in tokens.
    cost: f32,
    /// The extra utility from the probability that it has the answer or a key point.
    bonus: f32,
    flaw: Option<Flaw>,
    /// Whether it says too little by itself to be in the summary of a long text.
    is_slight: bool,
    /// Whether it is in one of several sources, and is less likely to answer the query than the average sentence.
    is_unrelated: bool,
}

impl Item {
    fn says_little(&self, input: &Input<'_>) -> bool {
        let (sentence, terms) = (&input.sentences[self.sentences.start as usize], input.terms());
        let name = input.block_of(sentence).speaker.filter(|name| name.start == sentence.span.start);
        let name_words = name.map_or(0, |name| count_words(input.document_of(sentence).slice(name)));
        // Speech has more words that say nothing.
        let minimum = MIN_CONTENT_WORDS + if sentence.kind == Kind::Turn { 2 } else { 0 };
        terms.tokens[self.tokens.range()].iter().filter(|&&id| !terms.is_stop_word(id)).count()
            < minimum + name_words
            || self.flaw.is_some() && self.tokens.range().len() <= MAX_FRAGMENT_TOKENS
            || sentence.kind == Kind::Code
    }
}

/// A unit that a candidate brings with it.
enum Companion {
    Row(usize),
    /// A speaker's name, a heading or the like: its unit, its tokens and its cost.
    Other(u32, Span, f32),
}

/// The candidates to select from.
pub(super) struct Items<'a> {
    salience: &'a Salience<'a>,
    input: &'a Input<'a>,
    pub coverage: Coverage<'a>,
    items: Vec<Item>,
    companions: FxHashMap<usize, Vec<Companion>>,
    /// What each unit costs beyond its length.
    overhead: f32,
    /// The utility of a sure answer or key point.
    bonus_weight: f32,
    has_key_points: bool,
}

impl<'a> Items<'a> {
    /// Creates a candidate for each body unit, with a cost in proportion to the budget's own measure.
    pub fn of_units(
        input: &'a Input<'a>,
        salience: &'a Salience<'a>,
        bonuses: &Bonuses,
        selection: &Selection<'_>,
    ) -> Self {
        let tokens_of = |unit: u32| input.terms().unit_range(input, &input.units[unit as usize]);
        let ranges = |row: usize| {
            (input.sentence_range(&input.units[input.body[row] as usize]), tokens_of(input.body[row]))
        };
        let mut this = Self::new(input, salience, bonuses, input.body.len(), ranges);
        let shares: f32 = input.body.iter().filter_map(|&unit| selection.share(unit)).sum();
        let tokens_in_budget =
            this.items.iter().map(|item| item.tokens.range().len()).sum::<usize>() as f32 / shares.max(1e-9);
        // F1 divides by the summary's length plus the reference's, so each of k units bears a kth of the latter.
        this.overhead = selection
            .unit_limit()
            .map_or(OVERHEAD, |slots| REFERENCE_FRACTION * this.coverage.expected_length / slots as f32);
        let cost_of = |unit| {
            selection.share(unit).map_or(tokens_of(unit).len() as f32, |share| share * tokens_in_budget)
        };
        for (row, (item, &unit)) in this.items.iter_mut().zip(&input.body).enumerate() {
            item.cost = cost_of(unit);
            // An address counts as one word, but its many terms would each add to the gain.
            let length = item.tokens.range().len() as f32;
            if this.has_key_points
                && length > item.cost
                && has_address(input.text_of(&input.units[unit as usize]))
            {
                item.cost = length;
            }
            if !input.dependencies.is_independent(unit) {
                let companion = |other: u32| match input.body.binary_search(&other) {
                    Ok(row) => Companion::Row(row),
                    Err(_) => Companion::Other(other, Span::new(tokens_of(other)), cost_of(other)),
                };
                let others = selection.closure(&[unit]).into_iter().filter(|&other| other != unit);
                this.companions.insert(row, others.map(companion).collect());
            }
        }
        this
    }

    /// Creates a candidate for each sentence, including headings.
    pub fn of_sentences(input: &'a Input<'a>, salience: &'a Salience<'a>, bonuses: &Bonuses) -> Self {
        Self::new(input, salience, bonuses, input.sentences.len(), |at| {
            (at..at + 1, input.terms().sentence_range(at))
        })
    }

    fn new(
        input: &'a Input<'a>,
        salience: &'a Salience<'a>,
        bonuses: &Bonuses,
        count: usize,
        ranges: impl Fn(usize) -> (Range<usize>, Range<usize>) + Sync,
    ) -> Self {
        let coverage = Coverage::new(salience);
        let (probs, weight) = match bonuses {
            Bonuses::None => (&[][..], 0.0),
            Bonuses::Answers(probs, weight) => {
                (&probs[..], weight * coverage.expected_length.min(MAX_ANSWER_LENGTH))
            }
            Bonuses::KeyPoints(probs) => {
                // The network has learned key points only from long texts.
                let trust = (probs.len() as f32 / LONG_TEXT as f32).min(1.0);
                (&probs[..], trust * KEY_POINT * coverage.expected_length)
            }
        };
        let has_key_points = matches!(bonuses, Bonuses::KeyPoints(_));
        let has_other_sources = matches!(bonuses, Bonuses::Answers(..)) && input.documents.len() > 1;
        let min_bonus = if has_other_sources { weight / probs.len() as f32 } else { 0.0 };
        let items = parallel::map_indices(count, SENTENCES_PER_THREAD, |row| {
            let (sentences, tokens) = ranges(row);
            let mut item = Item {
                flaw: sentences.clone().map(|at| flaw_of(salience, at)).min().flatten(),
                bonus: weight * probs.get(sentences.clone()).unwrap_or_default().iter().sum::<f32>(),
                cost: tokens.len() as f32,
                sentences: Span::new(sentences),
                tokens: Span::new(tokens),
                is_slight: false,
                is_unrelated: false,
            };
            item.is_unrelated = item.bonus < min_bonus;
            item.is_slight =
                has_key_points && salience.full_sentences() >= LONG_TEXT && item.says_little(input);
            item
        });
        Self {
            salience,
            input,
            items,
            coverage,
            companions: FxHashMap::default(),
            overhead: OVERHEAD,
            bonus_weight: weight,
            has_key_points,
        }
    }

    /// The paragraph, the section and the part of the text that a row is in, each with a key of its own.
    fn places(&self, row: usize) -> [(u8, u32, u32); 2] {
        let index = self.items[row].sentences.start as usize;
        let sentence = &self.input.sentences[index];
        let part = (index * PARTS / self.input.sentences.len()) as u32;
        [(0, sentence.paragraph, 0), (1, sentence.heading, part)]
    }

    fn terms_of(&self, row: usize) -> &'a [u32] {
        &self.input.terms().tokens[self.items[row].tokens.range()]
    }

    /// Whether a row says too little to be in the summary of a long text.
    fn is_slight(&self, row: usize) -> bool {
        let is_row = |companion: &Companion| matches!(companion, Companion::Row(_));
        self.items[row].is_slight && !self.companions.get(&row).is_some_and(|all| all.iter().any(is_row))
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn junk(&self) -> impl Iterator<Item = usize> {
        (0..self.items.len()).filter(|&row| self.items[row].flaw == Some(Flaw::Junk))
    }

    /// Returns the few rows that are fairly likely to contain the answer, or whose key point is a large part of `total`,
    /// the utility of a whole summary.
    pub fn most_valuable(&self, total: f32) -> Vec<usize> {
        let minimum = match self.has_key_points {
            true => 0.3 * total,
            false => 0.08 * self.bonus_weight,
        };
        let is_likely = |&row: &usize| self.items[row].bonus > minimum;
        let mut rows = Vec::from_iter((0..self.items.len()).filter(is_likely));
        rows.sort_by(|&a, &b| self.items[b].bonus.total_cmp(&self.items[a].bonus));
        rows.truncate(MAX_LIKELY_ANSWERS);
        rows.sort_unstable();
        rows
    }
}

/// Tracks the marginal utility of the candidates as they are selected.
pub(super) struct Utility<'a> {
    items: &'a Items<'a>,
    coverage: Coverage<'a>,
    /// Rows whose utility is taken to be 0.
    ignored: &'a [usize],
    kept_rows: Vec<bool>,
    kept_others: FxHashSet<u32>,
    kept_terms: Vec<bool>,
    /// Whether nothing is kept yet.
    is_empty: bool,
    /// For each place that something was kept from, the fraction of their bonus that its other rows still have.
    discounts: FxHashMap<(u8, u32, u32), f32>,
    /// The total utility of what was selected.
    pub total: f32,
}

impl<'a> Utility<'a> {
    pub fn new(items: &'a Items<'a>, ignored: &'a [usize]) -> Self {
        let (kept_rows, (kept_others, discounts)) = (vec![false; items.len()], Default::default());
        Self {
            items,
            coverage: items.coverage.clone(),
            ignored,
            kept_rows,
            kept_others,
            kept_terms: vec![false; items.input.terms().len()],
            is_empty: true,
            discounts,
            total: 0.0,
        }
    }

    fn of(&mut self, row: usize) -> f32 {
        let item = &self.items.items[row];
        let share = match item.flaw {
            _ if self.ignored.contains(&row) => 0.0,
            _ if self.items.is_slight(row) => JUNK,
            None | Some(Flaw::Fragment) if item.is_unrelated => UNRELATED,
            None => 1.0,
            Some(Flaw::Fragment) => FRAGMENT,
            Some(Flaw::Junk) => JUNK,
        };
        let discount = match self.discounts.is_empty() {
            true => 1.0,
            false => self.items.places(row).iter().filter_map(|place| self.discounts.get(place)).product(),
        };
        let novelty = if self.discounts.is_empty() { 1.0 } else { self.novelty(row) };
        let (first, tokens) = (item.sentences.start as usize, item.tokens.range());
        let gain = match self.is_empty
            && self.items.has_key_points
            && tokens == self.items.input.terms().sentence_range(first)
        {
            true => self.items.salience.sentence_gains()[first],
            false => self.coverage.gain(tokens),
        };
        share * (gain + discount * novelty * item.bonus)
    }

    /// Falls from 1 as more of a row's content is in the summary already. A text often makes its main point many times.
    fn novelty(&self, row: usize) -> f32 {
        let (terms, (mut new, mut all)) = (self.items.input.terms(), (1.0, 1.0));
        for &id in self.items.terms_of(row) {
            let idf = self.items.salience.idf(id) * f32::from(!terms.is_stop_word(id));
            (new, all) = (new + idf * f32::from(!self.kept_terms[id as usize]), all + idf);
        }
        (new / all / NOVEL).min(1.0).powi(2)
    }
}

impl Gain for Utility<'_> {
    fn gain(&mut self, row: usize) -> f32 {
        let items = self.items;
        let (mut utility, mut cost) = (self.of(row), items.items[row].cost + items.overhead);
        for companion in items.companions.get(&row).into_iter().flatten() {
            let (own_utility, own_cost) = match *companion {
                Companion::Row(other) if !self.kept_rows[other] => {
                    (COMPANION * self.of(other), items.items[other].cost + items.overhead)
                }
                Companion::Other(unit, tokens, cost) if !self.kept_others.contains(&unit) => {
                    (self.coverage.gain(tokens.range()), cost)
                }
                _ => continue,
            };
            (utility, cost) = (utility + own_utility, cost + own_cost);
        }
        utility / cost.max(1.0)
    }

    fn is_worth_keeping(&self, row: usize, is_filling: bool) -> bool {
        let item = &self.items.items[row];
        !(is_filling && (item.flaw.is_some() || self.items.is_slight(row)) && self.total > 0.0
            || item.sentences.range().all(|at| is_notice(self.items.salience, at)))
    }

    fn keep(&mut self, row: usize) {
        self.total += self.of(row);
        (self.kept_rows[row], self.is_empty) = (true, false);
        self.coverage.keep(self.items.items[row].tokens.range());
        if self.items.has_key_points {
            self.items.terms_of(row).iter().for_each(|&id| self.kept_terms[id as usize] = true);
            // Sentences near each other tend to make the same point.
            for (place, factor) in self.items.places(row).into_iter().zip([SAME_PARAGRAPH, SAME_SECTION]) {
                *self.discounts.entry(place).or_insert(1.0) *= factor;
            }
        }
    }

    fn keep_other(&mut self, unit: u32) {
        let input = self.items.input;
        let tokens = input.terms().unit_range(input, &input.units[unit as usize]);
        self.total += self.coverage.gain(tokens.clone());
        self.coverage.keep(tokens);
        self.kept_others.insert(unit);
        self.is_empty = false;
    }
}
