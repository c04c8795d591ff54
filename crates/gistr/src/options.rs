//! The options type that every interface shares.

use std::path::PathBuf;

use gistr_extract::{Granularity, Pin};
use gistr_formats::ReadOptions;
use gistr_message::{Message, message};
use serde::{Deserialize, Serialize};

use crate::custom::Custom;
use crate::{Error, Scorer, TokenCounter};

/// The size of the pieces that are kept or dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Unit {
    /// Keep or drop single words, which compresses the text by deletion.
    Word,
    /// Keep or drop whole sentences.
    Sentence,
    /// Keep or drop whole paragraphs.
    Paragraph,
}

/// The order of a summary's spans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Order {
    /// The order in which they appear in the sources.
    #[default]
    Source,
    /// The order of selection: what `keep` pins comes first, then the rest from the most informative down.
    Rank,
}

/// Where a pretrained model runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Device {
    /// The CPU.
    #[default]
    Cpu,
    /// The first NVIDIA GPU, in a build with the `cuda` feature.
    Cuda,
    /// Apple's GPU, in a build with the `metal` feature.
    Metal,
}

/// The numeric precision of a pretrained model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// 32-bit floats, which match the results of the `transformers` library.
    #[default]
    F32,
    /// 8-bit integers in the linear layers. This is faster and smaller, and runs on the CPU only.
    Int8,
}

/// How to summarize. Each field is the command line's option of the same name.
///
/// Use [`Options::builder`], or set the fields of [`Options::default`]. Where several budgets are set, all hold. With
/// none, the budget is a tenth of the input's words, from 60 to 300.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// At most this many sentences.
    pub sentences: Option<usize>,
    /// At most this many paragraphs. Makes [`Unit::Paragraph`] the default unit.
    pub paragraphs: Option<usize>,
    /// At most this many words.
    pub words: Option<usize>,
    /// At most this many Unicode scalar values.
    pub chars: Option<usize>,
    /// At most this many tokens.
    pub tokens: Option<usize>,
    /// At most this share of the input's words, or of its tokens if `tokenizer` is set. Over 0, up to 1.
    pub ratio: Option<f64>,
    /// `o200k_base` (the default), `cl100k_base`, the path of a tokenizer.json, or a Hugging Face id.
    pub tokenizer: Option<String>,
    /// The unit that is kept or dropped. The default is sentences.
    pub unit: Option<Unit>,
    /// A question or some keywords. Methods that use a query prefer the text that is relevant to it.
    pub query: Option<String>,
    /// The title or topic of the text, which some methods use to judge relevance.
    pub title: Option<String>,
    /// One of [`methods`](crate::methods); by default the one that `model` is for, or else `auto`.
    pub method: Option<String>,
    /// A model's folder or Hugging Face id: the method's, or for a `Writer` the one that writes.
    pub model: Option<String>,
    /// Regular expressions. Every unit that a match touches is kept, inside the budget.
    pub keep: Vec<String>,
    /// Regular expressions. The units that a match touches go first, as many as fit.
    pub prefer: Vec<String>,
    /// With a query, leaves out every unit whose relevance is under this, from 0 to 1, even if that leaves nothing.
    pub min_relevance: Option<f32>,
    /// The order of the output.
    pub order: Order,
    /// A marker to insert wherever text was left out.
    pub gap: Option<String>,
    /// Whether to cite the source, its line, page or time, and the section after each line.
    pub cite: bool,
    /// Whether to print each kept unit under its headings. They count toward a length, but not as sentences.
    pub headings: bool,
    /// Whether to summarize each source by itself, with the whole budget, under a line that names it.
    pub each: bool,
    /// A regular expression. Only the sections whose heading it matches are read. Case is ignored.
    pub section: Option<String>,
    /// The language of the text, as an ISO 639 code. Detected by default.
    pub lang: Option<String>,
    /// The format of the sources (`--from`). By default a file's is detected, and a string is plain text. With `auto`, a
    /// string's is detected too.
    pub input_format: Option<String>,
    /// Whether a source that cannot be read is left out with a warning, and is no error.
    pub skip_unreadable: bool,
    /// The encoding of text files. Detected by default.
    pub encoding: Option<String>,
    /// The pages of a PDF to read, as in `3-9` or `1,4-6`.
    pub pages: Option<String>,
    /// The maximum size of a document in bytes, after decompression and decoding. The default is 256 MiB.
    pub max_size: Option<usize>,
    /// A corpus for `tfidf` to take document frequencies from: a file of rows, a folder, or text with a
    /// document a line.
    pub idf: Option<PathBuf>,
    /// The seed of `random` and of sampling.
    pub seed: u64,
    /// Where a pretrained or trained model runs.
    pub device: Device,
    /// The numeric precision of a pretrained model.
    pub precision: Precision,
    /// The maximum number of threads for a model or a large input; by default one per core. The result is the same with any number.
    pub threads: Option<usize>,
    /// For writing: the method that chooses what the model reads. A `Writer` takes `method` as an alias.
    pub extractor: Option<String>,
    /// For writing: the model of the `extractor` method.
    pub extract_model: Option<String>,
    /// For writing: the maximum length of the extract, in the model's tokens. By default it is the model's context
    /// window, up to 2,048.
    pub input_tokens: Option<usize>,
    /// For writing: the address of an OpenAI-compatible server, such as `http://localhost:11434/v1`. `model` is then the
    /// server's name for a model. The key is read from `GISTR_API_KEY`, or else from `OPENAI_API_KEY`.
    pub endpoint: Option<String>,
    /// For writing: the prompt, in which `{text}` stands for the extract.
    pub prompt: Option<String>,
    /// For writing: the width of the beam search; 1 is greedy. This and the next two default to the model's own.
    pub beams: Option<usize>,
    /// For writing: beam search divides a text's log-probability by its length to this power.
    pub length_penalty: Option<f32>,
    /// For writing: no n-gram of this many tokens may occur twice. 0 turns this off.
    pub no_repeat_ngram: Option<usize>,
    /// For writing: sample each token from this many of the most probable, in place of a search.
    pub top_k: Option<usize>,
    /// For writing: sample from the smallest set of tokens with this total probability. Over 0, up to 1.
    pub top_p: Option<f32>,
    /// For writing: sample from the tokens with at least this share of the top probability. Over 0, up to 1.
    pub min_p: Option<f32>,
    #[serde(skip)]
    pub(crate) scorer: Option<Custom<dyn Scorer>>,
    #[serde(skip)]
    pub(crate) token_counter: Option<Custom<dyn TokenCounter>>,
    #[serde(skip)]
    pub(crate) pins: Vec<Custom<dyn Pin>>,
    #[serde(skip)]
    pub(crate) is_budget_default: bool,
}

