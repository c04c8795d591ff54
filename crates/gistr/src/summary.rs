//! The result types. Each serializes to the JSON that the command prints.

use serde::{Deserialize, Serialize};

use crate::Warning;
use crate::warning::TypedWarnings;

/// The parts of some sources that were kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The summary as printed, without a final newline. The budget applies to this text, or with
    /// [`Options::each`](crate::Options::each) to the part under each name.
    pub text: String,
    /// The spans that `text` is made of, in order.
    pub spans: Vec<Span>,
    /// The sources, in the order given.
    pub sources: Vec<SourceInfo>,
    /// The size of the sources.
    pub input: Counts,
    /// The size of `text`.
    pub output: Counts,
    /// The name of the method that chose the text.
    pub method: String,
    /// With a query, the calibrated probability that the input answers it, from 0 to 1. The methods `auto`, `quick`,
    /// `rerank`, `embed` and `encoder` always give it, and the others do with a `min_relevance` over 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relevance: Option<f32>,
    /// What a user should know, such as why the summary is empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub(crate) typed_warnings: TypedWarnings,
}

impl Summary {
    /// Returns [`Self::warnings`], each with its kind and the options that it names.
    pub fn typed_warnings(&self) -> Vec<Warning> {
        self.typed_warnings.for_strings(&self.warnings)
    }

    pub(crate) fn warn(&mut self, warning: Warning) {
        self.typed_warnings.push(&mut self.warnings, warning);
    }
}

/// A range of one source that was kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Span {
    /// An index into [`Summary::sources`].
    pub source: usize,
    /// The byte offset at which it starts in [`Document::text`](crate::Document::text).
    pub start: usize,
    /// The byte offset at which it ends, exclusive.
    pub end: usize,
    /// The text from `start` to `end`.
    pub text: String,
    /// The method's score when it was picked. Scales differ between methods.
    pub score: f32,
    /// Its position in the order of selection, from 0. Pinned spans come first.
    pub rank: usize,
    /// With a query, the calibrated probability that its sentence or paragraph answers it, from 0 to 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relevance: Option<f32>,
    /// Whether it is part of a unit that was too long for the budget.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    /// For a PDF, the page on which it starts, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// For subtitles, the time at which it starts, in seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<f64>,
    /// The titles of the headings over it, the outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub section: Vec<String>,
    /// For text, Markdown, logs, code and data, the line on which it starts, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// One unit of a source, from [`Summarizer::split`](crate::Summarizer::split).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Segment {
    /// The index of its document.
    pub source: usize,
    /// The byte offset at which it starts in [`Document::text`](crate::Document::text).
    pub start: usize,
    /// The byte offset at which it ends, exclusive.
    pub end: usize,
    /// The text from `start` to `end`.
    pub text: String,
    /// `prose`, `heading`, `list_item`, `table_row`, `code`, `turn`, `log`, `caption`, `footnote`,
    /// `reference` or `markup`. Later releases may add kinds.
    pub kind: String,
    /// For a PDF, the page on which it starts, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// For subtitles, the time at which it starts, in seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<f64>,
}

impl Segment {
    /// Returns its text on one line.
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
    /// The title that it was given, or else the title or subject in its file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

/// The size of a text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// The number of sentences. For a summary, it counts the source sentences that something was kept from.
    pub sentences: usize,
    /// The number of words.
    pub words: usize,
    /// The number of Unicode scalar values.
    pub chars: usize,
    /// The number of tokens, if a tokenizer is in use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<usize>,
}

/// A key phrase.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Keyword {
    /// The phrase, as a source has it, on one line.
    pub text: String,
    /// Its importance. Higher is better.
    pub score: f32,
}
