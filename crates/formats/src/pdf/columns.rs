//! Puts a page's glyphs in reading order by where they are, since the order of drawing can be anything.

use std::cmp::Reverse;

use super::glyphs::{Drawing, Glyph};
use super::line::{Line, is_right_to_left, quantile};

const MAX_SPLITS: usize = 6;
/// How many likely gutters are tried in one stretch of a page.
const MAX_GUTTERS: usize = 6;
/// Anything narrower, in ems, is a column of a table and not of text.
const MIN_COLUMN_EMS: f32 = 9.0;

/// Glyphs drawn one after another along a line, with no gap as wide as a gutter.
#[derive(Clone, Copy)]
struct Run<'a> {
    glyphs: &'a [Glyph],
    left: f32,
    right: f32,
    baseline: f32,
    size: f32,
}

impl Run<'_> {
    fn is_wide(&self) -> bool {
        self.right - self.left >= MIN_COLUMN_EMS * self.size
    }
}

/// The runs that share a baseline, from left to right.
type Row<'a> = Vec<Run<'a>>;

pub(super) fn lines_in_reading_order(drawing: &Drawing) -> Vec<Line> {
    let rtl_count = drawing.glyphs.iter().filter(|glyph| is_right_to_left(glyph.c)).count();
    let mut columns = Vec::new();
    split(
        without_line_numbers(runs(&drawing.glyphs)),
        rtl_count * 2 > drawing.glyphs.len(),
        MAX_SPLITS,
        &mut columns,
    );
    let mut lines = Vec::new();
    for (column, rows) in columns.iter().enumerate() {
        for row in rows {
            let glyphs: Vec<_> = row.iter().flat_map(|run| run.glyphs).copied().collect();
            lines.extend(Line::from_glyphs(&glyphs, column, &drawing.dots));
        }
    }
    lines
}

/// Removes the numbers that a manuscript or a pleading has in its margin. They count up evenly, and unlike those of a
/// list or a table, they stand beside lines that continue a sentence.
fn without_line_numbers(mut runs: Vec<Run<'_>>) -> Vec<Run<'_>> {
    const MIN_NUMBERS: usize = 3;
    let number = |run: &Run| {
        let digits = run.glyphs.iter().take(8).map(|glyph| glyph.c).collect::<String>();
        digits.trim().parse::<u16>().ok().filter(|_| run.glyphs.len() < 8)
    };
    let text = || runs.iter().filter(|run| number(run).is_none());
    let left = quantile(text().map(|run| run.left), 0.1);
    let right = quantile(text().map(|run| run.right), 0.95);
    let continuing = Vec::from_iter(
        text()
            .filter(|run| run.is_wide() && run.glyphs[0].c.is_lowercase())
            .map(|run| run.baseline)
            .take(500),
    );
    for margin in [f32::MIN..left, right..f32::MAX] {
        let number_in_margin =
            |run: &Run| number(run).filter(|_| margin.contains(&run.left) && margin.contains(&run.right));
        let mut numbers = Vec::from_iter(
            runs.iter().filter_map(|run| Some((run.baseline, run.size, number_in_margin(run)?))),
        );
        numbers.sort_by(|a, b| a.0.total_cmp(&b.0));
        let counts_by = |step: u16| {
            numbers.windows(2).filter(|pair| pair[0].2.checked_add(step) == Some(pair[1].2)).count()
        };
        let is_even = [1, 5, 10]
            .into_iter()
            .any(|step| counts_by(step) + 1 >= MIN_NUMBERS.max(numbers.len().saturating_sub(1)));
        let beside_continuing = numbers
            .iter()
            .filter(|(baseline, size, _)| continuing.iter().any(|line| (line - baseline).abs() < 0.5 * size));
        if is_even && 4 * beside_continuing.count() >= numbers.len() {
            runs.retain(|run| number_in_margin(run).is_none());
        }
    }
    runs
}

fn runs(glyphs: &[Glyph]) -> Vec<Run<'_>> {
    let follows = |a: &Glyph, b: &Glyph| {
        let em = a.size.max(b.size);
        (a.baseline - b.baseline).abs() < 0.55 * em && (-0.9 * em..0.8 * em).contains(&(b.left - a.right))
    };
    let run = |glyphs| {
        let visible = || <[Glyph]>::iter(glyphs).filter(|glyph| !glyph.c.is_whitespace());
        // A drop cap or a superscript must not set the line's font size.
        let sample =
            visible().skip(visible().count() / 2).take(3).max_by(|a, b| a.size.total_cmp(&b.size))?;
        let (left, right) = (visible().next()?.left, visible().next_back()?.right);
        Some(Run { glyphs, left, right, baseline: sample.baseline, size: sample.size })
    };
    glyphs.chunk_by(follows).filter_map(run).collect()
}

