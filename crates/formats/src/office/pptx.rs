//! Reads a PowerPoint deck: each slide that is shown, followed by its notes. A slide's number is its page.

use gistr_text::{Anchor, Kind, Place};

use super::epub::resolve;
use super::{Package, RowAbove};
use crate::Error;
use crate::blocks::{DocumentBuilder, ParsedBlock};
use crate::clean::LINE_BREAK;
use crate::inline::{format_scripts, mark_script};
use crate::math::push_formula;
use crate::tree::Node;

const PRESENTATION: &str = "ppt/presentation.xml";

/// A link from one part of the file to another.
struct Relation {
    id: String,
    kind: String,
    path: String,
}

pub(super) fn read(package: &mut Package) -> Result<DocumentBuilder, Error> {
    let (presentation, mut builder) = (package.xml(PRESENTATION)?, DocumentBuilder::default());
    let slides = relations(package, PRESENTATION)?.into_iter().map(|relation| (relation.id, relation.path));
    let mut slides = rustc_hash::FxHashMap::from_iter(slides);
    for (number, entry) in (1..).zip(presentation.root().find_all("sldId")) {
        // Its number and its relation are both called `id`, once their prefixes are gone.
        let Some(path) = entry.attributes("id").find_map(|id| slides.remove(id)) else { continue };
        let first_block = builder.blocks.len();
        read_slide(package, &path, &mut builder)?;
        if first_block > 0 {
            ensure_heading(&mut builder.blocks, first_block, number);
        }
        for block in &mut builder.blocks[first_block..] {
            block.anchors.push(Anchor { offset: 0, place: Place::Page(number) });
        }
    }
    if builder.blocks.is_empty() {
        builder
            .warnings
            .push("its slides have no text; if they are pictures, run OCR on a PDF of them".into());
    }
    if let Some(title) = package.optional_xml("docProps/core.xml")?.root().find("title") {
        builder.set_title(&title.text());
    }
    Ok(builder)
}

/// Puts the number over the slide that starts at `first` if it has no title, or its text would stand under the last slide's.
/// A long title over nothing but a chart is what the slide says, so it becomes the text.
fn ensure_heading(blocks: &mut Vec<ParsedBlock>, first: usize, number: u32) {
    const MIN_STATEMENT_WORDS: usize = 5;
    if let [title] = &mut blocks[first..]
        && title.kind == Kind::Heading
        && gistr_text::count_words(&title.text) >= MIN_STATEMENT_WORDS
    {
        (title.kind, title.depth) = (Kind::Prose, 0);
    }
    if blocks.get(first).is_some_and(|block| block.kind != Kind::Heading) {
        let text = format!("Slide {number}");
        blocks.insert(first, ParsedBlock { depth: 1, ..ParsedBlock::new(Kind::Heading, text, Vec::new()) });
    }
}

fn relations(package: &mut Package, part: &str) -> Result<Vec<Relation>, Error> {
    let (folder, name) = part.rsplit_once('/').unwrap_or_default();
    let list = package.optional_xml(&format!("{folder}/_rels/{name}.rels"))?;
    let relation = |node: Node| {
        let target = node.attribute("Target")?;
        Some(Relation {
            id: node.attribute("Id")?.to_owned(),
            kind: node.attribute("Type")?.rsplit('/').next()?.to_owned(),
            path: resolve(if target.starts_with('/') { "" } else { part }, target),
        })
    };
    Ok(list.root().find_all("Relationship").filter_map(relation).collect())
}

