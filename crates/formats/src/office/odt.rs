//! Reads OpenDocument texts, with all tracked changes accepted.

use gistr_text::Kind;
use rustc_hash::FxHashMap;

use super::symbols::drawn;
use super::{MAX_STYLE_ANCESTORS, Package, RowAbove, is_data_row, kind_of_style, push_paragraph};
use crate::Error;
use crate::blocks::DocumentBuilder;
use crate::clean::LINE_BREAK;
use crate::inline::{check_box, mark_script};
use crate::math::push_formula;
use crate::numbering::{Counters, LEVELS, marker};
use crate::tree::{Node, Tree};

/// `<text:s text:c="N"/>` stands for N spaces, and must not become gigabytes of them.
const MAX_SPACES: usize = 80;

pub(super) fn read(package: &mut Package) -> Result<DocumentBuilder, Error> {
    if package.optional_xml("META-INF/manifest.xml")?.root().find("encryption-data").is_some() {
        return Err(Error::Locked);
    }
    let content = package.xml("content.xml")?;
    let text = content.root().find("body").and_then(|body| body.child("text")).ok_or(Error::Unsupported {
        what: "an OpenDocument spreadsheet, drawing or slide deck",
        remedy: "save it as CSV or PDF",
    })?;
    let shared = package.optional_xml("styles.xml")?;
    let styles = shared.root().descendants().chain(content.root().descendants());
    let styles = styles.filter(|node| matches!(node.name(), "style" | "list-style"));
    let styles = styles.filter_map(|node| Some((node.attribute("name")?, node))).collect();
    let forms = text.child("forms").into_iter().flat_map(Node::descendants);
    let mut reader = Reader {
        builder: DocumentBuilder::default(),
        styles,
        outline: shared.root().find("outline-style"),
        controls: forms.filter_map(|control| Some((control.attribute("id")?, control))).collect(),
        objects: read_objects(package, text)?,
        in_note: false,
        row_above: RowAbove::default(),
        list: None,
        counters: FxHashMap::default(),
    };
    reader.container(text);
    if let Some(title) = package.optional_xml("meta.xml")?.root().find("title") {
        reader.builder.set_title(&title.text());
    }
    Ok(reader.builder)
}

/// Reads each embedded object, such as a formula, by its link.
fn read_objects<'a>(package: &mut Package, text: Node<'a>) -> Result<FxHashMap<&'a str, Tree>, Error> {
    let links = text.find_all("object").filter_map(|object| object.attribute("href"));
    links
        .map(|link| {
            Ok((link, package.optional_xml(&format!("{}/content.xml", link.trim_start_matches("./")))?))
        })
        .collect()
}

struct Reader<'a> {
    builder: DocumentBuilder,
    styles: FxHashMap<&'a str, Node<'a>>,
    /// The list style that numbers the headings.
    outline: Option<Node<'a>>,
    /// The controls of a form, by their id.
    controls: FxHashMap<&'a str, Node<'a>>,
    objects: FxHashMap<&'a str, Tree>,
    in_note: bool,
    row_above: RowAbove,
    /// The style and level of the list that is open.
    list: Option<(Option<Node<'a>>, usize)>,
    /// Where the last list of each style stopped, by the index of the style's node.
    counters: FxHashMap<usize, Counters>,
}

impl<'a> Reader<'a> {
    fn container(&mut self, parent: Node<'a>) {
        for node in parent.children().filter(|node| !is_excluded(*node)) {
            match node.name() {
                "p" | "h" => self.paragraph(node),
                "list" => self.list(node),
                "table-row" if !self.in_note => self.row(node),
                _ => self.container(node),
            }
        }
    }

    fn list(&mut self, list: Node<'a>) {
        let outer = self.list;
        let style = self.style_of(list).or(outer.and_then(|(style, _)| style));
        let level = outer.map_or(0, |(_, level)| level + 1);
        self.list = Some((style, level));
        let continues =
            list.attribute("continue-numbering") == Some("true") || list.attribute("continue-list").is_some();
        if let Some(style) = style.filter(|_| level == 0 && !continues) {
            self.counters.remove(&style.index);
        }
        for item in list.children() {
            // An item that only wraps a deeper list has no number of its own.
            let is_wrapper = item
                .children()
                .find(|first| first.as_text().is_none())
                .is_some_and(|first| first.name() == "list");
            if item.name() == "list-item" && !is_wrapper {
                let label = style.map(|style| self.next_label(style, level, start_value(item)));
                self.builder.marker = Some(marker(&label.unwrap_or_default()));
            }
            self.container(item);
            self.builder.marker = None;
        }
        self.list = outer;
    }

