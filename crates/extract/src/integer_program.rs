//! An integer linear program that chooses units within the remaining budget.

use std::time::Duration;

use microlp::{ComparisonOp, OptimizationDirection, Problem, SolveOptions, Variable};

use crate::select::{Selection, ranking};

/// Branch and bound stops at this many nodes, which gives the same result on every machine. The time limit is
/// a fallback for a program whose nodes are slow to solve.
const MAX_NODES: u64 = 400;
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// Only the best this many sentences or paragraphs enter a program.
const MAX_CANDIDATES: usize = 60;

/// A maximization problem with a binary variable for each candidate.
pub(crate) struct IntegerProgram {
    problem: Problem,
    /// The coefficients of the length constraint: each variable's share of the budget.
    length_costs: Vec<(Variable, f64)>,
    /// The coefficients of the constraint on the number of sentences or paragraphs.
    count_costs: Vec<(Variable, f64)>,
}

/// The indices of the highest `scores`, in ascending order of index.
pub(crate) fn candidates(scores: &[f32]) -> Vec<usize> {
    let mut best: Vec<usize> =
        ranking(scores).into_iter().take(MAX_CANDIDATES).map(|index| index as usize).collect();
    best.sort_unstable();
    best
}

impl IntegerProgram {
    pub fn new() -> Self {
        Self {
            problem: Problem::new(OptimizationDirection::Maximize),
            length_costs: Vec::new(),
            count_costs: Vec::new(),
        }
    }

    /// Adds a binary variable that keeps `units` and adds `value` to the objective. `counts_as_unit` says
    /// whether it counts against a budget in sentences or paragraphs.
    pub fn add_choice(
        &mut self,
        value: f32,
        units: &[u32],
        counts_as_unit: bool,
        selection: &Selection<'_>,
    ) -> Variable {
        let variable = self.problem.add_binary_var(f64::from(value));
        let share: f32 = units.iter().filter_map(|&unit| selection.share(unit)).sum();
        self.length_costs.extend((share > 0.0).then_some((variable, f64::from(share))));
        self.count_costs.extend(counts_as_unit.then_some((variable, 1.0)));
        variable
    }

    /// Adds `value` to the objective if any of `choices` is selected.
    pub fn reward_any(&mut self, value: f32, choices: impl IntoIterator<Item = Variable>) {
        let is_covered = self.problem.add_var(f64::from(value), (0.0, 1.0));
        self.require_non_negative(
            choices.into_iter().map(|choice| (choice, 1.0)).chain([(is_covered, -1.0)]),
        );
    }

    /// Constrains a weighted sum of variables to be non-negative. No variable may appear in it twice.
    pub fn require_non_negative(&mut self, sum: impl IntoIterator<Item = (Variable, f64)>) {
        self.problem.add_constraint(sum.into_iter().collect::<Vec<_>>(), ComparisonOp::Ge, 0.0);
    }

    /// Returns a predicate that says whether the best solution found selects a variable. If none was found,
    /// it is always false.
    pub fn solve(mut self, selection: &Selection<'_>) -> impl Fn(Variable) -> bool + use<> {
        let pinned: f32 = selection.picks().iter().filter_map(|&unit| selection.share(unit)).sum();
        // Shares are rounded, and units that just fill the budget must not be over it for that.
        let remaining_share = f64::from(1.0 - pinned).max(0.0) + 1e-6;
        let count_constraint = selection.remaining_units().map(|limit| (self.count_costs, limit as f64));
        for (sum, bound) in count_constraint
            .into_iter()
            .chain([(self.length_costs, remaining_share)])
            .filter(|(sum, _)| !sum.is_empty())
        {
            self.problem.add_constraint(sum, ComparisonOp::Le, bound);
        }
        let mut options = SolveOptions::default();
        (options.node_limit, options.time_limit) = (Some(MAX_NODES), Some(TIME_LIMIT));
        let solution = self.problem.solve_with(options).ok().and_then(|outcome| outcome.into_solution().ok());
        move |choice| solution.as_ref().is_some_and(|solution| solution[choice] > 0.5)
    }
}