fn rows(mut runs: Vec<Run<'_>>) -> Vec<Row<'_>> {
    runs.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    let mut rows: Vec<Row> = Vec::new();
    for run in runs {
        match rows.last_mut() {
            Some(row)
                if run.baseline - row[0].baseline
                    < 0.5 * run.size.max(row[0].size).min(1.5 * run.size.min(row[0].size)) =>
            {
                row.push(run);
            }
            _ => rows.push(vec![run]),
        }
    }
    for row in &mut rows {
        row.sort_by(|a, b| a.left.total_cmp(&b.left));
        // Bold and shadows are faked by drawing the same text twice.
        row.dedup_by(|a, b| {
            (a.left - b.left).abs() < 0.1 * a.size
                && a.glyphs.iter().map(|g| g.c).eq(b.glyphs.iter().map(|g| g.c))
        });
    }
    rows
}

/// Adds the columns of `runs` to `columns`: what is above a gutter, either side of it, then what is below.
fn split<'a>(runs: Vec<Run<'a>>, right_first: bool, splits_left: usize, columns: &mut Vec<Vec<Row<'a>>>) {
    let rows = rows(runs);
    let gutters = if splits_left > 0 { likely_gutters(&rows) } else { Vec::new() };
    let bands = gutters.into_iter().filter_map(|x| Some((x, tallest_band(&rows, x)?)));
    let Some((x, band)) = bands.min_by_key(|(_, band)| Reverse(band.len())) else {
        columns.push(rows);
        return;
    };
    let (left, right) = rows[band.clone()].iter().flatten().partition(|run| run.left < x);
    let (first, second) = if right_first { (right, left) } else { (left, right) };
    for part in [rows[..band.start].concat(), first, second, rows[band.end..].concat()] {
        split(part, right_first, splits_left - 1, columns);
    }
}

/// Returns candidate x positions for a gutter: just left of where many wide runs start, away from the margin.
fn likely_gutters(rows: &[Row]) -> Vec<f32> {
    let margin = rows.iter().map(|row| row[0].left).fold(f32::MAX, f32::min);
    let is_inside = |run: &&Run| run.is_wide() && run.left - margin > MIN_COLUMN_EMS * run.size;
    let mut starts: Vec<_> = rows.iter().flatten().filter(is_inside).map(|run| run.left).collect();
    starts.sort_by(f32::total_cmp);
    let mut clusters: Vec<_> = starts.chunk_by(|a, b| b - a < 1.0).collect();
    clusters.sort_by_key(|cluster| Reverse(cluster.len()));
    clusters.iter().take(MAX_GUTTERS).map(|cluster| cluster[0] - 3.0).collect()
}

/// Finds the longest range of rows that have a gutter at `x` and body text on both sides of it.
fn tallest_band(rows: &[Row], x: f32) -> Option<std::ops::Range<usize>> {
    let crosses = |row: &Row| row.iter().any(|run| run.left < x && run.right > x + 3.0);
    let mut start = 0;
    let stretches = rows.split(crosses).map(|stretch| {
        let range = start + leading_rows(stretch, x)..start + stretch.len();
        start += stretch.len() + 1;
        range
    });
    stretches.filter(|range| has_text_on_both_sides(&rows[range.clone()], x)).max_by_key(|range| range.len())
}

/// Counts the rows at the top, such as author names side by side, that a gap separates from the real columns.
fn leading_rows(rows: &[Row], x: f32) -> usize {
    let is_flush = |row: &Row| row.iter().any(|run| (x..x + 2.0 * run.size).contains(&run.left));
    let first_flush = rows.iter().position(is_flush).filter(|&first| first <= 10).unwrap_or(0);
    let is_after_gap = |&at: &usize| rows[at][0].baseline - rows[at - 1][0].baseline > 2.2 * rows[at][0].size;
    let has_right_side = |&at: &usize| rows[..at].iter().flatten().any(|run| run.left > x);
    (1..=first_flush).rev().find(is_after_gap).filter(has_right_side).unwrap_or(0)
}

fn has_text_on_both_sides(rows: &[Row], x: f32) -> bool {
    // How many rows have anything on a side, and how many a wide run.
    let count_rows = |is_left: bool| {
        let sides = rows.iter().map(|row| row.iter().filter(move |run| (run.left < x) == is_left));
        sides
            .filter(|side| side.clone().next().is_some())
            .fold((0, 0), |(all, wide), mut side| (all + 1, wide + usize::from(side.any(Run::is_wide))))
    };
    let ((left, wide_left), (right, wide_right)) = (count_rows(true), count_rows(false));
    let right_top = rows.iter().position(|row| row.iter().any(|run| run.left >= x));
    let left_bottom = rows.iter().rposition(|row| row[0].left < x);
    let is_text = wide_left >= 3 && wide_left * 5 >= left * 2 && wide_right >= 1 && wide_right * 3 >= right;
    is_text && right_top < left_bottom && wide_left + wide_right >= 6
}
