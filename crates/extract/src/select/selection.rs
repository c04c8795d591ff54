//! What a method sees of the budget: it offers units, best first, and is told which were kept.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use gistr_text::{Kind, fold, list_marker_length};
use rustc_hash::FxHashSet;

use super::Cutoff;
use super::tracker::{BudgetTracker, TrackerSnapshot};
use crate::Error;
use crate::answers::Answers;
use crate::budget::{Budget, Measure};
use crate::input::{Granularity, Input, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// Not offered yet.
    Open,
    /// Offered, and it did not fit.
    Refused,
    /// Held back: it is considered only once the rest of the body has been kept.
    Deferred,
    /// Filler, markup or half a sentence. It is kept only if the whole input fits, or if nothing else does.
    Scrap,
    /// A word of a sentence that repeats an earlier one.
    Repeat,
    Kept,
}

pub(crate) struct Selection<'a> {
    pub(super) input: &'a Input<'a>,
    pub(super) tracker: BudgetTracker<'a>,
    pub(super) states: Vec<State>,
    pub(super) scores: Vec<f32>,
    /// The units that did not fit, best first.
    pub(super) refused: Vec<u32>,
    /// The units that a method has discarded, in that order.
    discarded: Vec<u32>,
    /// The number of picks after each accepted offer, so that a unit and its dependencies are undone
    /// together.
    pub(super) steps: Vec<u32>,
    kept_texts: FxHashSet<u64>,
    /// Whether the method's choice is final, so that leftover budget is not filled afterwards.
    pub(super) is_closed: bool,
    /// The tokenizer's first failure. Methods need not handle it, since every later offer is refused.
    pub(super) failure: Option<Error>,
    pub(super) cutoff: Cutoff,
    /// With a query: where its answer is, and for each unit the sum of its sentences' probabilities.
    pub(super) answers: Option<(Answers, Vec<f32>)>,
    /// Whether the method has found that the likeliest answer does not fit, without offering it.
    pub lacks_answer: bool,
    /// For each unit, whether the cutoff rules it out. Empty if there is none.
    pub(super) excluded: Vec<bool>,
}

/// A saved state of a selection, for a method that tries more than one plan.
#[derive(Clone, Copy)]
pub(crate) struct Snapshot {
    tracker: TrackerSnapshot,
    refused: usize,
    discarded: usize,
    steps: usize,
}

/// A hash for detecting repeats. It ignores case, white space and a leading list marker.
pub(super) fn text_key(text: &str) -> u64 {
    let text = &text[list_marker_length(text).unwrap_or(0)..];
    let folded = fold(text);
    let mut bytes = if folded.is_ascii() { folded } else { folded.split_whitespace().collect() }.into_bytes();
    // Every byte is moved, and the next overwrites it if it is white space. That needs no branch.
    let mut length = 0;
    for at in 0..bytes.len() {
        bytes[length] = bytes[at];
        length += usize::from(!matches!(bytes[at], b' ' | b'\t'..=b'\r'));
    }
    // The texts are never compared, so the hash must have 64 bits on every platform.
    BuildHasherDefault::<DefaultHasher>::new().hash_one(&bytes[..length])
}

fn initial_state(input: &Input<'_>, unit: u32) -> State {
    let unit = &input.units[unit as usize];
    if unit.is_speaker {
        State::Deferred
    } else if input.sentence_range(unit).all(|sentence| input.dependencies.is_scrap(sentence)) {
        State::Scrap
    } else if input.kind_of(unit).is_body() {
        State::Open
    } else {
        State::Deferred
    }
}

impl<'a> Selection<'a> {
    pub(super) fn new(input: &'a Input<'a>, tracker: BudgetTracker<'a>, cutoff: Cutoff) -> Self {
        let mut states = Vec::from_iter((0..input.units.len() as u32).map(|unit| initial_state(input, unit)));
        if input.granularity == Granularity::Word {
            let mut seen = FxHashSet::default();
            let is_repeat: Vec<bool> = (input.sentences.iter())
                .map(|s| {
                    input.document_of(s).structure().is_none()
                        && !seen.insert((s.kind.is_body(), text_key(input.document_of(s).slice(s.span))))
                })
                .collect();
            let repeats = states.iter_mut().zip(&input.units);
            let repeats =
                repeats.filter(|(state, unit)| is_repeat[unit.sentence as usize] && **state != State::Scrap);
            repeats.for_each(|(state, _)| *state = State::Repeat);
        }
        let scores = vec![0.0; input.units.len()];
        let (refused, steps, kept_texts, answers, excluded) = Default::default();
        Self {
            input,
            tracker,
            states,
            scores,
            refused,
            discarded: Vec::new(),
            steps,
            kept_texts,
            is_closed: false,
            failure: None,
            cutoff,
            answers,
            lacks_answer: false,
            excluded,
        }
    }

