//! Reads Word documents, with all tracked changes accepted.

use gistr_text::Kind;
use rustc_hash::FxHashMap;

use super::docx_styles::{Styles, index, is_on, value};
use super::symbols::drawn;
use super::{Package, RowAbove, is_data_row, push_paragraph};
use crate::blocks::DocumentBuilder;
use crate::clean::LINE_BREAK;
use crate::inline::{check_box, mark_script};
use crate::math::push_formula;
use crate::tree::Node;
use crate::{Error, Format};

/// Word allows no more columns in a table.
const MAX_COLUMNS: usize = 63;

pub(super) fn read(package: &mut Package) -> Result<DocumentBuilder, Error> {
    let relations = package.optional_xml("_rels/.rels")?;
    let is_main = |link: &Node| link.attribute("Type").is_some_and(|kind| kind.ends_with("/officeDocument"));
    let main = relations.root().descendants().find(is_main).and_then(|link| link.attribute("Target"));
    let document = package.xml(main.unwrap_or("word/document.xml").trim_start_matches('/'))?;
    let body = document.root().find("body").ok_or_else(|| Error::damaged(Format::Docx, "it has no body"))?;
    let styles = package.optional_xml("word/styles.xml")?;
    let numbering = package.optional_xml("word/numbering.xml")?;
    let footnotes = package.optional_xml("word/footnotes.xml")?;
    let endnotes = package.optional_xml("word/endnotes.xml")?;
    let mut reader = Reader {
        builder: DocumentBuilder::default(),
        styles: Styles::new(styles.root(), numbering.root()),
        footnotes: index(footnotes.root(), "footnote", "id"),
        endnotes: index(endnotes.root(), "endnote", "id"),
        embedded: super::docx_embedded::read_all(package, body)?,
        in_note: false,
        row_above: RowAbove::default(),
    };
    reader.container(body);
    if let Some(title) = package.optional_xml("docProps/core.xml")?.root().find("title") {
        reader.builder.set_title(&title.text());
    }
    Ok(reader.builder)
}

struct Reader<'a> {
    builder: DocumentBuilder,
    styles: Styles<'a>,
    /// The notes that have not been read yet.
    footnotes: FxHashMap<&'a str, Node<'a>>,
    endnotes: FxHashMap<&'a str, Node<'a>>,
    /// The parts in other formats, by the id of their relationship.
    embedded: FxHashMap<&'a str, DocumentBuilder>,
    in_note: bool,
    row_above: RowAbove,
}

impl<'a> Reader<'a> {
    fn container(&mut self, parent: Node<'a>) {
        let (mut text, mut deferred) = (String::new(), Vec::new());
        let mut nodes =
            parent.children().filter(|node| node.as_text().is_none() && !is_excluded(*node)).peekable();
        while let Some(node) = nodes.next() {
            match node.name() {
                "p" => {
                    self.inline(node, node, &mut text, &mut deferred);
                    if !(has_no_mark(node) && nodes.peek().is_some_and(|next| next.name() == "p")) {
                        self.paragraph(node, std::mem::take(&mut text), std::mem::take(&mut deferred));
                    }
                }
                "tr" if !self.in_note => self.row(node),
                "altChunk" => {
                    let part =
                        node.attribute("id").and_then(|id| self.embedded.remove(id)).unwrap_or_default();
                    self.builder.blocks.extend(part.blocks);
                    self.builder.warnings.extend(part.warnings);
                }
                _ => self.container(node),
            }
        }
    }

    fn row(&mut self, row: Node<'a>) {
        let count = |properties: Option<Node>, name| {
            Some(value(properties?, name)?.parse::<usize>().ok()?.min(MAX_COLUMNS))
        };
        let (mut cell_starts, mut spans) = (Vec::new(), Vec::new());
        for cell in row.children().filter(|cell| matches!(cell.name(), "tc" | "sdt")) {
            cell_starts.push(self.builder.blocks.len());
            let merge = cell.child("tcPr").and_then(|properties| properties.child("vMerge"));
            let is_covered = merge.is_some_and(|merge| merge.attribute("val") != Some("restart"));
            spans.push((count(cell.child("tcPr"), "gridSpan").unwrap_or(1), is_covered));
            if !is_excluded(cell) {
                self.container(cell);
            }
        }
        if is_data_row(row, cell_starts.len(), "tbl") {
            self.builder.merge_into_table_row(&cell_starts, |cells| {
                let mut columns =
                    vec![Some(String::new()); count(row.child("trPr"), "gridBefore").unwrap_or(0)];
                for (cell, (span, is_covered)) in cells.into_iter().zip(spans) {
                    columns.push((!is_covered).then_some(cell));
                    columns.extend((1..span).map(|_| Some(String::new())));
                }
                self.row_above.fill(columns)
            });
        }
    }

