//! Links the tags that structure a prompt, such as `<rules>` and `</rules>`, to each other and to the words
//! between them. A whole sentence needs only a tag that takes it back, such as `<forbidden>`.

use gistr_text::Language;

use super::phrases::Opening;
use crate::input::{Granularity, Input};

/// A tag is looked for among this many of the last that were opened, since a text may never close some.
const MAX_UNCLOSED: usize = 16;

/// Adds the links to `pairs`, and returns the units that have one of a pair of tags.
pub(super) fn link(input: &Input<'_>, pairs: &mut Vec<(u32, u32)>) -> Vec<u32> {
    let mut elements: Vec<(u32, u32)> = Vec::new();
    for (source, document) in
        (0..).zip(input.documents).filter(|(_, document)| document.structure().is_none())
    {
        let unit_at = |offset: usize| {
            let at = input.units.partition_point(|unit| {
                (input.sentence_of(unit).source, unit.span.end as usize) <= (source, offset)
            });
            input
                .units
                .get(at)
                .filter(|unit| {
                    input.sentence_of(unit).source == source && unit.span.range().contains(&offset)
                })
                .map(|_| at as u32)
        };
        let mut open: Vec<gistr_text::Tag<'_>> = Vec::new();
        for tag in gistr_text::tags(document.text()) {
            if input.granularity != Granularity::Word && !is_withdrawing(tag.name) {
                continue;
            } else if !tag.is_closing {
                open.push(tag);
            } else if let Some(back) =
                open.iter().rev().take(MAX_UNCLOSED).position(|other| other.name == tag.name)
            {
                let opening = open.drain(open.len() - 1 - back..).next().map(|opening| opening.range);
                let ends = opening.and_then(|opening| {
                    Some((unit_at(opening.start)?, unit_at(opening.end - 1)?, unit_at(tag.range.start)?))
                });
                let Some((first, last, closing)) = ends.filter(|(first, _, closing)| first != closing) else {
                    continue;
                };
                pairs.extend((first + 1..=last).chain([closing]).map(|unit| (first, unit)));
                elements.push((first, closing));
            }
        }
    }
    // Each unit is linked to the innermost element around it, which is linked to the next one out in turn.
    elements.sort_unstable_by_key(|&(first, last)| (first, std::cmp::Reverse(last)));
    let (mut around, mut waiting): (Vec<(u32, u32)>, _) = (Vec::new(), elements.iter().copied().peekable());
    for unit in 0..if elements.is_empty() { 0 } else { input.units.len() as u32 } {
        while around.pop_if(|(_, last)| *last < unit).is_some() {}
        pairs.extend(around.last().map(|&(first, _)| (unit, first)));
        around.extend(std::iter::from_fn(|| waiting.next_if(|&(first, _)| first == unit)));
    }
    elements.into_iter().flat_map(|(first, last)| [first, last]).collect()
}

fn is_withdrawing(name: &str) -> bool {
    let words = Opening::new(name, 64, Language::ENGLISH);
    words.has("withdrawing")
        || words
            .words()
            .any(|word| matches!(word, "forbidden" | "prohibited" | "never" | "not" | "dont" | "avoid"))
}