    /// Keeps `unit`, and what it depends on, if they fit and it is no repeat.
    pub fn offer(&mut self, unit: u32, score: f32) -> bool {
        gistr_sync::checkpoint();

        self.scores[unit as usize] = score;
        if !self.is_open(unit) {
            return false;
        }
        let is_kept = self.tracker.may_fit(unit) && !self.is_repeat(unit) && self.try_keep(unit);
        if !is_kept {
            self.states[unit as usize] = State::Refused;
            self.refused.push(unit);
        }
        is_kept
    }

    /// Offers a likely answer. "This region has nine nations" is better alone than left out, so if it does not fit with
    /// the sentence that it points at, it is tried without.
    pub fn offer_answer(&mut self, unit: u32, score: f32) -> bool {
        let is_candidate = self.is_open(unit) && !self.is_repeat(unit);
        self.offer(unit, score)
            || is_candidate && {
                let all = self.input.dependencies.least_closure(&[unit], |other| self.is_kept(other));
                self.try_keep_exactly(unit, &all)
            }
    }

    /// Keeps all of `units`, with their `scores`, and what they depend on, or else nothing. They stay open if they do not
    /// fit.
    pub fn offer_together(&mut self, units: &[u32], scores: impl Fn(u32) -> f32) -> bool {
        units.iter().for_each(|&unit| self.scores[unit as usize] = scores(unit));
        let is_kept =
            !units.is_empty() && units.iter().all(|&unit| self.is_open(unit)) && self.try_keep_all(units);
        units.iter().for_each(|&unit| self.scores[unit as usize] = scores(unit));
        is_kept
    }

    /// Leaves `unit` out even if there is room for it, unless another needs it.
    pub fn discard(&mut self, unit: u32) {
        if self.states[unit as usize] == State::Open {
            self.states[unit as usize] = State::Scrap;
            self.discarded.push(unit);
        }
    }

    /// Keeps every unit in order, headings and repeats too, up to the first that does not fit.
    pub fn take_prefix(&mut self, score: impl Fn(u32) -> f32) {
        self.is_closed = true;
        for (index, _) in (0..).zip(&self.input.units).filter(|(_, unit)| !unit.is_speaker) {
            self.scores[index as usize] = score(index);
            if !self.is_kept(index) && !self.is_excluded(index) && !self.try_keep(index) {
                return self.refused.push(index);
            }
        }
    }

