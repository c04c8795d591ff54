//! What a [`Writer`](crate::Writer) returns. It serializes to the JSON that the command prints.

use serde::{Deserialize, Serialize};

use crate::{Counts, SourceInfo, Span};

/// A summary in a model's words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Written {
    /// A sentence a line, without a final newline. The budget holds for this.
    pub text: String,
    /// Each of those sentences, with what the sources say for it.
    pub sentences: Vec<WrittenSentence>,
    /// What the model read.
    pub extract: Vec<Span>,
    /// The sources, in the order given.
    pub sources: Vec<SourceInfo>,
    /// The size of the sources.
    pub input: Counts,
    /// The size of `text`.
    pub output: Counts,
    /// The name of the method that made the extract.
    pub method: String,
    /// The model that wrote.
    pub model: String,
    /// What a user should know, such as why the text is empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// One sentence that a model wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WrittenSentence {
    /// The sentence.
    pub text: String,
    /// Up to three source sentences that have most of its words, best first.
    pub support: Vec<Support>,
    /// Its names and numbers that no source has.
    pub unsupported: Vec<String>,
    /// Whether it was cut short, because no whole sentence fitted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

/// A source sentence that a written one draws on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Support {
    /// An index into [`Written::sources`].
    pub source: usize,
    /// Its first byte in [`Document::text`](crate::Document::text).
    pub start: usize,
    /// One past its last byte.
    pub end: usize,
    /// Those bytes.
    pub text: String,
    /// The share of the written sentence's words that it has, from 0 to 1. Rare words count for more.
    pub score: f32,
    /// The page of a PDF where it starts, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// When it starts in subtitles, in seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<f64>,
}
