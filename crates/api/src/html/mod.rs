//! Renders a summary beside its sources, as a self-contained report or as part of the server's page.

mod marks;
mod report;
mod sources;
mod summary;

use gistr::{Document, Options, Segment, Summarizer, Summary};

use self::marks::Marks;
pub use self::report::report;
use crate::escape_controls;

/// The style sheet that the report and the server's page share.
pub const STYLE: &str = include_str!("web/reader.css");
/// The JavaScript modules that they share, by file name.
pub const MODULES: [(&str, &str); 3] = [
    ("clipboard.js", include_str!("web/clipboard.js")),
    ("dom.js", include_str!("web/dom.js")),
    ("reader.js", include_str!("web/reader.js")),
];

/// What both panes are rendered from.
struct View<'a> {
    documents: &'a [Document],
    summary: &'a Summary,
    marks: Marks<'a>,
    /// The sentences of all sources, in order.
    sentences: Vec<Segment>,
    /// Whether it has a slider, which needs every mark to be an element of its own.
    has_slider: bool,
}

impl<'a> View<'a> {
    fn new(
        documents: &'a [Document],
        summary: &'a Summary,
        ranking: Option<&'a Summary>,
    ) -> Result<Self, gistr::Error> {
        let sentences = Summarizer::new(Options::default())?.split(documents)?;
        let marks = Marks::new(summary, ranking.unwrap_or(summary));
        Ok(Self { documents, summary, marks, sentences, has_slider: ranking.is_some() })
    }

    fn sentences_of(&self, source: usize) -> &[Segment] {
        let rest = &self.sentences[self.sentences.partition_point(|sentence| sentence.source < source)..];
        &rest[..rest.partition_point(|sentence| sentence.source == source)]
    }

    /// The index of the last sentence of `source` that starts at or before `offset`.
    fn sentence_at(&self, source: usize, offset: usize) -> usize {
        self.sentences_of(source).partition_point(|sentence| sentence.start <= offset).saturating_sub(1)
    }

    /// Whether a source is a log, code or data, whose lines and indentation matter.
    fn is_structured(&self, source: usize) -> bool {
        ["log", "code", "diff", "json", "csv", "xlsx"].contains(&&*self.summary.sources[source].format)
    }
}

/// Renders the summary, and the sources with what was kept highlighted.
pub fn panes(documents: &[Document], summary: &Summary) -> Result<String, gistr::Error> {
    let view = View::new(documents, summary, None)?;
    Ok(summary::render(&view) + &sources::render(&view, None))
}

/// The id of the element in a source that starts at `offset`.
fn anchor(source: usize, offset: usize) -> String {
    format!("at-{source}-{offset}")
}

/// The spaces and tabs right before `offset`.
fn indent_before(text: &str, offset: usize) -> &str {
    &text[text[..offset].trim_end_matches([' ', '\t']).len()..offset]
}

/// Whether a sentence of this kind is set in a fixed width.
fn is_fixed_width(kind: &str) -> bool {
    matches!(kind, "code" | "log" | "table_row")
}

fn escape(text: &str) -> String {
    escape_controls(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
