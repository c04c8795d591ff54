//! Turns chunks into blocks, and joins a paragraph that continues across columns, pages, figures or
//! footnotes.

use gistr_text::{Anchor, Kind, Place};

use super::Page;
use super::chunks::{self, BodyStyle, Chunk, same_size, starts_item};
use super::classify::{self, footnote_marker};
use super::hyphens::Dehyphenator;
use crate::blocks::{ParsedBlock, table_row};
use crate::clean::{as_list_item, ends_sentence, is_superscript, superscript};

const MAX_INDENT: usize = 80;

/// The last paragraph, while the next column may still continue it.
struct OpenParagraph<'a> {
    block: usize,
    chunk: Chunk<'a>,
    page: u32,
    /// Whether a column has ended, or a figure or footnote has intervened, since the paragraph's last line.
    is_interrupted: bool,
}

pub(super) fn join(pages: &[Page], body: &BodyStyle, hyphens: &Dehyphenator) -> Vec<ParsedBlock> {
    let mut blocks: Vec<ParsedBlock> = Vec::new();
    let mut open: Option<OpenParagraph> = None;
    for page in pages {
        let chunks = chunks_of(page, body);
        let notes = chunks.iter().filter(|(_, kind, _)| *kind == Kind::Footnote);
        let markers: Vec<String> = notes
            .filter_map(|(chunk, ..)| footnote_marker(&chunk.first().text))
            .map(to_superscript)
            .take(99)
            .collect();
        for (chunk, kind, starts_column) in chunks {
            let continued = open.as_ref().filter(|open| {
                (open.is_interrupted || starts_column)
                    && page.number <= open.page + 2
                    && kind == Kind::Prose
                    && continues_paragraph(&open.chunk, &chunk)
            });
            let at = continued.map_or(blocks.len(), |open| open.block);
            if at == blocks.len() {
                blocks.push(ParsedBlock::new(kind, String::new(), Vec::new()));
            }
            write(&mut blocks[at], &chunk, page.number, &markers, hyphens);
            match (kind, &mut open) {
                (Kind::Prose | Kind::ListItem, Some(open))
                    if at != open.block && is_figure_label(&chunk, open, starts_column) =>
                {
                    open.is_interrupted = true;
                }
                (Kind::Prose | Kind::ListItem, _) => {
                    open = Some(OpenParagraph { block: at, chunk, page: page.number, is_interrupted: false })
                }
                (Kind::Heading | Kind::Code, _) => open = None,
                (_, Some(open)) => open.is_interrupted = true,
                (_, None) => {}
            }
        }
    }
    blocks.retain(|block| !block.text.is_empty());
    blocks
}

/// The page's chunks, each with its kind and whether it is the first of a column.
fn chunks_of<'a>(page: &'a Page, body: &BodyStyle) -> Vec<(Chunk<'a>, Kind, bool)> {
    let mut all = Vec::new();
    for column in page.lines.chunk_by(|a, b| a.column == b.column) {
        let chunks = chunks::group(column, body);
        let kinds = classify::kinds(&chunks, body, page.height);
        all.extend(
            chunks.into_iter().zip(kinds).enumerate().map(|(at, (chunk, kind))| (chunk, kind, at == 0)),
        );
    }
    all
}

/// Whether `chunk` is loose text in a figure that stands in the middle of the open sentence.
fn is_figure_label(chunk: &Chunk, open: &OpenParagraph, starts_column: bool) -> bool {
    let is_cut_off = !ends_sentence(&open.chunk.last().text) && open.chunk.lines.len() > 1;
    let is_loose = chunk.lines.len() == 1 && !ends_sentence(&chunk.first().text);
    (open.is_interrupted || starts_column)
        && is_cut_off
        && (is_loose || chunk.first().size < 0.95 * open.chunk.last().size)
}

fn continues_paragraph(before: &Chunk, after: &Chunk) -> bool {
    let (last, first) = (before.last(), after.first());
    if !same_size(last.size, first.size) {
        return false;
    }
    let is_finished = ends_sentence(&last.text) || last.text.ends_with(':');
    if first.text.starts_with(char::is_lowercase) && !is_finished {
        return true;
    }
    let is_full = !before.stops_short_of(first) && last.right - last.left > 9.0 * last.size;
    // After a full stop only the layout can tell: a justified line that is full, or an indent that is
    // missing.
    let is_unfinished = !is_finished
        || before.ends_flush()
        || (!before.is_justified && before.lines.len() > 1 && before.is_indented());
    is_full && !after.is_indented() && !starts_item(&first.text) && is_unfinished
}

fn write(block: &mut ParsedBlock, chunk: &Chunk, page: u32, markers: &[String], hyphens: &Dehyphenator) {
    let left_edge = chunk.lines.iter().map(|line| line.left).fold(f32::MAX, f32::min);
    for (number, line) in chunk.lines.iter().enumerate() {
        let is_start = block.text.is_empty();
        let text = match block.kind {
            Kind::Code => {
                let indent = ((line.left - left_edge) / line.pitch.unwrap_or(line.size)).round() as usize;
                format!(
                    "{}{}{}",
                    if is_start { "" } else { "\n" },
                    " ".repeat(indent.min(MAX_INDENT)),
                    line.text
                )
            }
            Kind::TableRow => table_row(line.cells.iter().map(|(text, ..)| text.as_str())),
            Kind::Footnote if is_start => {
                line.text[footnote_marker(&line.text).map_or(0, str::len)..].trim_start().into()
            }
            Kind::ListItem if is_start => {
                without_footnote_markers(&as_list_item(&line.text).unwrap_or_default(), markers)
            }
            _ => without_footnote_markers(&line.text, markers),
        };
        if text.is_empty() {
            continue;
        }
        if block.kind != Kind::Code {
            hyphens.end_line(&mut block.text, &text);
        }
        if number == 0 || is_start {
            block.anchors.push(Anchor { offset: block.text.len(), place: Place::Page(page) });
        }
        block.text.push_str(&text);
    }
}

fn to_superscript(mark: &str) -> String {
    mark.chars().map(|c| superscript(c).unwrap_or(c)).collect()
}

/// Removes superscript numbers that point to a footnote or a source, and keeps exponents.
fn without_footnote_markers(text: &str, markers: &[String]) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(is_superscript) {
        kept.push_str(&rest[..start]);
        let end = rest[start..].find(|c| !is_superscript(c)).map_or(rest.len(), |length| start + length);
        let follows_word = kept.chars().rev().take(3).filter(|c| c.is_alphabetic()).count() == 3;
        let is_mark = kept.ends_with(['.', ',', ';', ':', '?', '!', '”', '’', '"', '。'])
            || (follows_word || kept.ends_with([')', ' ']))
                && markers.iter().any(|mark| *mark == rest[start..end]);
        if !is_mark {
            kept.push_str(&rest[start..end]);
        }
        rest = &rest[end..];
        if is_mark && kept.ends_with(' ') {
            kept.pop();
        }
    }
    kept + rest
}
