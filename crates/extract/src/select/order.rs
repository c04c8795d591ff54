//! The order of the output when it is by rank. A unit stays beside those that it needs, or it would seem to belong to
//! another speaker, table or pronoun.

use gistr_text::Kind;
use rustc_hash::FxHashMap;

use crate::input::Input;

/// Orders `picks`, which are in the order of picking. Units that are linked form a group, in the source's order, at the
/// place of its first pick. Printed headings are ordered in the same way among their siblings.
pub(super) fn by_rank(input: &Input<'_>, picks: &[u32]) -> Vec<u32> {
    let positions: FxHashMap<u32, usize> = picks.iter().copied().zip(0..).collect();
    let sentence_of = |unit: u32| input.units[unit as usize].sentence;
    let is_heading =
        |unit: u32| input.shows_headings && input.sentences[sentence_of(unit) as usize].kind == Kind::Heading;
    // A disjoint-set forest, in which each root is its set's first pick.
    let mut parents = Vec::from_iter(0..picks.len());
    let root = |parents: &mut [usize], mut at: usize| {
        while parents[at] != at {
            parents[at] = parents[parents[at]];
            at = parents[at];
        }
        at
    };
    for (position, &unit) in picks.iter().enumerate().filter(|(_, unit)| !is_heading(**unit)) {
        let linked = input.dependencies.required(unit).iter().chain(input.dependencies.led_to(unit));
        for other in linked.filter(|&&other| !is_heading(other)).filter_map(|other| positions.get(other)) {
            let roots = [root(&mut parents, position), root(&mut parents, *other)];
            parents[roots[0].max(roots[1])] = roots[0].min(roots[1]);
        }
    }
    let mut keyed = Vec::with_capacity(picks.len());
    for (position, &unit) in picks.iter().enumerate() {
        let group = root(&mut parents, position);
        let mut path = Vec::from_iter((!is_heading(unit)).then_some((false, group)));
        if input.shows_headings {
            let own = sentence_of(picks[group]);
            let above =
                std::iter::successors(Some(own), |&at| Some(input.sentences.get(at as usize)?.heading));
            let headings = above
                .filter(|&at| input.sentences.get(at as usize).is_some_and(|one| one.kind == Kind::Heading));
            path.extend(headings.filter_map(|at| Some((true, *positions.get(&input.units_of(at).start)?))));
            path.reverse();
        }
        keyed.push((path, unit));
    }
    keyed.sort_unstable();
    keyed.into_iter().map(|(_, unit)| unit).collect()
}
