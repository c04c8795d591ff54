//! The utility and the cost of a sentence or paragraph.

use std::ops::Range;

use gistr_text::Span;

use crate::answers::Answers;
use crate::input::{Input, NONE};
use crate::salience::{Coverage, Flaw, Salience, flaw_of, is_notice};
use crate::select::{Gain, Selection};

/// The utility of an answer is this many times the expected length of the summary, with that length capped.
const ANSWER: f32 = 2.0;
const MAX_ANSWER_LENGTH: f32 = 15.0;

/// The fraction of an answer's utility that the next sentence of its section has, and how that falls with each further one.
const CONTEXT: f32 = 0.07;
const CONTEXT_DECAY: f32 = 0.6;
const MAX_LIKELY_ANSWERS: usize = 12;

/// Added to each length, in tokens, so that very short units do not win on length alone.
const OVERHEAD: f32 = 1.5;
/// With a budget in sentences, this fraction of the expected summary length is spread over them as overhead.
const REFERENCE_FRACTION: f32 = 0.5;
/// The fraction of its utility that a flawed sentence keeps.
const FRAGMENT: f32 = 0.55;
const JUNK: f32 = 0.1;

/// For each sentence, its utility as a multiple of an answer's, for being the answer or the passage around it.
pub(super) fn answer_bonuses(input: &Input<'_>, answers: &Answers) -> Vec<f32> {
    let (mut bonuses, count) = (answers.probs.clone(), answers.probs.len());
    for is_forward in [true, false] {
        let (mut carried, mut section) = (0.0, None);
        for index in (0..count).map(|step| if is_forward { step } else { count - 1 - step }) {
            let own = Some((input.sentences[index].source, input.sentences[index].heading));
            // Flushing to 0 avoids subnormal numbers, which are slow.
            carried =
                if std::mem::replace(&mut section, own) == own && carried > 1e-9 { carried } else { 0.0 };
            bonuses[index] += CONTEXT * carried;
            carried = CONTEXT_DECAY * carried + answers.probs[index];
        }
    }
    bonuses
}

/// One candidate. Its index ranges are stored as spans only because those are half the size.
struct Item {
    sentences: Span,
    tokens: Span,
    /// Its speaker's tokens, which come with it.
    speaker: Span,
    /// Its cost, in tokens.
    cost: f32,
    /// With a query, the extra utility from the probability that it contains the answer.
    bonus: f32,
    flaw: Option<Flaw>,
}

/// The candidates to select from.
pub(super) struct Items<'a> {
    salience: &'a Salience<'a>,
    pub coverage: Coverage<'a>,
    items: Vec<Item>,
}

impl<'a> Items<'a> {
    /// Creates a candidate for each body unit, with a cost in proportion to the budget's own measure.
    pub fn of_units(
        input: &Input<'_>,
        salience: &'a Salience<'a>,
        bonuses: &[f32],
        selection: &Selection<'_>,
    ) -> Self {
        let tokens_of = |unit: u32| input.terms().unit_range(input, &input.units[unit as usize]);
        let ranges = input
            .body
            .iter()
            .map(|&unit| (input.sentence_range(&input.units[unit as usize]), tokens_of(unit)));
        let mut this = Self::new(salience, bonuses, ranges);
        let shares: f32 = input.body.iter().filter_map(|&unit| selection.share(unit)).sum();
        let tokens_in_budget =
            this.items.iter().map(|item| item.tokens.range().len()).sum::<usize>() as f32 / shares.max(1e-9);
        // F1 divides by the summary's length plus the reference's, so each of k units bears a kth of the latter.
        let overhead = selection
            .unit_limit()
            .map_or(OVERHEAD, |slots| REFERENCE_FRACTION * this.coverage.expected_length / slots as f32);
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

    /// Creates a candidate for each sentence, including headings.
    pub fn of_sentences(input: &Input<'_>, salience: &'a Salience<'a>, bonuses: &[f32]) -> Self {
        Self::new(
            salience,
            bonuses,
            (0..input.sentences.len()).map(|at| (at..at + 1, input.terms().sentence_range(at))),
        )
    }

    fn new(
        salience: &'a Salience<'a>,
        bonuses: &[f32],
        ranges: impl Iterator<Item = (Range<usize>, Range<usize>)>,
    ) -> Self {
        let coverage = Coverage::new(salience);
        let answer_utility = ANSWER * coverage.expected_length.min(MAX_ANSWER_LENGTH);
        let item = |(sentences, tokens): (Range<usize>, Range<usize>)| {
            let bonus: f32 = bonuses.get(sentences.clone()).unwrap_or_default().iter().sum();
            Item {
                flaw: sentences.clone().map(|at| flaw_of(salience, at)).min().flatten(),
                bonus: answer_utility * bonus,
                cost: tokens.len() as f32 + OVERHEAD,
                speaker: Span::default(),
                sentences: Span::new(sentences),
                tokens: Span::new(tokens),
            }
        };
        Self { salience, items: ranges.map(item).collect(), coverage }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn junk(&self) -> impl Iterator<Item = usize> {
        (0..self.items.len()).filter(|&row| self.items[row].flaw == Some(Flaw::Junk))
    }

    /// Returns the few rows that are fairly likely to contain the answer.
    pub fn likely_answers(&self) -> Vec<usize> {
        let minimum = 0.08 * ANSWER * self.coverage.expected_length.min(MAX_ANSWER_LENGTH);
        let mut rows = Vec::from_iter((0..self.items.len()).filter(|&row| self.items[row].bonus > minimum));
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
    /// The total utility of what was selected.
    pub total: f32,
}

impl<'a> Utility<'a> {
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

impl Gain for Utility<'_> {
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
