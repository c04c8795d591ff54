//! One item of a corpus, whatever format it came in.

use std::path::PathBuf;

use crate::Id;

/// What to summarize, and what to measure the summary against.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// The row's own id, or else its number, from 1.
    pub id: Id,
    /// The texts that get one summary together.
    pub documents: Vec<RowDocument>,
    /// The title of the texts.
    pub title: Option<String>,
    /// The question that the summary should answer.
    pub query: Option<String>,
    /// The code of the texts' language.
    pub lang: Option<String>,
    /// Reference summaries.
    pub summaries: Vec<String>,
    /// Answers to the query that a summary should keep.
    pub answers: Vec<String>,
    /// The texts' sentences, and whether each belongs in the summary.
    pub labelled: Vec<(String, bool)>,
    /// A reference summary that uses only words from the texts.
    pub word_summary: Option<String>,
}

/// One text of a [`Row`].
#[derive(Clone, Debug, PartialEq)]
pub enum RowDocument {
    /// A text that the row itself holds.
    Text {
        /// The text.
        text: String,
        /// The document's own id. An integer too big for 64 bits is the string of its digits.
        id: Option<serde_json::Value>,
        /// The document's own title.
        title: Option<String>,
        /// The source of a Wikipedia article's document: `citations` or `search`.
        corpus: Option<String>,
    },
    /// A file of a folder, not yet read.
    File(PathBuf),
}
