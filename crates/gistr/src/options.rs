//! The one options type behind every way of calling gistr.

use std::path::PathBuf;

use gistr_extract::{Budget, CountTokens, Granularity, Measure};
use gistr_formats::ReadOptions;
use serde::{Deserialize, Serialize};

use crate::{Counts, Error};

/// The size of the pieces that are kept or dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Unit {
    /// Words: the text is compressed by deleting some.
    Word,
    /// Sentences.
    Sentence,
    /// Paragraphs.
    Paragraph,
}

/// The order of a summary's spans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Order {
    /// As in the sources.
    #[default]
    Source,
    /// As picked: pins first, then from the most informative down.
    Rank,
}

/// Where a pretrained model runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Device {
    /// The processor.
    #[default]
    Cpu,
    /// The first NVIDIA GPU, in a build with the `cuda` feature.
    Cuda,
    /// Apple's GPU, in a build with the `metal` feature.
    Metal,
}

/// The numbers that a pretrained model computes with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// 32-bit floats, which give transformers' results.
    #[default]
    F32,
    /// 8-bit integers in the linear layers: faster and smaller, on the processor only.
    Int8,
}

/// How to summarize. Each field is the command line's option of the same name.
///
/// Start from [`Options::default`] and set what you need. Where several budgets are set, all hold. With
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
    /// What is kept or dropped; sentences by default.
    pub unit: Option<Unit>,
    /// What the reader wants to know.
    pub query: Option<String>,
    /// What the text is about.
    pub title: Option<String>,
    /// One of [`methods`](crate::methods); by default the one that `model` is for, or else `auto`.
    pub method: Option<String>,
    /// A model's folder or Hugging Face id: the method's, or for a `Writer` the one that writes.
    pub model: Option<String>,
    /// Regular expressions. Every unit that a match touches is kept, inside the budget.
    pub keep: Vec<String>,
    /// The order of the output.
    pub order: Order,
    /// A mark for wherever text was left out.
    pub gap: Option<String>,
    /// Name the source, and the page or time, after each line.
    pub cite: bool,
    /// The language of the text, as an ISO 639 code. Detected by default.
    pub lang: Option<String>,
    /// The format of the sources (`--from`). By default a file's is detected, and a string is plain text.
    pub input_format: Option<String>,
    /// The encoding of text files. Detected by default.
    pub encoding: Option<String>,
    /// The pages of a PDF to read, as in `3-9` or `1,4-6`.
    pub pages: Option<String>,
    /// The most bytes that a document may have, decompressed and decoded. 256 MiB by default.
    pub max_size: Option<usize>,
    /// A corpus for `tfidf` to take document frequencies from: a file of rows, a folder, or text with a
    /// document a line.
    pub idf: Option<PathBuf>,
    /// The seed of `random` and of `top_k`.
    pub seed: u64,
    /// Where a pretrained model runs.
    pub device: Device,
    /// The numbers that it computes with.
    pub precision: Precision,
    /// The most threads that it uses; by default one for each core. The result is the same with any number.
    pub threads: Option<usize>,
    /// For writing: the method that chooses what the model reads; `method` is taken for the same.
    pub extractor: Option<String>,
    /// For writing: that method's model.
    pub extract_model: Option<String>,
    /// For writing: the most of the model's tokens that the extract has. By default its window, up to 2,048.
    pub input_tokens: Option<usize>,
    /// For writing: what the model is asked, with `{text}` for the extract.
    pub prompt: Option<String>,
    /// For writing: the width of the beam search; 1 is greedy. This and the next two default to the model's own.
    pub beams: Option<usize>,
    /// For writing: beam search divides a text's log-probability by its length to this power.
    pub length_penalty: Option<f32>,
    /// For writing: no run of this many tokens comes twice; 0 allows all.
    pub no_repeat_ngram: Option<usize>,
    /// For writing: draw each token from this many of the likeliest, and do not search.
    pub top_k: Option<usize>,
}

