//! The running size of a summary.
//!
//! A unit's cost is the size that printing it between its kept neighbours adds, so gap marks, citations and
//! tokens that span a boundary are all counted. That is exact for words and characters, and nearly so for
//! tokens. [`BudgetTracker::remeasure`] measures the whole text, and its result is authoritative.

use std::collections::BTreeSet;

use gistr_sync::parallel;
use gistr_text::{Kind, count_words};

use crate::Error;
use crate::budget::{Budget, Measure, Size};
use crate::input::{Granularity, Input, SENTENCES_PER_THREAD, Unit};
use crate::print::{Piece, Printer};

/// How many bytes of each neighbour are printed to compute the cost of a unit.
const CONTEXT_BYTES: usize = 24;

/// After this many consecutive misses, a unit that is too long by itself is refused without checking whether
/// savings at its boundaries would make it fit.
const MAX_MISSES: usize = 2000;

/// About the longest mark of a structured text.
const LONG_MARK: &str = "\n        # … 1000 similar lines and 1000 more\n";

pub(super) struct BudgetTracker<'a> {
    pub printer: Printer<'a>,
    pub budget: Budget<'a>,
    /// The kept units in the order of picking.
    pub picks: Vec<u32>,
    kept: BTreeSet<u32>,
    used: Size,
    /// For each limit on length: the measure, the limit, the most that a unit can save at its boundaries (by
    /// closing a gap or merging tokens), and each unit's own size.
    length_limits: Vec<(Measure, i64, i64, Vec<u32>)>,
    /// Set once the whole input is known to fit.
    pub is_unlimited: bool,
    /// Whether the whole input fits in the source's order, even if another order is still tracked.
    pub holds_everything: bool,
    /// The number of consecutive units whose cost was computed and that did not fit.
    pub misses: usize,
    scratch: [String; 2],
}

/// A saved state for [`BudgetTracker::rewind`].
#[derive(Clone, Copy)]
pub(crate) struct TrackerSnapshot {
    picks: usize,
    used: Size,
}

/// The size of each unit by itself.
fn own_sizes(printer: &Printer<'_>, budget: &Budget<'_>, measure: Measure) -> Result<Vec<u32>, Error> {
    let input = printer.input;
    let per_thread = if budget.is_parallel(measure) { SENTENCES_PER_THREAD } else { usize::MAX };
    let parts = parallel::map_ranges(input.units.len(), per_thread, |range| {
        let mut printed = String::new();
        let size = |unit: &Unit| {
            gistr_sync::checkpoint();

            // Printing such a unit changes only its white space.
            if measure == Measure::Words
                && input.granularity != Granularity::Paragraph
                && input.text_of(unit).is_ascii()
            {
                return Ok(count_words(input.text_of(unit)) as u32);
            }
            printed.clear();
            // A word in running text has a space before it, which changes its tokens.
            printed.extend(
                (input.granularity == Granularity::Word && measure == Measure::Tokens).then_some(' '),
            );
            printer.write_unit(unit, &mut printed);
            budget.measure(measure, &printed).map(|size| size as u32)
        };
        input.units[range].iter().map(size).collect::<Result<Vec<_>, _>>()
    });
    Ok(parts.into_iter().collect::<Result<Vec<_>, _>>()?.concat())
}

impl<'a> BudgetTracker<'a> {
    /// If it `may_drop` units that fit, a budget that holds the whole input is tracked like any other.
    pub fn new(printer: Printer<'a>, budget: Budget<'a>, may_drop: bool) -> Result<Self, Error> {
        let input = printer.input;
        let mut length_limits = Vec::new();
        for (measure, limit) in budget.limits().filter(|(measure, _)| measure.is_length()) {
            let gap = printer.style.gap.map_or(Ok(0), |gap| budget.measure(measure, &format!(" {gap} ")))?;
            let mark = if input.has_structure { budget.measure(measure, LONG_MARK)? } else { 0 };
            let max_saving = gap + mark + if measure == Measure::Tokens { 2 } else { 0 };
            length_limits.push((measure, limit, max_saving, own_sizes(&printer, &budget, measure)?));
        }
        let (picks, kept, used, scratch) = Default::default();
        let mut tracker = Self {
            printer,
            budget,
            picks,
            kept,
            used,
            length_limits,
            is_unlimited: false,
            holds_everything: false,
            misses: 0,
            scratch,
        };
        if !may_drop && tracker.everything_fits()? {
            (tracker.printer.style.gap, tracker.holds_everything) = (None, true);
            // The whole was measured in the source's order, and another order can be a little longer.
            tracker.is_unlimited = !tracker.printer.style.by_rank || budget.limits().next().is_none();
        }
        Ok(tracker)
    }

    fn input(&self) -> &'a Input<'a> {
        self.printer.input
    }

