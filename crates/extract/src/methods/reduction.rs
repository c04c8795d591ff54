//! Graph reduction, as sumy names it: a unit's score is the sum of its edges in TextRank's graph.

use super::textrank::overlap_graph;
use crate::select::Selection;
use crate::{Input, Settings};

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    selection.take_by_score(&overlap_graph(input).degrees);
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn edges_add_up() {
        let edge = 1.0 / (2.0 * 2f32.ln());
        assert_starts(
            &ranked("reduction", "Ash, oak. Oak, elm. Elm, yew."),
            &[("Oak, elm.", 2.0 * edge), ("Ash, oak.", edge)],
        );
    }
}
