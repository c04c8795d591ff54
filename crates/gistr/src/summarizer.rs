//! Options resolved into ready objects, and what can be done with them.

use std::fmt;
use std::ops::ControlFlow;

use gistr_extract::salience::{self, Model};
use gistr_extract::{Budget, Context, CountTokens, Granularity, Input, Settings, Style};
use gistr_formats::ReadOptions;
use gistr_text::{Language, Place, count_words};
use regex::{Regex, RegexBuilder};

use crate::loaded::Loaded;
use crate::progress::Listener;
use crate::{
    Counts, Document, Error, Keyword, MethodInfo, Options, Order, Progress, Request, Segment, Source, Span,
    Summary, methods, tokenizer,
};

/// Summarizes with one set of [`Options`].
pub struct Summarizer {
    options: Options,

    reading: ReadOptions,
    language: Option<Language>,
    pins: Vec<Regex>,
    loaded: Loaded,
    /// With this, a longer paragraph is cut into passages.
    passage_words: Option<usize>,
}

impl fmt::Debug for Summarizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Summarizer").field(&self.options).finish()
    }
}

impl Summarizer {
    /// Checks the options, and loads the tokenizer, model and corpus that they name.
    pub fn new(options: Options) -> Result<Self, Error> {
        Self::with_progress(options, |_| ControlFlow::Continue(()))
    }

