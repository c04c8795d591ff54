//! `auto` for logs, code, diffs, JSON and tables. Without a query, nodes go by the priors that their parser gave them. With
//! one, [`search`] finds the groups that answer it, and they go first.

mod prose;
mod search;
mod words;

use gistr_text::{Node, Role, Structure, Syntax};

use self::prose::Prose;
use crate::answers::{Answers, Depth};
use crate::select::{Selection, ranking};
use crate::{Input, Settings};

/// With a query, a prior only orders what the query does not find.
const PRIOR_WITH_QUERY: f32 = 0.004;
/// After this many nodes in a row have not fitted, the budget is taken to be full.
const MAX_REFUSALS: usize = 400;

/// A source that has a structure.
struct Tree<'a> {
    source: usize,
    structure: &'a Structure,
    /// The unit and the sentence of its first node.
    first_unit: usize,
    first_sentence: usize,
}

pub(super) fn run(input: &Input<'_>, settings: &Settings<'_>, depth: Depth, selection: &mut Selection<'_>) {
    let trees = Vec::from_iter(input.structures().map(|(source, structure, first_unit)| Tree {
        source,
        structure,
        first_unit,
        first_sentence: input.units[first_unit].sentence as usize,
    }));
    let mut values = vec![0.0; input.units.len()];
    for tree in &trees {
        let own = &mut values[tree.first_unit..][..tree.structure.nodes.len()];
        own.iter_mut().zip(&tree.structure.nodes).for_each(|(value, node)| *value = node.prior);
        prose::weigh_long_strings(input, tree, own);
        // Every file shows its start before any shows its end.
        let mut shown = 0.0;
        for (value, node) in own
            .iter_mut()
            .zip(&tree.structure.nodes)
            .filter(|_| trees.len() > 1 && tree.structure.syntax != Syntax::Log)
        {
            shown += f32::from(node.prior > 0.3);
            *value /= 1.0 + 0.1 * shown;
        }
    }
    let mut prose = Prose::select(input, settings, depth, selection);
    let found = input.context.query.map(|query| search::find(input, &trees, query, depth));
    if let Some(found) = &found {
        let mut probs = vec![0.0; input.sentences.len()];
        let relevance = found.relevance.max(prose.relevance);
        for tree in &trees {
            for node in 0..tree.structure.nodes.len() {
                let unit = tree.first_unit + node;
                values[unit] = found.values[unit] + PRIOR_WITH_QUERY * values[unit];
                probs[tree.first_sentence + node] = found.probs[unit] * found.relevance / relevance;
            }
        }
        prose.add_probs(input, relevance, &mut probs);
        selection.lacks_answer = prose.lacks_answer && prose.relevance > found.relevance;
        selection.set_answers(Answers::given(probs, relevance, depth));
    }
    // Prose and the rest share the budget by their relevance, or else by their size.
    let size = |tree: &Tree<'_>| {
        if tree.structure.is_generated { 0 } else { input.documents[tree.source].text().len() }
    };
    let prose_share = match &found {
        Some(found) => (prose.relevance / found.relevance).powi(2),
        None => (prose.bytes as f32 / (1 + trees.iter().map(size).sum::<usize>()) as f32).sqrt(),
    };

    let mut picker = Picker::new(input, &trees, &values, found.is_some());
    let (mut bytes, mut refusals) = (0, 0);
    // The likelier answer goes first, since there may be room for only one.
    if found.is_some() && prose_share > 1.0 {
        prose.offer_up_to(1.0, input, selection);
    }
    for unit in ranking(&values).into_iter().take_while(|&unit| values[unit as usize] > 0.0) {
        prose.offer_up_to(prose_share * bytes as f32, input, selection);
        if !selection.is_open(unit) {
            continue;
        }
        let before = selection.picks().len();
        picker.offer(unit, selection);
        let kept = &selection.picks()[before..];
        bytes += kept.iter().map(|&unit| input.units[unit as usize].span.range().len()).sum::<usize>();
        refusals = if kept.is_empty() { refusals + 1 } else { 0 };
        if refusals >= MAX_REFUSALS * if bytes == 0 { 20 } else { 1 } {
            break;
        }
    }
    prose.offer_up_to(f32::INFINITY, input, selection);
    for tree in &trees {
        let units = tree.first_unit..tree.first_unit + tree.structure.nodes.len();
        units.filter(|&unit| values[unit] == 0.0).for_each(|unit| selection.discard(unit as u32));
    }
}

/// Offers a node with the rest of its group, where a part of the group would mislead or would not answer.
struct Picker<'a> {
    trees: &'a [Tree<'a>],
    values: &'a [f32],
    has_query: bool,
    /// For the first unit of each group, its last unit.
    ends: Vec<u32>,
    /// For each group that has been tried whole, whether its nodes may be kept one by one.
    tried: rustc_hash::FxHashMap<u32, bool>,
}

impl<'a> Picker<'a> {
    fn new(input: &Input<'_>, trees: &'a [Tree<'a>], values: &'a [f32], has_query: bool) -> Self {
        let mut ends = vec![0; input.units.len()];
        for tree in trees {
            for (unit, node) in (tree.first_unit as u32..).zip(&tree.structure.nodes) {
                ends[tree.first_unit + node.group as usize] = unit;
            }
        }
        Self { trees, values, has_query, ends, tried: Default::default() }
    }

    fn offer(&mut self, unit: u32, selection: &mut Selection<'_>) {
        /// A group is cut if it takes more of the budget than this, or is among so many of the first.
        const LARGE: f32 = 0.5;
        const FIRST_GROUPS: usize = 2;
        let tree = &self.trees[self.trees.partition_point(|tree| tree.first_unit <= unit as usize) - 1];
        let node = |unit: u32| -> &Node { &tree.structure.nodes[unit as usize - tree.first_unit] };
        let (first, value) = (tree.first_unit as u32 + node(unit).group, self.values[unit as usize]);
        let is_outline = matches!(tree.structure.syntax, Syntax::Code(..))
            && (!self.has_query || value < PRIOR_WITH_QUERY);
        if is_outline || self.ends[first as usize] == first {
            selection.offer(unit, value);
            return;
        }
        let rank = self.tried.len();
        let may_cut = *self.tried.entry(first).or_insert_with(|| {
            let members =
                (first..=self.ends[first as usize]).filter(|&other| node(other).group == node(unit).group);
            let members = Vec::from_iter(members.filter(|&other| selection.is_open(other)));
            let share: f32 = members.iter().filter_map(|&other| selection.share(other)).sum();
            // Without a query, one long change or record must not crowd out all the others.
            let is_too_large = share > if self.has_query || rank == 0 { 1.0 } else { LARGE };
            (is_too_large || !selection.offer_together(&members, |_| value))
                && (rank < FIRST_GROUPS || !self.has_query && share > LARGE)
        });
        let is_signature = self.has_query && node(unit).role == Role::Definition;
        if may_cut || is_signature {
            selection.offer(unit, value);
        }
    }
}
