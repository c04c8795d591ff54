//! The default: take the unit that adds the most likely summary words for its cost, again and again.
//! The chances come from the [`salience`](crate::salience) model. The constants here and in the model
//! were chosen on validation rows.

mod words;
mod worth;

pub(super) use self::words::take as take_words;
use self::worth::{Items, Worth};
use crate::salience::{Model, Salience, leans_on_previous};
use crate::select::{Checkpoint, Gain, Selection};
use crate::{Granularity, Input, Settings};

/// How many times a summary that opens with a dangling "He" or "However" is planned again.
const MOST_REPAIRS: usize = 3;
/// The share of its worth that a summary must keep for such a repair. With a query it is high, because
/// the dangling sentence may be the answer.
const REPAIR_FLOOR: f32 = 0.7;
const REPAIR_FLOOR_WITH_QUERY: f32 = 0.95;

pub(super) fn salience<'a>(input: &'a Input<'a>, settings: &Settings<'a>) -> Salience<'a> {
    Salience::new(input, settings.model.unwrap_or_else(|| Model::built_in()))
}

pub(super) fn run(input: &Input<'_>, settings: &Settings<'_>, selection: &mut Selection<'_>) {
    choose(input, &salience(input, settings), selection);
}

pub(super) fn choose(input: &Input<'_>, salience: &Salience<'_>, selection: &mut Selection<'_>) {
    if input.granularity == Granularity::Word {
        return take_words(input, salience, None, selection);
    }
    let items = Items::of_units(input, salience, selection);
    items.junk().for_each(|row| selection.defer(input.body[row]));
    let pinned = selection.kept_rows();
    let mut planner = Planner {
        input,
        items: &items,
        start: selection.checkpoint(),
        selection,
        plan: Plan::default(),
        worth: 0.0,
    };
    planner.follow(Plan::default());

    // Going by worth for cost can leave no room for one long unit that is worth more than all the rest.
    let left_out =
        items.likely_answers().into_iter().filter(|&row| !planner.selection.is_kept(input.body[row]));
    planner
        .take_best(left_out.map(|row| Plan { first: vec![row], last: Vec::new() }).collect(), planner.worth);

    let floor =
        planner.worth * if input.context.query.is_some() { REPAIR_FLOOR_WITH_QUERY } else { REPAIR_FLOOR };
    for _ in 0..MOST_REPAIRS {
        let leans = |row: &usize| {
            *row > 0 && leans_on_previous(input, input.units[input.body[*row] as usize].sentence as usize)
        };
        let Some(row) =
            planner.selection.kept_rows().into_iter().min().filter(leans).filter(|row| !pinned.contains(row))
        else {
            return;
        };
        // Either bring in what it points at, or do without it.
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
    start: Checkpoint,
    /// What the selection now holds, and its worth.
    plan: Plan,
    worth: f32,
}

impl Planner<'_, '_> {
    /// Fills the selection afresh. A plan whose first rows do not all fit is worth nothing.
    fn follow(&mut self, plan: Plan) {
        self.selection.rewind(self.start);
        let mut worth = Worth::new(self.items, &plan.last);
        plan.first.iter().for_each(|&row| _ = self.selection.offer(self.input.body[row], worth.gain(row)));
        let is_followed = plan.first.iter().all(|&row| self.selection.is_kept(self.input.body[row]));
        self.selection.take_greedily(&mut worth);
        let total = if is_followed { worth.total } else { 0.0 };
        (self.plan, self.worth) = (plan, total);
    }

    /// Follows the best of `plans` if it is worth more than `floor`, and says whether it was.
    fn take_best(&mut self, plans: Vec<Plan>, floor: f32) -> bool {
        let (mut best, mut best_worth) = (self.plan.clone(), floor);
        for plan in plans {
            self.follow(plan);
            if self.worth > best_worth {
                (best, best_worth) = (self.plan.clone(), self.worth);
            }
        }
        if self.plan != best {
            self.follow(best);
        }
        best_worth > floor
    }
}
