//! Classifies a Word paragraph by its own properties, its style and its numbering.

use gistr_text::Kind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{MAX_STYLE_ANCESTORS, kind_of_style};
use crate::numbering::{Counters, LEVELS, marker};
use crate::tree::Node;

/// Whether a property such as `<w:vanish/>` is switched on.
pub(super) fn is_on(switch: Node) -> bool {
    !matches!(switch.attribute("val"), Some("0" | "false" | "off"))
}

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
    /// Lists that share a definition continue each other's numbers.
    counters: FxHashMap<&'a str, Counters>,
    /// Each list and level that has had an item.
    started: FxHashSet<(&'a str, usize)>,
}

impl<'a> Styles<'a> {
    pub fn new(styles: Node<'a>, numbering: Node<'a>) -> Self {
        Self {
            styles: index(styles, "style", "styleId"),
            lists: index(numbering, "num", "numId"),
            list_definitions: index(numbering, "abstractNum", "abstractNumId"),
            counters: FxHashMap::default(),
            started: FxHashSet::default(),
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

    /// Finds a property of a run in its own formatting, its character style, or its paragraph's style.
    pub fn run_property(&self, paragraph: Node<'a>, run: Node<'a>, name: &str) -> Option<Node<'a>> {
        let style = run.child("rPr").and_then(|own| self.styles.get(value(own, "rStyle")?));
        let styles = style
            .into_iter()
            .flat_map(|style| self.style_chain(*style))
            .chain(self.style_chain(paragraph).skip(1));
        std::iter::once(run).chain(styles).find_map(|node| node.child("rPr")?.child(name))
    }

    /// Whether a run is hidden or struck out.
    pub fn is_hidden(&self, paragraph: Node<'a>, run: Node<'a>) -> bool {
        ["vanish", "strike", "dstrike"]
            .iter()
            .any(|name| self.run_property(paragraph, run, name).is_some_and(is_on))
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

    /// Advances the list's counter, and returns the paragraph's marker if it is a list item.
    pub fn next_marker(&mut self, paragraph: Node<'a>) -> Option<String> {
        let numbering = |name| {
            self.style_chain(paragraph).find_map(|node| value(node.child("pPr")?.child("numPr")?, name))
        };
        let id = numbering("numId").filter(|&id| id != "0")?;
        let level = numbering("ilvl").and_then(|level| level.parse().ok()).unwrap_or(0).min(LEVELS - 1);
        let list = self.lists.get(id).copied();
        let definition = list.and_then(|list| value(list, "abstractNumId")).unwrap_or(id);
        let shared = self.list_definitions.get(definition).copied();
        let level_in = |parent: Option<Node<'a>>, level: usize| {
            let is_level =
                |node: &Node| node.attribute("ilvl").and_then(|own| own.parse().ok()) == Some(level);
            parent?.children().take(4 * LEVELS).find(is_level)
        };
        let property = |level, name| {
            let overridden = level_in(list, level).and_then(|own| own.child("lvl"));
            value(overridden.or(level_in(shared, level))?, name)
        };
        let start = |level| property(level, "start").and_then(|start| start.parse().ok()).unwrap_or(1);
        let restart = level_in(list, level).and_then(|own| value(own, "startOverride")?.parse().ok());
        let counters = self.counters.entry(definition).or_default();
        counters.advance(level, start(level), restart.filter(|_| self.started.insert((id, level))));
        let pattern = match property(level, "numFmt") {
            Some("none") => return None,
            None | Some("bullet") => String::new(),
            Some(_) => property(level, "lvlText")
                .map_or_else(|| format!("%{}.", level + 1), |text| text.chars().take(60).collect()),
        };
        // A level in the legal style writes the numbers above it in digits, as in "Article II, Section 2.1".
        let is_legal = level_in(shared, level).is_some_and(|own| own.child("isLgl").is_some_and(is_on));
        let label = (0..=level).fold(pattern, |label, at| {
            let format = property(at, "numFmt").filter(|_| !is_legal || at == level).unwrap_or("decimal");
            label.replace(&format!("%{}", at + 1), &counters.label(at, start(at), format))
        });
        Some(marker(&label))
    }
}
