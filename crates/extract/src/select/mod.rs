//! Selection under a budget. The guarantees about budgets, repeats, pins and cuts are all enforced here, so
//! that no method has to enforce them.

mod cut;
mod order;
mod pins;
mod queue;
mod relevance;
mod selection;
mod strategies;
mod tracker;

use gistr_text::{Kind, Span};

pub use pins::Pin;
pub(crate) use queue::LazyQueue;
pub use relevance::Cutoff;
use selection::State;
pub(crate) use selection::{Selection, Snapshot};
pub(crate) use strategies::{Gain, ranking, sort_key};
use tracker::BudgetTracker;

use crate::input::{Granularity, Input};
use crate::print::{Piece, Printer, Style};
use crate::{Budget, Error, Measure, Method, Settings, Warning};

/// A kept span.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pick {
    /// The index of its document.
    pub source: usize,
    /// Its byte range in that document.
    pub span: Span,
    /// The kind of block that it comes from.
    pub kind: Kind,
    /// The method's score.
    pub score: f32,
    /// Its zero-based position in the order of picking.
    pub rank: usize,
    /// Whether it is only part of its unit.
    pub is_cut: bool,
    /// The probability that it answers the query, if that was estimated.
    pub relevance: Option<f32>,
}

/// The result of a selection.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extract {
    /// The summary as printed, without a final newline.
    pub text: String,
    /// Its spans, in the order of `text`.
    pub picks: Vec<Pick>,
    /// The number of sentences that something was kept from.
    pub sentences: usize,
    /// The probability that the input answers the query, if that was estimated.
    pub relevance: Option<f32>,
    /// What a user should know about the result.
    pub warnings: Vec<Warning>,
}

/// Keeps what `pins` touch, and then what `method` finds best, until `budget` is full.
pub fn select(
    input: &Input<'_>,
    method: &Method,
    settings: &Settings<'_>,
    budget: Budget<'_>,
    style: Style<'_>,
    pins: &[&dyn Pin],
) -> Result<Extract, Error> {
    method.check(input)?;
    // The marks of a structured text give way if they would leave no room for the text itself.
    let is_bare = budget.limit(Measure::Sentences).is_some_and(|lines| lines < 3);
    let style = Style { by_rank: style.by_rank && !input.has_structure, ..style };
    let attempt = |is_bare| select_with(Printer { input, style, is_bare }, method, settings, budget, pins);
    match attempt(is_bare) {
        Ok(extract)
            if input.has_structure && !is_bare && extract.warnings.contains(&Warning::NothingFits) =>
        {
            attempt(true)
        }
        Err(Error::PinsDoNotFit { .. }) if input.has_structure && !is_bare => attempt(true),
        outcome => outcome,
    }
}

fn select_with(
    printer: Printer<'_>,
    method: &Method,
    settings: &Settings<'_>,
    budget: Budget<'_>,
    pins: &[&dyn Pin],
) -> Result<Extract, Error> {
    let input = printer.input;
    let Cutoff { min_relevance, stops_at_answer } =
        input.context.query.map(|_| settings.cutoff).unwrap_or_default();
    let cutoff = Cutoff { min_relevance, stops_at_answer: stops_at_answer && method.estimates_relevance };
    let tracker = BudgetTracker::new(printer, budget, cutoff != Cutoff::default())?;
    let mut selection = Selection::new(input, tracker, cutoff);
    let (pinned, unmatched) = pins::find(input, pins)?;
    selection.pin(&pinned)?;
    let pinned_steps = selection.steps.len();
    for unit in pins::find(input, settings.preferred)?.0 {
        if !selection.is_kept(unit) && selection.may_fit(unit) && !selection.is_repeat(unit) {
            selection.try_keep(unit);
        }
    }
    selection.keep_tags();
    if !input.units.is_empty() {
        if min_relevance > 0.0 && !method.estimates_relevance {
            crate::methods::add_answers(input, settings, &mut selection);
        }
        method.run(input, settings, &mut selection)?;
    }
    selection.fill(pinned_steps)?;
    let pieces = selection.pieces_or_cut()?;

    let mut extract = selection.extract(&pieces);
    if input.units.is_empty() {
        extract.relevance =
            input.context.query.filter(|_| method.estimates_relevance || min_relevance > 0.0).map(|_| 0.0);
    } else {
        extract.warnings.extend(unmatched.iter().map(|pin| Warning::UnmatchedPin(pin.pattern().to_owned())));
        extract.warnings.extend(selection.warnings(&pieces));
    }
    Ok(extract)
}

