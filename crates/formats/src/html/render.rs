//! Turns elements into blocks.

use gistr_text::Kind;

use super::roles::{is_block, is_heading, kind_of};
use crate::blocks::Blocks;
use crate::clean::{LINE_BREAK, raise_from};
use crate::tree::Node;

/// Adds the text under `root` to `blocks`.
pub(super) fn render(root: Node, left_out: &dyn Fn(Node) -> bool, blocks: &mut Blocks) {
    let mut renderer = Renderer {
        left_out,
        blocks,
        words: String::new(),
        kind: Kind::Prose,
        number: None,
        in_grid: false,
        raised: false,
    };
    renderer.block(root);
}

struct Renderer<'a> {
    left_out: &'a dyn Fn(Node) -> bool,
    blocks: &'a mut Blocks,
    /// The text of the block that is open.
    words: String,
    kind: Kind,
    /// The number of the next item, inside an ordered list.
    number: Option<u32>,
    /// Whether the innermost table holds data.
    in_grid: bool,
    raised: bool,
}

impl Renderer<'_> {
    fn node(&mut self, node: Node) {
        if let Some(text) = node.as_text() {
            let start = self.words.len();
            self.words.push_str(text);
            if self.raised {
                raise_from(&mut self.words, start);
            }
        } else if !(self.left_out)(node) {
            match node.name() {
                "br" => self.words.push(LINE_BREAK),
                "sup" => {
                    let outer = std::mem::replace(&mut self.raised, true);
                    self.children(node);
                    self.raised = outer;
                }
                // Highlighters wrap each line of code in a `<div>`.
                name if is_block(name) && self.kind == Kind::Code => {
                    self.children(node);
                    if !self.words.ends_with(['\n', LINE_BREAK]) {
                        self.words.push('\n');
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

    fn block(&mut self, node: Node) {
        self.end_block();
        let (outer_kind, outer_number, outer_grid) = (self.kind, self.number, self.in_grid);
        self.kind = match kind_of(node) {
            Some(kind) => kind,
            // A heading that was never closed must not swallow the paragraphs after it.
            None if outer_kind == Kind::Heading && node.name() == "p" => Kind::Prose,
            None => outer_kind,
        };
        let stated = |attribute| node.attribute(attribute).and_then(|value| value.trim().parse().ok());
        match node.name() {
            "ol" => self.number = stated("start").or(Some(1)),
            "ul" | "menu" => self.number = None,
            "li" => {
                self.number = self.number.map(|next| stated("value").unwrap_or(next));
                self.blocks.start_item(self.number);
            }
            "table" => self.in_grid = holds_data(node),
            _ => {}
        }
        if node.name() == "tr" && self.in_grid && self.kind == Kind::Prose {
            self.row(node);
        } else {
            self.children(node);
        }
        self.end_block();
        (self.kind, self.in_grid) = (outer_kind, outer_grid);
        match node.name() {
            "ol" | "ul" | "menu" => self.number = outer_number,
            "li" => {
                (self.number, self.blocks.marker) = (self.number.map(|number| number.saturating_add(1)), None)
            }
            _ => {}
        }
    }

    fn row(&mut self, row: Node) {
        self.blocks.marker = None;
        let mut cell_starts = Vec::new();
        for cell in row.children().filter(|cell| cell.as_text().is_none()) {
            cell_starts.push(self.blocks.list.len());
            self.node(cell);
            self.end_block();
        }
        self.blocks.fold_into_row(&cell_starts);
    }

    fn end_block(&mut self) {
        self.blocks.push(self.kind, &self.words);
        self.words.clear();
    }
}

/// Old pages and emails use tables to place whole articles, which must not become rows.
fn holds_data(table: Node) -> bool {
    const LONGEST_CELL_BYTES: usize = 600;
    let is_structure = |node: Node| is_heading(node.name()) || matches!(node.name(), "table" | "pre");
    if table.attribute("role") == Some("presentation") || table.descendants().any(is_structure) {
        return false;
    }
    let is_long = |cell: Node| {
        cell.descendants().filter_map(Node::as_text).map(|text| text.trim().len()).sum::<usize>()
            > LONGEST_CELL_BYTES
    };
    let has_columns =
        |row: Node| row.children().filter(|cell| matches!(cell.name(), "td" | "th")).count() > 1;
    table.find("th").is_some()
        || (table.find_all("tr").filter(|row| has_columns(*row)).count() > 1
            && !table.find_all("td").any(is_long))
}
