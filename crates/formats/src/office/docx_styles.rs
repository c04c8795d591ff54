//! Classifies a Word paragraph by its own properties, its style and its numbering.

use gistr_text::Kind;
use rustc_hash::FxHashMap;

use super::{MAX_STYLE_ANCESTORS, kind_of_style};
use crate::tree::Node;

const LIST_LEVELS: usize = 9;

/// The `w:val` of a child, which is how Word writes nearly every property.
pub(super) fn value<'a>(properties: Node<'a>, name: &str) -> Option<&'a str> {
    properties.child(name)?.attribute("val")
}

/// Indexes the elements called `name` under `root` by their attribute `key`.
pub(super) fn index<'a>(root: Node<'a>, name: &str, key: &str) -> FxHashMap<&'a str, Node<'a>> {
    root.find_all(name).filter_map(|node| Some((node.attribute(key)?, node))).collect()
}

pub(super) struct Styles<'a> {
    styles: FxHashMap<&'a str, Node<'a>>,
    lists: FxHashMap<&'a str, Node<'a>>,
    list_definitions: FxHashMap<&'a str, Node<'a>>,
    /// How many items each level of each list has had.
    counts: FxHashMap<&'a str, [u32; LIST_LEVELS]>,
}

impl<'a> Styles<'a> {
    pub fn new(styles: Node<'a>, numbering: Node<'a>) -> Self {
        Self {
            styles: index(styles, "style", "styleId"),
            lists: index(numbering, "num", "numId"),
            list_definitions: index(numbering, "abstractNum", "abstractNumId"),
            counts: FxHashMap::default(),
        }
    }

    /// The paragraph, then its style, then the styles that one is based on.
    fn style_chain(&self, paragraph: Node<'a>) -> impl Iterator<Item = Node<'a>> {
        let parent = |node: &Node<'a>| {
            let id = value(*node, "basedOn").or_else(|| value(node.child("pPr")?, "pStyle"))?;
            self.styles.get(id).copied()
        };
        std::iter::successors(Some(paragraph), parent).take(MAX_STYLE_ANCESTORS)
    }

    pub fn kind(&self, paragraph: Node<'a>) -> Kind {
        let own_kind = |node: Node| {
            let property = |name| value(node.child("pPr")?, name);
            let by_name = value(node, "name").or(property("pStyle")).and_then(kind_of_style);
            // Outline level 9 is body text.
            by_name
                .or(property("outlineLvl")
                    .map(|level| if level == "9" { Kind::Prose } else { Kind::Heading }))
        };
        self.style_chain(paragraph).find_map(own_kind).unwrap_or(Kind::Prose)
    }

    /// The paragraph's level as a heading, and as a list item. Each is from 1, or 0 if it has none.
    pub fn levels(&self, paragraph: Node<'a>) -> (u8, u8) {
        let from_zero = |level: &str| level.parse::<u8>().ok().map(|level| level.saturating_add(1));
        let heading = self.style_chain(paragraph).find_map(|node| {
            let by_name = || value(node, "name")?.to_lowercase().strip_prefix("heading ")?.parse().ok();
            node.child("pPr")
                .and_then(|properties| from_zero(value(properties, "outlineLvl")?))
                .or_else(by_name)
        });
        let numbering = self.style_chain(paragraph).find_map(|node| node.child("pPr")?.child("numPr"));
        (
            heading.unwrap_or(0),
            numbering.and_then(|numbering| from_zero(value(numbering, "ilvl").unwrap_or("0"))).unwrap_or(0),
        )
    }

    /// Advances the list counter. Returns `Some(Some(n))` for item number `n`, `Some(None)` for a bulleted
    /// item, and `None` if the paragraph is not a list item.
    pub fn next_item(&mut self, paragraph: Node<'a>) -> Option<Option<u32>> {
        let numbering = self.style_chain(paragraph).find_map(|node| node.child("pPr")?.child("numPr"))?;
        let list = value(numbering, "numId").filter(|&id| id != "0")?;
        let level = value(numbering, "ilvl").unwrap_or("0");
        let definition =
            self.lists.get(list).and_then(|list| self.list_definitions.get(value(*list, "abstractNumId")?));
        let definition = definition.and_then(|definition| {
            definition.children().take(4 * LIST_LEVELS).find(|lvl| lvl.attribute("ilvl") == Some(level))
        });
        let property = |name| value(definition?, name);
        match property("numFmt") {
            Some("none") => None,
            None | Some("bullet") => Some(None),
            Some(_) => {
                let level = level.parse().unwrap_or(0).min(LIST_LEVELS - 1);
                let start: u32 = property("start").and_then(|start| start.parse().ok()).unwrap_or(1);
                let counts = self.counts.entry(list).or_default();
                counts[level + 1..].fill(0);
                counts[level] += 1;
                Some(Some(start.saturating_add(counts[level] - 1)))
            }
        }
    }
}
