//! The summarizer: validated options, and the resources that they name.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use gistr_extract::salience::{self, Model};
use gistr_extract::{Budget, Context, CountTokens, Cutoff, Granularity, Input, Pin, Settings, Style};
use gistr_formats::ReadOptions;
use gistr_message::{Message, message};
use gistr_sync::parallel::with_threads;
use gistr_text::{Language, count_words};
use regex::{Regex, RegexBuilder};

use crate::custom::Custom;
use crate::progress::ProgressCallback;
use crate::resources::Resources;
use crate::{
    Counts, Document, Error, Keyword, MethodInfo, Options, Order, Progress, Request, Segment, Source, Span,
    Summary, Warning, WarningKind, methods, tokenizer,
};

/// Summarizes with one set of [`Options`].
pub struct Summarizer {
    options: Options,
    read_options: ReadOptions,
    language: Option<Language>,
    section: Option<Regex>,
    pins: Vec<Arc<dyn Pin>>,
    preferred: Vec<Arc<dyn Pin>>,
    resources: Resources,
    /// If this is set, a paragraph with more words is split into passages.
    passage_words: Option<usize>,
}

impl fmt::Debug for Summarizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Summarizer").field(&self.options).finish()
    }
}

impl Summarizer {
    /// Checks the options, and loads the tokenizer, model and corpus that they name.
    ///
    /// # Errors
    ///
    /// Fails with [`Usage`](crate::ErrorKind::Usage) if an option is invalid, conflicts with another, or is only for
    /// writing; with [`Model`](crate::ErrorKind::Model) if a model or tokenizer cannot be loaded; and with
    /// [`Input`](crate::ErrorKind::Input) if the `idf` corpus cannot be read.
    pub fn new(options: Options) -> Result<Self, Error> {
        Self::with_progress(options, |_| ControlFlow::Continue(()))
    }

