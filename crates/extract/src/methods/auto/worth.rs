//! What a sentence or paragraph is worth, and what it costs.

use std::ops::Range;

use gistr_text::Span;

use crate::input::{Input, NONE};
use crate::salience::{Coverage, Flaw, Salience, flaw_of, is_notice};
use crate::select::{Gain, Selection};

/// An answer is worth this many times the words that a summary is expected to have, up to a length.
const ANSWER: f32 = 2.0;
const LONGEST_ANSWER: f32 = 15.0;

/// Added to each length, in tokens, so that scraps do not win on shortness alone.
const OVERHEAD: f32 = 1.5;
/// How much of the expected summary's length a budget in sentences spreads over them.
const REFERENCE_SHARE: f32 = 0.5;
/// The share of its worth that a flawed sentence keeps.
const FRAGMENT: f32 = 0.55;
const JUNK: f32 = 0.1;

/// Its ranges of indices are spans only because those are half the size.
struct Item {
    sentences: Span,
    tokens: Span,
    /// Its speaker's tokens, which come with it.
    speaker: Span,
    /// In tokens.
    cost: f32,
    /// With a query, its worth for perhaps holding the answer, apart from its words.
    bonus: f32,
    flaw: Option<Flaw>,
}

/// The things to choose from.
pub(super) struct Items<'a> {
    salience: &'a Salience<'a>,
    pub coverage: Coverage<'a>,
    items: Vec<Item>,
}

impl<'a> Items<'a> {
    /// One for each body unit, priced in the budget's own measure.
    pub fn of_units(input: &Input<'_>, salience: &'a Salience<'a>, selection: &Selection<'_>) -> Self {
        let tokens_of = |unit: u32| input.terms().unit_range(input, &input.units[unit as usize]);
        let stretches = input
            .body
            .iter()
            .map(|&unit| (input.sentence_range(&input.units[unit as usize]), tokens_of(unit)));
        let mut this = Self::new(salience, stretches);
        let shares: f32 = input.body.iter().filter_map(|&unit| selection.share(unit)).sum();
        let tokens_in_budget =
            this.items.iter().map(|item| item.tokens.range().len()).sum::<usize>() as f32 / shares.max(1e-9);
        // F1 divides by the summary's length plus the reference's, so each of k units bears a kth of the latter.
        let overhead = selection
            .slots()
            .map_or(OVERHEAD, |slots| REFERENCE_SHARE * this.coverage.expected_length / slots as f32);
        for (item, &unit) in this.items.iter_mut().zip(&input.body) {
            let speaker = input.units[unit as usize].requires;
            item.speaker = Span::new(if speaker == NONE { 0..0 } else { tokens_of(speaker) });
            let length = selection
                .share(unit)
                .map_or(item.tokens.range().len() as f32, |share| share * tokens_in_budget);
            item.cost = length + item.speaker.range().len() as f32 + overhead;
        }
        this
    }

    /// One for each sentence, headings and all.
    pub fn of_sentences(input: &Input<'_>, salience: &'a Salience<'a>) -> Self {
        Self::new(
            salience,
            (0..input.sentences.len()).map(|at| (at..at + 1, input.terms().sentence_range(at))),
        )
    }

    fn new(
        salience: &'a Salience<'a>,
        stretches: impl Iterator<Item = (Range<usize>, Range<usize>)>,
    ) -> Self {
        let coverage = Coverage::new(salience);
        let answer_worth = ANSWER * coverage.expected_length.min(LONGEST_ANSWER);
        let chances = salience.answer_chances();
        let item = |(sentences, tokens): (Range<usize>, Range<usize>)| {
            let chance: f32 = chances.get(sentences.clone()).unwrap_or_default().iter().sum();
            Item {
                flaw: sentences.clone().map(|at| flaw_of(salience, at)).min().flatten(),
                bonus: answer_worth * chance,
                cost: tokens.len() as f32 + OVERHEAD,
                speaker: Span::default(),
                sentences: Span::new(sentences),
                tokens: Span::new(tokens),
            }
        };
        Self { salience, items: stretches.map(item).collect(), coverage }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn junk(&self) -> impl Iterator<Item = usize> {
        (0..self.items.len()).filter(|&row| self.items[row].flaw == Some(Flaw::Junk))
    }

    /// The few rows with a fair chance of holding the answer.
    pub fn likely_answers(&self) -> Vec<usize> {
        let least = 0.08 * ANSWER * self.coverage.expected_length.min(LONGEST_ANSWER);
        (0..self.items.len()).filter(|&row| self.items[row].bonus > least).collect()
    }
}

/// The items' worth as picks are made.
pub(super) struct Worth<'a> {
    items: &'a Items<'a>,
    coverage: Coverage<'a>,
    /// Rows that count for nothing.
    ignored: &'a [usize],
    /// Of all that is kept.
    pub total: f32,
}

impl<'a> Worth<'a> {
    pub fn new(items: &'a Items<'a>, ignored: &'a [usize]) -> Self {
        Self { items, coverage: items.coverage.clone(), ignored, total: 0.0 }
    }

    fn of(&mut self, row: usize) -> f32 {
        let item = &self.items.items[row];
        let share = match item.flaw {
            _ if self.ignored.contains(&row) => 0.0,
            None => 1.0,
            Some(Flaw::Fragment) => FRAGMENT,
            Some(Flaw::Junk) => JUNK,
        };
        share
            * (self.coverage.gain(item.tokens.range())
                + self.coverage.gain(item.speaker.range())
                + item.bonus)
    }
}

impl Gain for Worth<'_> {
    fn gain(&mut self, row: usize) -> f32 {
        self.of(row) / self.items.items[row].cost.max(1.0)
    }

    fn is_worth_keeping(&self, row: usize) -> bool {
        !self.items.items[row].sentences.range().all(|at| is_notice(self.items.salience, at))
    }

    fn keep(&mut self, row: usize) {
        self.total += self.of(row);
        self.coverage.keep(self.items.items[row].tokens.range());
        self.coverage.keep(self.items.items[row].speaker.range());
    }
}