    pub fn budget(&self) -> Budget<'a> {
        self.tracker.budget
    }

    pub fn is_open(&self, unit: u32) -> bool {
        self.states[unit as usize] == State::Open && !self.is_excluded(unit)
    }

    pub fn is_kept(&self, unit: u32) -> bool {
        self.states[unit as usize] == State::Kept
    }

    /// The kept units in the order of picking. Before a method's first offer, the pinned ones.
    pub fn picks(&self) -> &[u32] {
        &self.tracker.picks
    }

    /// False if `unit` is sure to be refused, so that a method can skip the work of scoring it.
    pub fn may_fit(&self, unit: u32) -> bool {
        self.tracker.may_fit(unit)
    }

    /// The share of the budget that `unit` takes, if the budget limits length.
    pub fn share(&self, unit: u32) -> Option<f32> {
        self.tracker.share(unit)
    }

    /// The budget's limit on sentences, or on paragraphs if those are the units. `None` if no such limit
    /// binds.
    pub fn unit_limit(&self) -> Option<usize> {
        let counted = if self.input.granularity == Granularity::Paragraph {
            Measure::Paragraphs
        } else {
            Measure::Sentences
        };
        let limit = self.tracker.budget.limits().find(|(measure, _)| *measure == counted);
        limit.filter(|_| !self.tracker.is_unlimited).map(|(_, limit)| limit as usize)
    }

    /// How much of [`Self::unit_limit`] remains after the picks so far.
    pub fn remaining_units(&self) -> Option<usize> {
        let units = self.picks().iter().map(|&unit| &self.input.units[unit as usize]);
        self.unit_limit().map(|limit| {
            limit.saturating_sub(units.map(|unit| unit.sentence).collect::<FxHashSet<_>>().len())
        })
    }

    /// Returns a predicate for a method that plans ahead. Called on units in order, it accepts each that is
    /// open and repeats neither a kept unit nor an earlier one.
    pub fn candidate_filter(&self) -> impl FnMut(u32) -> bool {
        let mut seen = self.kept_texts.clone();
        move |unit| self.is_open(unit) && self.key(unit).is_none_or(|key| seen.insert(key))
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            tracker: self.tracker.snapshot(),
            refused: self.refused.len(),
            discarded: self.discarded.len(),
            steps: self.steps.len(),
        }
    }

    /// Undoes every offer since `snapshot`.
    pub fn rewind(&mut self, snapshot: Snapshot) {
        let mut dropped: Vec<u32> = self.refused.split_off(snapshot.refused);
        dropped.extend(self.discarded.drain(snapshot.discarded..));
        self.tracker.rewind(snapshot.tracker, |unit| dropped.push(unit));
        self.steps.truncate(snapshot.steps);
        self.reopen(&dropped, State::Open);
    }

    pub(super) fn reopen(&mut self, dropped: &[u32], state: State) {
        for &unit in dropped {
            self.states[unit as usize] = match initial_state(self.input, unit) {
                State::Open => state,
                other => other,
            };
        }
        self.kept_texts = self.tracker.picks.iter().filter_map(|&unit| self.key(unit)).collect();
    }

    fn key(&self, unit: u32) -> Option<u64> {
        let unit = &self.input.units[unit as usize];
        let sentence = self.input.sentence_of(unit);
        match self.input.granularity {
            // Code and data repeat their lines with good reason.
            _ if self.input.is_structured(unit) => None,
            Granularity::Sentence if !unit.is_speaker => {
                Some(text_key(self.input.document_of(sentence).slice(sentence.span)))
            }
            Granularity::Paragraph => Some(text_key(self.input.text_of(unit))),
            _ => None,
        }
    }

    pub(super) fn is_repeat(&self, unit: u32) -> bool {
        self.states[unit as usize] == State::Repeat
            || !self.kept_texts.is_empty() && self.key(unit).is_some_and(|key| self.kept_texts.contains(&key))
    }

    /// Keeps `unit` and what it depends on, if they all fit.
    pub(super) fn try_keep(&mut self, unit: u32) -> bool {
        self.try_keep_all(&[unit])
    }

    pub(super) fn try_keep_all(&mut self, units: &[u32]) -> bool {
        match *units {
            [unit] if !self.is_kept(unit) && self.input.dependencies.is_independent(unit) => {
                self.try_keep_exactly(unit, units)
            }
            _ => self.try_keep_exactly(units[0], &self.closure(units)),
        }
    }

    fn try_keep_exactly(&mut self, offered: u32, all: &[u32]) -> bool {
        let before = self.tracker.snapshot();
        if !self.tracker.may_fit_all(all) || !self.push(all) || self.tracker.overrun().is_some() {
            self.tracker.rewind(before, |_| {});
            self.tracker.misses += 1;
            return false;
        }
        self.tracker.misses = 0;
        self.commit(offered, all);
        true
    }

    /// Keeps `unit` and what it depends on, whether they fit or not.
    pub(super) fn force(&mut self, unit: u32, with_context: bool) {
        let (input, own) = (self.input, self.input.units[unit as usize].sentence);
        let is_dropped = |other: &Unit| {
            other.sentence != own && input.dependencies.is_context(other) && !input.is_structured(other)
        };
        let all = match with_context {
            true => self.closure(&[unit]),
            false => input
                .dependencies
                .closure(&[unit], |other| self.is_kept(other) || is_dropped(&input.units[other as usize])),
        };
        if self.push(&all) {
            self.commit(unit, &all);
        }
    }

    /// `units` and all that they depend on, without what is kept already.
    pub fn closure(&self, units: &[u32]) -> Vec<u32> {
        let input = self.input;
        // A heading that a pronoun points at is not worth one of a few sentences.
        let is_dropped = |other: u32| {
            let unit = &input.units[other as usize];
            input.kind_of(unit) == Kind::Heading
                && input.dependencies.is_context(unit)
                && !units.contains(&other)
                && self.unit_limit().is_some()
        };
        input.dependencies.closure(units, |unit| self.is_kept(unit) || is_dropped(unit))
    }

    /// Returns false if the tokenizer fails. It may be slow or paid for, so it is not called again after that.
    fn push(&mut self, units: &[u32]) -> bool {
        if self.failure.is_none() {
            self.failure = units.iter().try_for_each(|&unit| self.tracker.push(unit)).err();
        }
        self.failure.is_none()
    }

    fn commit(&mut self, offered: u32, all: &[u32]) {
        for &kept in all {
            self.states[kept as usize] = State::Kept;
            self.scores[kept as usize] = self.scores[offered as usize];
            self.kept_texts.extend(self.key(kept));
        }
        self.steps.push(self.tracker.picks.len() as u32);
    }
}
