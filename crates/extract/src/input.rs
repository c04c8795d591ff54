//! The sentences and units of all the sources, in one numbering.

use std::ops::Range;
use std::sync::OnceLock;

use gistr_sync::parallel;
use gistr_text::{Block, Document, Kind, Span, Structure, WordGroups, count_words, word_groups};

use crate::dependencies::{Dependencies, Transcript};
use crate::terms::Terms;
use crate::{Error, SourceName};

/// The size of the pieces that are kept or dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Granularity {
    /// Words. Those that only make sense together are grouped into one unit.
    Word,
    /// Whole sentences.
    #[default]
    Sentence,
    /// Whole paragraphs.
    Paragraph,
}

/// Information about the task, other than the source text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    /// What the reader wants to know.
    pub query: Option<&'a str>,
    /// What the text is about.
    pub title: Option<&'a str>,
    /// Each source's own title, where it has one.
    pub source_titles: &'a [Option<&'a str>],
    /// Each source's name, or nothing.
    pub source_names: &'a [SourceName],
    /// Reference summaries, which only `oracle`, `cheating` and training look at.
    pub references: &'a [String],
    /// Whether each kept unit is printed under its headings.
    pub shows_headings: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sentence {
    pub source: u32,
    /// Its bytes, including the speaker's name if it opens a turn.
    pub span: Span,
    pub block: u32,
    pub paragraph: u32,
    /// The sentence that is the heading of its section, or `NONE`. For a heading, that is the one a level up.
    pub heading: u32,
    pub kind: Kind,
}

/// Stands for a missing index, where `Option<u32>` would double the size of millions of records.
pub(crate) const NONE: u32 = u32::MAX;

/// Fewer sentences than this are not worth starting a thread for.
pub(crate) const SENTENCES_PER_THREAD: usize = 2000;

/// A piece that is kept or dropped. Units cover all of the text, in order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unit {
    pub span: Span,
    /// The index of its sentence, or of the first sentence if it is a paragraph.
    pub sentence: u32,
    /// Whether it is a speaker's name, which is kept only as a dependency of what the speaker says.
    pub is_speaker: bool,
}

/// Documents cut into units, with what a method may know about them.
pub struct Input<'a> {
    pub(crate) documents: &'a [&'a Document],
    pub(crate) context: Context<'a>,
    pub(crate) granularity: Granularity,
    pub(crate) sentences: Vec<Sentence>,
    pub(crate) units: Vec<Unit>,
    /// The units that methods choose from: all but headings, captions, speakers and the like.
    pub(crate) body: Vec<u32>,
    pub(crate) dependencies: Dependencies,
    pub(crate) shows_headings: bool,
    /// Whether any source is a log, code or the like.
    pub(crate) has_structure: bool,
    terms: OnceLock<Terms>,
}