/// For each source, the indices of its units, from the highest score that `method` gives to the lowest.
pub fn rank(input: &Input<'_>, method: &Method, settings: &Settings<'_>) -> Result<Vec<Vec<u32>>, Error> {
    method.check(input)?;
    let printer = Printer { input, style: Style::default(), is_bare: false };
    let mut selection =
        Selection::new(input, BudgetTracker::new(printer, Budget::default(), false)?, Cutoff::default());
    if !input.units.is_empty() {
        method.run(input, settings, &mut selection)?;
    }
    let mut scores = vec![Vec::new(); input.documents.len()];
    for (unit, &score) in input.units.iter().zip(&selection.scores) {
        scores[input.sentence_of(unit).source as usize].push(score);
    }
    Ok(scores.iter().map(|scores| ranking(scores)).collect())
}

impl Selection<'_> {
    fn pin(&mut self, pinned: &[u32]) -> Result<(), Error> {
        if pinned.is_empty() {
            return Ok(());
        }
        // Whoever pins a line knows what it is about, so its context may give way.
        let start = self.snapshot();
        for with_context in [true, false] {
            self.rewind(start);
            pinned.iter().for_each(|&unit| self.force(unit, with_context));
            self.remeasure()?;
            if self.tracker.overrun().is_none() {
                break;
            }
        }
        match self.tracker.overrun() {
            Some((measure, limit, needed)) => {
                Err(Error::PinsDoNotFit { measure, needed: needed as usize, limit: limit as usize })
            }
            None => Ok(()),
        }
    }

    /// Keeps the tags of a prompt, unless they would take much of the budget. Then each comes only with its words.
    fn keep_tags(&mut self) {
        const MAX_SHARE: f32 = 0.25;
        if self.cutoff == Cutoff::default() {
            self.keep_labels(&self.input.dependencies.tags, MAX_SHARE);
        }
    }

    /// Keeps all of `units`, which need not be of the body, if they take at most `max_share` of a budget in length.
    pub fn keep_labels(&mut self, units: &[u32], max_share: f32) {
        let share = self.closure(units).iter().map(|&unit| self.share(unit).unwrap_or(1.0)).sum::<f32>();
        if share > 0.0 && share <= max_share {
            self.try_keep_all(units);
        }
    }

    /// Reports the tokenizer's failure, if an offer met one, and otherwise measures the text as printed.
    fn remeasure(&mut self) -> Result<(), Error> {
        self.failure.take().map_or_else(|| self.tracker.remeasure(), Err)
    }

    /// Makes the size exact, and spends what is left: on refused units, then on deferred ones, then on repeats.
    fn fill(&mut self, pinned_steps: usize) -> Result<(), Error> {
        // A unit can fit on a second try if it closes a gap, or if the text has fewer tokens than the costs
        // added up to.
        const MAX_PASSES: usize = 4;
        self.trim(pinned_steps)?;
        for _ in 0..MAX_PASSES {
            if self.is_closed || !self.add(&self.refused.clone(), false) {
                break;
            }
            self.trim(pinned_steps)?;
        }
        let is_unlimited = self.tracker.is_unlimited;
        let all: std::ops::Range<u32> = 0..self.input.units.len() as u32;
        let is_new = |selection: &Self, unit: u32| {
            !selection.is_kept(unit) && !selection.is_excluded(unit) && !selection.is_repeat(unit)
        };
        let is_held_back = |unit: u32| matches!(self.states[unit as usize], State::Deferred | State::Scrap);
        let is_body_left_out = all.clone().any(|unit| !is_held_back(unit) && is_new(self, unit));
        if !self.is_closed && (is_unlimited || !is_body_left_out) {
            let mut rest = self.left_out();
            rest.retain(|&unit| self.tracker.holds_everything || self.states[unit as usize] != State::Scrap);
            self.add(&rest, false);
            if !self.excluded.contains(&true) && !rest.iter().any(|&unit| is_new(self, unit)) {
                self.add(&rest, true);
            }
            self.trim(pinned_steps)?;
        }
        self.failure.take().map_or(Ok(()), Err)
    }

    /// The units that are not kept: body units first and then the others, each group by descending score.
    fn left_out(&self) -> Vec<u32> {
        let mut rest = ranking(&self.scores);
        rest.retain(|&unit| {
            !self.is_kept(unit) && !self.is_excluded(unit) && !self.input.units[unit as usize].is_speaker
        });
        rest.sort_by_key(|&unit| !self.input.kind_of(&self.input.units[unit as usize]).is_body());
        rest
    }

    /// Keeps those of `units` that fit. Returns whether any did.
    fn add(&mut self, units: &[u32], with_repeats: bool) -> bool {
        let before = self.picks().len();
        for &unit in units {
            if !self.is_kept(unit)
                && !self.is_excluded(unit)
                && self.may_fit(unit)
                && (with_repeats || !self.is_repeat(unit))
            {
                self.try_keep(unit);
            }
        }
        self.picks().len() > before
    }

    /// Undoes the last picks until the text as printed fits.
    fn trim(&mut self, pinned_steps: usize) -> Result<(), Error> {
        // The last picks often close a gap and so cost nothing. Each round measures the whole text, so after a few
        // rounds the number that is undone doubles.
        const PLAIN_ROUNDS: u32 = 4;
        self.remeasure()?;
        let mut round = 0u32;
        while let Some((_, limit, size)) = self.tracker.overrun().filter(|_| self.steps.len() > pinned_steps)
        {
            let excess = (size - limit) as usize * self.steps.len() / size as usize;
            let undone = excess.max(2usize.saturating_pow(round.saturating_sub(PLAIN_ROUNDS)));
            round += 1;
            self.steps.truncate(self.steps.len().saturating_sub(undone).max(pinned_steps));
            let mut dropped = Vec::new();
            self.tracker
                .truncate(self.steps.last().map_or(0, |&picks| picks as usize), |unit| dropped.push(unit));
            self.reopen(&dropped, State::Refused);
            self.refused
                .extend(dropped.into_iter().filter(|&unit| self.states[unit as usize] == State::Refused));
            self.tracker.remeasure()?;
        }
        Ok(())
    }

    /// The pieces to print. If nothing was kept, the fallbacks are a truncated body unit, then any other
    /// units that fit, then one of those truncated.
    fn pieces_or_cut(&mut self) -> Result<Vec<Piece>, Error> {
        let can_cut = self.input.granularity != Granularity::Word || self.input.has_structure;
        if self.picks().is_empty() {
            let cut = cut::best_fitting(&self.tracker, self.refused.iter().copied().filter(|_| can_cut))?;
            if !cut.is_empty() {
                return Ok(cut);
            }
            // Markup says nothing, so it stands in only for an input that has nothing else.
            let (mut rest, units) = (self.left_out(), &self.input.units);
            let has_text = units.iter().any(|unit| self.input.kind_of(unit) != Kind::Markup);
            rest.retain(|&unit| !has_text || self.input.kind_of(&units[unit as usize]) != Kind::Markup);
            // A title is no answer to a question.
            let is_asked = self.input.context.query.is_some() && !self.input.body.is_empty();
            rest.retain(|&unit| !is_asked || self.input.kind_of(&units[unit as usize]) != Kind::Heading);
            self.add(&rest, false);
            self.trim(0)?;
            if self.picks().is_empty() && can_cut {
                return cut::best_fitting(&self.tracker, rest.into_iter());
            }
        }
        Ok(self.tracker.printed_order().into_iter().map(|index| self.tracker.printer.piece(index)).collect())
    }

    fn extract(&self, pieces: &[Piece]) -> Extract {
        let input = self.input;
        let mut picked_at = vec![0u32; input.units.len()];
        (0..).zip(self.picks()).for_each(|(index, &unit)| picked_at[unit as usize] = index);
        let mut picks: Vec<Pick> = Vec::with_capacity(pieces.len());
        let mut touched = vec![false; input.sentences.len()];
        for (index, piece) in pieces.iter().enumerate() {
            let sentence = input.sentence_of(&piece.unit);
            if !piece.unit.is_speaker && !self.tracker.is_shown_heading(piece) {
                touched[input.sentence_range(&piece.unit)].fill(true);
            }
            let mut pick = Pick {
                source: sentence.source as usize,
                span: piece.unit.span,
                kind: input.kind_of(&piece.unit),
                score: self.scores[piece.index as usize],
                rank: if self.tracker.printer.style.by_rank {
                    index
                } else {
                    picked_at[piece.index as usize] as usize
                },
                is_cut: piece.unit.span != input.units[piece.index as usize].span,
                relevance: self.relevance_of(piece.index),
            };
            let follows_own_speaker = input.granularity == Granularity::Sentence
                && pieces[..index]
                    .last()
                    .is_some_and(|last| last.unit.is_speaker && last.unit.sentence == piece.unit.sentence)
                && pick.span.start == input.units[piece.index as usize].span.start;
            if let Some(speaker) = picks.pop_if(|_| follows_own_speaker) {
                pick.span.start = speaker.span.start;
            }
            picks.push(pick);
        }
        let mut by_rank: Vec<&mut Pick> = picks.iter_mut().collect();
        by_rank.sort_by_key(|pick| pick.rank);
        by_rank.into_iter().enumerate().for_each(|(rank, pick)| pick.rank = rank);
        let sentences = touched.iter().filter(|&&is_touched| is_touched).count();
        Extract {
            text: self.tracker.printer.print(pieces.iter().copied()),
            picks,
            sentences,
            relevance: self.relevance(),
            warnings: Vec::new(),
        }
    }
}
