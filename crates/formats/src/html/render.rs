//! Turns elements into blocks.

use gistr_text::Kind;

use super::inline::{spell_code, spell_superscript};
use super::roles::{is_block, is_heading, kind_of};
use crate::blocks::Blocks;
use crate::clean::LINE_BREAK;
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
        in_code: false,
        blocks_ended: 0,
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
    in_code: bool,
    blocks_ended: usize,
}

impl Renderer<'_> {
    fn node(&mut self, node: Node) {
        if let Some(text) = node.as_text() {
            self.words.push_str(text);
        } else if !(self.left_out)(node) {
            match node.name() {
                "br" => self.words.push(LINE_BREAK),
                "sup" => self.respelled(node, spell_superscript),
                "code" if self.kind != Kind::Code && !self.in_code => {
                    self.in_code = true;
                    self.respelled(node, spell_code);
                    self.in_code = false;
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

    /// Adds an inline element as `spell` writes it, given the words before it and its own.
    fn respelled(&mut self, node: Node, spell: fn(&str, &str) -> String) {
        let (start, blocks_ended) = (self.words.len(), self.blocks_ended);
        self.children(node);
        // A block inside it has already taken the words away.
        if self.blocks_ended == blocks_ended
            && let Some((before, own)) = self.words.split_at_checked(start)
        {
            let from = start + own.len() - own.trim_start().len();
            let (end, spelled) = (from + own.trim().len(), spell(before, own.trim()));
            self.words.replace_range(from..end, &spelled);
        }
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
        self.blocks_ended += 1;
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