/// What differs from one summary to the next. A field that is set wins over the [`Options`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// What the reader wants to know.
    pub query: Option<String>,
    /// What the text is about.
    pub title: Option<String>,
    /// Reference summaries. Only `oracle` and `cheating` see them.
    pub references: Vec<String>,
}

impl Options {
    fn limits(&self) -> [(&'static str, Measure, Option<usize>); 5] {
        [
            ("sentences", Measure::Sentences, self.sentences),
            ("paragraphs", Measure::Paragraphs, self.paragraphs),
            ("words", Measure::Words, self.words),
            ("chars", Measure::Chars, self.chars),
            ("tokens", Measure::Tokens, self.tokens),
        ]
    }

    pub(crate) fn check_budget(&self) -> Result<(), Error> {
        if let Some((name, ..)) = self.limits().into_iter().find(|(.., limit)| *limit == Some(0)) {
            return Err(Error::usage(format_args!("--{name} is 0; a budget must be at least 1")));
        }
        match self.ratio {
            Some(ratio) if !(ratio > 0.0 && ratio <= 1.0) => Err(Error::usage(format_args!(
                "--ratio is {ratio}; give a share over 0 and up to 1, such as 0.2 or 20%"
            ))),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_none_is_for_writing(&self) -> Result<(), Error> {
        let given = [
            ("extractor", self.extractor.is_some()),
            ("extract-model", self.extract_model.is_some()),
            ("input-tokens", self.input_tokens.is_some()),
            ("prompt", self.prompt.is_some()),
            ("beams", self.beams.is_some()),
            ("length-penalty", self.length_penalty.is_some()),
            ("no-repeat-ngram", self.no_repeat_ngram.is_some()),
            ("top-k", self.top_k.is_some()),
        ];
        let first = given.iter().find(|(_, is_given)| *is_given);
        first.map_or(Ok(()), |(name, _)| Err(Error::usage(format_args!("--{name} is for writing only"))))
    }

    pub(crate) fn budget<'a>(&self, input: &Counts, tokenizer: Option<&'a dyn CountTokens>) -> Budget<'a> {
        let limits = self.limits().into_iter().filter_map(|(_, measure, limit)| Some((measure, limit?)));
        let budget = limits
            .clone()
            .fold(Budget::new(tokenizer), |budget, (measure, limit)| budget.with(measure, limit));
        // The nudge keeps 0.29 of 100 from rounding down to 28.
        let share = |ratio: f64, whole: usize| ((ratio * whole as f64 + 1e-9) as usize).max(1);
        match (self.ratio, input.tokens.filter(|_| self.tokenizer.is_some())) {
            (Some(1.0), _) => budget,
            (Some(ratio), Some(tokens)) => budget.with(Measure::Tokens, share(ratio, tokens)),
            (Some(ratio), None) => budget.with(Measure::Words, share(ratio, input.words)),
            (None, _) if limits.count() == 0 => {
                budget.with(Measure::Words, (input.words / 10).clamp(60, 300))
            }
            (None, _) => budget,
        }
    }

    pub(crate) fn granularity(&self) -> Granularity {
        match self.unit {
            Some(Unit::Word) => Granularity::Word,
            Some(Unit::Paragraph) => Granularity::Paragraph,
            None if self.paragraphs.is_some() => Granularity::Paragraph,
            Some(Unit::Sentence) | None => Granularity::Sentence,
        }
    }

    pub(crate) fn reading(&self) -> Result<ReadOptions, Error> {
        let defaults = ReadOptions::default();
        let reading = ReadOptions {
            format: self.input_format.as_deref().map(str::parse).transpose().map_err(Error::usage)?,
            encoding: self.encoding.clone(),
            pages: self.pages.as_deref().map(str::parse).transpose().map_err(Error::usage)?,
            max_bytes: self.max_size.unwrap_or(defaults.max_bytes),
        };
        reading.validate().map_err(Error::usage)?;
        Ok(reading)
    }
}