    fn paragraph(&mut self, paragraph: Node<'a>, text: String, deferred: Vec<Node<'a>>) {
        let kind = if self.in_note { Kind::Footnote } else { self.styles.kind(paragraph) };
        self.builder.marker = self.styles.next_marker(paragraph);
        (self.builder.heading_level, self.builder.list_depth) = self.styles.levels(paragraph);
        push_paragraph(&mut self.builder, kind, &text);
        self.builder.marker = None;
        for element in deferred {
            let outer = self.in_note;
            self.in_note |= element.name() != "txbxContent";
            self.container(element);
            self.in_note = outer;
        }
    }

    /// Collects a paragraph's text, and defers its notes and text boxes until after it.
    fn inline(
        &mut self,
        paragraph: Node<'a>,
        parent: Node<'a>,
        text: &mut String,
        deferred: &mut Vec<Node<'a>>,
    ) {
        for node in parent.children().filter(|node| !is_excluded(*node)) {
            let id = node.attribute("id").unwrap_or_default();
            match node.name() {
                "t" => {
                    let start = text.len();
                    let fonts = self.styles.run_property(paragraph, parent, "rFonts");
                    let font = fonts.and_then(|fonts| fonts.attribute("ascii")).unwrap_or_default();
                    text.extend(node.text().chars().map(|c| drawn(font, c)));
                    match parent.child("rPr").and_then(|run| value(run, "vertAlign")) {
                        Some("superscript") => mark_script(text, start, true),
                        Some("subscript") => mark_script(text, start, false),
                        _ => {}
                    }
                }
                "r" if self.styles.is_hidden(paragraph, node) => {}
                "sym" => {
                    let code = node
                        .attribute("char")
                        .and_then(|code| char::from_u32(u32::from_str_radix(code, 16).ok()?));
                    text.extend(code.map(|code| drawn(node.attribute("font").unwrap_or_default(), code)));
                }
                "oMath" | "oMathPara" => push_formula(text, node),
                "checkBox" => {
                    text.push(check_box(node.child("checked").or(node.child("default")).is_some_and(is_on)))
                }
                "ddList" => {
                    let chosen =
                        value(node, "result").or(value(node, "default")).and_then(|index| index.parse().ok());
                    text.extend(
                        node.find_all("listEntry")
                            .nth(chosen.unwrap_or(0))
                            .and_then(|entry| entry.attribute("val")),
                    );
                }
                "tab" | "ptab" => text.push('\t'),
                "br" | "cr" => text.push(LINE_BREAK),
                "noBreakHyphen" => text.push('-'),
                "footnoteReference" if !self.in_note => deferred.extend(self.footnotes.remove(id)),
                "endnoteReference" if !self.in_note => deferred.extend(self.endnotes.remove(id)),
                "txbxContent" => deferred.push(node),
                _ => self.inline(paragraph, node, text, deferred),
            }
        }
    }
}

/// Whether the mark that ends the paragraph is deleted or hidden, so that the next paragraph continues this one.
fn has_no_mark(paragraph: Node) -> bool {
    let mark = paragraph.child("pPr").and_then(|properties| properties.child("rPr"));
    mark.is_some_and(|mark| {
        ["del", "moveFrom", "vanish"].iter().any(|name| mark.child(name).is_some_and(is_on))
    })
}

fn is_excluded(node: Node) -> bool {
    let has = |properties, name| {
        node.child(properties).and_then(|properties| properties.child(name)).is_some_and(is_on)
    };
    match node.name() {
        // `Fallback` repeats a text box for older programs, and `rt` is a reading aid above a word.
        "pPr" | "bookmarkEnd" | "del" | "moveFrom" | "Fallback" | "rt" => true,
        "tr" => has("trPr", "del"),
        // A field that nobody has filled in shows a prompt.
        "sdt" if has("sdtPr", "showingPlcHdr") => true,
        "sdt" => {
            let part = node.child("sdtPr").and_then(|properties| properties.child("docPartObj"));
            part.and_then(|part| value(part, "docPartGallery")) == Some("Table of Contents")
        }
        _ => false,
    }
}
