//! Tables of results, in Markdown and for a terminal.

/// Formats a Markdown table. The cells of `header` and of each row must already be separated by ` | `.
pub fn markdown(header: &str, rows: impl IntoIterator<Item = String>) -> String {
    let rows = String::from_iter(rows.into_iter().map(|row| format!("| {row} |\n")));
    format!("| {header} |\n|{}\n{rows}", "---|".repeat(header.split('|').count()))
}

/// Formats `rows` as lines with aligned columns.
pub fn aligned(rows: Vec<Vec<String>>) -> Vec<String> {
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect::<Vec<_>>().join("  ")
    };
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect()
}

pub(crate) fn p_value(p: f64) -> String {
    if p < 0.001 { "<.001".to_owned() } else { format!("{p:.3}") }
}
