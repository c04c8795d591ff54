//! Removes page headers, page footers and page numbers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Page;
use super::chunks::cells_align;
use super::line::Line;
use crate::clean::is_superscript;

/// How many rows at the top, and at the bottom, can be a header or footer.
const MAX_EDGE_ROWS: usize = 3;
/// Small text this near the edge is the date and URL that a browser adds when it prints.
const OUTER_MARGIN_POINTS: f32 = 40.0;

/// The lines of one row in a page's margin.
struct EdgeRow {
    page: usize,
    lines: Vec<usize>,
    /// Its baseline, in steps coarse enough to be equal from page to page.
    level: i32,
    /// Its letters only, so that it matches across pages whatever the page number.
    letters_only: String,
    /// Whether it is clearly a header or footer, even if it does not repeat.
    is_obvious: bool,
    /// Whether it is the outermost row, with white space between it and the text.
    stands_alone: bool,
}

pub(super) fn remove(pages: &mut [Page], body_size: f32) {
    let rows: Vec<_> =
        pages.iter().enumerate().flat_map(|(at, page)| edge_rows(at, page, body_size)).collect();
    let mut repeats: FxHashMap<(i32, &str), usize> = FxHashMap::default();
    for row in &rows {
        *repeats.entry((row.level, &row.letters_only)).or_default() += 1;
    }
    let is_certain = |row: &EdgeRow| row.is_obvious || repeats[&(row.level, row.letters_only.as_str())] > 1;
    // A header that names the section changes too often to repeat, but sits at the same height as the others.
    let mut levels: FxHashMap<i32, usize> = FxHashMap::default();
    for row in rows.iter().filter(|row| is_certain(row)) {
        *levels.entry(row.level).or_default() += 1;
    }
    let is_at_known_level =
        |row: &EdgeRow| levels.get(&row.level).is_some_and(|&count| count > 1 && count * 4 >= pages.len());
    let detected = rows.iter().filter(|row| is_certain(row) || (row.stands_alone && is_at_known_level(row)));
    let to_remove: FxHashSet<_> =
        detected.flat_map(|row| row.lines.iter().map(|&line| (row.page, line))).collect();
    for (at, page) in pages.iter_mut().enumerate() {
        let mut lines = 0..;
        page.lines.retain(|_| lines.next().is_some_and(|line| !to_remove.contains(&(at, line))));
    }
}

/// Finds the rows near the top and bottom that a gap separates from the rest of the page.
fn edge_rows(at: usize, page: &Page, body_size: f32) -> Vec<EdgeRow> {
    let baseline = |line: usize| page.lines[line].baseline;
    let mut order: Vec<_> = (0..page.lines.len()).collect();
    order.sort_by(|&a, &b| baseline(a).total_cmp(&baseline(b)));
    let mut rows: Vec<_> = order.chunk_by(|&a, &b| baseline(b) - baseline(a) < 2.0).collect();
    let mut found = Vec::new();
    for edge in [0.0, page.height] {
        let inset = |row: &[usize]| (baseline(row[0]) - edge).abs() / page.height;
        let has_gap_after = |depth: usize| {
            rows.get(depth + 1)
                .is_none_or(|next| (baseline(next[0]) - baseline(rows[depth][0])).abs() > 1.6 * body_size)
        };
        // "Chapter 3" and a footnote that says "Ibid." repeat too.
        let is_text = |&line: &usize| {
            page.lines[line].size > 1.15 * body_size || page.lines[line].text.starts_with(is_superscript)
        };
        let near_edge = rows
            .iter()
            .take(MAX_EDGE_ROWS)
            .take_while(|row| inset(row) < 0.22 && !row.iter().any(is_text))
            .count();
        let own_number = page.number.to_string();
        let is_own_number = near_edge > 0
            && matches!(rows[0], [line] if {
                let text = &page.lines[*line].text;
                is_page_number(text) && text.contains(&own_number)
            });
        let separated = (0..near_edge).rfind(|&depth| has_gap_after(depth)).map_or(0, |depth| depth + 1);
        let is_small_print = near_edge > 0
            && inset(rows[0]) * page.height < OUTER_MARGIN_POINTS
            && rows[0].iter().all(|&line| page.lines[line].size < 0.9 * body_size);
        let is_marginal = is_own_number || is_small_print;
        let count = separated.max(usize::from(is_marginal));
        for (depth, row) in rows[..count].iter().enumerate() {
            let lines: Vec<&Line> = row.iter().map(|&line| &page.lines[line]).collect();
            let cells: Vec<_> =
                lines.iter().flat_map(|line| &line.cells).map(|(text, ..)| text.as_str()).collect();
            let stands_alone = depth == 0 && (has_gap_after(0) || is_marginal);
            let letters_only: String = letters(&cells.concat()).collect();
            // Rows of a table also differ only in their digits, but there are several of them on one page.
            if !is_marginal
                && page.lines.iter().filter(|line| letters_only.chars().eq(letters(&line.text))).count() > 2
                && !(stands_alone && letters_only.is_empty())
            {
                break;
            }
            let is_tabular =
                |below: &&[usize]| below.iter().any(|&line| cells_align(lines[0], &page.lines[line]));
            let is_in_table =
                cells.len() > 3 || (cells.len() > 1 && rows.get(depth + 1).is_some_and(is_tabular));
            let ends_in_number = [cells[0], cells[cells.len() - 1]].into_iter().any(is_page_number);

            found.push(EdgeRow {
                page: at,
                lines: row.to_vec(),
                level: (baseline(row[0]) / 3.0).round() as i32,
                letters_only,
                is_obvious: stands_alone && (is_small_print || (ends_in_number && !is_in_table)),
                stands_alone,
            });
        }
        rows.reverse();
    }
    found
}

fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| c.is_alphabetic())
}

/// Matches "7", "vii", "- 7 -", "7/12" and "Page 7 of 12".
fn is_page_number(text: &str) -> bool {
    let is_number = |word: &str| {
        word.len() <= 4 && (word.parse::<u32>().is_ok() || word.chars().all(|c| "ivx".contains(c)))
    };
    let words: Vec<_> = text.split([' ', '-', '–', '—', '/', '|']).filter(|word| !word.is_empty()).collect();
    let is_label =
        |word: &str| ["page", "p.", "seite", "página", "pagina"].contains(&word.to_lowercase().as_str());
    match words[usize::from(words.first().is_some_and(|first| is_label(first)))..] {
        [number] => is_number(number),
        [number, total] => is_number(number) && is_number(total),
        [number, of, total] => is_number(number) && of.len() <= 3 && is_number(total),
        _ => false,
    }
}
