//! Groups the lines of one column into paragraphs and other blocks, by spacing, indentation and font.

use rustc_hash::FxHashMap;

use super::Page;
use super::line::{Line, is_right_to_left, quantile};
use crate::blocks::{is_caption, is_reference_heading};
use crate::clean::{as_list_item, ends_sentence, is_superscript};

/// Two lines count as flush if their right edges differ by less than this.
const FLUSH_TOLERANCE_POINTS: f32 = 0.3;

/// The font and line spacing of the document's body text.
pub(super) struct BodyStyle {
    pub size: f32,
    stroke_weight: f32,
    /// The distance from one baseline to the next, in ems.
    leading: f32,
    /// Whether the body text is monospaced, in which case a monospaced line is not a sign of code.
    is_monospaced: bool,
}

impl BodyStyle {
    pub fn measure(pages: &[Page]) -> Self {
        let lines = || pages.iter().flat_map(|page| &page.lines);
        let mut bytes_by_size: FxHashMap<i32, usize> = FxHashMap::default();
        for line in lines() {
            *bytes_by_size.entry((line.size * 10.0).round() as i32).or_default() += line.text.len();
        }
        let size = bytes_by_size
            .into_iter()
            .max_by_key(|&(size, bytes)| (bytes, size))
            .map_or(10.0, |(size, _)| size as f32 / 10.0);
        let body = || lines().filter(|line| same_size(line.size, size));
        let is_monospaced = body().filter(|line| line.pitch.is_some()).count() * 5 > body().count() * 4;
        // Only a line that stops in mid-sentence is sure to have the same paragraph under it.
        let wraps = body().zip(body().skip(1)).filter(|(above, below)| {
            !ends_sentence(&above.text)
                && above.right - above.left > 12.0 * size
                && !below.text.starts_with(char::is_uppercase)
        });
        let steps = wraps
            .map(|(above, below)| (below.baseline - above.baseline) / size)
            .filter(|step| (0.8..3.0).contains(step));
        let leading = Some(quantile(steps, 0.4)).filter(|&leading| leading > 0.0).unwrap_or(1.3);
        let stroke_weight = quantile(
            body().filter(|line| line.pitch.is_none() || is_monospaced).map(|line| line.stroke_weight),
            0.4,
        );
        Self { size, stroke_weight, leading, is_monospaced }
    }

    pub fn is_bold(&self, line: &Line) -> bool {
        line.stroke_weight > 1.22 * self.stroke_weight && !self.is_code(line)
    }

    pub fn is_code(&self, line: &Line) -> bool {
        line.pitch.is_some() && !self.is_monospaced
    }
}

pub(super) fn same_size(a: f32, b: f32) -> bool {
    (a - b).abs() < 0.06 * a.max(b)
}

/// Lines that belong together within a column.
#[derive(Clone, Copy)]
pub(super) struct Chunk<'a> {
    pub lines: &'a [Line],
    pub is_table_row: bool,
    /// The left and right margins of its column.
    pub margins: (f32, f32),
    /// Whether the lines of its column end flush.
    pub is_justified: bool,
}

impl<'a> Chunk<'a> {
    pub fn first(&self) -> &'a Line {
        &self.lines[0]
    }

    pub fn last(&self) -> &'a Line {
        &self.lines[self.lines.len() - 1]
    }

    /// Whether the first word of `next` would have fitted on the last line, which means that the break is
    /// deliberate.
    pub fn stops_short_of(&self, next: &Line) -> bool {
        let last = self.last();
        // A quotation or an abstract has narrower margins of its own.
        let own = self.lines.iter().rev().skip(1).take(4).map(|line| line.right).reduce(f32::max);
        let room = match last.text.starts_with(is_right_to_left) {
            true => last.left - self.margins.0,
            false => own.unwrap_or(self.margins.1) - last.right,
        };
        room > next.first_word_width + 0.8 * last.size
    }

    /// Whether its last line was stretched to the margin, as the last line of a paragraph is not.
    pub fn ends_flush(&self) -> bool {
        self.is_justified && (self.last().right - self.margins.1).abs() < FLUSH_TOLERANCE_POINTS
    }

    pub fn is_indented(&self) -> bool {
        let edge = self.lines.get(1).map_or(self.margins.0, |second| second.left);
        self.first().left - edge > 0.6 * self.first().size && !self.first().text.starts_with(is_right_to_left)
    }
}

pub(super) fn group<'a>(column: &'a [Line], body: &BodyStyle) -> Vec<Chunk<'a>> {
    let margins = (
        quantile(column.iter().map(|line| line.left), 0.1),
        quantile(column.iter().map(|line| line.right), 0.9),
    );
    let is_justified =
        column.iter().filter(|line| (line.right - margins.1).abs() < FLUSH_TOLERANCE_POINTS).count()
            >= 3.max(column.len() / 3);
    let mut chunks: Vec<Chunk> = Vec::new();
    for (at, line) in column.iter().enumerate() {
        let neighbours = [at.wrapping_sub(1), at + 1].into_iter().filter_map(|near| column.get(near));
        let is_table_row = !body.is_code(line) && neighbours.into_iter().any(|near| cells_align(line, near));
        match chunks.last_mut() {
            Some(chunk) if !is_table_row && !chunk.is_table_row && continues(chunk, line, body) => {
                chunk.lines = &column[at - chunk.lines.len()..=at];
            }
            _ => chunks.push(Chunk { lines: &column[at..=at], is_table_row, margins, is_justified }),
        }
    }
    chunks
}