    /// Like [`Self::new`], but reports the progress of downloads and models to `callback`, now and in later calls. The
    /// callback runs on the thread that made the call.
    ///
    /// # Errors
    ///
    /// Fails as [`Self::new`] does. If `callback` returns `Break`, the call in progress fails with
    /// [`Stopped`](crate::ErrorKind::Stopped).
    pub fn with_progress(
        options: Options,
        callback: impl Fn(Progress<'_>) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        options.reject_writer_options()?;
        Self::resolve(options, &ProgressCallback::new(callback))
    }

    /// Like [`Self::new`], but fast, because it never reads a file or downloads. The model, tokenizer and corpus that
    /// `options` name must be built in, or already loaded by one of `others`. They are shared with that summarizer, and
    /// so are its threads and its callback. A method whose model is not named uses any that `others` have for it.
    ///
    /// ```
    /// # use gistr::{Options, Summarizer};
    /// let preloaded = [Summarizer::new(Options::default())?];
    /// let mut requested = Options::default();
    /// requested.tokens = Some(50);
    /// assert!(Summarizer::sharing(requested.clone(), &preloaded).is_ok());
    /// requested.tokenizer = Some("some/tokenizer.json".into());
    /// assert!(Summarizer::sharing(requested, &preloaded).is_err());
    /// # Ok::<(), gistr::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with [`Usage`](crate::ErrorKind::Usage) if an option is invalid, or names something that is not loaded.
    pub fn sharing(options: Options, others: &[Self]) -> Result<Self, Error> {
        options.reject_writer_options()?;
        let others: Vec<_> = others.iter().map(|other| (&other.options, &other.resources)).collect();
        Self::assemble(options, |options, _| Resources::share(options, &others))
    }

    pub(crate) fn resolve(options: Options, progress: &ProgressCallback) -> Result<Self, Error> {
        Self::assemble(options, |options, language| Resources::load(options, language, progress))
    }

    /// Validates `options` before it calls `load`, so that nothing is loaded for invalid ones.
    fn assemble(
        options: Options,
        load: impl FnOnce(&Options, Option<Language>) -> Result<Resources, Error>,
    ) -> Result<Self, Error> {
        options.check_budget()?;
        options.check_custom()?;
        let read_options = options.read_options()?;
        let language = options.lang.as_deref().map(str::parse).transpose();
        let language = language.map_err(|error| Error::usage(Message::from_error(error)))?;
        let compile = |key, builder: &mut RegexBuilder| {
            builder.build().map_err(|error| {
                let (key, cause) = (Message::option(key), Message::from_error(error));
                Error::usage(
                    message!((key) " is a regular expression, so put \\ before punctuation: " (cause)),
                )
            })
        };
        let section = options
            .section
            .as_ref()
            .map(|pattern| compile("section", RegexBuilder::new(pattern).case_insensitive(true)));
        let section = section.transpose()?;
        let pins_of = |key, patterns: &[String]| {
            let pin = |pattern: &String| compile(key, RegexBuilder::new(pattern).multi_line(true).crlf(true));
            patterns
                .iter()
                .map(|pattern| Ok(Arc::new(pin(pattern)?) as Arc<dyn Pin>))
                .collect::<Result<Vec<_>, Error>>()
        };
        let (mut pins, preferred) = (pins_of("keep", &options.keep)?, pins_of("prefer", &options.prefer)?);
        pins.extend(options.pins.iter().map(Custom::shared));
        let resources = load(&options, language)?;
        Ok(Self { options, read_options, language, section, pins, preferred, resources, passage_words: None })
    }

    /// Makes it rank by `unit`, with paragraphs split into passages of at most `words`.
    #[cfg(feature = "models")]
    pub(crate) fn for_passages(mut self, unit: crate::Unit, words: usize) -> Self {
        (self.options.unit, self.passage_words) = (Some(unit), Some(words));
        self
    }

    #[cfg(feature = "models")]
    pub(crate) fn is_pinned(&self, text: &str) -> Result<bool, Error> {
        let mut is_matched = false;
        for pin in &self.pins {
            pin.find(text, &mut |_| is_matched = true)
                .map_err(|cause| Error::new(crate::ErrorKind::Model, cause))?;
        }
        Ok(is_matched)
    }

    /// Runs `work` with this summarizer, or if `request` has a budget, with one that differs only in that.
    pub(crate) fn for_request<T>(
        &self,
        request: &Request,
        work: impl FnOnce(&Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Some(budget) = request.budget else { return work(self) };
        let mut options = self.options.clone();
        options.set_budget(budget);
        options.check_budget()?;
        let resources = self.resources.for_budget(&options);
        work(&self.with(options, resources))
    }

    fn with(&self, options: Options, resources: Resources) -> Self {
        Self {
            options,
            resources,
            read_options: self.read_options.clone(),
            section: self.section.clone(),
            pins: self.pins.clone(),
            preferred: self.preferred.clone(),
            ..*self
        }
    }

    /// Returns one that tells a string's format by its content, and marks what it leaves out of prose.
    pub(crate) fn for_tool_output(&self) -> Self {
        let gap = self.options.gap.clone().or(Some("…".to_owned()));
        let mut own = self.with(Options { gap, each: false, ..self.options.clone() }, self.resources.clone());
        own.read_options.detects_strings = true;
        own
    }

    /// Resolves the budget to absolute limits for an input of this size.
    pub(crate) fn budget(&self, input: &Counts) -> Budget<'_> {
        self.options.budget(input, self.tokenizer())
    }

    /// Returns the options that it was made with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Describes the method in use.
    pub fn method(&self) -> MethodInfo {
        methods::describe(self.resources.method)
    }

    /// Counts the tokens of `text` as a budget does: with this summarizer's tokenizer, or else with `o200k_base`.
    ///
    /// # Errors
    ///
    /// Fails with [`Model`](crate::ErrorKind::Model) if the tokenizer or the token counter fails.
    pub fn count_tokens(&self, text: &str) -> Result<usize, Error> {
        let counted =
            self.tokenizer().map_or_else(|| tokenizer::default().count(text), |counter| counter.count(text));
        counted.map_err(|cause| Error::from_extract(gistr_extract::Error::Tokenizer(cause)))
    }

    /// Reads `sources` and returns one summary of all of them.
    ///
    /// # Errors
    ///
    /// Fails as [`Self::read`] and [`Self::summarize_documents`] do.
    pub fn summarize(&self, sources: &[Source]) -> Result<Summary, Error> {
        let (mut documents, mut skipped) = (Vec::new(), Vec::new());
        for source in sources {
            match self.read(source.clone()) {
                Err(error) if self.options.skip_unreadable => skipped.push(error),
                read => documents.push(read?),
            }
        }
        let mut summary = self.summarize_documents(&documents, &Request::default())?;
        Warning::for_skipped(skipped).into_iter().for_each(|warning| summary.warn(warning));
        Ok(summary)
    }

    /// Reads a source and splits it into sentences.
    ///
    /// # Errors
    ///
    /// Fails with [`Input`](crate::ErrorKind::Input) if the source cannot be read or decoded, and with
    /// [`TooLong`](crate::ErrorKind::TooLong) if it is over [`Options::max_size`].
    pub fn read(&self, source: Source) -> Result<Document, Error> {
        with_threads(self.options.threads, || {
            source.read(&self.read_options, self.language, self.section.as_ref())
        })
    }

    /// Returns one summary of documents that are already read.
    ///
    /// # Errors
    ///
    /// Fails with [`Usage`](crate::ErrorKind::Usage) if the request's budget is invalid, the method lacks a query or
    /// references that it needs, or a scorer returns invalid scores; with [`Budget`](crate::ErrorKind::Budget) if what
    /// `keep` pins does not fit; with [`TooLong`](crate::ErrorKind::TooLong) if the input is too long for the method;
    /// and with [`Model`](crate::ErrorKind::Model) if a model, scorer or tokenizer fails.
    pub fn summarize_documents(&self, documents: &[Document], request: &Request) -> Result<Summary, Error> {
        let mut summary = self.for_request(request, |summarizer| {
            let summarize = |documents, first| {
                let input = summarizer.count_documents(documents)?;
                let stops_at_answer = !summarizer.options.has_budget();
                summarizer.summarize_within(
                    (documents, first),
                    request,
                    input,
                    summarizer.budget(&input),
                    stops_at_answer,
                )
            };
            if !self.options.each || documents.is_empty() {
                return summarize(documents, 0);
            }
            let parts = documents.chunks(1).enumerate().map(|(index, document)| summarize(document, index));
            Ok(crate::each::join(parts.collect::<Result<_, _>>()?))
        })?;
        self.warn_of_empty_section(&mut summary);
        let MethodInfo { name, uses_query, .. } = self.method();
        let has_query = self.query_and_title(documents, request).0.is_some();
        if !has_query && self.options.min_relevance.is_some() {
            let cause = message!([min_relevance] " has no effect without " [query]);
            summary.warn(Warning::new(WarningKind::UnusedOption, cause));
        }
        if !uses_query && has_query && summary.relevance.is_none() {
            let cause = message!("{name} takes no account of " [query] "; `gistr methods` says which do");
            summary.warn(Warning::new(WarningKind::UnusedOption, cause));
        }
        Ok(summary)
    }

    pub(crate) fn warn_of_empty_section(&self, summary: &mut Summary) {
        if let Some(pattern) = self.options.section.as_ref().filter(|_| summary.input.sentences == 0) {
            summary.warn(Warning::new(
                WarningKind::NoMatch,
                message!([section] " '{pattern}' matches no heading"),
            ));
        }
    }

    /// The sources are numbered from `first`.
    pub(crate) fn summarize_within(
        &self,
        (documents, first): (&[Document], usize),
        request: &Request,
        input: Counts,
        budget: Budget<'_>,
        stops_at_answer: bool,
    ) -> Result<Summary, Error> {
        let sources =
            Vec::from_iter(documents.iter().zip(first..).map(|(document, index)| document.info(index)));
        let gap = self.options.gap.as_deref().filter(|mark| !mark.is_empty());
        let style = Style { by_rank: self.options.order == Order::Rank, gap, cite: self.options.cite };
        let caches = Vec::from_iter(documents.iter().map(|document| &document.embeddings));
        let preferred = Vec::from_iter(self.preferred.iter().map(Arc::as_ref));
        let settings = Settings {
            preferred: &preferred,
            cutoff: Cutoff { min_relevance: self.options.min_relevance.unwrap_or(0.0), stops_at_answer },
            caches: &caches,
            seed: self.options.seed,
            idf: self.resources.idf.as_deref(),
            model: self.resources.model.as_deref(),
            pretrained: self.resources.pretrained.as_deref().map(|model| model as _),
            scorer: self.options.scorer.as_ref().map(|scorer| scorer as _),
        };
        let pins = Vec::from_iter(self.pins.iter().map(Arc::as_ref));
        let extract =
            self.with_numbered_input((documents, first), self.options.granularity(), request, |input| {
                gistr_extract::select(input, self.resources.method, &settings, budget, style, &pins)
            })?;
        let spans = extract.picks.iter().map(|pick| Span {
            score: pick.score,
            rank: pick.rank,
            relevance: pick.relevance,
            cut: pick.is_cut,
            ..documents[pick.source].span(first + pick.source, pick.span)
        });
        let mut summary = Summary {
            spans: spans.collect(),
            output: self.count([extract.text.as_str()], extract.sentences)?,
            text: extract.text,
            sources,
            input,
            method: self.resources.method.name.to_owned(),
            relevance: extract.relevance,
            warnings: Vec::new(),
            typed_warnings: Default::default(),
        };
        let warnings = documents.iter().flat_map(Document::typed_warnings);
        let warnings = warnings.chain(self.language_warning(documents));
        for warning in warnings.chain(extract.warnings.into_iter().map(Warning::from_extract)) {
            summary.warn(warning);
        }
        Ok(summary)
    }

    /// An English model gives other languages scores that mean little.
    fn language_warning(&self, documents: &[Document]) -> Option<Warning> {
        const MULTILINGUAL_MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
        let model = self.resources.pretrained.as_ref()?;
        let mut texts = documents.iter().map(|document| &document.segmented);
        let language =
            texts.find(|text| text.language_is_certain() && text.language() != Language::ENGLISH)?.language();
        let cause = message!(
            "the model knows only English, and the text is in the language " (language.code()) "; use " [method]
            " embed with " [model] " {MULTILINGUAL_MODEL}"
        );
        model.is_english_only().then(|| Warning::new(WarningKind::UnsuitedModel, cause))
    }

    /// Splits all of the documents' text into the units that [`Options::unit`] names.
    ///
    /// # Errors
    ///
    /// Fails with [`TooLong`](crate::ErrorKind::TooLong) if the documents together are too long to index.
    pub fn split(&self, documents: &[Document]) -> Result<Vec<Segment>, Error> {
        self.with_input(documents, self.options.granularity(), &Request::default(), |input| {
            let segments = input.spans().map(|(source, span, kind)| {
                let (page, time) = documents[source].place(span.start as usize);
                Segment {
                    source,
                    start: span.start as usize,
                    end: span.end as usize,
                    text: documents[source].segmented.slice(span).to_owned(),
                    kind: kind.name().to_owned(),
                    page,
                    time,
                }
            });
            Ok(segments.collect())
        })
    }

    /// Returns up to `count` key phrases, best first, as scored by the model of the `auto` method.
    ///
    /// # Errors
    ///
    /// Fails with [`Usage`](crate::ErrorKind::Usage) if this summarizer has a scorer or a pretrained model, and
    /// otherwise as [`Self::split`] does.
    pub fn keywords(&self, documents: &[Document], count: usize) -> Result<Vec<Keyword>, Error> {
        if self.options.scorer.is_some() {
            return Err(Error::usage("key phrases take no scorer; leave it out"));
        }
        if self.resources.pretrained.is_some() {
            return Err(Error::usage(
                "key phrases take no pretrained model, only a folder that `gistr train salience` made",
            ));
        }
        self.with_input(documents, Granularity::Sentence, &Request::default(), |input| {
            let phrases = salience::keywords(
                input,
                self.resources.model.as_deref().unwrap_or_else(|| Model::built_in()),
                count,
            );
            Ok(phrases.into_iter().map(|(text, score)| Keyword { text, score }).collect())
        })
    }

    /// Returns the query and the title. The request overrides the options, and a lone document's title is the fallback.
    pub(crate) fn query_and_title<'a>(
        &'a self,
        documents: &'a [Document],
        request: &'a Request,
    ) -> (Option<&'a str>, Option<&'a str>) {
        fn first_non_blank(texts: [&Option<String>; 2]) -> Option<&str> {
            texts.into_iter().flatten().map(String::as_str).find(|text| !text.trim().is_empty())
        }
        let only_title = if let [only] = documents { only.title.as_deref() } else { None };
        (
            first_non_blank([&request.query, &self.options.query]),
            first_non_blank([&request.title, &self.options.title]).or(only_title),
        )
    }

