//! Tables in Markdown.

/// The cells of `head` and of each row are parted by bars already.
pub fn table(head: &str, rows: impl IntoIterator<Item = String>) -> String {
    let rows = String::from_iter(rows.into_iter().map(|row| format!("| {row} |\n")));
    format!("| {head} |\n|{}\n{rows}", "---|".repeat(head.split('|').count()))
}