/// Whether two lines look like rows of one table. Justified text has wide gaps too, but they rarely line up.
pub(super) fn cells_align(a: &Line, b: &Line) -> bool {
    let (fewer, more) =
        if a.cells.len() <= b.cells.len() { (&a.cells, &b.cells) } else { (&b.cells, &a.cells) };
    let is_shared = |gap: &[(String, f32, f32)]| {
        let near = more.partition_point(|cell| cell.1 <= gap[0].2 + 0.5 * a.size);
        near > 0
            && more
                .get(near)
                .is_some_and(|next| more[near - 1].2.max(gap[0].2) + 0.5 * a.size < next.1.min(gap[1].1))
    };
    let is_wrapped_prose =
        fewer.len() == 2 && fewer[1].1 - fewer[0].2 < 1.5 * a.size && ends_sentence(&fewer[0].0);
    fewer.len() > 1
        && fewer.len() * 3 > more.len() * 2
        && !is_wrapped_prose
        && (a.baseline - b.baseline).abs() < 4.5 * a.size
        && fewer.windows(2).all(is_shared)
}

/// Whether `line` is the next line of `chunk`. The text is checked too, since layout alone often misleads.
fn continues(chunk: &Chunk, line: &Line, body: &BodyStyle) -> bool {
    let (first, above) = (chunk.first(), chunk.last());
    let step = (line.baseline - above.baseline) / above.size;
    if body.is_code(first) && body.is_code(above) {
        return body.is_code(line) && step < 2.3 * body.leading;
    }
    if !same_size(above.size, line.size) || is_reference_heading(&first.text) || has_dot_leaders(above) {
        return false;
    }
    let is_short = chunk.stops_short_of(line);
    let is_finished = ends_sentence(&above.text) || above.text.ends_with(':');
    let may_end = is_short || is_finished;
    let continues_line = !is_finished && line.text.starts_with(char::is_lowercase);

    let own_leading =
        chunk.lines.get(1).map_or(0.0, |second| (second.baseline - first.baseline) / first.size);
    if step > own_leading.max(body.leading) * 1.15 + 0.05 {
        // A tall formula in a line pushes the lines apart too.
        return continues_line && !is_short && step < 1.5 * body.leading && !body.is_code(line);
    }
    let changes_type = body.is_bold(above) != body.is_bold(line) || (body.is_code(line) && is_short);
    if (changes_type && may_end && !continues_line) || starts_new_block(chunk, line, may_end) {
        return false;
    }
    // The lines of a title are short, and still belong together.
    let is_centred = ((above.left + above.right) - (line.left + line.right)).abs() < line.size
        && above.left > chunk.margins.0 + line.size;
    if !is_finished && (is_centred || above.size > 1.15 * body.size) {
        return true;
    }
    if continues_line {
        let is_stub = is_short && above.right - above.left < 0.5 * (chunk.margins.1 - chunk.margins.0);
        return !is_stub || above.text.ends_with(['-', '\u{2010}']);
    }
    !(is_short || (is_finished && moves_margin(chunk, line)))
}

/// Whether `line` is indented like a new paragraph, or comes back out of a hanging indent.
fn moves_margin(chunk: &Chunk, line: &Line) -> bool {
    let shift = (line.left - chunk.last().left) / line.size;
    if shift.abs() < 0.6 || line.text.starts_with(is_right_to_left) {
        false
    } else if chunk.lines.len() > 1 {
        true
    } else {
        // A second line moves left after an indent, and right under the words of an item.
        shift > 0.0 && !starts_item(&chunk.first().text) && !line.text.starts_with(char::is_lowercase)
    }
}

/// Whether `line` opens with something that starts a block. A number or dash can also fall at the start of
/// a line by chance, so there must be a reason to expect an item.
fn starts_new_block(chunk: &Chunk, line: &Line, after_end: bool) -> bool {
    let is_expected =
        after_end || (starts_item(&chunk.first().text) && line.left < chunk.first().left + line.size);
    line.text.starts_with('•')
        || (is_expected
            && starts_item(&line.text)
            && (!line.text.starts_with('[') || chunk.first().text.starts_with('[')))
        || (after_end
            && (line.text.starts_with(is_superscript) || is_caption(&line.text) && line.text.contains(':')))
}

/// Whether `text` starts with a bullet, a number, or the `[3]` of a reference.
pub(super) fn starts_item(text: &str) -> bool {
    as_list_item(text).is_some()
        || text.starts_with('[') && text.split(' ').next().is_some_and(|label| label.ends_with(']'))
}

/// Whether `line` has the row of dots that marks an entry in a table of contents.
pub(super) fn has_dot_leaders(line: &Line) -> bool {
    (line.text.contains(". . . . .") || line.text.contains("....."))
        && line.text.ends_with(char::is_alphanumeric)
}
