//! The default method. It greedily selects the unit that adds the most expected summary words for its cost. The
//! probabilities come from the [`salience`](crate::salience) model. The constants here and in the model were chosen on
//! validation rows.

mod phrases;
mod title;
mod utility;
mod words;

use self::utility::{Bonuses, Items, Utility};
pub(super) use self::words::{Sentences, take as take_words};
use crate::answers::{Answers, Depth};
use crate::salience::{Model, Salience, depends_on_previous};
use crate::select::{Gain, Selection, Snapshot};
use crate::{Granularity, Input, Settings};

/// How many times a summary that opens with a dangling "But" or "However" is planned again.
const MAX_REPAIRS: usize = 3;
/// The fraction of its utility that a summary must keep for such a repair. It is high with a query, because the
/// dangling sentence may be the answer.
const REPAIR_FLOOR: f32 = 0.7;
const REPAIR_FLOOR_WITH_QUERY: f32 = 0.95;
/// The same, for putting the opening sentence in the place of a lone one.
const OPENING_FLOOR: f32 = 0.8;

pub(super) fn salience<'a>(input: &'a Input<'a>, settings: &Settings<'a>) -> Salience<'a> {
    Salience::new(input, settings.model.unwrap_or_else(|| Model::built_in()))
}

/// With a query, where its answer is.
pub(super) fn answers(
    input: &Input<'_>,
    salience: &Salience<'_>,
    settings: &Settings<'_>,
    depth: Depth,
) -> Option<Answers> {
    input.context.query?;
    let mut answers = Answers::new(input, salience, depth, settings.caches);
    // The built-in ranker has not learned from a user's own rows, so their model has an equal say.
    if settings.model.is_some() {
        let own = salience.lexical_answer_probs();
        answers
            .probs
            .iter_mut()
            .zip(own)
            .for_each(|(probability, own)| *probability = probability.midpoint(own));
    }
    Some(answers)
}

/// Estimates relevance on behalf of a method that does not.
pub(crate) fn add_answers(input: &Input<'_>, settings: &Settings<'_>, selection: &mut Selection<'_>) {
    answers(input, &salience(input, settings), settings, Depth::Encoder)
        .into_iter()
        .for_each(|own| selection.set_answers(own));
}

pub(super) fn run(input: &Input<'_>, settings: &Settings<'_>, selection: &mut Selection<'_>) {
    run_at(Depth::Encoder, input, settings, selection);
}

pub(super) fn run_quick(input: &Input<'_>, settings: &Settings<'_>, selection: &mut Selection<'_>) {
    run_at(Depth::WordVectors, input, settings, selection);
}

fn run_at(depth: Depth, input: &Input<'_>, settings: &Settings<'_>, selection: &mut Selection<'_>) {
    match input.has_structure {
        true => super::structured::run(input, settings, depth, selection),
        false => choose(input, &salience(input, settings), settings, depth, selection),
    }
}

