//! Abstractive summaries: extract what fits a model's context window, then have the model write (Liu et al. 2018).

mod by_article;
mod by_endpoint;
mod by_pretrained;
mod by_trained;
mod draft;
mod passes;
mod prompt;
mod settings;
mod written;

use std::fmt;
use std::ops::ControlFlow;

use gistr_endpoint::Endpoint;
use gistr_extract::{Budget, CountTokens, Evidence, Granularity, Measure};
use gistr_message::message;
use gistr_pretrained::{Checkpoint, Generator, PromptStyle};
use gistr_trainable::articles::MAX_INPUT_TOKENS;

use self::by_article::ArticleBackend;
use self::by_trained::TrainedBackend;
use self::draft::Draft;
pub use self::written::{SupportingSpan, Unsupported, Written, WrittenSentence};
use crate::pretrained::{self, model_error};
use crate::progress::ProgressCallback;
use crate::{
    Counts, Document, Error, ErrorKind, MethodInfo, Options, Progress, Request, Source, Summarizer, Summary,
    Warning, WarningKind, trained,
};

const DEFAULT_MODEL: &str = "facebook/bart-large-cnn";
/// The default for `input_tokens`. Time grows with the square of the input, and some context windows hold a book.
const DEFAULT_INPUT_TOKENS: usize = 2048;

/// Writes summaries in a model's own words, with one set of [`Options`]. The budget caps what is written.
///
/// ```no_run
/// use gistr::{Options, Source, Writer};
///
/// let written = Writer::new(Options::builder().words(60).build())?.write(&[Source::file("report.pdf")])?;
/// for sentence in &written.sentences {
///     println!("{} (not in the report: {:?})", sentence.text, sentence.unsupported);
/// }
/// # Ok::<(), gistr::Error>(())
/// ```
pub struct Writer {
    options: Options,
    name: String,
    backend: Backend,
    extractor: Summarizer,
    progress: ProgressCallback,
}

/// The model that generates the text.
enum Backend {
    Pretrained(Box<Generator>),
    Trained(Box<TrainedBackend>),
    Article(Box<ArticleBackend>),
    Endpoint(Box<Endpoint>),
}

/// The inputs of one call.
#[derive(Clone, Copy)]
struct WriteTask<'a> {
    documents: &'a [Document],
    request: &'a Request,
    input: Counts,
    /// The budget of the generated text, not of the extract.
    budget: Budget<'a>,
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Writer").field(&self.options).finish()
    }
}

impl Writer {
    /// Checks the options, and loads the models that they name.
    ///
    /// # Errors
    ///
    /// Fails with [`ErrorKind::Usage`] if an option is invalid or does not suit the model, and with
    /// [`ErrorKind::Model`] if a model or tokenizer cannot be loaded.
    pub fn new(options: Options) -> Result<Self, Error> {
        Self::with_progress(options, |_| ControlFlow::Continue(()))
    }