    /// As [`Self::new`]. `callback` hears often how far a download or a model is, now and in later calls, on the
    /// thread that made the call. If it breaks, the call ends with [`ErrorKind::Stopped`](crate::ErrorKind::Stopped).
    pub fn with_progress(
        options: Options,
        callback: impl Fn(Progress<'_>) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        options.check_none_is_for_writing()?;
        Self::resolve(options, &Listener::new(callback))
    }

    /// As [`Self::new`], but quick, and it never reads a file or downloads. The model, tokenizer and corpus that
    /// `options` name must be built in, or else in one of `others`. They are shared with that one, and so are its
    /// threads and its callback. A method whose model is not named takes any that `others` have for it.
    ///
    /// ```
    /// # use gistr::{Options, Summarizer};
    /// let at_start = [Summarizer::new(Options::default())?];
    /// let mut asked = Options::default();
    /// asked.tokens = Some(50);
    /// assert!(Summarizer::sharing(asked.clone(), &at_start).is_ok());
    /// asked.tokenizer = Some("some/tokenizer.json".into());
    /// assert!(Summarizer::sharing(asked, &at_start).is_err());
    /// # Ok::<(), gistr::Error>(())
    /// ```
    pub fn sharing(options: Options, others: &[Self]) -> Result<Self, Error> {
        options.check_none_is_for_writing()?;
        let others: Vec<_> = others.iter().map(|other| (&other.options, &other.loaded)).collect();
        Self::assemble(options, |options, _| Loaded::share(options, &others))
    }

    pub(crate) fn resolve(options: Options, listener: &Listener) -> Result<Self, Error> {
        Self::assemble(options, |options, language| Loaded::new(options, language, listener))
    }

    /// Nothing is loaded for options that are wrong.
    fn assemble(
        options: Options,
        load: impl FnOnce(&Options, Option<Language>) -> Result<Loaded, Error>,
    ) -> Result<Self, Error> {
        options.check_budget()?;
        let reading = options.reading()?;
        let language = options.lang.as_deref().map(str::parse).transpose().map_err(Error::usage)?;
        let pin = |pattern: &String| {
            let compiled = RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
            compiled.map_err(|error| {
                Error::usage(format_args!(
                    "--keep is a regular expression, so put \\ before punctuation: {error}"
                ))
            })
        };
        let pins = options.keep.iter().map(pin).collect::<Result<_, _>>()?;
        let loaded = load(&options, language)?;
        Ok(Self { options, reading, language, pins, loaded, passage_words: None })
    }

    /// Ranks passages of at most `words`, or the unit that is asked for.
    #[cfg(feature = "models")]
    pub(crate) fn for_passages(mut self, unit: crate::Unit, words: usize) -> Self {
        (self.options.unit, self.passage_words) = (Some(unit), Some(words));
        self
    }

    #[cfg(feature = "models")]
    pub(crate) fn is_pinned(&self, text: &str) -> bool {
        self.pins.iter().any(|pin| pin.is_match(text))
    }

    /// The method in use.
    pub fn method(&self) -> MethodInfo {
        methods::describe(self.loaded.method)
    }

    /// The tokens of `text`, as a budget counts them.
    pub fn count_tokens(&self, text: &str) -> Result<usize, Error> {
        let counted =
            self.tokenizer().map_or_else(|| tokenizer::default().count(text), |own| own.count(text));
        counted.map_err(|cause| Error::from_extract(gistr_extract::Error::Tokenizer(cause)))
    }

    /// One summary of all of `sources`.
    pub fn summarize(&self, sources: &[Source]) -> Result<Summary, Error> {
        let documents =
            sources.iter().map(|source| self.read(source.clone())).collect::<Result<Vec<_>, _>>()?;
        self.summarize_documents(&documents, &Request::default())
    }

    /// Reads and segments a source.
    pub fn read(&self, source: Source) -> Result<Document, Error> {
        source.read(&self.reading, self.language)
    }

    /// One summary of documents that are already read.
    pub fn summarize_documents(&self, documents: &[Document], request: &Request) -> Result<Summary, Error> {
        let input = self.count_documents(documents)?;
        let budget = self.options.budget(&input, self.tokenizer());
        let (mut summary, method) =
            (self.summarize_within(documents, request, input, budget)?, self.method());
        if !method.uses_query && self.focus(documents, request).0.is_some() {
            let name = method.name;
            summary
                .warnings
                .push(format!("{name} takes no account of --query; `gistr methods` says which do"));
        }
        Ok(summary)
    }

    pub(crate) fn summarize_within(
        &self,
        documents: &[Document],
        request: &Request,
        input: Counts,
        budget: Budget<'_>,
    ) -> Result<Summary, Error> {
        let sources: Vec<_> =
            documents.iter().enumerate().map(|(index, document)| document.info(index)).collect();
        let names: Option<Vec<String>> =
            self.options.cite.then(|| sources.iter().map(|source| source.name.clone()).collect());
        let gap = self.options.gap.as_deref().filter(|mark| !mark.is_empty());
        let style = Style { by_rank: self.options.order == Order::Rank, gap, cite: names.as_deref() };
        let settings = Settings {
            seed: self.options.seed,
            idf: self.loaded.idf.as_deref(),
            model: self.loaded.model.as_deref(),
            pretrained: self.loaded.pretrained.as_deref().map(|model| model as _),
        };
        let extract = self.with_input(documents, self.options.granularity(), request, |input| {
            gistr_extract::select(input, self.loaded.method, &settings, budget, style, &self.pins)
        })?;
        let spans = extract.picks.iter().map(|pick| {
            let (text, page, time) = excerpt(&documents[pick.source], pick.span);
            let (start, end) = (pick.span.start as usize, pick.span.end as usize);
            Span {
                source: pick.source,
                start,
                end,
                text,
                score: pick.score,
                rank: pick.rank,
                cut: pick.is_cut,
                page,
                time,
            }
        });
        Ok(Summary {
            spans: spans.collect(),
            output: self.count([extract.text.as_str()], extract.sentences)?,
            text: extract.text,
            sources,
            input,
            method: self.loaded.method.name.to_owned(),
            warnings: documents
                .iter()
                .flat_map(Document::warnings)
                .cloned()
                .chain(extract.warnings)
                .collect(),
        })
    }

    /// All of the documents' text, as the units that [`Options::unit`] names.
    pub fn split(&self, documents: &[Document]) -> Result<Vec<Segment>, Error> {
        self.with_input(documents, self.options.granularity(), &Request::default(), |input| {
            let segments = input.spans().map(|(source, span, kind)| {
                let (text, page, time) = excerpt(&documents[source], span);
                Segment {
                    source,
                    start: span.start as usize,
                    end: span.end as usize,
                    text,
                    kind: kind.name().to_owned(),
                    page,
                    time,
                }
            });
            Ok(segments.collect())
        })
    }

    /// Up to `count` key phrases, best first, by `auto`'s model.
    pub fn keywords(&self, documents: &[Document], count: usize) -> Result<Vec<Keyword>, Error> {
        if self.loaded.pretrained.is_some() {
            return Err(Error::usage(
                "key phrases take no pretrained model, only a folder that `gistr train salience` made",
            ));
        }
        self.with_input(documents, Granularity::Sentence, &Request::default(), |input| {
            let phrases = salience::keywords(
                input,
                self.loaded.model.as_deref().unwrap_or_else(|| Model::built_in()),
                count,
            );
            Ok(phrases.into_iter().map(|(text, score)| Keyword { text, score }).collect())
        })
    }

    /// The query and the title.
    pub(crate) fn focus<'a>(
        &'a self,
        documents: &'a [Document],
        request: &'a Request,
    ) -> (Option<&'a str>, Option<&'a str>) {
        fn first_given(texts: [&Option<String>; 2]) -> Option<&str> {
            texts.into_iter().flatten().map(String::as_str).find(|text| !text.trim().is_empty())
        }
        let only_title = if let [only] = documents { only.title.as_deref() } else { None };
        (
            first_given([&request.query, &self.options.query]),
            first_given([&request.title, &self.options.title]).or(only_title),
        )
    }

