//! Classifies each chunk of a column as prose, a heading, a footnote and so on.

use gistr_text::Kind;

use super::chunks::{BodyStyle, Chunk, has_dot_leaders};
use super::line::Line;
use crate::blocks::{is_caption, is_reference_heading};
use crate::clean::{as_list_item, ends_sentence, is_superscript};

const MAX_HEADING_BYTES: usize = 200;

pub(super) fn kinds(chunks: &[Chunk], body: &BodyStyle, page_height: f32) -> Vec<Kind> {
    let mut kinds: Vec<_> = chunks.iter().map(|chunk| kind(chunk, body)).collect();
    mark_figure_labels(chunks, &mut kinds);
    // Footnotes are the small text at the end of a column, from the first footnote marker on.
    let is_small = |chunk: &Chunk| chunk.first().size < 0.95 * body.size;
    let small_from = chunks.iter().rposition(|chunk| !is_small(chunk)).map_or(0, |last| last + 1);
    let is_note = |&at: &usize| {
        let chunk = &chunks[at];
        let is_low = chunk.last().baseline > 0.6 * page_height;
        // A footnote continued from the previous page has no marker, but sits under body text.
        let follows_text =
            at > 0 && at == small_from && kinds[at - 1] == Kind::Prose && chunks[at - 1].lines.len() > 1;
        let is_unmarked_note =
            follows_text && kinds[at] == Kind::Prose && !chunk.first().text.starts_with('[');
        let is_marked = footnote_marker(&chunk.first().text).is_some()
            && (is_low || chunk.first().text.starts_with(is_superscript));
        (is_marked && !chunk.is_table_row) || (is_low && is_unmarked_note)
    };
    if let Some(first) = (small_from..chunks.len()).find(is_note) {
        kinds[first..].fill(Kind::Footnote);
    }
    kinds
}

/// Marks short fragments right above a caption as labels inside its figure.
fn mark_figure_labels(chunks: &[Chunk], kinds: &mut [Kind]) {
    let mut in_figure = false;
    for (chunk, kind) in chunks.iter().zip(kinds).rev() {
        let is_short = |line: &Line| line.right - line.left < 0.6 * (chunk.margins.1 - chunk.margins.0);
        let is_fragment = chunk.lines.iter().all(is_short)
            && !ends_sentence(&chunk.last().text)
            && !chunk.last().text.ends_with(':');
        match kind {
            Kind::Prose if in_figure && is_fragment => *kind = Kind::Markup,
            Kind::Markup => {}
            _ => in_figure = *kind == Kind::Caption,
        }
    }
}

/// The number or sign that a footnote starts with.
pub(super) fn footnote_marker(text: &str) -> Option<&str> {
    let end = text.find(|c: char| !(c.is_ascii_digit() || is_superscript(c) || "*∗†‡§¶".contains(c)))?;
    (end > 0 && text[..end].chars().count() <= 3 && !text[end..].starts_with(['.', ',', ')', '%']))
        .then(|| &text[..end])
}

fn kind(chunk: &Chunk, body: &BodyStyle) -> Kind {
    let (first, last) = (chunk.first(), chunk.last());
    let bytes: usize = chunk.lines.iter().map(|line| line.text.len()).sum();
    if has_dot_leaders(last) {
        Kind::Markup
    } else if is_caption(&first.text) {
        Kind::Caption
    } else if chunk.is_table_row {
        Kind::TableRow
    } else if chunk.lines.iter().all(|line| body.is_code(line)) {
        Kind::Code
    } else if bytes <= MAX_HEADING_BYTES && chunk.lines.len() <= 3 && is_heading(chunk, body) {
        Kind::Heading
    } else if as_list_item(&first.text).is_some() {
        Kind::ListItem
    } else if first.size < 0.8 * body.size
        && bytes < 40
        && !ends_sentence(&last.text)
        && footnote_marker(&first.text).is_none()
        || !chunk.lines.iter().any(|line| line.text.contains(char::is_alphabetic))
    {
        // A label inside a figure, or a piece of a formula.
        Kind::Markup
    } else {
        Kind::Prose
    }
}

fn is_heading(chunk: &Chunk, body: &BodyStyle) -> bool {
    let (first, last) = (chunk.first(), chunk.last());
    let letters = first.text.chars().filter(|c| c.is_alphabetic());
    let is_capitals = letters.clone().count() >= 4 && letters.clone().all(char::is_uppercase);
    let is_bold = chunk.lines.iter().all(|line| body.is_bold(line)) && first.size > 0.85 * body.size;
    let is_large = first.size > 1.12 * body.size;
    let is_sentence = last.text.ends_with(['.', ',', ';', '。']);
    let is_bulleted = as_list_item(&first.text).is_some_and(|item| item.starts_with('-'));
    is_reference_heading(&first.text)
        || (letters.count() >= 2
            && !is_bulleted
            && if is_sentence { is_large && is_bold } else { is_large || is_bold || is_capitals })
}