fn read_slide(package: &mut Package, path: &str, builder: &mut DocumentBuilder) -> Result<(), Error> {
    let slide = package.xml(path)?;
    if slide.root().child("sld").is_some_and(|slide| matches!(slide.attribute("show"), Some("0" | "false"))) {
        return Ok(());
    }
    let mut shapes = Vec::new();
    collect_shapes(slide.root(), &mut shapes);
    shapes.sort_by_key(|shape| !matches!(placeholder(*shape), Some("title" | "ctrTitle")));
    for shape in shapes {
        match placeholder(shape) {
            Some("sldNum" | "dt" | "ftr" | "hdr") => {}
            Some("title" | "ctrTitle") => {
                builder.heading_level = 1;
                builder.push(Kind::Heading, &Vec::from_iter(shape.find_all("p").map(text_of)).join(" "));
            }
            _ if shape.name() == "tbl" => push_table(shape, builder),
            role => push_paragraphs(shape, matches!(role, Some("body" | "obj")), builder),
        }
    }
    let mut parts = relations(package, path)?;
    parts.sort_by_key(|part| part.kind == "notesSlide");
    for part in parts.iter().filter(|part| matches!(&*part.kind, "diagramData" | "notesSlide")) {
        let tree = package.optional_xml(&part.path)?;
        if part.kind == "diagramData" {
            push_paragraphs(tree.root(), true, builder);
        }
        let notes = tree.root().find_all("sp").filter(|shape| placeholder(*shape) == Some("body"));
        notes.for_each(|shape| push_paragraphs(shape, false, builder));
    }
    Ok(())
}

fn collect_shapes<'a>(parent: Node<'a>, shapes: &mut Vec<Node<'a>>) {
    for node in parent.children() {
        match node.name() {
            "sp" | "tbl" => shapes.push(node),
            // This repeats a shape for older programs.
            "Fallback" => {}
            _ => collect_shapes(node, shapes),
        }
    }
}

/// Returns the role that the slide's layout gives a shape.
fn placeholder(shape: Node<'_>) -> Option<&str> {
    Some(shape.child("nvSpPr")?.child("nvPr")?.child("ph")?.attribute("type").unwrap_or("obj"))
}

fn push_paragraphs(shape: Node, has_bullets: bool, builder: &mut DocumentBuilder) {
    let mut counters = crate::numbering::Counters::default();
    for paragraph in shape.find_all("p") {
        let (properties, text) = (paragraph.child("pPr"), text_of(paragraph));
        let bullet = |name| properties.and_then(|properties| properties.child(name));
        let level: u8 =
            properties.and_then(|properties| properties.attribute("lvl")?.parse().ok()).unwrap_or(0);
        if let Some(numbering) = bullet("buAutoNum").filter(|_| !text.trim().is_empty()) {
            let start = numbering.attribute("startAt").and_then(|start| start.parse().ok()).unwrap_or(1);
            counters.advance(level.into(), start, None);
            builder.marker = Some(crate::numbering::marker(&counters.label(level.into(), start, "decimal")));
        } else if bullet("buChar").is_some() || has_bullets && bullet("buNone").is_none() {
            builder.marker = Some(crate::numbering::marker(""));
        }
        builder.list_depth = if builder.marker.is_some() { level.saturating_add(1) } else { 0 };
        builder.push(Kind::Prose, &text);
        (builder.marker, builder.list_depth) = (None, 0);
    }
}

fn push_table(table: Node, builder: &mut DocumentBuilder) {
    let mut above = RowAbove::default();
    for row in table.find_all("tr") {
        let (mut cell_starts, mut from_above) = (Vec::new(), Vec::new());
        for cell in row.children().filter(|cell| cell.name() == "tc") {
            cell_starts.push(builder.blocks.len());
            from_above.push(matches!(cell.attribute("vMerge"), Some("1" | "true")));
            push_paragraphs(cell, false, builder);
        }
        builder.merge_into_table_row(&cell_starts, |cells| {
            above.fill(cells.into_iter().zip(from_above).map(|(cell, is)| (!is).then_some(cell)))
        });
    }
}

fn text_of(paragraph: Node) -> String {
    let mut text = String::new();
    for node in paragraph.children() {
        let property = |name| node.child("rPr").and_then(|properties| properties.attribute(name));
        match node.name() {
            "br" => text.push(LINE_BREAK),
            "m" => node.children().for_each(|formula| push_formula(&mut text, formula)),
            "r" | "fld" if property("strike").is_none_or(|strike| strike == "noStrike") => {
                let start = text.len();
                text.extend(node.child("t").map(Node::text));
                match property("baseline").and_then(|raise| raise.chars().next()) {
                    Some('1'..='9') => mark_script(&mut text, start, true),
                    Some('-') => mark_script(&mut text, start, false),
                    _ => {}
                }
            }
            _ => {}
        }
    }
    format_scripts(&text)
}