    fn everything_fits(&self) -> Result<bool, Error> {
        let units = self.input().units.len();
        let is_far_over = |(measure, limit): (Measure, i64)| match self
            .length_limits
            .iter()
            .find(|length| length.0 == measure)
        {
            Some((.., sizes)) => sizes.iter().map(|&size| i64::from(size)).sum::<i64>() > 3 * limit + 8,
            None => {
                let counted =
                    || self.input().sentences.iter().filter(|one| one.kind != Kind::Heading).count();
                measure == Measure::Sentences && counted() as i64 > limit
            }
        };
        if self.budget.limits().any(is_far_over) {
            return Ok(false);
        }
        let everything = || (0..units as u32).map(|index| self.printer.piece(index));
        Ok(self.budget.limits().next().is_none()
            || self.budget.exceeded_by(&self.measure(everything(), everything())?).is_none())
    }

    /// The exact size of a summary, given its pieces in the order of printing and in the source's order.
    pub fn measure(
        &self,
        printed: impl Iterator<Item = Piece>,
        in_order: impl Iterator<Item = Piece>,
    ) -> Result<Size, Error> {
        let (mut size, mut previous, mut headings) = (Size::default(), None, 0);
        for piece in in_order {
            headings += i64::from(self.is_shown_heading(&piece));
            self.count_units(previous.as_ref(), &piece, None, &mut size);
            previous = Some(piece);
        }
        let text = self.printer.print(printed);
        for measure in self.measured_on_text() {
            size[measure] =
                self.budget.measure(measure, &text)? - if measure.is_length() { 0 } else { headings };
        }
        Ok(size)
    }

    /// A heading that was asked for counts toward a length, but not as a sentence or a paragraph.
    pub fn is_shown_heading(&self, piece: &Piece) -> bool {
        self.input().shows_headings && self.input().kind_of(&piece.unit) == Kind::Heading
    }

    fn measured_on_text(&self) -> impl Iterator<Item = Measure> + use<> {
        let by_line = self.input().granularity == Granularity::Sentence;
        let measures = self.budget.limits().map(|(measure, _)| measure);
        measures.filter(move |&measure| measure.is_length() || by_line && measure == Measure::Sentences)
    }

    /// Adds the sentences and paragraphs that `piece` touches and its neighbours do not.
    fn count_units(&self, before: Option<&Piece>, piece: &Piece, after: Option<&Piece>, size: &mut Size) {
        let input = self.input();
        if self.is_shown_heading(piece) {
            return;
        }
        let neighbours = || {
            before
                .into_iter()
                .chain(after)
                .filter(|piece| !self.is_shown_heading(piece))
                .map(|piece| &piece.unit)
        };
        if !piece.unit.is_speaker
            && neighbours().all(|unit| unit.is_speaker || unit.sentence != piece.unit.sentence)
        {
            size[Measure::Sentences] += input.sentence_range(&piece.unit).len() as i64;
        }
        if neighbours()
            .all(|unit| input.sentence_of(unit).paragraph != input.sentence_of(&piece.unit).paragraph)
        {
            size[Measure::Paragraphs] += 1;
        }
    }

    /// False if `unit` is sure not to fit. This is much cheaper than computing its cost.
    pub fn may_fit(&self, unit: u32) -> bool {
        let is_full =
            |wanted| self.budget.limit(wanted).is_some_and(|limit| self.used[wanted] >= limit as i64);
        let fits = |(measure, limit, max_saving, sizes): &(Measure, i64, i64, Vec<u32>)| {
            self.used[*measure] + i64::from(sizes[unit as usize])
                <= limit + if self.misses < MAX_MISSES { *max_saving } else { 0 }
        };
        self.is_unlimited
            || self.length_limits.iter().all(fits)
                && (self.input().granularity == Granularity::Word
                    || (self.printer.style.gap.is_some() || self.input().has_structure)
                        && self.misses < MAX_MISSES
                    || !is_full(Measure::Sentences))
    }

    /// Like [`Self::may_fit`], for units that are kept together.
    pub fn may_fit_all(&self, units: &[u32]) -> bool {
        let fits = |(measure, limit, max_saving, sizes): &(Measure, i64, i64, Vec<u32>)| {
            let size: i64 = units.iter().map(|&unit| i64::from(sizes[unit as usize]) - max_saving).sum();
            self.used[*measure] + size <= *limit
        };
        self.is_unlimited || self.length_limits.iter().all(fits)
    }

    /// The largest share of a limit on length that `unit` takes. `None` if length has no limit that binds.
    pub fn share(&self, unit: u32) -> Option<f32> {
        let shares = self
            .length_limits
            .iter()
            .map(|(_, limit, _, sizes)| sizes[unit as usize] as f32 / (*limit).max(1) as f32);
        shares.reduce(f32::max).filter(|_| !self.is_unlimited)
    }

