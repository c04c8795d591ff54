//! Reads OpenDocument texts, with all tracked changes accepted.

use gistr_text::Kind;
use rustc_hash::FxHashMap;

use super::{MAX_STYLE_ANCESTORS, Package, is_data_row, kind_of_style, push_paragraph};
use crate::Error;
use crate::blocks::DocumentBuilder;
use crate::clean::{LINE_BREAK, superscript_from};
use crate::tree::Node;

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
    let mut reader =
        Reader { builder: DocumentBuilder::default(), styles, in_note: false, list: None, next_number: 1 };
    reader.container(text);
    if let Some(title) = package.optional_xml("meta.xml")?.root().find("title") {
        reader.builder.set_title(&title.text());
    }
    Ok(reader.builder)
}

struct Reader<'a> {
    builder: DocumentBuilder,
    styles: FxHashMap<&'a str, Node<'a>>,
    in_note: bool,
    /// The style and level of the list that is open.
    list: Option<(Option<Node<'a>>, usize)>,
    /// Where the last numbered list stopped.
    next_number: u32,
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
        let definition =
            style.and_then(|style| style.children().filter(|level| level.as_text().is_none()).nth(level));
        let is_numbered = definition
            .and_then(|definition| definition.attribute("num-format"))
            .is_some_and(|f| !f.is_empty());
        let start = |node: Node| node.attribute("start-value")?.parse().ok();
        let continues =
            list.attribute("continue-numbering") == Some("true") || list.attribute("continue-list").is_some();
        let mut number = if continues { self.next_number } else { definition.and_then(start).unwrap_or(1) };
        for item in list.children() {
            if item.name() == "list-item" {
                number = start(item).unwrap_or(number);
                self.builder.start_item(is_numbered.then_some(number));
                number = number.saturating_add(1);
            }
            self.container(item);
            self.builder.marker = None;
        }
        if is_numbered {
            self.next_number = number;
        }
        self.list = outer;
    }

    fn row(&mut self, row: Node<'a>) {
        let mut cell_starts = Vec::new();
        for cell in row.children().filter(|cell| cell.name() == "table-cell") {
            cell_starts.push(self.builder.blocks.len());
            self.container(cell);
        }
        if is_data_row(row, cell_starts.len(), "table") {
            self.builder.merge_into_table_row(&cell_starts);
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
        self.builder.list_depth = self.list.map_or(0, |(_, level)| level.min(254) as u8 + 1);
        push_paragraph(&mut self.builder, kind, &text);
        for element in deferred {
            let outer = self.in_note;
            self.in_note |= element.name() == "note-body";
            self.container(element);
            self.in_note = outer;
        }
    }

    /// Collects a paragraph's text, and defers its notes and text boxes until after it.
    fn inline(&self, parent: Node<'a>, text: &mut String, deferred: &mut Vec<Node<'a>>) {
        let is_superscripted = self.text_property(parent, "text-position").is_some_and(|position| {
            position.starts_with("super") || position.starts_with(|c: char| c.is_ascii_digit() && c != '0')
        });
        if self.text_property(parent, "display") == Some("none") {
            return;
        }
        for node in parent.children().filter(|node| !is_excluded(*node)) {
            match node.name() {
                "" => {
                    let start = text.len();
                    text.push_str(node.as_text().unwrap_or_default());
                    if is_superscripted {
                        superscript_from(text, start);
                    }
                }
                "s" => {
                    let count = node.attribute("c").and_then(|count| count.parse().ok()).unwrap_or(1);
                    text.extend(std::iter::repeat_n(' ', MAX_SPACES.min(count)));
                }
                "tab" => text.push('\t'),
                "line-break" => text.push(LINE_BREAK),
                "note-body" | "frame" | "custom-shape" => deferred.push(node),
                _ => self.inline(node, text, deferred),
            }
        }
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

fn is_excluded(node: Node) -> bool {
    matches!(
        node.name(),
        "tracked-changes"
            | "annotation"
            | "note-citation"
            | "ruby-text"
            | "table-of-content"
            | "alphabetical-index"
            | "illustration-index"
            | "table-index"
            | "bibliography-source"
    )
}
