//! Sources, and the documents that are read from them.

use std::ops::Range;
use std::path::PathBuf;

use gistr_extract::SourceName;
use gistr_extract::answers::EmbeddingCache;
use gistr_formats::{Format, ReadOptions};
use gistr_message::{Message, message};
use gistr_text::{Language, Place};
use regex::Regex;

use crate::warning::TypedWarnings;
use crate::{Error, SourceInfo, Span, Warning, WarningKind};

/// Something to summarize. Nothing is read until a [`Summarizer`](crate::Summarizer) gets it.
#[derive(Clone, Debug)]
pub struct Source {
    content: Content,
    name: Option<String>,
    id: Option<serde_json::Value>,
    title: Option<String>,
    lang: Option<String>,
}

#[derive(Clone, Debug)]
enum Content {
    Text(String),
    Bytes(Vec<u8>),
    File(PathBuf),
    Url(String),
    Stdin,
}

impl Source {
    fn new(content: Content, name: Option<String>) -> Self {
        Self { content, name, id: None, title: None, lang: None }
    }

    /// Makes a source from a string. It is plain text unless [`Options::input_format`](crate::Options::input_format)
    /// says otherwise.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Content::Text(text.into()), None)
    }

    /// Makes a source from the contents of a file in any supported format.
    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self::new(Content::Bytes(bytes.into()), None)
    }

    /// Makes a source from the path of a file in any supported format.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let name = path.display().to_string();
        Self::new(Content::File(path), Some(name))
    }

    /// Makes a source from an `http` or `https` URL, which is fetched when the source is read.
    pub fn url(url: impl Into<String>) -> Self {
        let url = url.into();
        Self::new(Content::Url(url.clone()), Some(url))
    }

    /// Makes a source that reads the process's standard input.
    pub fn stdin() -> Self {
        Self::new(Content::Stdin, Some("stdin".to_owned()))
    }

    /// Sets the name that results, citations and errors give it. For bytes, its extension hints at the format.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Sets an id of your own, which comes back in [`Summary::sources`](crate::Summary::sources).
    #[must_use]
    pub fn with_id(self, id: impl Into<serde_json::Value>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Sets its own title, which a query is matched against and which comes back with the id.
    #[must_use]
    pub fn with_title(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// Sets its language, which overrides [`Options::lang`](crate::Options::lang).
    #[must_use]
    pub fn with_lang(self, lang: impl Into<String>) -> Self {
        Self { lang: Some(lang.into()), ..self }
    }

    pub(crate) fn read(
        self,
        options: &ReadOptions,
        language: Option<Language>,
        section: Option<&Regex>,
    ) -> Result<Document, Error> {
        let Self { content, name, id, title, lang } = self;
        let label = name.as_deref().unwrap_or("the text");
        let language = lang
            .as_deref()
            .map(str::parse)
            .transpose()
            .map_err(|error| Error::input(label, Message::from_error(error)))?
            .or(language);
        let is_file = !matches!(content, Content::Text(_));
        let decoded = match content {
            Content::Text(text) => gistr_formats::read_string(text, name.as_deref(), options),
            Content::Bytes(bytes) => gistr_formats::read_bytes(bytes, name.as_deref(), options),
            Content::File(path) => gistr_formats::read_file(&path, options),
            #[cfg(not(target_family = "wasm"))]
            Content::Url(url) => gistr_formats::read_url(&url, options),
            #[cfg(target_family = "wasm")]
            Content::Url(url) => {
                return Err(Error::input(url, "this build cannot fetch; give the bytes".into()));
            }
            Content::Stdin => gistr_formats::read_stream(std::io::stdin().lock(), None, options),
        };
        let decoded = decoded.map_err(|error| match error {
            gistr_formats::Error::TooLarge { .. } => Error::too_large(label, error.into()),
            gistr_formats::Error::Binary | gistr_formats::Error::Unsupported { .. } => {
                Error::input(label, error.into()).for_binary()
            }
            _ => Error::input(label, error.into()),
        })?;
        let segmented = match decoded.structure {
            Some(structure) => Ok(gistr_text::Document::from_structure(decoded.text, structure, language)),
            None => gistr_text::Document::new(decoded.text, &decoded.layout, language),
        };
        let mut segmented = segmented
            .map_err(|error| Error::too_large(label, Message::from_error(error)))?
            .with_anchors(decoded.anchors)
            .with_deck(decoded.format == gistr_formats::Format::Pptx);
        let whole = 0..segmented.text().len();
        let parts = section.map_or_else(
            || vec![whole],
            |section| segmented.retain_sections(|title| section.is_match(title)),
        );
        let (mut warnings, mut typed_warnings) = (Vec::new(), TypedWarnings::default());
        for cause in decoded.warnings {
            typed_warnings
                .push(&mut warnings, Warning::new(WarningKind::Reading, message!("{label}: "(cause))));
        }
        Ok(Document {
            segmented,
            embeddings: EmbeddingCache::default(),
            parts,
            format: decoded.format,
            is_file,
            name,
            id,
            own_title: decoded.title,
            title,
            warnings,
            typed_warnings,
        })
    }
}

/// A source that has been read and split into sentences.
#[derive(Clone, Debug)]
pub struct Document {
    pub(crate) segmented: gistr_text::Document,
    pub(crate) embeddings: EmbeddingCache,
    /// The ranges of the text that `section` left.
    parts: Vec<Range<usize>>,
    format: Format,
    is_file: bool,
    name: Option<String>,
    id: Option<serde_json::Value>,
    pub(crate) title: Option<String>,
    /// The title or subject that the file gives itself.
    own_title: Option<String>,
    warnings: Vec<String>,
    typed_warnings: TypedWarnings,
}

impl Document {
    /// Returns the text that span offsets index. For UTF-8 text, Markdown, code and data it is the source, byte for byte.
    /// A log has lost its colour codes and the progress lines that were overwritten.
    pub fn text(&self) -> &str {
        self.segmented.text()
    }

    /// Returns the parts of [`Self::text`] that are read: the sections that [`Options::section`](crate::Options::section)
    /// matches, with the headings over them, or else all of it.
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|part| &self.text()[part.clone()])
    }

    /// Returns the warnings from reading the source.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Returns [`Self::warnings`], each with its kind and the options that it names.
    pub fn typed_warnings(&self) -> Vec<Warning> {
        self.typed_warnings.for_strings(&self.warnings)
    }

    /// Other formats' text is made from the file, and has other lines.
    fn has_lines(&self) -> bool {
        matches!(self.format, Format::Text | Format::Markdown)
            || (self.segmented.structure().is_some() && self.format != Format::Xlsx)
    }

    pub(crate) fn cited_as(&self, index: usize) -> SourceName {
        let has_lines = self.is_file && self.has_lines() && self.text().trim_end().contains(['\n', '\r']);
        SourceName { name: self.info(index).name, has_lines }
    }

    /// The page and the time at an offset.
    pub(crate) fn place(&self, offset: usize) -> (Option<u32>, Option<f64>) {
        match self.segmented.place(offset) {
            Some(Place::Page(page)) => (Some(page), None),
            Some(Place::Time(time)) => (None, Some(time)),
            None => (None, None),
        }
    }

    /// A range of this document, which is the source at the index `source`, with no score or rank.
    pub(crate) fn span(&self, source: usize, span: gistr_text::Span) -> Span {
        let Range { start, end } = span.range();
        let (page, time) = self.place(start);
        Span {
            source,
            start,
            end,
            text: self.segmented.slice(span).to_owned(),
            score: 0.0,
            rank: 0,
            relevance: None,
            cut: false,
            page,
            time,
            section: self.segmented.section(start),
            line: self.has_lines().then(|| self.segmented.line(start)),
        }
    }

    /// Describes the source. One without a name is named by its id, its title, or its position, counted from 1.
    pub(crate) fn info(&self, index: usize) -> SourceInfo {
        let id = || self.id.as_ref().map(|id| id.as_str().map_or_else(|| id.to_string(), str::to_owned));
        SourceInfo {
            name: self
                .name
                .clone()
                .or_else(id)
                .or_else(|| self.title.clone())
                .unwrap_or_else(|| (index + 1).to_string()),
            format: self.format.name().to_owned(),
            language: self.segmented.language().code().to_owned(),
            id: self.id.clone(),
            title: self.title.clone().or_else(|| self.own_title.clone()),
        }
    }
}
