//! The extractive stage. The model's input is the title and then the first L tokens of the ranked passages.

use gistr_extract::{Budget, Context, Granularity, Input, METHODS, Settings, Style, select};
use gistr_text::Document;
use serde::{Deserialize, Serialize};

use super::SubwordTokenizer;
use crate::architectures::check_range;
use crate::{Error, Result};

/// The extraction methods that a model can be trained with.
pub const EXTRACTORS: [&str; 6] = ["cheating", "auto", "tfidf", "textrank", "sumbasic", "identity"];
/// The largest allowed input length L.
pub const MAX_INPUT_TOKENS: usize = 50_000;
/// A longer title is truncated to this many tokens.
const MAX_TITLE_TOKENS: usize = 64;

/// Which of an article's sources are used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Corpus {
    /// The sources that the article cites.
    Citations,
    /// The results of a web search for its title.
    Search,
    /// All sources.
    Combined,
}

impl Corpus {
    /// Returns the name that a dataset row uses for this corpus.
    pub fn name(self) -> &'static str {
        match self {
            Self::Citations => "citations",
            Self::Search => "search",
            Self::Combined => "combined",
        }
    }

    /// Whether this corpus includes a source that its dataset row labels with `label`.
    pub fn includes(self, label: Option<&str>) -> bool {
        self == Self::Combined || label.is_some_and(|label| label.trim().eq_ignore_ascii_case(self.name()))
    }
}

/// The settings of the extractive stage.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extraction {
    /// One of [`EXTRACTORS`].
    pub extractor: String,
    /// The number of passage tokens that the model reads, called L in the paper.
    pub input_tokens: usize,
    /// Which of a row's sources are ranked.
    pub corpus: Corpus,
    /// A paragraph with more words is split into runs of sentences, because some sources have lost their line
    /// breaks.
    pub passage_words: usize,
}

impl Extraction {
    /// Fails if a setting is out of range.
    pub fn check(&self) -> Result<()> {
        if !EXTRACTORS.contains(&&*self.extractor) {
            let (name, all) = (&self.extractor, EXTRACTORS.join(", "));
            return Err(Error::Setting(format!("extractor is {name:?}, and must be one of {all}")));
        }
        check_range("input_tokens", self.input_tokens, 1..=MAX_INPUT_TOKENS)?;
        check_range("passage_words", self.passage_words, 1..=1_000_000)
    }

    /// Returns the unit of text that the named method ranks.
    pub fn granularity(method: &str) -> Granularity {
        if method == "sumbasic" { Granularity::Sentence } else { Granularity::Paragraph }
    }

    /// Returns the passages of `documents`, best first.
    pub fn rank<'a>(&self, documents: &[&'a Document], context: Context<'_>) -> Result<Vec<&'a str>> {
        let method = METHODS.iter().find(|method| method.name == self.extractor).unwrap_or(&METHODS[0]);
        let extract = Input::new(documents, Self::granularity(method.name), context).and_then(|input| {
            let input = input.in_passages(self.passage_words);
            select(&input, method, &Settings::default(), Budget::default(), Style::default(), &[])
        });
        let mut picks = extract.map_err(|error| Error::Text(error.to_string()))?.picks;
        picks.sort_by_key(|pick| pick.rank);
        Ok(picks.iter().map(|pick| documents[pick.source].slice(pick.span)).collect())
    }
}

/// The tokenized input of an article model.
pub struct Prompt {
    /// The token ids. There is always at least one.
    pub ids: Vec<u32>,
    /// The number of bytes included from each passage that was used. Only the last passage can be truncated.
    pub passage_bytes: Vec<usize>,
}

impl Prompt {
    /// Encodes the title and then up to `max_tokens` tokens of `passages`. The line breaks between passages
    /// count towards that limit.
    pub fn new<'a>(
        tokenizer: &SubwordTokenizer,
        title: Option<&str>,
        passages: impl IntoIterator<Item = &'a str>,
        max_tokens: usize,
    ) -> Result<Self> {
        let (mut ids, mut passage_bytes) =
            (tokenizer.encode_prefix(title.unwrap_or_default().trim(), MAX_TITLE_TOKENS)?.0, Vec::new());
        ids.push(SubwordTokenizer::LINE);
        let end = ids.len() + max_tokens;
        for passage in passages {
            ids.extend((!passage_bytes.is_empty() && ids.len() < end).then_some(SubwordTokenizer::LINE));
            if ids.len() == end {
                break;
            }
            let (passage_ids, bytes) = tokenizer.encode_prefix(passage, end - ids.len())?;
            ids.extend(passage_ids);
            passage_bytes.push(bytes);
        }
        Ok(Self { ids, passage_bytes })
    }
}
