//! Reads Word documents, with all tracked changes accepted.

use gistr_text::Kind;
use rustc_hash::FxHashMap;

use super::docx_styles::{Styles, index, value};
use super::{Package, is_data_row, push_paragraph};
use crate::blocks::DocumentBuilder;
use crate::clean::{LINE_BREAK, superscript_from};
use crate::tree::Node;
use crate::{Error, Format};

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
        in_note: false,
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
    in_note: bool,
}

impl<'a> Reader<'a> {
    fn container(&mut self, parent: Node<'a>) {
        for node in parent.children().filter(|node| !is_excluded(*node)) {
            match node.name() {
                "p" => self.paragraph(node),
                "tr" if !self.in_note => self.row(node),
                _ => self.container(node),
            }
        }
    }

    fn row(&mut self, row: Node<'a>) {
        let mut cell_starts = Vec::new();
        for cell in row.children().filter(|cell| matches!(cell.name(), "tc" | "sdt")) {
            cell_starts.push(self.builder.blocks.len());
            self.container(cell);
        }
        if is_data_row(row, cell_starts.len(), "tbl") {
            self.builder.merge_into_table_row(&cell_starts);
        }
    }

    fn paragraph(&mut self, paragraph: Node<'a>) {
        let (mut text, mut deferred) = (String::new(), Vec::new());
        self.inline(paragraph, &mut text, &mut deferred);
        let kind = if self.in_note { Kind::Footnote } else { self.styles.kind(paragraph) };
        if let Some(number) = self.styles.next_item(paragraph) {
            self.builder.start_item(number);
        }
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
    fn inline(&mut self, parent: Node<'a>, text: &mut String, deferred: &mut Vec<Node<'a>>) {
        for node in parent.children().filter(|node| !is_excluded(*node)) {
            let id = node.attribute("id").unwrap_or_default();
            match node.name() {
                "t" => {
                    let start = text.len();
                    text.push_str(&node.text());
                    if parent.child("rPr").and_then(|run| value(run, "vertAlign")) == Some("superscript") {
                        superscript_from(text, start);
                    }
                }
                "tab" | "ptab" => text.push('\t'),
                "br" | "cr" => text.push(LINE_BREAK),
                "noBreakHyphen" => text.push('-'),
                "footnoteReference" if !self.in_note => deferred.extend(self.footnotes.remove(id)),
                "endnoteReference" if !self.in_note => deferred.extend(self.endnotes.remove(id)),
                "txbxContent" => deferred.push(node),
                _ => self.inline(node, text, deferred),
            }
        }
    }
}

fn is_excluded(node: Node) -> bool {
    let is_on = |switch: Node| !matches!(switch.attribute("val"), Some("0" | "false" | "off"));
    match node.name() {
        // `Fallback` repeats a text box for older programs, and `rt` is a reading aid above a word.
        "pPr" | "del" | "moveFrom" | "Fallback" | "rt" => true,
        "r" => node.child("rPr").and_then(|properties| properties.child("vanish")).is_some_and(is_on),
        "sdt" => {
            let part = node.child("sdtPr").and_then(|properties| properties.child("docPartObj"));
            part.and_then(|part| value(part, "docPartGallery")) == Some("Table of Contents")
        }
        _ => false,
    }
}
