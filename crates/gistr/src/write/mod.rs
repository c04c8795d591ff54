//! Extract to a model's window, and then have the model write (Liu et al. 2018).

mod by_article;
mod by_pretrained;
mod by_trained;
mod draft;
mod prompt;
mod settings;
mod written;

use std::fmt;
use std::ops::ControlFlow;

use gistr_extract::{Budget, CountTokens, Evidence, Granularity, Measure};
use gistr_pretrained::{Checkpoint, Generator, Style};
use gistr_trainable::articles::MOST_INPUT_TOKENS;

use self::by_article::Article;
use self::by_trained::Trained;
use self::draft::Draft;
pub use self::written::{SupportingSpan, Unsupported, Written, WrittenSentence};
use crate::pretrained::{self, failure};
use crate::progress::Listener;
use crate::{
    Counts, Document, Error, ErrorKind, Options, Progress, Request, Source, Summarizer, Summary, trained,
};

const DEFAULT_MODEL: &str = "facebook/bart-large-cnn";

/// Writes summaries in a model's own words, with one set of [`Options`]. The budget caps what is written.
///
/// ```no_run
/// use gistr::{Options, Source, Writer};
///
/// let mut options = Options::default();
/// options.words = Some(60);
/// let written = Writer::new(options)?.write(&[Source::file("report.pdf")])?;
/// for sentence in &written.sentences {
///     println!("{} (not in the report: {:?})", sentence.text, sentence.unsupported);
/// }
/// # Ok::<(), gistr::Error>(())
/// ```
pub struct Writer {
    options: Options,
    name: String,
    author: Author,
    extractor: Summarizer,
    listener: Listener,
}

enum Author {
    Pretrained(Box<Generator>),
    Trained(Box<Trained>),
    Article(Box<Article>),
}

/// One call's work.
#[derive(Clone, Copy)]
struct Task<'a> {
    documents: &'a [Document],
    request: &'a Request,
    input: Counts,
    /// For what is written.
    budget: Budget<'a>,
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Writer").field(&self.options).finish()
    }
}

impl Writer {
    /// Checks the options, and loads the models that they name.
    pub fn new(options: Options) -> Result<Self, Error> {
        Self::with_progress(options, |_| ControlFlow::Continue(()))
    }

    /// As [`Self::new`], with a callback like [`Summarizer::with_progress`]'s.
    pub fn with_progress(
        options: Options,
        callback: impl Fn(Progress<'_>) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        settings::check(&options)?;
        let listener = Listener::new(callback);
        let name = options.model.clone().unwrap_or_else(|| DEFAULT_MODEL.to_owned());
        let folder = trained::open(&name)?;
        if folder.is_some() && options.prompt.is_some() {
            return Err(Error::usage(format_args!("{name} takes no --prompt; leave it out")));
        }
        let behind = |own| Summarizer::resolve(settings::for_extractor(&options, own), &listener);
        let (extractor, window, author) = match folder {
            Some(folder) if folder.architecture.reads_ranked() => {
                let article = Article::load(&name, &folder, &options)?;
                (article.extractor(&options, &listener)?, MOST_INPUT_TOKENS, Author::Article(article.into()))
            }
            Some(folder) => {
                let (extractor, trained) = (behind(Some("lead"))?, Trained::load(&name, &folder, &options)?);
                (extractor, trained.window(), Author::Trained(trained.into()))
            }
            None => {
                let (extractor, runtime) = (behind(None)?, pretrained::runtime(&options)?);
                let generator = Checkpoint::open(&name, &listener.about(&name))
                    .and_then(|checkpoint| Generator::load(&checkpoint, &runtime))
                    .map_err(|error| failure(&name, error))?;
                (extractor, generator.longest_prompt(0), Author::Pretrained(generator.into()))
            }
        };
        if let Some(asked) = options.input_tokens.filter(|&asked| asked > window) {
            return Err(Error::usage(format_args!(
                "--input-tokens is {asked}, and {name} reads at most {window}"
            )));
        }
        Ok(Self { options, name, author, extractor, listener })
    }

    /// One written summary of all of `sources`.
    pub fn write(&self, sources: &[Source]) -> Result<Written, Error> {
        let documents =
            sources.iter().map(|source| self.read(source.clone())).collect::<Result<Vec<_>, _>>()?;
        self.write_documents(&documents, &Request::default(), |_| ControlFlow::Continue(()))
    }

    /// Reads and segments a source.
    pub fn read(&self, source: Source) -> Result<Document, Error> {
        self.extractor.read(source)
    }

    /// Writes from documents that are already read. `stream` gets [`Written::text`] in pieces, each as soon as it is
    /// known to fit the budget: a sentence, after the line breaks that part it from the last. If it breaks, the text
    /// ends there.
    pub fn write_documents(
        &self,
        documents: &[Document],
        request: &Request,
        mut stream: impl FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Written, Error> {
        let input = self.extractor.count_documents(documents)?;
        let budget = self.options.budget(&input, self.extractor.tokenizer());
        let budget =
            if self.options.ratio == Some(1.0) { budget.with(Measure::Words, input.words) } else { budget };
        let language = documents.first().map(|document| document.segmented.language());
        let style = match &self.author {
            Author::Pretrained(generator) => generator.style().clone(),
            Author::Trained(_) | Author::Article(_) => Style::TextToText(String::new()),
        };
        let (task, mut draft) =
            (Task { documents, request, input, budget }, Draft::new(budget, language, style, &mut stream));
        let mut extract = match &self.author {
            Author::Pretrained(generator) => self.write_by_pretrained(generator, task, &mut draft)?,
            Author::Trained(trained) => self.write_by_trained(trained, task, &mut draft)?,
            Author::Article(article) => self.write_by_article(article, task, &mut draft)?,
        };
        extract.warnings.extend(draft.warning().filter(|_| !extract.text.is_empty()).map(str::to_owned));
        let (text, lines) = draft.into_parts();
        let sentences = self.extractor.with_input(documents, Granularity::Sentence, request, |input| {
            let evidence = Evidence::new(input);
            Ok(lines
                .iter()
                .map(|line| WrittenSentence::look_up(&text, line, &evidence, documents))
                .collect::<Vec<_>>())
        })?;
        Ok(Written {
            output: self.extractor.count([text.as_str()], sentences.len())?,
            text,
            sentences,
            extract: extract.spans,
            sources: extract.sources,
            input,
            method: extract.method,
            model: self.name.clone(),
            warnings: extract.warnings,
        })
    }

    /// What the model is to read: at most `room` of the tokens that `counter` counts.
    fn extract_within(
        &self,
        task: Task<'_>,
        counter: &dyn CountTokens,
        room: usize,
    ) -> Result<Summary, Error> {
        let budget = Budget::new(Some(counter)).with(Measure::Tokens, room);
        let mut extract = self
            .extractor
            .summarize_within(task.documents, task.request, task.input, budget)
            .map_err(|error| match error.kind() {
            ErrorKind::Budget => self.too_much_kept(room),
            _ => error,
        })?;
        if extract.text.is_empty() && extract.input.words > 0 {
            // In place of the selection's, which speaks of the budget.
            extract.warnings.pop();
            extract
                .warnings
                .push(format!("no whole word, code block or table row fits {}", self.limit(room)));
        }
        Ok(extract)
    }

    fn limit(&self, room: usize) -> String {
        format!("the {room} tokens that {} is given", self.name)
    }

    fn too_much_kept(&self, room: usize) -> Error {
        let limit = self.limit(room);
        Error::new(
            ErrorKind::Budget,
            format_args!("the text that --keep matches is over {limit}; narrow the pattern"),
        )
    }
}
