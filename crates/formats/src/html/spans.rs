//! Keeps each cell of a table in its column where other cells span several rows or columns.

use crate::blocks::MAX_REPEATED_BYTES;
use crate::tree::Node;

/// This bounds how far spans can multiply a small page.
const MAX_SPAN: usize = 60;

/// For each column, how many more rows a cell from above covers, and that cell's text.
#[derive(Default)]
pub(super) struct Spans(Vec<(usize, String)>);

impl Spans {
    /// Lays out a row, given the text of each of its `cells`. A cell from a row above is repeated, so that this row can
    /// be read by itself.
    pub fn arrange(&mut self, cells: &[Node], texts: Vec<String>) -> Vec<String> {
        let mut row = Vec::new();
        for (cell, text) in cells.iter().zip(texts) {
            self.fill(&mut row);
            let span = |name| {
                cell.attribute(name).and_then(|span| span.trim().parse().ok()).unwrap_or(1).clamp(1, MAX_SPAN)
            };
            let rows_below = span("rowspan") - 1;
            for text in std::iter::once(text).chain(std::iter::repeat(String::new())).take(span("colspan")) {
                if rows_below > 0 && row.len() < MAX_SPAN {
                    self.0.resize(self.0.len().max(row.len() + 1), Default::default());
                    self.0[row.len()] = (
                        rows_below,
                        if text.len() <= MAX_REPEATED_BYTES { text.clone() } else { String::new() },
                    );
                }
                row.push(text);
            }
        }
        while self.0.iter().skip(row.len()).any(|(rows, _)| *rows > 0) {
            if self.0[row.len()].0 == 0 {
                row.push(String::new());
            }
            self.fill(&mut row);
        }
        row
    }

    fn fill(&mut self, row: &mut Vec<String>) {
        while let Some((rows @ 1.., text)) = self.0.get_mut(row.len()) {
            *rows -= 1;
            row.push(text.clone());
        }
    }
}
