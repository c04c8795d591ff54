//! What each unit needs beside it, so that no line of a summary misleads.
//!
//! The rules in this module's files link sentences, by the tree of sections, lists and tables and by their wording.
//! [`Dependencies`] turns those links into links between units, which is all that the selection knows of them.

mod lead_ins;
mod phrases;
mod references;
mod scraps;
mod sections;
mod tags;
mod transcript;

use std::ops::Range;

use gistr_text::{Kind, word_groups};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::transcript::Transcript;
use crate::input::{Granularity, Input, NONE, Unit};

/// Why a sentence needs another. It decides which words of the other one a single word needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reason {
    /// The other is its heading, and is needed whole.
    Label,
    /// The other is its table's header.
    Header,
    /// The other is a lead-in that does not limit it, though it says little without one.
    LeadIn,
    /// The other is a lead-in, a heading or the head of its sentence. Its negations and qualifiers are needed.
    Governor,
    /// The other has what its opening pronoun points at.
    Antecedent,
    /// The same, but the sentence says what kind of thing it points at, as in "This region…".
    NamedAntecedent,
}

impl Reason {
    fn is_antecedent(self) -> bool {
        matches!(self, Self::Antecedent | Self::NamedAntecedent)
    }
}

/// The links between the sentences of an input.
#[derive(Default)]
struct Links {
    /// A sentence, one that it needs, and why.
    needs: Vec<(u32, u32, Reason)>,
    /// A sentence that ends in a colon or heads a table, the sentences in its scope, and those of them that it brings.
    leads: Vec<(u32, Range<u32>, Vec<u32>)>,
    /// The sentences of each negating lead-in or heading and all that it governs.
    scopes: Vec<Range<u32>>,
    /// Sentences that are not worth any room.
    scraps: Vec<u32>,
}

/// The links between the units of an input. They may form cycles.
#[derive(Default)]
pub(crate) struct Dependencies {
    /// Unit `n` requires `required[starts[n]..starts[n + 1]]`. Both are empty if no unit requires any.
    starts: Vec<u32>,
    required: Vec<u32>,
    /// For a unit that leads into others: the units in its scope, and those of them that it brings.
    leads: FxHashMap<u32, (Range<u32>, Vec<u32>)>,
    /// For each sentence, the end of the innermost negating scope that it is in, or `NONE`. Empty if there are none.
    scope_ends: Vec<u32>,
    /// For each sentence, whether it is filler, half a sentence or markup.
    scraps: Vec<bool>,
    /// The sentences without which another could mean its opposite.
    governors: FxHashSet<u32>,
    /// The pairs of units that only a [`Reason::NamedAntecedent`] links.
    named_antecedents: FxHashSet<(u32, u32)>,
    /// At word level, the units that are a prompt's tags.
    pub tags: Vec<u32>,
}

impl Dependencies {
    /// `pairs` has the links that were found while the units were cut: those of words and of speakers.
    pub fn new(input: &Input<'_>, mut pairs: Vec<(u32, u32)>) -> Self {
        let mut links = Links::default();
        if input.documents.iter().any(|document| document.structure().is_none()) {
            lead_ins::link(input, &mut links);
            sections::link(input, &mut links);
            references::link(input, &mut links);
            scraps::find(input, &mut links);
        }
        for (_, structure, first) in input.structures() {
            let parents = (0..)
                .zip(&structure.nodes)
                .map(|(index, node)| (index, node.parent))
                .filter(|link| link.1 != NONE);
            pairs.extend(
                parents
                    .chain(structure.links.iter().copied())
                    .map(|(own, other)| (first as u32 + own, first as u32 + other)),
            );
        }

        let mut this = Self {
            scraps: input.sentences.iter().map(|one| one.kind == Kind::Markup).collect(),
            ..Self::default()
        };
        links.scraps.iter().for_each(|&sentence| this.scraps[sentence as usize] = true);
        links.scopes.sort_by_key(|scope| scope.start);
        for scope in links.scopes {
            this.scope_ends.resize(input.sentences.len(), NONE);
            this.scope_ends[scope.start as usize..scope.end as usize].fill(scope.end);
        }
        let (mut needed_words, mut named) = (FxHashMap::default(), Vec::new());
        for (sentence, other, reason) in links.needs {
            this.governors.extend(matches!(reason, Reason::Label | Reason::Governor).then_some(other));
            let (own, others) = (input.units_of(sentence), input.units_of(other));
            if input.granularity != Granularity::Word {
                let pair = Some((own.start, others.start)).filter(|(own, other)| own != other);
                if reason == Reason::NamedAntecedent { &mut named } else { &mut pairs }.extend(pair);
                continue;
            }
            let needed: &Vec<u32> = needed_words
                .entry((other, reason as u8))
                .or_insert_with(|| words_needed(input, other, reason));
            // Only the pronoun points back, and it is among the first two words.
            let own = own.take(if reason.is_antecedent() { 2 } else { usize::MAX });
            pairs.extend(own.flat_map(|word| needed.iter().map(move |&other| (word, other))));
        }
        for (sentence, scope, brought) in links.leads {
            let (last, units) = (input.units_of(sentence).end - 1, |sentence| input.units_of(sentence));
            let mut brought = Vec::from_iter(brought.into_iter().map(|sentence| match input.granularity {
                Granularity::Word => first_content(input, sentence).start,
                _ => units(sentence).start,
            }));
            brought.truncate(if input.granularity == Granularity::Word { 1 } else { usize::MAX });
            this.leads.insert(last, (units(scope.start).start..units(scope.end - 1).end, brought));
        }
        let tags = tags::link(input, &mut pairs);
        this.tags = if input.granularity == Granularity::Word { tags } else { Vec::new() };
        if !named.is_empty() {
            // A pair that is also linked for another reason must never be waived.
            this.named_antecedents = named.iter().copied().collect();
            pairs.iter().for_each(|pair| _ = this.named_antecedents.remove(pair));
            pairs.extend(named);
        }
        this.set_pairs(input.units.len(), pairs);
        this
    }