    pub(crate) fn with_input<T>(
        &self,
        documents: &[Document],
        granularity: Granularity,
        request: &Request,
        work: impl FnOnce(&Input<'_>) -> Result<T, gistr_extract::Error>,
    ) -> Result<T, Error> {
        let segmented: Vec<_> = documents.iter().map(|document| &document.segmented).collect();
        let source_titles: Vec<_> = documents.iter().map(|document| document.title.as_deref()).collect();
        let (query, title) = self.focus(documents, request);
        let context =
            Context { query, title, source_titles: &source_titles, references: &request.references };
        Input::new(&segmented, granularity, context)
            .and_then(|input| work(&self.passage_words.into_iter().fold(input, Input::in_passages)))
            .map_err(Error::from_extract)
    }

    pub(crate) fn tokenizer(&self) -> Option<&dyn CountTokens> {
        self.loaded.tokenizer.as_deref()
    }

    pub(crate) fn count_documents(&self, documents: &[Document]) -> Result<Counts, Error> {
        let texts = documents.iter().map(|document| document.text().trim_start_matches('\u{FEFF}'));
        self.count(texts, documents.iter().map(|document| document.segmented.sentences().len()).sum())
    }

    pub(crate) fn count<'a>(
        &self,
        texts: impl IntoIterator<Item = &'a str>,
        sentences: usize,
    ) -> Result<Counts, Error> {
        let mut counts = Counts { sentences, tokens: self.tokenizer().map(|_| 0), ..Counts::default() };
        for text in texts {
            counts.words += count_words(text);
            counts.chars += text.chars().count();
            if let Some(tokens) = &mut counts.tokens {
                *tokens += self.count_tokens(text)?;
            }
        }
        Ok(counts)
    }
}

/// A span's text, page and time.
pub(crate) fn excerpt(document: &Document, span: gistr_text::Span) -> (String, Option<u32>, Option<f64>) {
    let text = document.segmented.slice(span).to_owned();
    match document.segmented.place(span.start as usize) {
        Some(Place::Page(page)) => (text, Some(page), None),
        Some(Place::Time(time)) => (text, None, Some(time)),
        None => (text, None, None),
    }
}
