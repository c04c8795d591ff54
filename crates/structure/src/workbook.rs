//! Joins the sheets of a workbook into one table, in which a row needs its sheet's name, its titles and its header.

use gistr_text::{Node, Span, Structure, Syntax};

use crate::lines::{NONE, push};
use crate::table::scan_row;
use crate::{Notice, Parsed, records};

/// Titles and headers come with every row, so a long run of them is taken for the sheet's content.
const MAX_HEAD_ROWS: usize = 6;

struct Row<'a> {
    span: Span,
    cells: Vec<&'a str>,
    follows_blank: bool,
}

impl Row<'_> {
    fn filled(&self) -> impl Iterator<Item = &&str> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    fn is_title(&self) -> bool {
        self.filled().count() == 1
    }

    /// Whether it has only names, dates and years, and so no amount.
    fn may_be_header(&self) -> bool {
        let is_amount = |cell: &&str| {
            let digits = cell.trim_matches(['%', '$', '€', '£', '-', '~']);
            let number = digits.trim_end_matches(['K', 'M', 'k', 'm']).parse::<f64>();
            number.is_ok_and(|number| number.fract() != 0.0 || !(1900.0..2100.0).contains(&number))
        };
        !self.is_title() && !self.filled().any(is_amount)
    }
}

/// Parses sheets, each a name and its well-formed CSV. With several, each starts with a line `# name`.
pub fn parse_sheets<'a>(sheets: impl ExactSizeIterator<Item = (&'a str, &'a str)>) -> Parsed {
    let (mut text, mut nodes, is_named) = (String::new(), Vec::new(), sheets.len() > 1);
    for (name, csv) in sheets {
        let mut root = NONE;
        text.extend((!text.is_empty()).then_some('\n'));
        if is_named {
            let (start, position) = (text.len(), nodes.len() as u32);
            text.extend(["# ", name.trim(), "\n"]);
            root = push(&mut nodes, Span::new(start..text.len() - 1), NONE, position, 1.0);
        }
        let rows = rows_of(csv, &mut text);
        let mut rest = &rows[..];
        while !rest.is_empty() {
            let is_name = |cell: &&str| {
                cell.len() <= 40 && !cell.ends_with(['.', '?', '!']) && cell.parse::<f64>().is_err()
            };
            let head = head_length(rest).max(usize::from(rest[0].filled().all(is_name)));
            // A sheet may hold several tables, one under another.
            let starts_table = |&at: &usize| {
                let next = head_length(&rest[at..]);
                rest[at].follows_blank
                    && next > 0
                    && rest.get(at + next).is_some_and(|row| !row.may_be_header())
            };
            let end = (head + 1..rest.len()).find(starts_table).unwrap_or(rest.len());
            add_table(&rest[..head], &rest[head..end], root, &mut nodes);
            rest = &rest[end..];
        }
    }
    let notice = records::are_articles(nodes.iter().skip(1).map(|row| row.span.range().len()));
    let length = nodes.len() as u32;
    let structure =
        Structure { is_generated: false, syntax: Syntax::Table, length, nodes, links: Vec::new() };
    Parsed { text, structure, notice: notice.then_some(Notice::Articles) }
}

/// Appends the rows of `csv` to `text`, without their trailing empty cells, and with one blank line for any run of them.
fn rows_of<'a>(mut csv: &'a str, text: &mut String) -> Vec<Row<'a>> {
    let (mut rows, mut follows_blank) = (Vec::new(), false);
    while !csv.is_empty() {
        let mut cells = Vec::new();
        let length = scan_row(csv, b',', &mut |cell| cells.push(cell)).unwrap_or(csv.len());
        // A line break in a cell mostly wraps a long header.
        let row = csv[..length].trim_end_matches(',').replace("\r\n", " ").replace(['\n', '\r'], " ");
        csv = csv.get(length + 1..).unwrap_or_default();
        if !row.is_empty() {
            text.extend((follows_blank && !rows.is_empty()).then_some('\n'));
            rows.push(Row { span: Span::new(text.len()..text.len() + row.len()), cells, follows_blank });
            text.extend([&row, "\n"]);
        }
        follows_blank = row.is_empty();
    }
    rows
}

/// The number of titles and header rows that `rows` start with, or 0 if there is no header.
fn head_length(rows: &[Row<'_>]) -> usize {
    let rows = &rows[..rows.len().min(MAX_HEAD_ROWS)];
    let titles = rows.iter().take_while(|row| row.is_title()).count();
    if !rows.get(titles).is_some_and(Row::may_be_header) {
        return 0;
    }
    // A header over groups of columns has gaps, which the next row fills.
    let fills_gaps = |pair: &&[Row<'_>]| {
        pair[1].may_be_header()
            && pair[0].cells.iter().zip(&pair[1].cells).any(|(a, b)| a.is_empty() && !b.is_empty())
    };
    titles + 1 + rows[titles..].windows(2).take_while(fills_gaps).count()
}

fn add_table(head: &[Row<'_>], body: &[Row<'_>], mut parent: u32, nodes: &mut Vec<Node>) {
    for row in head {
        let position = nodes.len() as u32;
        // A header says nothing without a row, and each row brings it.
        parent = push(nodes, row.span, parent, position, f32::from(body.is_empty()));
    }
    let keys = head.last().map_or(&[][..], |header| &header.cells);
    let priors = records::priors(body.len(), |row, found| {
        keys.iter().zip(&body[row].cells).for_each(|(key, cell)| found(key, cell));
    });
    for (row, prior) in body.iter().zip(priors) {
        let position = nodes.len() as u32;
        push(nodes, row.span, parent, position, prior);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_header_is_worth_keeping_only_for_the_sake_of_a_row() {
        let sheets =
            [("Fares", "Fares in 2031,\nroute,price\nnorth,4\nsouth,6\n"), ("Empty", "route,price\n")];
        let nodes = super::parse_sheets(sheets.into_iter()).structure.nodes;
        let is_wanted = Vec::from_iter(nodes.iter().map(|node| node.prior > 0.0));
        assert_eq!(is_wanted, [true, false, false, true, true, true, true]);
        assert_eq!([nodes[3].parent, nodes[2].parent], [2, 1]);
    }
}
