//! Trims what stands before an article's headline and after its body, and what is left of the boxes that were removed.

use super::classify::{is_block, is_body_by_name, is_heading, is_inline_boilerplate};
use super::stats::{MIN_PROSE_BYTES, TextStats, is_kept_whole};
use super::teasers;
use crate::clean::ends_sentence;
use crate::tree::Node;

/// A box with a heading and this much prose is another section of the article.
const MIN_SECTION_BYTES: usize = 800;

pub(super) fn exclude(
    root: Node,
    stats: &[TextStats],
    is_content: &dyn Fn(Node) -> bool,
    excluded: &mut [bool],
) {
    before_headline(root, stats, excluded);
    after_body(root, stats, is_content, excluded);
    labels(root, stats, excluded);
}

fn before_headline(root: Node, stats: &[TextStats], excluded: &mut [bool]) {
    let is_headline = |node: &Node| node.name() == "h1" && stats[node.index].text > stats[node.index].linked;
    let Some(headline) = root.descendants().find(is_headline) else { return };
    let (mut before, mut parent) = (Vec::new(), root);
    while let Some(inner) = parent.children().find(|child| child.span().contains(&headline.index)) {
        before.extend(parent.children().take_while(|child| child.index < inner.index));
        parent = inner;
    }
    // These are breadcrumbs and labels. Prose or a heading there may be an abstract or a warning.
    let is_label = |node: &&Node| {
        let own = stats[node.index];
        matches!(node.name(), "div" | "span" | "a" | "header")
            && own.prose + own.listed == 0
            && !(own.has_heading || own.has_notes_or_code || own.ends_sentence)
    };
    before.iter().filter(is_label).for_each(|node| excluded[node.span()].fill(true));
}

/// The body is the innermost element that is named as one and has most of the prose.
fn after_body(root: Node, stats: &[TextStats], is_content: &dyn Fn(Node) -> bool, excluded: &mut [bool]) {
    let (mut parent, mut after, mut count) = (root, Vec::new(), 0);
    let has_most =
        |child: &Node| stats[child.index].prose * 2 > stats[root.index].prose && !is_kept_whole(*child);
    while let Some(inner) = parent.children().find(has_most) {
        let rest = parent.children().filter(|child| child.index > inner.index && stats[child.index].text > 0);
        let rest = Vec::from_iter(rest);
        let goes_on = |other: &Node| {
            let own = stats[other.index];
            let is_same_wrapper = other.name() == inner.name() && first_class(*other) == first_class(inner);
            is_content(*other)
                || (own.prose > 0 && (is_same_wrapper || own.has_headline || is_body_by_name(*other)))
                || ((own.prose > 0 || own.ends_sentence) && matches!(other.name(), "p" | "blockquote"))
                || (own.has_heading
                    && own.prose >= if other.name() == "section" { 1 } else { MIN_SECTION_BYTES })
                || own.is_headed_list()
                || (other.name() == "table" && own.listed > 0)
                || own.unassigned >= MIN_PROSE_BYTES
        };
        let last = rest.iter().rposition(goes_on).map_or(0, |at| at + 1);
        after.extend(rest[last..].iter().filter(|other| !stats[other.index].has_notes_or_code));
        count = if is_body_by_name(inner) { after.len() } else { count };
        parent = inner;
    }
    after[..count].iter().for_each(|node: &Node| excluded[node.span()].fill(true));
}

/// Later classes often number an element or give its state.
fn first_class(node: Node<'_>) -> Option<&str> {
    node.attribute("class")?.split_whitespace().next()
}

/// Removes labels such as "Read more", with any link after them, and headings that have lost all that was under them.
fn labels(root: Node, stats: &[TextStats], excluded: &mut [bool]) {
    const MAX_LINE_BYTES: usize = 200;
    let visible = |node: Node, excluded: &[bool]| {
        String::from_iter(node.descendants().filter(|inner| !excluded[inner.index]).filter_map(Node::as_text))
    };
    // The level of the nearest heading after this point, or 0 for none, if no text comes first.
    let (mut next_level, mut has_lost_text) = (Some(0), false);
    let mut stack = vec![root];
    while let Some(node) = stack.pop() {
        let (own, name) = (stats[node.index], node.name());
        let level =
            name.strip_prefix('h').and_then(|level| level.parse::<u8>().ok()).filter(|_| is_heading(name));
        if excluded[node.index] {
            has_lost_text |= is_block(name);
            continue;
        } else if own.text == 0 && node.children().next().is_none() {
            continue;
        }
        let is_line = is_block(name) && !node.children().any(|child| is_block(child.name()));
        let is_short = own.text <= MAX_LINE_BYTES;
        // A heading such as "Recommended" may have the author's own text under it.
        let is_label =
            is_line && is_short && !own.has_notes_or_code && (level.is_none() || next_level.is_some()) && {
                let text = visible(node, excluded);
                let label = if own.linked * 2 > own.text {
                    text.split(':').next().unwrap_or_default()
                } else {
                    &text
                };
                teasers::is_label(label)
                    || (name == "div"
                        && own.text > 0
                        && own.linked == own.text
                        && !ends_sentence(text.trim()))
            };
        let is_orphan =
            level.zip(next_level).is_some_and(|(level, next)| level > 1 && next <= level && has_lost_text);
        // Nothing is taken out of a sentence, a list or a table.
        let is_whole = is_kept_whole(node)
            || matches!(name, "ul" | "ol" | "dl" | "table")
            || (is_line && (own.prose > 0 || own.ends_sentence || name == "p"));
        if (is_label || is_orphan || (is_short && is_inline_boilerplate(node))) && name != "h1" {
            excluded[node.span()].fill(true);
        } else if level.is_some() && own.text > 0 {
            (next_level, has_lost_text) = (level, false);
        } else if node.as_text().is_some() || is_whole {
            next_level = next_level.filter(|_| own.text == 0);
        } else {
            stack.extend(node.children());
        }
    }
}