impl Options {
    pub(crate) fn reject_writer_options(&self) -> Result<(), Error> {
        let writer_options = [
            ("extractor", self.extractor.is_some()),
            ("extract_model", self.extract_model.is_some()),
            ("input_tokens", self.input_tokens.is_some()),
            ("endpoint", self.endpoint.is_some()),
            ("prompt", self.prompt.is_some()),
            ("beams", self.beams.is_some()),
            ("length_penalty", self.length_penalty.is_some()),
            ("no_repeat_ngram", self.no_repeat_ngram.is_some()),
            ("top_k", self.top_k.is_some()),
            ("top_p", self.top_p.is_some()),
            ("min_p", self.min_p.is_some()),
        ];
        let first = writer_options.iter().find(|(_, is_set)| *is_set);
        first.map_or(Ok(()), |(key, _)| {
            Err(Error::usage(message!((Message::option(key)) " is for writing only")))
        })
    }

    /// Fails if a custom scorer or token counter is set together with the option that it replaces.
    pub(crate) fn check_custom(&self) -> Result<(), Error> {
        if self.scorer.is_some() && (self.method.is_some() || self.model.is_some()) {
            let cause =
                message!("a scorer takes the place of " [method] " and " [model] "; give one or the other");
            return Err(Error::usage(cause));
        }
        if self.token_counter.is_some() && self.tokenizer.is_some() {
            return Err(Error::usage(
                message!("a token counter takes the place of " [tokenizer] "; give one"),
            ));
        }
        Ok(())
    }

    pub(crate) fn granularity(&self) -> Granularity {
        match self.unit {
            Some(Unit::Word) => Granularity::Word,
            Some(Unit::Paragraph) => Granularity::Paragraph,
            None if self.paragraphs.is_some() => Granularity::Paragraph,
            Some(Unit::Sentence) | None => Granularity::Sentence,
        }
    }

    pub(crate) fn read_options(&self) -> Result<ReadOptions, Error> {
        let (defaults, usage_error) =
            (ReadOptions::default(), |error| Error::usage(Message::from_error(error)));
        let read_options = ReadOptions {
            detects_strings: self.input_format.as_deref() == Some("auto"),
            format: self
                .input_format
                .as_deref()
                .filter(|&name| name != "auto")
                .map(str::parse)
                .transpose()
                .map_err(usage_error)?,
            encoding: self.encoding.clone(),
            pages: self.pages.as_deref().map(str::parse).transpose().map_err(usage_error)?,
            max_bytes: self.max_size.unwrap_or(defaults.max_bytes),
        };
        read_options.validate().map_err(usage_error)?;
        Ok(read_options)
    }
}
