//! The first units that fit. Unlike `identity` it passes over headings, repeats and a unit that is too long.

use crate::select::Selection;
use crate::{Input, Settings};

pub(super) fn run(input: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    for (position, &unit) in input.body.iter().enumerate() {
        selection.offer(unit, 1.0 / (position + 1) as f32);
    }
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn headings_and_repeats_come_last() {
        let ranked = ranked("lead", "# Dam\n\nWalls held. Walls held. Roads shut.");
        assert_starts(
            &ranked,
            &[("Walls held.", 1.0), ("Roads shut.", 1.0 / 3.0), ("# Dam", 0.0), ("Walls held.", 0.5)],
        );
    }
}
