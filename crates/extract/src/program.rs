//! An integer program that chooses units inside what is left of the budget.

use std::time::Duration;

use microlp::{ComparisonOp, OptimizationDirection, Problem, SolveOptions, Variable};

use crate::select::{Selection, ranking};

/// The search ends at this many nodes, which gives the same result on every machine. The time limit is for a program
/// whose nodes are slow.
const MOST_NODES: u64 = 400;
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// Only the best this many sentences or paragraphs enter a program.
const MOST_CANDIDATES: usize = 60;

/// Maximizes a sum of worths.
pub(crate) struct Program {
    problem: Problem,
    shares: Vec<(Variable, f64)>,
    slots: Vec<(Variable, f64)>,
}

/// The indices of the best of `scores`, in order.
pub(crate) fn candidates(scores: &[f32]) -> Vec<usize> {
    let mut best: Vec<usize> =
        ranking(scores).into_iter().take(MOST_CANDIDATES).map(|at| at as usize).collect();
    best.sort_unstable();
    best
}

impl Program {
    pub fn new() -> Self {
        Self { problem: Problem::new(OptimizationDirection::Maximize), shares: Vec::new(), slots: Vec::new() }
    }

    /// A choice that keeps `units`. It `takes_slot` if a budget in sentences or paragraphs counts it.
    pub fn choice(
        &mut self,
        worth: f32,
        units: &[u32],
        takes_slot: bool,
        selection: &Selection<'_>,
    ) -> Variable {
        let variable = self.problem.add_binary_var(f64::from(worth));
        let share: f32 = units.iter().filter_map(|&unit| selection.share(unit)).sum();
        self.shares.extend((share > 0.0).then_some((variable, f64::from(share))));
        self.slots.extend(takes_slot.then_some((variable, 1.0)));
        variable
    }

    /// Adds `worth` if any of `choices` is made.
    pub fn reward_any(&mut self, worth: f32, choices: impl IntoIterator<Item = Variable>) {
        let is_met = self.problem.add_var(f64::from(worth), (0.0, 1.0));
        self.at_least_zero(choices.into_iter().map(|choice| (choice, 1.0)).chain([(is_met, -1.0)]));
    }

    /// No variable may come twice.
    pub fn at_least_zero(&mut self, sum: impl IntoIterator<Item = (Variable, f64)>) {
        self.problem.add_constraint(sum.into_iter().collect::<Vec<_>>(), ComparisonOp::Ge, 0.0);
    }

    /// Says of a choice whether the best solution that was found makes it. Where none was, it makes none.
    pub fn solve(mut self, selection: &Selection<'_>) -> impl Fn(Variable) -> bool + use<> {
        let pinned: f32 = selection.picks().iter().filter_map(|&unit| selection.share(unit)).sum();
        // Shares are rounded, and units that just fill the budget must not be over it for that.
        let room = f64::from(1.0 - pinned).max(0.0) + 1e-6;
        let slots = selection.free_slots().map(|slots| (self.slots, slots as f64));
        for (sum, most) in slots.into_iter().chain([(self.shares, room)]).filter(|(sum, _)| !sum.is_empty()) {
            self.problem.add_constraint(sum, ComparisonOp::Le, most);
        }
        let mut options = SolveOptions::default();
        (options.node_limit, options.time_limit) = (Some(MOST_NODES), Some(TIME_LIMIT));
        let solution = self.problem.solve_with(options).ok().and_then(|outcome| outcome.into_solution().ok());
        move |choice| solution.as_ref().is_some_and(|solution| solution[choice] > 0.5)
    }
}