    /// Counts an item of a list in `style`, and returns its label, which is empty for a bullet.
    fn next_label(&mut self, style: Node<'a>, level: usize, restart: Option<u32>) -> String {
        let level = level.min(LEVELS - 1);
        let definition = |level: usize| {
            style.children().take(4 * LEVELS).filter(|node| node.as_text().is_none()).nth(level)
        };
        let attribute =
            |level, name| definition(level).and_then(|node| node.attribute(name)).unwrap_or_default();
        let start = |level| definition(level).and_then(start_value).unwrap_or(1);
        let counters = self.counters.entry(style.index).or_default();
        counters.advance(level, start(level), restart);
        if attribute(level, "num-format").is_empty() {
            return String::new();
        }
        let shown =
            (level + 1).saturating_sub(attribute(level, "display-levels").parse().unwrap_or(1))..=level;
        let numbers = shown.map(|at| counters.label(at, start(at), attribute(at, "num-format")));
        let numbers = Vec::from_iter(numbers.filter(|number| !number.is_empty())).join(".");
        let affix = |name| attribute(level, name).chars().take(20).collect::<String>();
        affix("num-prefix") + &numbers + &affix("num-suffix")
    }

    fn row(&mut self, row: Node<'a>) {
        let (mut cell_starts, mut own_cells) = (Vec::new(), 0);
        // For each cell, whether one from a row above covers it, and how many columns the last cell still covers.
        let (mut from_above, mut columns_left) = (Vec::new(), 0usize);
        for cell in row.children().filter(|cell| matches!(cell.name(), "table-cell" | "covered-table-cell")) {
            cell_starts.push(self.builder.blocks.len());
            if cell.name() == "table-cell" {
                own_cells += 1;
                columns_left =
                    cell.attribute("number-columns-spanned").and_then(|span| span.parse().ok()).unwrap_or(1);
                self.container(cell);
            }
            from_above.push(columns_left == 0);
            columns_left = columns_left.saturating_sub(1);
        }
        if is_data_row(row, own_cells + usize::from(from_above.contains(&true)), "table") {
            self.builder.merge_into_table_row(&cell_starts, |cells| {
                self.row_above.fill(cells.into_iter().zip(from_above).map(|(cell, is)| (!is).then_some(cell)))
            });
        }
    }

    fn paragraph(&mut self, paragraph: Node<'a>) {
        let (mut text, mut deferred) = (String::new(), Vec::new());
        self.inline(paragraph, &mut text, &mut deferred);
        let kind = match paragraph.name() {
            _ if self.in_note => Kind::Footnote,
            "h" => Kind::Heading,
            _ => self
                .style_chain(paragraph)
                .find_map(|style| kind_of_style(style.attribute("name")?))
                .unwrap_or(Kind::Prose),
        };
        self.builder.heading_level =
            paragraph.attribute("outline-level").and_then(|level| level.parse().ok()).unwrap_or(0);
        let is_in_outline = paragraph.name() == "h"
            && self.list.is_none()
            && paragraph.attribute("is-list-header") != Some("true");
        if let Some(outline) = self.outline.filter(|_| is_in_outline) {
            let level = self.builder.heading_level.saturating_sub(1).into();
            self.builder.marker = Some(marker(&self.next_label(outline, level, start_value(paragraph))));
        }
        self.builder.list_depth = self.list.map_or(0, |(_, level)| level.min(254) as u8 + 1);
        push_paragraph(&mut self.builder, kind, &text);
        self.builder.marker.take_if(|_| is_in_outline);
        for element in deferred {
            let outer = self.in_note;
            self.in_note |= element.name() == "note-body";
            self.container(element);
            self.in_note = outer;
        }
    }

