//! Measures how much of each element is prose, and how much is links.

use super::classify::{is_block, is_heading, is_main, kind_of};
use crate::clean::ends_sentence;
use crate::tree::Node;

/// A block with less text of its own than this is probably a label or a date, so it does not count as prose.
pub(super) const MIN_PROSE_BYTES: usize = 40;

/// Statistics of a subtree. Amounts of text are in bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct TextStats {
    pub text: usize,
    pub linked: usize,
    /// Text outside links that has not been counted toward an enclosing block yet.
    pub unassigned: usize,
    /// Text outside links, in blocks long enough to be prose.
    pub prose: usize,
    /// Text outside links, in list items and table cells.
    pub listed: usize,
    pub has_main: bool,
    pub has_headline: bool,
    pub has_heading: bool,
    pub has_notes_or_code: bool,
    pub ends_sentence: bool,
}

impl TextStats {
    /// Whether it is mostly a list or a table under a heading, as a recipe is.
    pub fn is_headed_list(&self) -> bool {
        self.has_heading && self.listed >= MIN_PROSE_BYTES && self.listed * 2 > self.text
    }
}

pub(super) fn collect_stats(page: Node, excluded: &[bool]) -> Vec<TextStats> {
    let mut stats = vec![TextStats::default(); excluded.len()];
    for node in page.descendants().rev().chain([page]).filter(|node| !excluded[node.index]) {
        let text = node.as_text().unwrap_or_default().trim();
        let mut sum = TextStats {
            text: text.len(),
            unassigned: text.len(),
            has_main: is_main(node),
            has_headline: node.name() == "h1",
            has_heading: is_heading(node.name()),
            has_notes_or_code: is_kept_whole(node) && !is_heading(node.name()),
            ends_sentence: ends_sentence(text),
            ..TextStats::default()
        };
        for part in node.children().map(|child| stats[child.index]) {
            sum.text += part.text;
            sum.linked += part.linked;
            sum.unassigned += part.unassigned;
            sum.prose += part.prose;
            sum.listed += part.listed;
            sum.has_main |= part.has_main;
            sum.has_headline |= part.has_headline;
            sum.has_heading |= part.has_heading;
            sum.has_notes_or_code |= part.has_notes_or_code;
            sum.ends_sentence = if part.text > 0 { part.ends_sentence } else { sum.ends_sentence };
        }
        if node.name() == "a" && node.attribute("href").is_some() {
            (sum.linked, sum.unassigned, sum.prose) = (sum.text, 0, 0);
        } else if is_block(node.name()) || node.index == page.index {
            sum.prose += if sum.unassigned >= MIN_PROSE_BYTES { sum.unassigned } else { 0 };
            sum.unassigned = 0;
        }
        if matches!(node.name(), "li" | "td") {
            sum.listed = sum.text - sum.linked;
        }
        stats[node.index] = sum;
    }
    stats
}

pub(super) fn is_kept_whole(node: Node) -> bool {
    is_block(node.name()) && kind_of(node).is_some()
}