    pub(crate) fn with_input<T>(
        &self,
        documents: &[Document],
        granularity: Granularity,
        request: &Request,
        work: impl FnOnce(&Input<'_>) -> Result<T, gistr_extract::Error>,
    ) -> Result<T, Error> {
        self.with_numbered_input((documents, 0), granularity, request, work)
    }

    fn with_numbered_input<T>(
        &self,
        (documents, first): (&[Document], usize),
        granularity: Granularity,
        request: &Request,
        work: impl FnOnce(&Input<'_>) -> Result<T, gistr_extract::Error>,
    ) -> Result<T, Error> {
        let names =
            Vec::from_iter(documents.iter().zip(first..).map(|(document, index)| document.cited_as(index)));
        let segmented: Vec<_> = documents.iter().map(|document| &document.segmented).collect();
        let source_titles: Vec<_> = documents.iter().map(|document| document.title.as_deref()).collect();
        let (query, title) = self.query_and_title(documents, request);
        let context = Context {
            query,
            title,
            source_titles: &source_titles,
            source_names: &names,
            references: &request.references,
            shows_headings: self.options.headings,
        };
        with_threads(self.options.threads, || {
            let input = Input::new(&segmented, granularity, context)?;
            work(&self.passage_words.into_iter().fold(input, Input::in_passages))
        })
        .map_err(Error::from_extract)
    }

    pub(crate) fn tokenizer(&self) -> Option<&dyn CountTokens> {
        self.resources.tokenizer.as_deref()
    }

    pub(crate) fn count_documents(&self, documents: &[Document]) -> Result<Counts, Error> {
        let texts =
            documents.iter().flat_map(Document::parts).map(|text| text.trim_start_matches('\u{FEFF}'));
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
                *tokens =
                    tokens.saturating_add(with_threads(self.options.threads, || self.count_tokens(text))?);
            }
        }
        Ok(counts)
    }
}
