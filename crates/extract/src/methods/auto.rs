use crate::select::Selection;
use crate::{Input, Settings};
pub(super) fn run(input: &Input<'_>, s: &Settings<'_>, selection: &mut Selection<'_>) { super::bm25::run(input,s,selection) }