    fn set_pairs(&mut self, units: usize, pairs: Vec<(u32, u32)>) {
        if pairs.is_empty() {
            return;
        }
        // A counting sort, after which each entry has moved down from its unit's end to its start.
        (self.starts, self.required) = (vec![0; units + 1], vec![0; pairs.len()]);
        pairs.iter().for_each(|&(unit, _)| self.starts[unit as usize] += 1);
        (1..=units).for_each(|unit| self.starts[unit] += self.starts[unit - 1]);
        for (unit, required) in pairs {
            self.starts[unit as usize] -= 1;
            self.required[self.starts[unit as usize] as usize] = required;
        }
    }

    /// The units that must be kept if `unit` is.
    pub fn required(&self, unit: u32) -> &[u32] {
        self.starts
            .get(unit as usize..unit as usize + 2)
            .map_or(&[], |ends| &self.required[ends[0] as usize..ends[1] as usize])
    }

    /// The units that `unit` leads into, such as the items after a colon.
    pub fn led_to(&self, unit: u32) -> &[u32] {
        self.leads.get(&unit).map_or(&[], |(_, brought)| brought)
    }

    pub fn is_independent(&self, unit: u32) -> bool {
        self.required(unit).is_empty() && self.led_to(unit).is_empty()
    }

    /// Returns `units` and all that they need, in order, without what `is_kept` already. A lead-in brings its whole list,
    /// unless it only comes for the sake of one of the items.
    pub fn closure(&self, units: &[u32], is_kept: impl Fn(u32) -> bool) -> Vec<u32> {
        self.follow(units, is_kept, |_| true)
    }

    /// The same, without what "This region…" and the like point at.
    pub fn least_closure(&self, units: &[u32], is_kept: impl Fn(u32) -> bool) -> Vec<u32> {
        self.follow(units, is_kept, |pair| !self.named_antecedents.contains(&pair))
    }

    fn follow(
        &self,
        units: &[u32],
        is_kept: impl Fn(u32) -> bool,
        is_followed: impl Fn((u32, u32)) -> bool,
    ) -> Vec<u32> {
        let mut all = Vec::from_iter(units.iter().copied().filter(|&unit| !is_kept(unit)));
        if all.iter().all(|&unit| self.is_independent(unit)) {
            return all;
        }
        let mut seen: FxHashSet<u32> = all.iter().copied().collect();
        let mut sources = vec![NONE; all.len()];
        let mut next = 0;
        while let Some(&unit) = all.get(next) {
            let lead = self.leads.get(&unit).filter(|(scope, _)| !scope.contains(&sources[next]));
            for &other in self.required(unit).iter().chain(lead.into_iter().flat_map(|(_, brought)| brought))
            {
                if !is_kept(other) && is_followed((unit, other)) && seen.insert(other) {
                    all.push(other);
                    sources.push(unit);
                }
            }
            next += 1;
        }
        all.sort_unstable();
        all
    }

    /// Whether `unit` only gives others their context, so that they are unclear without it, but not false.
    pub fn is_context(&self, unit: &Unit) -> bool {
        !unit.is_speaker && !self.governors.contains(&unit.sentence)
    }

    pub fn is_scrap(&self, sentence: usize) -> bool {
        self.scraps.get(sentence).is_some_and(|&is_scrap| is_scrap)
    }

    /// Whether the sentence `next`, if printed after `previous`, would seem to stand under a negation that is not its own.
    pub fn leaves_scope(&self, previous: u32, next: u32) -> bool {
        self.scope_ends
            .get(previous as usize)
            .is_some_and(|&end| end != NONE && (next >= end || next < previous))
    }
}

/// The words of `sentence` that a word of another sentence needs.
fn words_needed(input: &Input<'_>, sentence: u32, reason: Reason) -> Vec<u32> {
    const MAX_WORDS: usize = 24;
    let (units, own) = (input.units_of(sentence), &input.sentences[sentence as usize]);
    let needed = match reason {
        Reason::Antecedent | Reason::NamedAntecedent => first_content(input, sentence).collect(),
        Reason::Governor | Reason::LeadIn if own.kind != Kind::Heading && !own.kind.is_atomic() => {
            let groups = word_groups(input.document_of(own), input.span_without_speaker(own)).groups;
            units.zip(groups).filter(|(_, group)| group.is_qualifier).map(|(unit, _)| unit).collect()
        }
        _ => Vec::from_iter(units),
    };
    needed.into_iter().take(MAX_WORDS).collect()
}

/// The first few units of a sentence that are not stop words, which in most sentences name the subject.
fn first_content(input: &Input<'_>, sentence: u32) -> Range<u32> {
    let (units, language) =
        (input.units_of(sentence), input.document_of(&input.sentences[sentence as usize]).language());
    let is_content = |&unit: &u32| {
        let word = input.text_of(&input.units[unit as usize]).trim_matches(|c: char| !c.is_alphabetic());
        !word.is_empty() && !language.is_stop_word(&gistr_text::fold(word))
    };
    let start = units.clone().find(is_content).unwrap_or(units.start);
    start..start + 1 + (start + 1..units.end).take(1).take_while(is_content).count() as u32
}
