//! What a [`Writer`](crate::Writer) returns. It serializes to the JSON that the command prints.

use gistr_extract::Evidence;
use gistr_tokens::ENCODINGS;
use serde::{Deserialize, Serialize};

use super::draft::Line;
use crate::warning::TypedWarnings;
use crate::{Counts, Document, SourceInfo, Span, Warning};

/// A summary in a model's words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Written {
    /// The summary, one sentence per line, without a final newline. The budget applies to this text.
    pub text: String,
    /// The sentences of `text`, each with its evidence in the sources.
    pub sentences: Vec<WrittenSentence>,
    /// The extract that the model read.
    pub extract: Vec<Span>,
    /// The sources, in the order given.
    pub sources: Vec<SourceInfo>,
    /// The size of the sources.
    pub input: Counts,
    /// The size of `text`.
    pub output: Counts,
    /// The name of the method that made the extract.
    pub method: String,
    /// The name of the model that wrote the text.
    pub model: String,
    /// With a query, the calibrated probability that the input answers it, from 0 to 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relevance: Option<f32>,
    /// What a user should know, such as why the text is empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub(crate) typed_warnings: TypedWarnings,
}

impl Written {
    /// Returns [`Self::warnings`], each with its kind and the options that it names.
    pub fn typed_warnings(&self) -> Vec<Warning> {
        self.typed_warnings.for_strings(&self.warnings)
    }
}

/// One sentence that a model wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WrittenSentence {
    /// The text of the sentence.
    pub text: String,
    /// Up to three source sentences that have most of its words, best first.
    pub support: Vec<SupportingSpan>,
    /// Its names and numbers that no source has, in order.
    pub unsupported: Vec<Unsupported>,
    /// Whether it was cut short, because no whole sentence fitted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

impl WrittenSentence {
    pub(super) fn with_evidence(
        text: &str,
        line: &Line,
        evidence: &Evidence<'_>,
        documents: &[Document],
    ) -> Self {
        let text = &text[line.range.clone()];
        let found = evidence.support(text, &|word| ENCODINGS[0].prefers_lower_case(word));
        let support = found.spans.into_iter().map(|(source, span, score)| {
            let Span { text, page, time, .. } = documents[source].span(source, span);
            SupportingSpan {
                source,
                start: span.start as usize,
                end: span.end as usize,
                text,
                score,
                page,
                time,
            }
        });
        let mut unsupported = Vec::new();
        for (kind, ranges) in [("name", found.new_names), ("number", found.new_numbers)] {
            unsupported.extend(ranges.into_iter().map(|range| Unsupported {
                kind: kind.to_owned(),
                start: range.start,
                end: range.end,
                text: text[range].to_owned(),
            }));
        }
        unsupported.sort_by_key(|mention| mention.start);
        Self { text: text.to_owned(), support: support.collect(), unsupported, cut: line.is_cut }
    }
}

/// A source sentence that a written one draws on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SupportingSpan {
    /// An index into [`Written::sources`].
    pub source: usize,
    /// The byte offset at which it starts in [`Document::text`](crate::Document::text).
    pub start: usize,
    /// The byte offset at which it ends, exclusive.
    pub end: usize,
    /// The text from `start` to `end`.
    pub text: String,
    /// The share of the written sentence's words that it has, from 0 to 1. Rare words count for more.
    pub score: f32,
    /// For a PDF, the page on which it starts, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// For subtitles, the time at which it starts, in seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<f64>,
}

/// Something in a written sentence that no source has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unsupported {
    /// `name` or `number`. Later releases may add kinds.
    pub kind: String,
    /// The byte offset at which it starts in [`WrittenSentence::text`].
    pub start: usize,
    /// The byte offset at which it ends, exclusive.
    pub end: usize,
    /// The text from `start` to `end`.
    pub text: String,
}
