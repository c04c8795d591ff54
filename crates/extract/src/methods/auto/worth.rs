//! What a sentence or paragraph is worth, and what it costs.

use std::ops::Range;

use crate::input::{Input, NONE};
use crate::knob;
use crate::salience::{Coverage, Flaw, Salience, flaw_of, is_notice};
use crate::select::{Gain, Selection, sort_key};

struct Item {
    sentences: Range<usize>,
    tokens: Range<usize>,
    /// Its speaker's tokens, which come with it.
    speaker: Range<usize>,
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
        let stretches = input.body.iter().map(|&unit| (input.sentence_range(&input.units[unit as usize]), tokens_of(unit)));
        let mut this = Self::new(salience, stretches);
        let shares: f32 = input.body.iter().filter_map(|&unit| selection.share(unit)).sum();
        let tokens_in_budget = this.items.iter().map(|item| item.tokens.len()).sum::<usize>() as f32 / shares.max(1e-9);
        // F1 divides by the summary's length plus the reference's, so each of k units bears a kth of the latter.
        let overhead = selection.slots().map_or(knob("C", 1.5), |slots| knob("RK", 0.6) * this.coverage.expected_length / slots as f32);
        for (item, &unit) in this.items.iter_mut().zip(&input.body) {
            let speaker = input.units[unit as usize].requires;
            item.speaker = if speaker == NONE { 0..0 } else { tokens_of(speaker) };
            let length = selection.share(unit).map_or(item.tokens.len() as f32, |share| share * tokens_in_budget);
            item.cost = length + item.speaker.len() as f32 + overhead;
        }
        this
    }

    /// One for each sentence, headings and all.
    pub fn of_sentences(input: &Input<'_>, salience: &'a Salience<'a>) -> Self {
        Self::new(salience, (0..input.sentences.len()).map(|at| (at..at + 1, input.terms().sentence_range(at))))
    }

    fn new(salience: &'a Salience<'a>, stretches: impl Iterator<Item = (Range<usize>, Range<usize>)>) -> Self {
        let coverage = Coverage::new(salience);
        let answer_worth = knob("LQ", 1.0) * coverage.expected_length.min(knob("LCAP", 30.0));
        let chances = salience.answer_chances();
        let (temper, tw) = (knob("TEMP", 0.5), knob("TEMPW", 0.0));
        let item = |(sentences, tokens): (Range<usize>, Range<usize>)| {
            let chance: f32 = chances.get(sentences.clone()).unwrap_or_default().iter().sum();
            Item {
                flaw: sentences.clone().map(|at| flaw_of(salience, at)).min().flatten(),
                bonus: answer_worth * (chance + tw * chance.powf(temper)),
                cost: tokens.len() as f32 + 1.5,
                speaker: 0..0,
                sentences,
                tokens,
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

    pub fn likeliest_answer(&self) -> Option<usize> {
        (0..self.items.len()).rev().filter(|&row| self.items[row].bonus > 0.0).max_by_key(|&row| sort_key(self.items[row].bonus))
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
    fragment: f32,
}

impl<'a> Worth<'a> {
    pub fn new(items: &'a Items<'a>, ignored: &'a [usize]) -> Self {
        Self { items, coverage: items.coverage.clone(), ignored, total: 0.0, fragment: knob("FRAG", 0.5) }
    }

    fn of(&mut self, row: usize) -> f32 {
        let item = &self.items.items[row];
        let share = match item.flaw {
            _ if self.ignored.contains(&row) => 0.0,
            None => 1.0,
            Some(Flaw::Fragment) => self.fragment,
            Some(Flaw::Junk) => 0.1,
        };
        share * (self.coverage.gain(item.tokens.clone()) + self.coverage.gain(item.speaker.clone()) + item.bonus)
    }
}

impl Gain for Worth<'_> {
    fn gain(&mut self, row: usize) -> f32 {
        self.of(row) / self.items.items[row].cost.max(1.0)
    }

    fn is_worth_keeping(&self, row: usize) -> bool {
        !self.items.items[row].sentences.clone().all(|at| is_notice(self.items.salience, at))
    }

    fn keep(&mut self, row: usize) {
        self.total += self.of(row);
        self.coverage.keep(self.items.items[row].tokens.clone());
        self.coverage.keep(self.items.items[row].speaker.clone());
    }
}
