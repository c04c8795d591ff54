//! Options resolved into ready objects, and what can be done with them.

use std::fmt;
use std::path::Path;

use gistr_extract::salience::{self, Model};
use gistr_extract::{Context, CountTokens, Granularity, Idf, Input, Method, Settings, Style};
use gistr_formats::ReadOptions;
use gistr_text::{Language, Place, count_words};
use regex::{Regex, RegexBuilder};

use crate::{
    Counts, Document, Error, ErrorKind, Keyword, MethodInfo, Options, Order, Request, Segment, Source, Span,
    Summary, idf, methods, tokenizer,
};

/// Summarizes with one set of [`Options`].
pub struct Summarizer {
    options: Options,
    method: &'static Method,
    reading: ReadOptions,
    language: Option<Language>,
    pins: Vec<Regex>,
    tokenizer: Option<Box<dyn CountTokens>>,
    idf: Option<Idf>,
    model: Option<Model>,
}

impl fmt::Debug for Summarizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Summarizer").field(&self.options).finish()
    }
}

impl Summarizer {
    /// Checks the options, and loads the tokenizer, model and corpus that they name.
    pub fn new(options: Options) -> Result<Self, Error> {
        options.check_budget()?;
        let method = methods::find(options.method.as_deref().unwrap_or("auto"), options.granularity())?;
        for (option, is_set, owner) in
            [("model", options.model.is_some(), "auto"), ("idf", options.idf.is_some(), "tfidf")]
        {
            if is_set && method.name != owner {
                return Err(Error::usage(format_args!(
                    "--{option} is for the method {owner}, not for {}",
                    method.name
                )));
            }
        }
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
        let tokenizer_name = options.tokenizer.as_deref().or(options.tokens.map(|_| tokenizer::DEFAULT));
        let model = options.model.as_deref().map(|folder| Model::load(Path::new(folder))).transpose();
        Ok(Self {
            model: model.map_err(|error| Error::new(ErrorKind::Model, error))?,
            tokenizer: tokenizer_name.map(tokenizer::load).transpose()?,
            idf: options.idf.as_deref().map(|corpus| idf::load(corpus, language)).transpose()?,
            options,
            method,
            reading,
            language,
            pins,
        })
    }

    /// The method in use.
    pub fn method(&self) -> MethodInfo {
        methods::describe(self.method)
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
        let texts = documents.iter().map(|document| document.text().trim_start_matches('\u{FEFF}'));
        let input = self.count(texts, documents.iter().map(|d| d.segmented.sentences().len()).sum())?;
        let sources: Vec<_> =
            documents.iter().enumerate().map(|(index, document)| document.info(index)).collect();
        let names: Option<Vec<String>> =
            self.options.cite.then(|| sources.iter().map(|source| source.name.clone()).collect());
        let gap = self.options.gap.as_deref().filter(|mark| !mark.is_empty());
        let style = Style { by_rank: self.options.order == Order::Rank, gap, cite: names.as_deref() };
        let settings =
            Settings { seed: self.options.seed, idf: self.idf.as_ref(), model: self.model.as_ref() };
        let budget = self.options.budget(&input, self.tokenizer.as_deref());
        let extract = self.with_input(documents, self.options.granularity(), request, |input| {
            gistr_extract::select(input, self.method, &settings, budget, style, &self.pins)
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
            method: self.method.name.to_owned(),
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
        self.with_input(documents, Granularity::Sentence, &Request::default(), |input| {
            let phrases =
                salience::keywords(input, self.model.as_ref().unwrap_or_else(|| Model::built_in()), count);
            Ok(phrases.into_iter().map(|(text, score)| Keyword { text, score }).collect())
        })
    }

    fn with_input<T>(
        &self,
        documents: &[Document],
        granularity: Granularity,
        request: &Request,
        work: impl FnOnce(&Input<'_>) -> Result<T, gistr_extract::Error>,
    ) -> Result<T, Error> {
        fn first_given(texts: [&Option<String>; 2]) -> Option<&str> {
            texts.into_iter().flatten().map(String::as_str).find(|text| !text.trim().is_empty())
        }
        let segmented: Vec<_> = documents.iter().map(|document| &document.segmented).collect();
        let source_titles: Vec<_> = documents.iter().map(|document| document.title.as_deref()).collect();
        let only_title = if let [only] = source_titles[..] { only } else { None };
        let context = Context {
            query: first_given([&request.query, &self.options.query]),
            title: first_given([&request.title, &self.options.title]).or(only_title),
            source_titles: &source_titles,
            references: &request.references,
        };
        Input::new(&segmented, granularity, context)
            .and_then(|input| work(&input))
            .map_err(Error::from_extract)
    }

    fn count<'a>(&self, texts: impl IntoIterator<Item = &'a str>, sentences: usize) -> Result<Counts, Error> {
        let mut counts =
            Counts { sentences, tokens: self.tokenizer.as_ref().map(|_| 0), ..Counts::default() };
        for text in texts {
            counts.words += count_words(text);
            counts.chars += text.chars().count();
            if let Some((tokenizer, tokens)) = self.tokenizer.as_ref().zip(counts.tokens.as_mut()) {
                *tokens += tokenizer
                    .count(text)
                    .map_err(|cause| Error::from_extract(gistr_extract::Error::Tokenizer(cause)))?;
            }
        }
        Ok(counts)
    }
}

/// A span's text, page and time.
fn excerpt(document: &Document, span: gistr_text::Span) -> (String, Option<u32>, Option<f64>) {
    let text = document.segmented.slice(span).to_owned();
    match document.segmented.place(span.start as usize) {
        Some(Place::Page(page)) => (text, Some(page), None),
        Some(Place::Time(time)) => (text, None, Some(time)),
        None => (text, None, None),
    }
}