    /// Collects a paragraph's text, and defers its notes and text boxes until after it.
    fn inline(&mut self, parent: Node<'a>, text: &mut String, deferred: &mut Vec<Node<'a>>) {
        let position = self.text_property(parent, "text-position").unwrap_or_default();
        let is_struck =
            self.text_property(parent, "text-line-through-style").is_some_and(|line| line != "none");
        let font = self.text_property(parent, "font-name").unwrap_or_default();
        if is_struck || self.text_property(parent, "display") == Some("none") {
            return;
        }
        for node in parent.children().filter(|node| !is_excluded(*node)) {
            match node.name() {
                "" => {
                    let start = text.len();
                    text.extend(node.as_text().unwrap_or_default().chars().map(|c| drawn(font, c)));
                    if position.starts_with("super") || position.starts_with(|c| matches!(c, '1'..='9')) {
                        mark_script(text, start, true);
                    } else if position.starts_with("sub") || position.starts_with('-') {
                        mark_script(text, start, false);
                    }
                }
                "s" => {
                    let count = node.attribute("c").and_then(|count| count.parse().ok()).unwrap_or(1);
                    text.extend(std::iter::repeat_n(' ', MAX_SPACES.min(count)));
                }
                "tab" => text.push('\t'),
                "line-break" => text.push(LINE_BREAK),
                "frame" => match self.formula_in(node) {
                    Some(formula) => push_formula(text, formula),
                    None => deferred.push(node),
                },
                "control" => {
                    text.extend(node.attribute("control").and_then(|id| answer(self.controls.remove(id)?)))
                }
                "fieldmark" if node.attribute("type").is_some_and(|kind| kind.ends_with("FORMCHECKBOX")) => {
                    let is_checked = |setting: Node| {
                        [setting.attribute("name"), setting.attribute("value")]
                            == [Some("Checkbox_Checked"), Some("true")]
                    };
                    text.push(check_box(node.children().any(is_checked)));
                }
                "note-body" | "custom-shape" => deferred.push(node),
                _ => self.inline(node, text, deferred),
            }
        }
    }

    fn formula_in(&self, frame: Node<'a>) -> Option<Node<'_>> {
        let object = frame.child("object")?;
        object.child("math").or_else(|| self.objects.get(object.attribute("href")?)?.root().child("math"))
    }

    fn style_of(&self, node: Node) -> Option<Node<'a>> {
        self.styles.get(node.attribute("style-name")?).copied()
    }

    fn style_chain(&self, node: Node) -> impl Iterator<Item = Node<'a>> {
        let parent = |style: &Node| self.styles.get(style.attribute("parent-style-name")?).copied();
        std::iter::successors(self.style_of(node), parent).take(MAX_STYLE_ANCESTORS)
    }

    fn text_property(&self, node: Node, name: &str) -> Option<&'a str> {
        self.style_chain(node).find_map(|style| style.child("text-properties")?.attribute(name))
    }
}

fn start_value(node: Node) -> Option<u32> {
    node.attribute("start-value")?.parse().ok()
}

/// Returns what a form's control has been set to.
fn answer(control: Node) -> Option<String> {
    match control.name() {
        "checkbox" | "radio" => {
            let is_checked = control.attribute("current-state") == Some("checked")
                || control.attribute("current-selected") == Some("true");
            Some(format!("{} {}", check_box(is_checked), control.attribute("label").unwrap_or_default()))
        }
        "listbox" => {
            let chosen =
                control.children().find(|option| option.attribute("current-selected") == Some("true"));
            chosen?.attribute("label").map(str::to_owned)
        }
        _ => control.attribute("current-value").map(str::to_owned),
    }
}

fn is_excluded(node: Node) -> bool {
    let is_hidden = node.name() == "section" && node.attribute("display") == Some("none")
        || node.attribute("is-hidden") == Some("true");
    is_hidden
        || matches!(
            node.name(),
            "tracked-changes"
                | "annotation"
                | "forms"
                | "placeholder"
                | "note-citation"
                | "ruby-text"
                | "table-of-content"
                | "alphabetical-index"
                | "illustration-index"
                | "table-index"
                | "bibliography-source"
        )
}
