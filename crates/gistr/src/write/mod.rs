//! Extract to a model's window, and then have the model write (Liu et al. 2018).

mod draft;
mod prompt;
mod settings;
mod written;

use std::fmt;
use std::ops::ControlFlow;

use gistr_extract::{Budget, CountTokens, Evidence, Granularity, Measure};
use gistr_models::{Checkpoint, Decoding, Ending, Generator, Search, Style};

use self::draft::Draft;
use self::prompt::{ExtractCounter, Prompt};
pub use self::written::{SupportingSpan, Unsupported, Written, WrittenSentence};
use crate::pretrained::{self, failure};
use crate::progress::Listener;
use crate::{Counts, Document, Error, ErrorKind, Options, Progress, Request, Source, Summarizer, Summary};

const DEFAULT_MODEL: &str = "facebook/bart-large-cnn";
/// Unless more is asked for. Time grows with the square of the window, and some models' is a book long.
const DEFAULT_INPUT_TOKENS: usize = 2048;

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
    generator: Generator,
    extractor: Summarizer,
    listener: Listener,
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
        let extractor = Summarizer::resolve(settings::for_extractor(&options), &listener)?;
        let name = options.model.clone().unwrap_or_else(|| DEFAULT_MODEL.to_owned());
        let runtime = pretrained::runtime(&options)?;
        let generator = Checkpoint::open(&name, &listener.about(&name))
            .and_then(|checkpoint| Generator::load(&checkpoint, &runtime))
            .map_err(|error| failure(&name, error))?;
        let window = generator.longest_prompt(0);
        if let Some(asked) = options.input_tokens.filter(|&asked| asked > window) {
            return Err(Error::usage(format_args!(
                "--input-tokens is {asked}, and {name} reads at most {window}"
            )));
        }
        Ok(Self { options, name, generator, extractor, listener })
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
        let mut decoding = settings::decoding(&self.options, &self.generator, &budget);
        let (query, title) = self.extractor.focus(documents, request);
        let prompt =
            Prompt::new(self.generator.style(), self.options.prompt.as_deref(), query, title, &budget);
        let (mut extract, ids) = self.extract(documents, request, input, &prompt, &decoding)?;
        // The draft stops the model when the budget is full, so the guess at its tokens need not. But beams can
        // disagree, and hold all of their text back, up to the very end.
        if !matches!(decoding.search, Search::Beams(2..)) {
            decoding.most_tokens = (decoding.most_tokens * 4).min(self.generator.room_after(ids.len()));
        }
        let language = documents.first().map(|document| document.segmented.language());
        let mut draft = Draft::new(budget, language, self.generator.style().clone(), &mut stream);
        if !extract.text.is_empty() {
            extract.warnings.extend(self.unread(&extract, &ids, query)?);
            self.generate(&ids, &decoding, &mut draft)?;
            extract.warnings.extend(draft.warning().map(str::to_owned));
        }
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

    /// As much as the model has room for, and the whole prompt's tokens.
    fn extract(
        &self,
        documents: &[Document],
        request: &Request,
        input: Counts,
        prompt: &Prompt,
        decoding: &Decoding,
    ) -> Result<(Summary, Vec<u32>), Error> {
        let encode = |text: &str| {
            self.generator.encode(&prompt.around(text)).map_err(|error| failure(&self.name, error))
        };
        let (longest, around) = (self.generator.longest_prompt(decoding.most_tokens), encode("")?.len());
        let counter = ExtractCounter { generator: &self.generator, prompt };
        let mut room =
            longest.saturating_sub(around).min(self.options.input_tokens.unwrap_or(DEFAULT_INPUT_TOKENS));
        while room > 0 {
            let budget = Budget::new(Some(&counter as &dyn CountTokens)).with(Measure::Tokens, room);
            let limit = format!("the {room} tokens that {} is given", self.name);
            let mut extract =
                self.extractor.summarize_within(documents, request, input, budget).map_err(|error| {
                    match error.kind() {
                        ErrorKind::Budget => Error::new(
                            ErrorKind::Budget,
                            format_args!("the text that --keep matches is over {limit}; narrow the pattern"),
                        ),
                        _ => error,
                    }
                })?;
            if extract.text.is_empty() && extract.input.words > 0 {
                // In place of the selection's, which speaks of the budget.
                extract.warnings.pop();
                extract.warnings.push(format!("no whole word, code block or table row fits {limit}"));
            }
            // Only a decoder's window is shared with what it writes.
            if self.options.input_tokens.is_some_and(|asked| asked > longest)
                && extract.output.words < extract.input.words
            {
                extract.warnings.push(format!(
                    "the budget leaves only {room} tokens of --input-tokens in the model's window"
                ));
            }
            let ids = encode(&extract.text)?;
            // A word may be cut into more tokens after the prompt's words than at the start of a text.
            match ids.len().saturating_sub(longest) {
                0 => return Ok((extract, ids)),
                excess => room = room.saturating_sub(excess),
            }
        }
        Err(Error::usage(format_args!(
            "the prompt, query and title take {around} of the {longest} tokens that {} can read; shorten them, or lower the budget",
            self.name
        )))
    }

    /// Warnings of what was given and had no effect.
    fn unread(&self, extract: &Summary, ids: &[u32], query: Option<&str>) -> Result<Vec<String>, Error> {
        let letters = |text: &str| text.chars().filter(|c| c.is_alphabetic()).count();
        let known = self.generator.decode(ids).map_err(|error| failure(&self.name, error))?;
        let is_asked =
            self.options.prompt.is_none() && !matches!(self.generator.style(), Style::TextToText(_));
        let is_focused = self.extractor.method().uses_query && extract.output.words < extract.input.words;
        let faults = [
            (
                2 * letters(&known) < letters(&extract.text),
                "the model has no tokens for most of this text; use one that knows its script",
            ),
            (
                query.is_some() && !is_asked && !is_focused,
                "the query changed nothing: it is not in the prompt, and did not narrow the text; use a chat model, or lower --input-tokens",
            ),
        ];
        Ok(faults.into_iter().filter(|(is_so, _)| *is_so).map(|(_, warning)| warning.to_owned()).collect())
    }

    fn generate(&self, prompt: &[u32], decoding: &Decoding, draft: &mut Draft<'_>) -> Result<(), Error> {
        let failed = |error| failure(&self.name, error);
        let (mut ids, mut outcome) = (Vec::new(), Ok(true));
        let ending =
            self.generator.generate(prompt, decoding, &self.listener.about(&self.name), &mut |token| {
                ids.push(token);
                outcome = self.generator.decode(&ids).map_err(failed).and_then(|text| draft.update(text));
                if outcome == Ok(true) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
        outcome?;
        draft.finish(ending.map_err(failed)? == Ending::Natural)
    }
}
