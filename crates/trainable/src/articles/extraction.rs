//! What a model reads: the title, and then the first L tokens of the passages in the order of their rank.

use gistr_extract::{Budget, Context, Granularity, Input, METHODS, Settings, Style, select};
use gistr_text::Document;
use serde::{Deserialize, Serialize};

use super::Subwords;
use crate::architectures::within;
use crate::{Error, Result};

/// The methods that a model may be trained behind.
pub const EXTRACTORS: [&str; 6] = ["cheating", "auto", "tfidf", "textrank", "sumbasic", "identity"];
/// The highest L.
pub const MOST_INPUT_TOKENS: usize = 50_000;
/// The rest of a longer title is not read.
const TITLE_TOKENS: usize = 64;

/// Which sources are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Corpus {
    /// Those that the article cites.
    Citations,
    /// Those that a search for its title found.
    Search,
    /// All of them.
    Combined,
}

impl Corpus {
    /// As in a row.
    pub fn name(self) -> &'static str {
        match self {
            Self::Citations => "citations",
            Self::Search => "search",
            Self::Combined => "combined",
        }
    }

    /// Whether it has a source that a row says this of.
    pub fn has(self, said: Option<&str>) -> bool {
        self == Self::Combined || said.is_some_and(|said| said.trim().eq_ignore_ascii_case(self.name()))
    }
}

/// The extractive stage.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extraction {
    /// One of [`EXTRACTORS`].
    pub extractor: String,
    /// L.
    pub input_tokens: usize,
    /// Which of a row's sources are ranked.
    pub corpus: Corpus,
    /// A paragraph of more words is ranked as runs of its sentences, since some sources have lost their line breaks.
    pub passage_words: usize,
}

impl Extraction {
    /// Refuses a setting that is out of range.
    pub fn check(&self) -> Result<()> {
        if !EXTRACTORS.contains(&&*self.extractor) {
            let (name, all) = (&self.extractor, EXTRACTORS.join(", "));
            return Err(Error::Setting(format!("extractor is {name:?}, and must be one of {all}")));
        }
        within("input_tokens", self.input_tokens, 1..=MOST_INPUT_TOKENS)?;
        within("passage_words", self.passage_words, 1..=1_000_000)
    }

    /// What the method of this name ranks.
    pub fn granularity(method: &str) -> Granularity {
        if method == "sumbasic" { Granularity::Sentence } else { Granularity::Paragraph }
    }

    /// The passages, best first.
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

/// A model's source.
pub struct Prompt {
    /// Its tokens, of which there is at least one.
    pub ids: Vec<u32>,
    /// How many bytes it has of each of the first passages. Only the last can be cut.
    pub taken: Vec<usize>,
}

impl Prompt {
    /// The line break before each passage but the first is one of the `most` tokens.
    pub fn new<'a>(
        subwords: &Subwords,
        title: Option<&str>,
        passages: impl IntoIterator<Item = &'a str>,
        most: usize,
    ) -> Result<Self> {
        let (mut ids, mut taken) =
            (subwords.start_of(title.unwrap_or_default().trim(), TITLE_TOKENS)?.0, Vec::new());
        ids.push(Subwords::LINE);
        let end = ids.len() + most;
        for passage in passages {
            ids.extend((!taken.is_empty() && ids.len() < end).then_some(Subwords::LINE));
            if ids.len() == end {
                break;
            }
            let (own, bytes) = subwords.start_of(passage, end - ids.len())?;
            ids.extend(own);
            taken.push(bytes);
        }
        Ok(Self { ids, taken })
    }
}
