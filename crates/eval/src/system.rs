//! One summarizer under evaluation, and its output in the form that ROUGE scores.

use std::time::{Duration, Instant};

use gistr::{Document, Error, Options, Request, Source, Span, Summarizer, Unit};

/// A method, a trained model, or a model that writes.
pub struct System {
    name: String,
    kind: Kind,
}

enum Kind {
    Extractive(Box<Summarizer>),
    #[cfg(feature = "models")]
    Abstractive(Box<gistr::Writer>),
}

/// The summary that a [`System`] made for one row.
pub struct Output {
    /// The summary as it is printed.
    pub text: String,
    /// The summary as ROUGE scores it. This differs from `text` only for chosen words.
    pub scored_text: String,
    /// The summary with its best unit first, for recall at a limited length.
    pub best_first: String,
    /// The number of words in `text`.
    pub words: usize,
    /// The time that the system took.
    pub elapsed: Duration,
}

impl System {
    /// Makes an extractive system, which is named for its method.
    pub fn extractive(summarizer: Summarizer) -> Self {
        Self { name: summarizer.method().name.to_owned(), kind: Kind::Extractive(summarizer.into()) }
    }

    /// Makes an abstractive system.
    #[cfg(feature = "models")]
    pub fn abstractive(name: &str, writer: gistr::Writer) -> Self {
        Self { name: name.to_owned(), kind: Kind::Abstractive(writer.into()) }
    }

    /// Sets the name that the results show.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    /// Returns the name that the results show.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn runs_model(&self) -> bool {
        !matches!(&self.kind, Kind::Extractive(summarizer) if !summarizer.method().needs_model)
    }

    /// Reads and segments a source.
    pub fn read(&self, source: Source) -> Result<Document, Error> {
        match &self.kind {
            Kind::Extractive(summarizer) => summarizer.read(source),
            #[cfg(feature = "models")]
            Kind::Abstractive(writer) => writer.read(source),
        }
    }

    /// Summarizes one row's documents.
    pub fn run(&self, documents: &[Document], request: &Request) -> Result<Output, Error> {
        let started = Instant::now();
        match &self.kind {
            Kind::Extractive(summarizer) => {
                let mut summary = summarizer.summarize_documents(documents, request)?;
                let elapsed = started.elapsed();
                let scored_text = match summarizer.options().unit {
                    Some(Unit::Word) => one_sentence_per_line(documents, &summary.spans)?,
                    _ => summary.text.clone(),
                };
                summary.spans.sort_by_key(|span| span.rank);
                let best_first = Vec::from_iter(summary.spans.iter().map(|span| &*span.text)).join(" ");
                Ok(Output {
                    text: summary.text,
                    scored_text,
                    best_first,
                    words: summary.output.words,
                    elapsed,
                })
            }
            #[cfg(feature = "models")]
            Kind::Abstractive(writer) => {
                let written =
                    writer.write_documents(documents, request, |_| std::ops::ControlFlow::Continue(()))?;
                Ok(Output::plain(written.text, written.output.words, started.elapsed()))
            }
        }
    }
}

impl Output {
    /// Wraps a text that already has one sentence on each line, with the most important first.
    pub fn plain(text: String, words: usize, elapsed: Duration) -> Self {
        Self { scored_text: text.clone(), best_first: text.clone(), text, words, elapsed }
    }
}

/// ROUGE-Lsum takes each line for a sentence, but chosen words are printed with the source's own line breaks.
fn one_sentence_per_line(documents: &[Document], words: &[Span]) -> Result<String, Error> {
    let sentences = Summarizer::new(Options::default())?.split(documents)?;
    let sentence_of = |word: &Span| {
        sentences.partition_point(|sentence| (sentence.source, sentence.start) <= (word.source, word.start))
    };
    let line = |sentence: &[Span]| {
        Vec::from_iter(sentence.iter().flat_map(|word| word.text.split_whitespace())).join(" ")
    };
    Ok(Vec::from_iter(words.chunk_by(|a, b| sentence_of(a) == sentence_of(b)).map(line)).join("\n"))
}
