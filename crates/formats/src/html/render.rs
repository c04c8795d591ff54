//! Turns elements into blocks.

use gistr_text::Kind;

use super::classify::{formula_of, is_block, is_heading, kind_of};
use super::spans::Spans;
use crate::blocks::DocumentBuilder;
use crate::clean::LINE_BREAK;
use crate::inline::{Formatter, check_box, format_code, format_from, format_subscript, format_superscript};
use crate::math::push_formula;
use crate::numbering;
use crate::tree::Node;
use crate::word_lists::ICON_ANSWERS;

/// Adds the text under `root` to `blocks`.
pub(super) fn render(root: Node, excluded: &dyn Fn(Node) -> bool, builder: &mut DocumentBuilder) {
    let mut renderer = Renderer {
        excluded,
        builder,
        text: String::new(),
        kind: Kind::Prose,
        number: None,
        in_data_table: false,
        spans: Spans::default(),
        in_code: false,
        blocks_ended: 0,
    };
    renderer.block(root);
}

struct Renderer<'a> {
    excluded: &'a dyn Fn(Node) -> bool,
    builder: &'a mut DocumentBuilder,
    /// The text of the block that is open.
    text: String,
    kind: Kind,
    /// The number of the next item, inside an ordered list, and that list's `type`.
    number: Option<(u32, &'static str)>,
    /// Whether the innermost table holds data.
    in_data_table: bool,
    spans: Spans,
    in_code: bool,
    blocks_ended: usize,
}

impl Renderer<'_> {
    fn node(&mut self, node: Node) {
        if let Some(text) = node.as_text() {
            self.text.push_str(text);
        } else if !(self.excluded)(node) {
            if let Some(formula) = formula_of(node) {
                return push_formula(&mut self.text, formula);
            }
            match node.name() {
                "br" => self.text.push(LINE_BREAK),
                "sup" => self.push_formatted(node, format_superscript),
                "sub" => self.push_formatted(node, format_subscript),
                // Teams writes an emoji as an element of its own.
                "emoji" => self.text.extend(node.attribute("alt")),
                // Elsewhere a check box is mostly the switch of a menu.
                "input"
                    if (self.builder.marker.is_some() || self.in_data_table)
                        && node.attribute("type") == Some("checkbox") =>
                {
                    self.text.extend([check_box(node.attribute("checked").is_some()), ' ']);
                }
                "code" if self.kind != Kind::Code && !self.in_code => {
                    self.in_code = true;
                    self.push_formatted(node, format_code);
                    self.in_code = false;
                }
                // Highlighters wrap each line of code in a `<div>`.
                name if is_block(name) && self.kind == Kind::Code => {
                    self.children(node);
                    if !self.text.ends_with(['\n', LINE_BREAK]) {
                        self.text.push('\n');
                    }
                }
                name if is_block(name) => self.block(node),
                _ => self.children(node),
            }
        }
    }

    fn children(&mut self, node: Node) {
        node.children().for_each(|child| self.node(child));
    }

    /// Adds an inline element, rewritten by `format`.
    fn push_formatted(&mut self, node: Node, format: Formatter) {
        let (start, blocks_ended) = (self.text.len(), self.blocks_ended);
        self.children(node);
        // If a block ended inside the element, the text has already been flushed.
        if self.blocks_ended == blocks_ended {
            format_from(&mut self.text, start, format);
        }
    }

    fn block(&mut self, node: Node) {
        self.end_block();
        let (outer_kind, outer_number, outer_in_data_table) = (self.kind, self.number, self.in_data_table);
        self.kind = match kind_of(node) {
            Some(kind) => kind,
            // A heading that was never closed must not swallow the paragraphs after it.
            None if outer_kind == Kind::Heading && node.name() == "p" => Kind::Prose,
            None => outer_kind,
        };
        let number_attribute =
            |attribute| node.attribute(attribute).and_then(|value| value.trim().parse().ok());
        let (outer_depth, outer_quotes) = (self.builder.list_depth, self.builder.quote_depth);
        self.builder.quote_depth = outer_quotes.saturating_add(u8::from(node.name() == "blockquote"));
        self.builder.list_depth = outer_depth.saturating_add(u8::from(node.name() == "li"));
        if kind_of(node) == Some(Kind::Heading) {
            // A `<summary>` or a `<legend>` is under every numbered heading.
            self.builder.heading_level =
                node.name().strip_prefix('h').and_then(|level| level.parse().ok()).unwrap_or(7);
        }
        match node.name() {
            "ol" => {
                let format =
                    ["a", "A", "i", "I"].into_iter().find(|&own| node.attribute("type") == Some(own));
                self.number = Some((number_attribute("start").unwrap_or(1), format.unwrap_or("1")));
            }
            "ul" | "menu" => self.number = None,
            "li" => {
                self.number =
                    self.number.map(|(next, format)| (number_attribute("value").unwrap_or(next), format));
                let label = self.number.map(|(number, format)| numbering::label(number, format) + ".");
                self.builder.marker = Some(numbering::marker(&label.unwrap_or_default()));
            }
            "table" => (self.in_data_table, self.spans) = (is_data_table(node), Spans::default()),
            _ => {}
        }
        if node.name() == "tr" && self.in_data_table && self.kind == Kind::Prose {
            self.row(node);
        } else {
            self.children(node);
        }
        self.end_block();
        (self.kind, self.in_data_table, self.builder.list_depth) =
            (outer_kind, outer_in_data_table, outer_depth);
        self.builder.quote_depth = outer_quotes;
        match node.name() {
            "ol" | "ul" | "menu" => self.number = outer_number,
            "li" => {
                (self.number, self.builder.marker) =
                    (self.number.map(|(number, format)| (number.saturating_add(1), format)), None)
            }
            _ => {}
        }
    }

    fn row(&mut self, row: Node) {
        self.builder.marker = None;
        let (mut cell_starts, cells) =
            (Vec::new(), Vec::from_iter(row.children().filter(|cell| cell.as_text().is_none())));
        for &cell in &cells {
            cell_starts.push(self.builder.blocks.len());
            self.node(cell);
            self.end_block();
            if cell_starts.last() == Some(&self.builder.blocks.len()) && !(self.excluded)(cell) {
                self.builder.push(Kind::Prose, &icon_name(cell).unwrap_or_default());
            }
        }
        self.builder.merge_into_table_row(&cell_starts, |texts| self.spans.arrange(&cells, texts));
    }

    fn end_block(&mut self) {
        match self.kind {
            Kind::Code => super::preformatted::push(&self.text, self.builder),
            kind => self.builder.push(kind, &self.text),
        }
        self.text.clear();
        self.blocks_ended += 1;
    }
}