impl<'a> Input<'a> {
    /// Cuts `documents` into units.
    pub fn new(
        documents: &'a [&'a Document],
        granularity: Granularity,
        context: Context<'a>,
    ) -> Result<Self, Error> {
        if documents.iter().map(|document| document.text().len()).sum::<usize>() >= NONE as usize {
            return Err(Error::TooLarge);
        }
        let sentences = number_sentences(documents);
        let mut input = Self {
            documents,
            context,
            granularity,
            sentences,
            units: Vec::new(),
            body: Vec::new(),
            dependencies: Dependencies::default(),
            shows_headings: context.shows_headings,
            has_structure: documents.iter().any(|document| document.structure().is_some()),
            terms: OnceLock::new(),
        };
        input.set_units(match granularity {
            Granularity::Paragraph => input.paragraph_units(usize::MAX),
            Granularity::Sentence | Granularity::Word => input.sentence_or_word_units(),
        });
        Ok(input)
    }

    /// Splits paragraph units into passages of whole sentences, each of at most `max_words` words unless it
    /// is a single sentence. Other granularities are unchanged.
    #[must_use]
    pub fn in_passages(mut self, max_words: usize) -> Self {
        if self.granularity == Granularity::Paragraph {
            self.set_units(self.paragraph_units(max_words));
        }
        self
    }

    fn set_units(&mut self, (units, links): (Vec<Unit>, Vec<(u32, u32)>)) {
        self.units = units;
        self.dependencies = Dependencies::new(self, links);
        let is_body = |unit: &Unit| !unit.is_speaker && self.kind_of(unit).is_body();
        self.body =
            (0..).zip(&self.units).filter(|(_, unit)| is_body(unit)).map(|(index, _)| index).collect();
    }

    /// Makes each whitespace-separated token a unit, with no grouping of words and no dependencies between
    /// units.
    pub fn from_tokens(documents: &'a [&'a Document]) -> Result<Self, Error> {
        let mut input = Self::new(documents, Granularity::Sentence, Context::default())?;
        let tokens = (0..).zip(&input.sentences).flat_map(|(index, sentence)| {
            let document = input.document_of(sentence);
            document.slice(sentence.span).split_whitespace().map(move |token| {
                let start = token.as_ptr().addr() - document.text().as_ptr().addr();
                Unit { span: Span::new(start..start + token.len()), sentence: index, is_speaker: false }
            })
        });
        (input.units, input.granularity) = (tokens.collect(), Granularity::Word);
        input.dependencies = Dependencies::default();
        input.body = (0..input.units.len() as u32).collect();
        Ok(input)
    }

    /// Each unit's source, bytes and kind. A speaker is part of the turn's first sentence.
    pub fn spans(&self) -> impl Iterator<Item = (usize, Span, Kind)> {
        let by_sentence = self.granularity == Granularity::Sentence;
        self.units.iter().filter(move |unit| !(by_sentence && unit.is_speaker)).map(move |unit| {
            let sentence = self.sentence_of(unit);
            (
                sentence.source as usize,
                if by_sentence { sentence.span } else { unit.span },
                self.kind_of(unit),
            )
        })
    }

    /// Each source that has a structure, with that and its first node's unit. Each of its nodes is one unit.
    pub(crate) fn structures(&self) -> impl Iterator<Item = (usize, &'a Structure, usize)> {
        let first_unit = |source: usize| {
            self.units.partition_point(|unit| (self.sentence_of(unit).source as usize) < source)
        };
        self.documents
            .iter()
            .enumerate()
            .filter_map(move |(source, document)| Some((source, document.structure()?, first_unit(source))))
    }

    pub(crate) fn is_structured(&self, unit: &Unit) -> bool {
        self.has_structure && self.document_of(self.sentence_of(unit)).structure().is_some()
    }

    /// The interned terms. They are computed on first use, since `lead` and `random` do not need them.
    #[inline]
    pub(crate) fn terms(&self) -> &Terms {
        self.terms.get_or_init(|| Terms::new(self))
    }

    pub(crate) fn sentence_of(&self, unit: &Unit) -> &Sentence {
        &self.sentences[unit.sentence as usize]
    }

    /// A paragraph that opens with a label or an image is still prose.
    pub(crate) fn kind_of(&self, unit: &Unit) -> Kind {
        let sentence = self.sentence_of(unit);
        let is_longer = self.granularity == Granularity::Paragraph && unit.span.end > sentence.span.end;
        if is_longer { self.block_of(sentence).kind } else { sentence.kind }
    }

    /// The units that have a sentence's text, without its speaker's name.
    pub(crate) fn units_of(&self, sentence: u32) -> Range<u32> {
        let end = self.units.partition_point(|unit| unit.sentence <= sentence);
        let start = match self.granularity {
            Granularity::Word => self.units[..end].partition_point(|unit| unit.sentence < sentence),
            _ => end - 1,
        };
        (start + usize::from(self.units[start].is_speaker)) as u32..end as u32
    }

    /// A sentence's text, without its speaker's name.
    #[inline]
    pub(crate) fn speech_of(&self, sentence: &Sentence) -> &'a str {
        self.document_of(sentence).slice(self.span_without_speaker(sentence))
    }

    /// Whether `second` follows `first` with no blank line between them.
    pub(crate) fn are_on_adjacent_lines(&self, first: &Sentence, second: &Sentence) -> bool {
        let between =
            || self.document_of(first).slice(Span { start: first.span.end, end: second.span.start });
        first.source == second.source
            && ['\n', '\r'].iter().all(|&end| between().matches(end).nth(1).is_none())
    }

    /// The zero-based position of a sentence within its own source.
    pub(crate) fn position_in_source(&self, sentence: usize) -> usize {
        sentence - self.sentences.partition_point(|other| other.source < self.sentences[sentence].source)
    }

    pub(crate) fn document_of(&self, sentence: &Sentence) -> &'a Document {
        self.documents[sentence.source as usize]
    }

    pub(crate) fn block_of(&self, sentence: &Sentence) -> &'a Block {
        &self.document_of(sentence).blocks()[sentence.block as usize]
    }

    pub(crate) fn text_of(&self, unit: &Unit) -> &'a str {
        self.document_of(self.sentence_of(unit)).slice(unit.span)
    }

    /// The span of a sentence without the speaker's name that may open it.
    #[inline]
    pub(crate) fn span_without_speaker(&self, sentence: &Sentence) -> Span {
        match self.block_of(sentence).speaker.filter(|speaker| speaker.start == sentence.span.start) {
            Some(speaker) => {
                let rest = self.document_of(sentence).slice(Span { start: speaker.end, ..sentence.span });
                Span { start: sentence.span.end - rest.trim_start().len() as u32, ..sentence.span }
            }
            None => sentence.span,
        }
    }

    /// The sentences that `unit` is in or made of.
    pub(crate) fn sentence_range(&self, unit: &Unit) -> Range<usize> {
        let first = unit.sentence as usize;
        if self.granularity != Granularity::Paragraph {
            return first..first + 1;
        }
        let paragraph = self.sentences[first].paragraph;
        let is_inside =
            |sentence: &Sentence| sentence.paragraph == paragraph && sentence.span.start < unit.span.end;
        first..first + self.sentences[first..].partition_point(is_inside)
    }

    fn paragraph_units(&self, max_words: usize) -> (Vec<Unit>, Vec<(u32, u32)>) {
        let (mut units, mut words) = (Vec::<Unit>::new(), 0);
        for (index, sentence) in (0..).zip(&self.sentences) {
            let text = self.document_of(sentence).slice(sentence.span);
            let sentence_words = if max_words == usize::MAX { 0 } else { count_words(text) };
            words += sentence_words;
            match units.last_mut() {
                Some(open)
                    if self.sentence_of(open).paragraph == sentence.paragraph && words <= max_words =>
                {
                    open.span.end = sentence.span.end;
                }
                _ => {
                    units.push(Unit { span: sentence.span, sentence: index, is_speaker: false });
                    words = sentence_words;
                }
            }
        }
        (units, Vec::new())
    }

    /// At word level, the groups of each sentence that can be shortened.
    fn word_groups(&self) -> impl Iterator<Item = Option<WordGroups>> {
        // The groups of a long input are not all in memory at once.
        const BATCH: usize = 16 * SENTENCES_PER_THREAD;
        // A sentence takes longer here than in the other stages.
        const PER_THREAD: usize = SENTENCES_PER_THREAD / 8;
        let of_sentence = |sentence: &Sentence| {
            gistr_sync::checkpoint();
            let document = self.document_of(sentence);
            let is_prose = !sentence.kind.is_atomic() && document.structure().is_none();
            is_prose.then(|| word_groups(document, self.span_without_speaker(sentence)))
        };
        let batches = self.sentences.chunks(BATCH).filter(|_| self.granularity == Granularity::Word);
        batches.flat_map(move |batch| {
            parallel::map_indices(batch.len(), PER_THREAD, |at| of_sentence(&batch[at]))
        })
    }

    /// Returns the units, and the links from each to its speaker and to the words that qualify it.
    fn sentence_or_word_units(&self) -> (Vec<Unit>, Vec<(u32, u32)>) {
        let (mut units, mut links, mut speaker) =
            (Vec::with_capacity(self.sentences.len()), Vec::new(), None);
        let (mut source, mut transcript) = (NONE, None);
        let mut all_words = self.word_groups();
        for (index, sentence) in (0..).zip(&self.sentences) {
            gistr_sync::checkpoint();
            let unit = |span| Unit { span, sentence: index, is_speaker: false };
            if std::mem::replace(&mut source, sentence.source) != sentence.source {
                transcript = Transcript::of(self.document_of(sentence));
                speaker = None;
            }
            match self.block_of(sentence) {
                Block { speaker: Some(name), .. } if name.start == sentence.span.start => {
                    speaker = Some(units.len() as u32);
                    units.push(Unit { is_speaker: true, ..unit(*name) });
                }
                Block { speaker: Some(_), .. } => {}
                // In a transcript, a turn goes on through the paragraphs after it.
                Block { kind: Kind::Prose, span, .. }
                    if transcript.as_ref().is_some_and(|transcript| !transcript.is_narration(*span)) => {}
                _ => speaker = None,
            }
            let (speech, first) = (self.span_without_speaker(sentence), units.len() as u32);
            if let Some(words) = all_words.next().flatten() {
                units.extend(words.groups.iter().map(|group| unit(group.span)));
                links.extend(words.links.iter().map(|(word, required)| (first + word, first + required)));
            } else {
                units.push(unit(speech));
            }
            links.extend(
                speaker
                    .into_iter()
                    .flat_map(|speaker| (first..units.len() as u32).map(move |unit| (unit, speaker))),
            );
        }
        (units, links)
    }
}

fn number_sentences(documents: &[&Document]) -> Vec<Sentence> {
    let mut sentences = Vec::with_capacity(documents.iter().map(|document| document.sentences().len()).sum());
    let mut paragraphs = 0;
    for (source, document) in (0..).zip(documents) {
        let (first, mut last_block) = (sentences.len() as u32, NONE);
        for &gistr_text::Sentence { span, block, kind, heading } in document.sentences() {
            let is_new_block = std::mem::replace(&mut last_block, block) != block;
            let opens_source = sentences.len() as u32 == first;
            paragraphs +=
                u32::from(opens_source || is_new_block && !document.blocks()[block as usize].continues);
            let heading = heading.saturating_add(first);
            sentences.push(Sentence { source, span, block, paragraph: paragraphs - 1, heading, kind });
        }
    }
    sentences
}
