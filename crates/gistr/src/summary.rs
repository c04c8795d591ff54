//! Results. Each serializes to the JSON that the command prints.

use serde::{Deserialize, Serialize};

/// The parts of some sources that were kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The summary as printed, without a final newline. The budget holds for this.
    pub text: String,
    /// What `text` is made of, in order.
    pub spans: Vec<Span>,
    /// The sources, in the order given.
    pub sources: Vec<SourceInfo>,
    /// The size of the sources.
    pub input: Counts,
    /// The size of `text`.
    pub output: Counts,
    /// The name of the method.
    pub method: String,
    /// What a user should know, such as why the summary is empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// A kept stretch of one source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Span {
    /// An index into [`Summary::sources`].
    pub source: usize,
    /// Its first byte in [`Document::text`](crate::Document::text).
    pub start: usize,
    /// One past its last byte.
    pub end: usize,
    /// Those bytes.
    pub text: String,
    /// The method's score when it was picked. Scales differ between methods.
    pub score: f32,
    /// Its place in the order of picking, from 0, pins first.
    pub rank: usize,
    /// Whether it is part of a unit that was too long for the budget.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    /// The page of a PDF where it starts, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// When it starts in subtitles, in seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<f64>,
}

/// One unit of a source, from [`Summarizer::split`](crate::Summarizer::split).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Segment {
    /// The index of its document.
    pub source: usize,
    /// Its first byte in [`Document::text`](crate::Document::text).
    pub start: usize,
    /// One past its last byte.
    pub end: usize,
    /// Those bytes.
    pub text: String,
    /// `prose`, `heading`, `list_item`, `table_row`, `code`, `turn`, `log`, `caption`, `footnote`,
    /// `reference` or `markup`. Later releases may add kinds.
    pub kind: String,
    /// The page of a PDF where it starts, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// When it starts in subtitles, in seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<f64>,
}

impl Segment {
    /// Its text on one line.
    pub fn line(&self) -> String {
        let mut line = String::new();
        gistr_extract::unwrap_lines(&self.text, &mut line);
        line
    }
}

/// A source, as it was read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourceInfo {
    /// Its path or address; for a string, its id, its title or its number from 1.
    pub name: String,
    /// The format that it was read as.
    pub format: String,
    /// Its language's ISO 639 code.
    pub language: String,
    /// The id that it was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<serde_json::Value>,
    /// The title that it was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

/// The size of a text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// Sentences; for a summary, those that something was kept from.
    pub sentences: usize,
    /// Words.
    pub words: usize,
    /// Unicode scalar values.
    pub chars: usize,
    /// Tokens, if a tokenizer is in use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<usize>,
}

/// A key phrase.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Keyword {
    /// The phrase, as a source has it, on one line.
    pub text: String,
    /// Higher is better.
    pub score: f32,
}
