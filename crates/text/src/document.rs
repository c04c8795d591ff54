//! A text with its blocks and sentences.

use std::ops::Range;
use std::sync::OnceLock;

use gistr_sync::parallel::{self, BYTES_PER_THREAD};

use crate::{Anchor, Kind, Language, Layout, Place, Structure, Syntax, blocks, detect, outline, sentences};

/// A range of bytes. Offsets are 32 bits wide because a long text has millions of spans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The span over `range`, which lies inside a [`Document`].
    #[inline]
    pub fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    /// The span as a range, for slicing.
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// `range` of `text` without the white space at either end.
    pub(crate) fn trimmed(text: &str, range: Range<usize>) -> Self {
        let rest = text[range.clone()].trim_start();
        let start = range.end - rest.len();
        Self::new(start..start + rest.trim_end().len())
    }

    pub(crate) fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// A stretch of text that no sentence crosses, such as a paragraph, a list item or a line with a deliberate
/// break.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// Its bytes, without white space at either end.
    pub span: Span,
    /// The kind of content in the block.
    pub kind: Kind,
    /// The name that opens a turn, with its colon.
    pub speaker: Option<Span>,
    /// Whether it continues the paragraph of the previous block after a deliberate line break.
    pub continues: bool,
    /// For a heading, its level where the format gives one. For other blocks, how far they are indented or nested.
    pub depth: u8,
}

/// A sentence, with its list marker or speaker. A heading, table row, log line or code block is one sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sentence {
    /// Its bytes, without white space at either end.
    pub span: Span,
    /// The index of its block.
    pub block: u32,
    /// The kind of its block, unless it is an image or a heading inside that block.
    pub kind: Kind,
    /// The index of the heading that it stands under, or `u32::MAX`.
    pub heading: u32,
}

/// The text does not fit 32-bit offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the text is over 4 GiB, the most that one document can hold; split it into several files")]
pub struct TooLarge;

/// A segmented text. Every character but white space and a byte-order mark is in exactly one sentence.
#[derive(Clone, Debug)]
pub struct Document {
    text: String,
    language: Language,
    language_is_certain: bool,
    blocks: Vec<Block>,
    sentences: Vec<Sentence>,
    anchors: Vec<Anchor>,
    structure: Option<Structure>,
    is_deck: bool,
    /// The offset of each line's end.
    line_ends: OnceLock<Vec<u32>>,
}

impl Document {
    /// Segments `text`, detecting its language unless one is given.
    pub fn new(text: String, layout: &Layout, language: Option<Language>) -> Result<Self, TooLarge> {
        u32::try_from(text.len()).map_err(|_| TooLarge)?;
        let (language, language_is_certain) =
            language.map_or_else(|| detect::detect(&text), |given| (given, true));
        let blocks = blocks::find(&text, layout);
        let bytes_per_block = text.len().div_ceil(blocks.len().max(1)).max(1);
        let mut sentences =
            parallel::concat_ranges(blocks.len(), BYTES_PER_THREAD.div_ceil(bytes_per_block), |range| {
                let mut sentences = Vec::with_capacity(range.len().max(range.len() * bytes_per_block / 128));
                for index in range {
                    gistr_sync::checkpoint();

                    sentences::split(&text, &blocks[index], language, index as u32, &mut sentences);
                }
                sentences
            });
        outline::assign(&text, &blocks, &mut sentences);
        Ok(Self::from_parts(text, language, language_is_certain, blocks, sentences))
    }

    fn from_parts(
        text: String,
        language: Language,
        language_is_certain: bool,
        blocks: Vec<Block>,
        sentences: Vec<Sentence>,
    ) -> Self {
        Self {
            text,
            language,
            language_is_certain,
            blocks,
            sentences,
            anchors: Vec::new(),
            structure: None,
            is_deck: false,
            line_ends: OnceLock::new(),
        }
    }

    /// Builds a document of one paragraph from sentences that are already split. None of them may be blank.
    pub fn from_sentences(texts: &[String], language: Language) -> Result<Self, TooLarge> {
        let (text, mut start) = (texts.join(" "), 0);
        u32::try_from(text.len()).map_err(|_| TooLarge)?;
        let sentence = |text: &String| {
            start += text.len() + 1;
            Sentence {
                span: Span::new(start - 1 - text.len()..start - 1),
                block: 0,
                kind: Kind::Prose,
                heading: u32::MAX,
            }
        };
        let sentences = texts.iter().map(sentence).collect();
        let blocks = vec![Block {
            span: Span::new(0..text.len()),
            kind: Kind::Prose,
            speaker: None,
            continues: false,
            depth: 0,
        }];
        Ok(Self::from_parts(text, language, true, blocks, sentences))
    }

