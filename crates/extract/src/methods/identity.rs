//! The plain prefix of Liu et al. 2018, "Generating Wikipedia by Summarizing Long Sequences": it keeps
//! headings and repeats, and stops at the first unit that does not fit.

use crate::select::Selection;
use crate::{Input, Settings};

pub(super) fn run(_: &Input<'_>, _: &Settings<'_>, selection: &mut Selection<'_>) {
    selection.take_prefix(|unit| 1.0 / (unit + 1) as f32);
}

#[cfg(test)]
mod tests {
    use crate::methods::testing::*;

    #[test]
    fn everything_comes_in_order() {
        let ranked = ranked("identity", "# Dam\n\nIt held. It held. Roads shut.");
        assert_starts(
            &ranked,
            &[("# Dam", 1.0), ("It held.", 0.5), ("It held.", 1.0 / 3.0), ("Roads shut.", 0.25)],
        );
    }
}
