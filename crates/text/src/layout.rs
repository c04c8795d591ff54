//! How a text is laid out: its blocks, and where its pages or subtitle cues begin.

use std::ops::Range;

/// The kind of content in a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// Running text.
    Prose,
    /// A title of the text under it.
    Heading,
    /// One item of a list, with its marker.
    ListItem,
    /// One row of a table.
    TableRow,
    /// A code block or a JSON value.
    Code,
    /// What one speaker says, with the speaker's name.
    Turn,
    /// One line of a log.
    Log,
    /// The caption of a figure or table.
    Caption,
    /// A footnote or endnote.
    Footnote,
    /// An entry of a reference list.
    Reference,
    /// Front matter, rules, comments and other text that only serves the layout.
    Markup,
}

impl Kind {
    /// The name that JSON output uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Prose => "prose",
            Self::Heading => "heading",
            Self::ListItem => "list_item",
            Self::TableRow => "table_row",
            Self::Code => "code",
            Self::Turn => "turn",
            Self::Log => "log",
            Self::Caption => "caption",
            Self::Footnote => "footnote",
            Self::Reference => "reference",
            Self::Markup => "markup",
        }
    }

    /// Whether this is body text, which a summary is made from.
    pub fn is_body(self) -> bool {
        !matches!(self, Self::Heading | Self::Caption | Self::Footnote | Self::Reference | Self::Markup)
    }

    /// Whether a block of this kind must be kept or dropped whole, even when a summary selects single words.
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::TableRow | Self::Code | Self::Markup)
    }
}

/// One paragraph, list item, table row or the like, as a file's format marks it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// Its bytes in the text.
    pub range: Range<usize>,
    /// The kind of content. Speakers are detected in [`Kind::Prose`] later, so a parser need not mark turns.
    pub kind: Kind,
    /// A heading's level from 1, or the number of lists that a list item is in. It is 0 where that is not known.
    pub depth: u8,
}

/// Where the blocks of a text come from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// Plain text: blocks are inferred from its lines.
    #[default]
    Plain,
    /// Markdown source.
    Markdown,
    /// Blocks that the file's format marked, in order and without overlap.
    Regions(Vec<Region>),
}

/// A page or a time in the original file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// A page, from 1.
    Page(u32),
    /// Seconds from the start of a recording.
    Time(f64),
}

/// The text from `offset` up to the next anchor is at `place`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Anchor {
    /// A byte offset into the text.
    pub offset: usize,
    /// Where that text is in the original.
    pub place: Place,
}