    /// Like [`Self::new`], but reports progress to `callback`, as [`Summarizer::with_progress`] does.
    ///
    /// # Errors
    ///
    /// Fails as [`Self::new`] does. If `callback` returns `Break`, the call in progress fails with
    /// [`ErrorKind::Stopped`].
    pub fn with_progress(
        options: Options,
        callback: impl Fn(Progress<'_>) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        settings::check(&options)?;
        let progress = ProgressCallback::new(callback);
        let name = options.model.clone().unwrap_or_else(|| DEFAULT_MODEL.to_owned());
        let endpoint = options.endpoint.as_ref().map(|url| by_endpoint::open(url, &options)).transpose()?;
        let folder = if endpoint.is_some() { None } else { trained::open(&name)? };
        if folder.is_some() && options.prompt.is_some() {
            return Err(Error::usage(message!("{name} takes no " [prompt] "; leave it out")));
        }
        let load_extractor = |default_method| {
            Summarizer::resolve(settings::for_extractor(&options, default_method), &progress)
        };
        let (extractor, window, backend) = match (endpoint, folder) {
            (Some(endpoint), _) => (load_extractor(None)?, usize::MAX, Backend::Endpoint(endpoint.into())),
            (None, Some(folder)) if folder.architecture.is_article_model() => {
                let article = ArticleBackend::load(&name, folder, &options)?;
                (article.extractor(&options, &progress)?, MAX_INPUT_TOKENS, Backend::Article(article.into()))
            }
            (None, Some(folder)) => {
                let (extractor, trained) =
                    (load_extractor(Some("lead"))?, TrainedBackend::load(&name, folder, &options)?);
                (extractor, trained.window(), Backend::Trained(trained.into()))
            }
            (None, None) => {
                let (extractor, runtime) = (load_extractor(None)?, pretrained::runtime(&options)?);
                let generator = Checkpoint::open(&name, &progress.for_model(&name))
                    .and_then(|checkpoint| Generator::load(&checkpoint, &runtime))
                    .map_err(|error| model_error(&name, error))?;
                (extractor, generator.max_prompt_tokens(0), Backend::Pretrained(generator.into()))
            }
        };
        if let Some(requested) = options.input_tokens.filter(|&requested| requested > window) {
            return Err(Error::usage(
                message!([input_tokens] " is {requested}, and {name} reads at most {window}"),
            ));
        }
        Ok(Self { options, name, backend, extractor, progress })
    }

    /// Describes the method that chooses what the model reads.
    pub fn method(&self) -> MethodInfo {
        self.extractor.method()
    }

    /// Reads `sources` and writes one summary of all of them.
    ///
    /// # Errors
    ///
    /// Fails as [`Self::read`] and [`Self::write_documents`] do.
    pub fn write(&self, sources: &[Source]) -> Result<Written, Error> {
        let documents =
            sources.iter().map(|source| self.read(source.clone())).collect::<Result<Vec<_>, _>>()?;
        self.write_documents(&documents, &Request::default(), |_| ControlFlow::Continue(()))
    }

    /// Reads a source and splits it into sentences.
    ///
    /// # Errors
    ///
    /// Fails as [`Summarizer::read`] does.
    pub fn read(&self, source: Source) -> Result<Document, Error> {
        self.extractor.read(source)
    }

    /// Writes a summary of documents that are already read. `stream` gets [`Written::text`] a sentence at a time, with
    /// the line breaks before it, as soon as the sentence is known to fit the budget. If `stream` returns `Break`, the
    /// text ends there.
    ///
    /// # Errors
    ///
    /// Extraction fails as [`Summarizer::summarize_documents`] does. Generation fails with [`ErrorKind::Usage`] if the
    /// prompt leaves no room for the extract, and with [`ErrorKind::Model`] if the model fails. With an
    /// [`Options::endpoint`], it fails with [`ErrorKind::TooLong`] if the prompt overflows the model's context, with
    /// [`ErrorKind::Model`] if the model refuses or writes nothing, and with [`ErrorKind::Unavailable`] if the server fails.
    pub fn write_documents(
        &self,
        documents: &[Document],
        request: &Request,
        mut stream: impl FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Written, Error> {
        self.extractor
            .for_request(request, |summarizer| self.write_within(summarizer, documents, request, &mut stream))
    }

    /// `summarizer` holds the budget of the generated text, and the tokenizer that measures it.
    fn write_within(
        &self,
        summarizer: &Summarizer,
        documents: &[Document],
        request: &Request,
        stream: &mut dyn FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Written, Error> {
        let input = summarizer.count_documents(documents)?;
        let budget = summarizer.budget(&input);
        let budget = if summarizer.options().ratio == Some(1.0) {
            budget.with(Measure::Words, input.words)
        } else {
            budget
        };
        let language = documents.first().map(|document| document.segmented.language());
        let style = match &self.backend {
            Backend::Pretrained(generator) => generator.prompt_style().clone(),
            Backend::Endpoint(_) => PromptStyle::Chat,
            Backend::Trained(_) | Backend::Article(_) => PromptStyle::TextToText(String::new()),
        };
        let (task, mut draft) =
            (WriteTask { documents, request, input, budget }, Draft::new(budget, language, style, stream));
        let mut extract = match &self.backend {
            Backend::Pretrained(generator) => self.write_with_pretrained(generator, task, &mut draft)?,
            Backend::Endpoint(endpoint) => self.write_with_endpoint(endpoint, task, &mut draft)?,
            Backend::Trained(trained) => self.write_with_trained(trained, task, &mut draft)?,
            Backend::Article(article) => self.write_with_article_model(article, task, &mut draft)?,
        };
        self.extractor.warn_of_empty_section(&mut extract);
        if let Some(cause) = draft.warning().filter(|_| !extract.text.is_empty()) {
            extract.warn(Warning::new(WarningKind::Truncated, cause));
        }
        let (text, lines) = draft.into_parts();
        let sentences = self.extractor.with_input(documents, Granularity::Sentence, request, |input| {
            let evidence = Evidence::new(input);
            Ok(lines
                .iter()
                .map(|line| WrittenSentence::with_evidence(&text, line, &evidence, documents))
                .collect::<Vec<_>>())
        })?;
        Ok(Written {
            output: summarizer.count([text.as_str()], sentences.len())?,
            text,
            sentences,
            extract: extract.spans,
            sources: extract.sources,
            input,
            method: extract.method,
            model: self.name.clone(),
            relevance: extract.relevance,
            warnings: extract.warnings,
            typed_warnings: extract.typed_warnings,
        })
    }

    /// Extracts the model's input: at most `max_tokens`, as `counter` counts them.
    fn extract_within(
        &self,
        task: WriteTask<'_>,
        counter: &dyn CountTokens,
        max_tokens: usize,
    ) -> Result<Summary, Error> {
        let budget = Budget::new(Some(counter)).with(Measure::Tokens, max_tokens);
        let mut extract = self
            .extractor
            .summarize_within((task.documents, 0), task.request, task.input, budget, false)
            .map_err(|error| match error.kind() {
                ErrorKind::Budget => self.pins_too_long_error(max_tokens),
                _ => error,
            })?;
        if extract.typed_warnings().last().is_some_and(|last| last.kind() == WarningKind::NothingFits) {
            // Replace the selection's warning, which blames the budget and not the model's window.
            extract.warnings.pop();
            let cause =
                format!("no whole word, code block or table row fits {}", self.describe_limit(max_tokens));
            extract.warn(Warning::new(WarningKind::NothingFits, cause));
        }
        Ok(extract)
    }

    fn describe_limit(&self, max_tokens: usize) -> String {
        format!("the {max_tokens} tokens that {} is given", self.name)
    }

    fn pins_too_long_error(&self, max_tokens: usize) -> Error {
        let limit = self.describe_limit(max_tokens);
        Error::new(
            ErrorKind::Budget,
            message!("the text that " [keep] " matches is over {limit}; narrow the pattern"),
        )
    }
}
