//! An empty cell draws nothing, so the cells after it would move to the wrong column.

use super::line::Line;

const MIN_COLUMNS: usize = 3;
const MIN_ROWS: usize = 2;

/// Gives the rows under each header an empty cell for every column that they leave out.
pub(super) fn insert(lines: &mut [Line]) {
    let mut at = 0;
    while let Some((header, rest)) = lines[at..].split_first_mut() {
        if !may_be_header(header) {
            at += 1;
            continue;
        }
        let mut baseline = header.baseline;
        let rows = Vec::from_iter(rest.iter().map_while(|row| {
            let step = row.baseline - std::mem::replace(&mut baseline, row.baseline);
            columns_of(row, header).filter(|_| (0.0..3.0 * row.size).contains(&step))
        }));
        let count = if rows.len() >= MIN_ROWS { rows.len() } else { 0 };
        for (row, columns) in rest.iter_mut().zip(rows).take(count) {
            let mut cells =
                Vec::from_iter(header.cells.iter().map(|&(_, left, right)| (String::new(), left, right)));
            columns.into_iter().zip(row.cells.drain(..)).for_each(|(column, cell)| cells[column] = cell);
            row.cells = cells;
        }
        at += 1 + count;
    }
}

/// A row of figures with a label at its side is no header, though it has the most cells.
fn may_be_header(line: &Line) -> bool {
    let is_year = |text: &str| text.parse().is_ok_and(|year: u16| (1900..2100).contains(&year));
    line.cells.len() >= MIN_COLUMNS
        && line.cells.iter().all(|(text, ..)| text.contains(char::is_alphabetic) || is_year(text))
}

/// Returns the column of each of a row's cells, if each is under one cell of the header, and no two are under the same.
fn columns_of(row: &Line, header: &Line) -> Option<Vec<usize>> {
    if row.cells.len() < 2 || row.column != header.column {
        return None;
    }
    let column_of = |&(_, left, right): &(String, f32, f32)| {
        let first = header.cells.partition_point(|cell| cell.2 < left);
        let end = header.cells.partition_point(|cell| cell.1 <= right);
        (end == first + 1).then_some(first)
    };
    let columns: Vec<usize> = row.cells.iter().map(column_of).collect::<Option<_>>()?;
    columns.is_sorted_by(|a, b| a < b).then_some(columns)
}