pub(super) fn choose(
    input: &Input<'_>,
    salience: &Salience<'_>,
    settings: &Settings<'_>,
    depth: Depth,
    selection: &mut Selection<'_>,
) {
    let answers = answers(input, salience, settings, depth);
    // A user's own model has learned what matters in their texts, so the built-in view of it is left out.
    let bonuses = match &answers {
        Some(answers) => utility::answer_bonuses(input, answers),
        None if settings.model.is_some() => Bonuses::None,
        None => Bonuses::KeyPoints(crate::points::probabilities(salience)),
    };
    answers.into_iter().for_each(|answers| selection.set_answers(answers));
    if input.granularity == Granularity::Word {
        return take_words(input, salience, Sentences::Bonuses(&bonuses), selection);
    }
    if matches!(bonuses, Bonuses::KeyPoints(_)) {
        title::keep(input, salience, selection);
    }
    let items = Items::of_units(input, salience, &bonuses, selection);
    items.junk().for_each(|row| selection.discard(input.body[row]));
    let pinned = selection.kept_rows();
    let mut planner = Planner {
        input,
        items: &items,
        start: selection.snapshot(),
        selection,
        plan: Plan::default(),
        utility: 0.0,
    };
    planner.apply(Plan::default());

    // Selecting by utility per cost can leave no room for one long unit that is more valuable than all the rest.
    let left_out = items
        .most_valuable(planner.utility)
        .into_iter()
        .filter(|&row| !planner.selection.is_kept(input.body[row]));
    planner.take_best(
        left_out.map(|row| Plan { first: vec![row], last: Vec::new() }).collect(),
        planner.utility,
    );

    // A sentence that is read alone has no context, and the opening one needs the least.
    let is_alone = matches!(planner.selection.kept_rows()[..], [row] if row > 0);
    if is_alone
        && pinned.is_empty()
        && input.context.query.is_none()
        && planner.selection.unit_limit().is_none()
    {
        planner.take_best(vec![Plan { first: vec![0], last: Vec::new() }], OPENING_FLOOR * planner.utility);
    }

    let floor =
        planner.utility * if input.context.query.is_some() { REPAIR_FLOOR_WITH_QUERY } else { REPAIR_FLOOR };
    for _ in 0..MAX_REPAIRS {
        let is_dangling = |row: &usize| {
            *row > 0
                && input
                    .dependencies
                    .required(input.body[*row])
                    .iter()
                    .all(|&other| input.units[other as usize].is_speaker)
                && depends_on_previous(input, input.units[input.body[*row] as usize].sentence as usize)
        };
        let Some(row) = planner
            .selection
            .kept_rows()
            .into_iter()
            .min()
            .filter(is_dangling)
            .filter(|row| !pinned.contains(row))
        else {
            return;
        };
        // Either add the sentence that it refers to, or leave it out.
        let with_previous = Plan { first: vec![row - 1, row], last: planner.plan.last.clone() };
        let without = Plan { first: Vec::new(), last: [&planner.plan.last[..], &[row]].concat() };
        if planner.plan.last.contains(&row) || !planner.take_best(vec![with_previous, without], floor) {
            return;
        }
    }
}

/// Rows of the body to take before the greedy choice, and rows to leave until after it.
#[derive(Clone, Default, PartialEq)]
struct Plan {
    first: Vec<usize>,
    last: Vec<usize>,
}

struct Planner<'a, 's> {
    input: &'a Input<'a>,
    items: &'a Items<'a>,
    selection: &'a mut Selection<'s>,
    start: Snapshot,
    /// The plan that the selection now holds, and its utility.
    plan: Plan,
    utility: f32,
}

impl Planner<'_, '_> {
    /// Refills the selection from `plan`. A plan whose first rows do not all fit has no utility.
    fn apply(&mut self, plan: Plan) {
        self.selection.rewind(self.start);
        let mut utility = Utility::new(self.items, &plan.last);
        let offer =
            if self.input.context.query.is_some() { Selection::offer_answer } else { Selection::offer };
        plan.first.iter().for_each(|&row| _ = offer(self.selection, self.input.body[row], utility.gain(row)));
        let fits = plan.first.iter().all(|&row| self.selection.is_kept(self.input.body[row]));
        self.selection.take_greedily(&mut utility);
        let total = if fits { utility.total } else { 0.0 };
        (self.plan, self.utility) = (plan, total);
    }

    /// Applies the best of `plans` if its utility is over `floor`, and returns whether it was.
    fn take_best(&mut self, plans: Vec<Plan>, floor: f32) -> bool {
        let (mut best, mut best_utility) = (self.plan.clone(), floor);
        for plan in plans {
            self.apply(plan);
            if self.utility > best_utility {
                (best, best_utility) = (self.plan.clone(), self.utility);
            }
        }
        if self.plan != best {
            self.apply(best);
        }
        best_utility > floor
    }
}
