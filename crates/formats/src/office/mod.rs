//! The formats that are XML in a zip archive: DOCX, ODT, EPUB and PPTX.

mod docx;
mod docx_embedded;
mod docx_styles;
mod epub;
mod odt;
mod package;
mod pptx;
mod symbols;
mod xml;

use gistr_text::Kind;

use crate::blocks::{DocumentBuilder, MAX_REPEATED_BYTES};
use crate::clean::clean_code;
use crate::inline::format_scripts;
use crate::tree::Node;
use crate::{Error, Format};

pub(crate) use package::Package;

pub(crate) fn read(package: &mut Package) -> Result<DocumentBuilder, Error> {
    let mut builder = match package.format {
        Format::Odt => odt::read(package),
        Format::Epub => epub::read(package),
        Format::Pptx => pptx::read(package),
        _ => docx::read(package).map(crate::chat::regroup_transcript),
    }?;
    let is_picture = |name: &String| {
        !name.to_lowercase().contains("thumbnail")
            && [".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".emf"]
                .iter()
                .any(|end| name.ends_with(end))
    };
    if builder.blocks.is_empty() && builder.warnings.is_empty() && package.names().iter().any(is_picture) {
        builder.warnings.push(crate::blocks::ONLY_PICTURES.into());
    }
    Ok(builder)
}

/// Maps a built-in paragraph style of Word or LibreOffice to a kind. A table of contents is [`Kind::Markup`].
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

/// The maximum length of a style's inheritance chain. A damaged file may have a cycle in it.
const MAX_STYLE_ANCESTORS: usize = 16;

fn push_paragraph(builder: &mut DocumentBuilder, kind: Kind, marked: &str) {
    let text = &format_scripts(marked);
    match builder.blocks.last_mut() {
        _ if kind == Kind::Markup => {}
        // A word processor keeps each line of code as a paragraph.
        Some(last) if kind == Kind::Code && last.kind == Kind::Code => {
            let line = clean_code(text);
            if !line.is_empty() {
                last.text.extend(["\n", &line]);
            }
        }
        // A heading keeps its number, though not a bullet.
        _ if kind == Kind::Heading && !text.trim().is_empty() => {
            let number = builder.marker.take().filter(|marker| marker != "- ");
            builder.push(kind, &(number.unwrap_or_default() + text));
        }
        _ => builder.push(kind, text),
    }
}

/// The cells of a table's last row.
#[derive(Default)]
struct RowAbove(Vec<String>);

impl RowAbove {
    /// Returns the next row, in which a cell that is `None` repeats the merged cell above it, so that the row can be read
    /// by itself.
    fn fill(&mut self, cells: impl IntoIterator<Item = Option<String>>) -> Vec<String> {
        let above =
            |column| self.0.get(column).filter(|text: &&String| text.len() <= MAX_REPEATED_BYTES).cloned();
        let cells = cells.into_iter().enumerate().map(|(column, cell)| cell.or_else(|| above(column)));
        self.0 = cells.map(Option::unwrap_or_default).collect();
        self.0.clone()
    }
}

/// A table of one column is a frame around text, and a table around tables is page layout.
fn is_data_row(row: Node, cells: usize, table_name: &str) -> bool {
    cells > 1 && row.find(table_name).is_none()
}
