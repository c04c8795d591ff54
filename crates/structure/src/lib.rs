//! Parses logs, source code, diffs, JSON and tables into a [`Structure`]: a tree of the pieces that can be dropped, each
//! with its worth to a reader who has no query.
//!
//! Every parser takes linear time, and none needs a grammar of a language.

mod code;
mod detect;
mod diff;
mod json;
mod lines;
pub mod log;
mod records;
mod table;
mod workbook;

use gistr_text::Structure;

pub use self::detect::{by_content, by_name};
pub use self::json::MAX_DEPTH;
pub use self::workbook::parse_sheets;

/// A family of formats that one parser reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Logs and the output of commands.
    Log,
    /// Source code and configuration.
    Code,
    /// Unified diffs.
    Diff,
    /// JSON and JSON Lines.
    Json,
    /// CSV and TSV.
    Table,
}

/// What a user should know about how a text was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// It breaks its format's rules, for this reason, and was read as lines.
    Malformed(String),
    /// Its rows are whole articles.
    Articles,
}

/// JSON is nested deeper than [`MAX_DEPTH`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is nested more than {MAX_DEPTH} levels deep")]
pub struct TooDeep;

/// A text and its tree.
pub struct Parsed {
    /// The text that the tree indexes. It is the given one, except that a log or a diff loses its terminal codes.
    pub text: String,
    /// The tree.
    pub structure: Structure,
    /// What a user should know.
    pub notice: Option<Notice>,
}

/// Parses `text`, which must be under 4 GiB. `name` is its file's, or empty.
pub fn parse(text: String, family: Family, name: &str) -> Result<Parsed, TooDeep> {
    let (mut text, mut colours) = (text, Vec::new());
    if family == Family::Log || family == Family::Diff && text.contains('\x1b') {
        (text, colours) = log::as_displayed(text);
    }
    let parsed = match family {
        Family::Log => Ok((log::parse(&text, &colours), None)),
        Family::Code => Ok((code::parse(&text, name), None)),
        Family::Diff => diff::parse(&text).map(|structure| (structure, None)),
        Family::Json => json::parse(&text)?,
        Family::Table => table::parse(&text, name),
    };
    let (mut structure, notice) = parsed.unwrap_or_else(|cause| {
        // JSON with comments still has its indentation.
        let is_indented = family == Family::Json && text.contains("\n ");
        let lines = if is_indented { code::parse(&text, "a.js") } else { log::parse(&text, &colours) };
        (lines, Some(Notice::Malformed(cause)))
    });
    if family != Family::Log && detect::is_generated(name, &text) {
        structure.is_generated = true;
        structure.nodes.iter_mut().for_each(|node| node.prior *= GENERATED);
    }
    Ok(Parsed { text, structure, notice })
}

/// The prior of anything in a lock file, or in a generated or minified one, is at most this.
const GENERATED: f32 = 1e-4;