    /// Keeps `unit`, whether it fits or not.
    pub fn push(&mut self, unit: u32) -> Result<(), Error> {
        gistr_sync::checkpoint();

        if !self.is_unlimited {
            match self.plain_word_count(unit) {
                Some(words) => self.used[Measure::Words] += words,
                None => self.add_cost(self.printer.piece(unit))?,
            }
            self.kept.insert(unit);
        }
        self.picks.push(unit);
        Ok(())
    }

    /// Returns the number of words in `unit` if that is all of its cost. It is so when only words count, no mark is
    /// printed, and white space keeps it apart from any neighbour.
    fn plain_word_count(&self, unit: u32) -> Option<i64> {
        let [(Measure::Words, _, _, sizes)] = &self.length_limits[..] else { return None };
        let (input, style) = (self.input(), &self.printer.style);
        let own = &input.units[unit as usize];
        let text = input.document_of(input.sentence_of(own)).text().as_bytes();
        let is_space = |at: usize| text.get(at).is_none_or(u8::is_ascii_whitespace);
        let is_plain = style.gap.is_none()
            && !style.cite
            && !style.by_rank
            && !input.has_structure
            && self.budget.limit(Measure::Sentences).or(self.budget.limit(Measure::Paragraphs)).is_none()
            && is_space((own.span.start as usize).wrapping_sub(1))
            && is_space(own.span.end as usize);
        is_plain.then(|| sizes[unit as usize].into())
    }

    fn add_cost(&mut self, piece: Piece) -> Result<(), Error> {
        let mut before = self.kept.range(..piece.index).next_back().map(|&index| self.printer.piece(index));
        let mut after = self.kept.range(piece.index..).next().map(|&index| self.printer.piece(index));
        let mut used = self.used;
        self.count_units(before.as_ref(), &piece, after.as_ref(), &mut used);
        if self.printer.style.by_rank {
            (before, after) = (self.picks.last().map(|&index| self.printer.piece(index)), None);
        }
        let text = |piece: &Option<Piece>| piece.map_or("", |piece| self.printer.input.text_of(&piece.unit));
        let (left, right) = (text(&before), text(&after));
        let left = &left[left.floor_char_boundary(left.len().saturating_sub(CONTEXT_BYTES))..];
        let right = &right[..right.ceil_char_boundary(CONTEXT_BYTES)];

        let [without, with] = &mut self.scratch;
        for out in [&mut *without, &mut *with] {
            out.clear();
            crate::print::unwrap_lines(left, out);
        }
        self.printer.write_separator(before.as_ref(), after.as_ref(), without);
        self.printer.write_separator(before.as_ref(), Some(&piece), with);
        self.printer.write_unit(&piece.unit, with);
        self.printer.write_separator(Some(&piece), after.as_ref(), with);
        for out in [without, with] {
            crate::print::unwrap_lines(right, out);
        }
        for measure in self.measured_on_text() {
            let [without, with] = &self.scratch;
            used[measure] = self.used[measure] + self.budget.measure(measure, with)?
                - self.budget.measure(measure, without)?
                - i64::from(!measure.is_length() && self.is_shown_heading(&piece));
        }
        self.used = used;
        Ok(())
    }

    /// The first limit that the summary exceeds: its measure, its value, and the summary's size in that
    /// measure.
    pub fn overrun(&self) -> Option<(Measure, i64, i64)> {
        self.budget.exceeded_by(&self.used).map(|(measure, limit)| (measure, limit, self.used[measure]))
    }

    pub fn snapshot(&self) -> TrackerSnapshot {
        TrackerSnapshot { picks: self.picks.len(), used: self.used }
    }

    /// Restores `snapshot`, calling `dropped` with each unit picked since.
    pub fn rewind(&mut self, snapshot: TrackerSnapshot, dropped: impl FnMut(u32)) {
        self.truncate(snapshot.picks, dropped);
        self.used = snapshot.used;
    }

    /// Keeps only the first `picks` picks. The size is stale until the next [`Self::remeasure`].
    pub fn truncate(&mut self, picks: usize, mut dropped: impl FnMut(u32)) {
        for unit in self.picks.drain(picks..) {
            self.kept.remove(&unit);
            dropped(unit);
        }
    }

    /// Replaces the running size by the size of the text as printed.
    pub fn remeasure(&mut self) -> Result<(), Error> {
        if !self.is_unlimited {
            let pieces = |index: &u32| self.printer.piece(*index);
            self.used =
                self.measure(self.printed_order().iter().map(pieces), self.kept.iter().map(pieces))?;
        }
        Ok(())
    }

    pub fn printed_order(&self) -> Vec<u32> {
        if self.printer.style.by_rank {
            return super::order::by_rank(self.input(), &self.picks);
        }
        let mut order = self.picks.clone();
        order.sort_unstable();
        order
    }
}
