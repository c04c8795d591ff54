//! The formats that are XML in a zip archive: DOCX, ODT and EPUB.

mod docx;
mod docx_styles;
mod epub;
mod odt;
mod package;
mod xml;

use gistr_text::Kind;

use crate::blocks::Blocks;
use crate::clean::clean_code;
use crate::tree::Node;
use crate::{Error, Format};

pub(crate) use package::Package;

pub(crate) fn read(package: &mut Package) -> Result<Blocks, Error> {
    match package.format {
        Format::Odt => odt::read(package),
        Format::Epub => epub::read(package),
        _ => docx::read(package),
    }
}

/// What the built-in paragraph styles of Word and LibreOffice mean. [`Kind::Markup`] is a table of contents.
fn kind_of_style(name: &str) -> Option<Kind> {
    let name = name.replace("_20_", " ").to_lowercase();
    Some(match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == ' ') {
        "heading" | "title" | "subtitle" => Kind::Heading,
        "caption" | "image caption" | "table caption" => Kind::Caption,
        "bibliography" | "endnote bibliography" => Kind::Reference,
        "code" | "source code" | "preformatted text" | "html preformatted" => Kind::Code,
        "toc" | "toc heading" | "contents" | "contents heading" | "table of figures" => Kind::Markup,
        _ => return None,
    })
}

/// How far a style's line of ancestors is followed. A damaged file may have a loop in it.
const MAX_STYLE_ANCESTORS: usize = 16;

fn push_paragraph(blocks: &mut Blocks, kind: Kind, words: &str) {
    match blocks.list.last_mut() {
        _ if kind == Kind::Markup => {}
        // A word processor keeps each line of code as a paragraph.
        Some(last) if kind == Kind::Code && last.kind == Kind::Code => {
            let line = clean_code(words);
            if !line.is_empty() {
                last.text.extend(["\n", &line]);
            }
        }
        _ => blocks.push(kind, words),
    }
}

/// A table of one column is a frame around text, and a table around tables is page layout.
fn is_data_row(row: Node, cells: usize, table_name: &str) -> bool {
    cells > 1 && row.find(table_name).is_none()
}