/// The answer that the only icon in a cell stands for, such as the "Yes" of a tick.
fn icon_name(cell: Node) -> Option<String> {
    const MAX_NODES: usize = 12;
    let name = |node: Node| {
        let sign = || (node.attribute("aria-hidden") == Some("true")).then(|| node.text());
        node.attribute("alt").or(node.attribute("aria-label")).map(String::from).or_else(sign)
    };
    let nodes = cell.descendants().take(MAX_NODES);
    let mut answers = nodes.filter_map(name).filter(|name| ICON_ANSWERS.contains(name.trim()));
    answers.next().filter(|first| answers.all(|other| other == *first))
}

/// Old pages and emails use tables to place whole articles, which must not become rows.
fn is_data_table(table: Node) -> bool {
    const MAX_CELL_BYTES: usize = 600;
    let is_structure = |node: Node| is_heading(node.name()) || matches!(node.name(), "table" | "pre");
    if table.attribute("role") == Some("presentation") || table.descendants().any(is_structure) {
        return false;
    }
    let is_long = |cell: Node| {
        cell.descendants().filter_map(Node::as_text).map(|text| text.trim().len()).sum::<usize>()
            > MAX_CELL_BYTES
    };
    let has_columns =
        |row: Node| row.children().filter(|cell| matches!(cell.name(), "td" | "th")).count() > 1;
    table.find("th").is_some()
        || (table.find_all("tr").filter(|row| has_columns(*row)).count() > 1
            && !table.find_all("td").any(is_long))
}