    /// Builds a document that has a block and a sentence for each node of `structure`.
    pub fn from_structure(text: String, structure: Structure, language: Option<Language>) -> Self {
        let kind = match structure.syntax {
            Syntax::Log => Kind::Log,
            Syntax::Table => Kind::TableRow,
            _ => Kind::Code,
        };
        let spans = || structure.nodes.iter().map(|node| node.span);
        let blocks =
            spans().map(|span| Block { span, kind, speaker: None, continues: false, depth: 0 }).collect();
        let sentences =
            spans().zip(0..).map(|(span, block)| Sentence { span, block, kind, heading: u32::MAX }).collect();
        Self {
            structure: Some(structure).filter(|structure| !structure.nodes.is_empty()),
            ..Self::from_parts(
                text,
                language.unwrap_or(Language::ENGLISH),
                language.is_some(),
                blocks,
                sentences,
            )
        }
    }

    /// Its tree, if it is not prose. Each node is the sentence of the same index.
    #[inline]
    pub fn structure(&self) -> Option<&Structure> {
        self.structure.as_ref()
    }

    /// Adds the pages or times of the original file, in order of offset.
    #[must_use]
    pub fn with_anchors(self, anchors: Vec<Anchor>) -> Self {
        Self { anchors, ..self }
    }

    /// Says whether it is a deck of slides.
    #[must_use]
    pub fn with_deck(self, is_deck: bool) -> Self {
        Self { is_deck, ..self }
    }

    /// Whether each heading is the title of a slide, without which the slide's lines say little.
    pub fn is_deck(&self) -> bool {
        self.is_deck
    }

    /// The whole text.
    #[inline]
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text of `span`.
    #[inline]
    pub fn slice(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    /// The language given or detected.
    pub fn language(&self) -> Language {
        self.language
    }

    /// False if the text was too short or too mixed for its language to be more than a guess.
    pub fn language_is_certain(&self) -> bool {
        self.language_is_certain
    }

    /// The document's blocks, in order.
    #[inline]
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The document's sentences, in order.
    pub fn sentences(&self) -> &[Sentence] {
        &self.sentences
    }

    /// The titles of the headings over the text at a byte offset, the outermost first. A heading is not over itself.
    pub fn section(&self, offset: usize) -> Vec<String> {
        let at = self.sentences.partition_point(|sentence| sentence.span.end as usize <= offset);
        let parent = |sentence: &&Sentence| self.sentences.get(sentence.heading as usize);
        let above = std::iter::successors(self.sentences.get(at), parent).skip(1);
        let mut titles =
            Vec::from_iter(above.map(|heading| self.title(heading)).filter(|title| !title.is_empty()));
        titles.reverse();
        titles
    }

    /// A heading's words on one line, without its marks.
    pub fn title(&self, heading: &Sentence) -> String {
        outline::title_of(self.slice(heading.span))
    }

    /// Drops every sentence but the sections whose title `is_wanted`, and the headings over those. The text stays whole,
    /// so that offsets still index it. Returns the ranges of the text that are left.
    pub fn retain_sections(&mut self, is_wanted: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
        let mut is_kept: Vec<bool> = Vec::with_capacity(self.sentences.len());
        for sentence in &self.sentences {
            let is_inside = is_kept.get(sentence.heading as usize).is_some_and(|&is_kept| is_kept);
            is_kept.push(is_inside || sentence.kind == Kind::Heading && is_wanted(&self.title(sentence)));
        }
        for (index, sentence) in self.sentences.iter().enumerate().rev() {
            if is_kept[index] && sentence.heading != u32::MAX {
                is_kept[sentence.heading as usize] = true;
            }
        }
        let marked = Vec::from_iter(self.sentences.iter().map(|sentence| sentence.span).zip(&is_kept));
        let runs = marked.chunk_by(|a, b| a.1 == b.1).filter(|run| *run[0].1);
        let ranges = runs.map(|run| run[0].0.start as usize..run[run.len() - 1].0.end as usize).collect();
        // Only prose has headings.
        self.structure = None;
        let mut is_kept = is_kept.into_iter();
        self.sentences.retain(|_| is_kept.next() == Some(true));
        outline::assign(&self.text, &self.blocks, &mut self.sentences);
        ranges
    }

    /// The line that a byte offset is in, from 1.
    pub fn line(&self, offset: usize) -> u32 {
        let ends = self.line_ends.get_or_init(|| {
            let end = if self.text.contains('\n') { b'\n' } else { b'\r' };
            memchr::memchr_iter(end, self.text.as_bytes()).map(|at| at as u32).collect()
        });
        1 + ends.partition_point(|&end| (end as usize) < offset) as u32
    }

    /// The page or time at a byte offset.
    pub fn place(&self, offset: usize) -> Option<Place> {
        let after = self.anchors.partition_point(|anchor| anchor.offset <= offset);
        self.anchors.get(after.saturating_sub(1)).map(|anchor| anchor.place)
    }
}
