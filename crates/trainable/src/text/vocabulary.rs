//! A word-level vocabulary, stored in `vocabulary.json` as a list with the most frequent word first.

use std::path::Path;

use gistr_text::fold;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::folder::{damaged, read_json};

/// The first entries. No word can collide with them, because tokenization splits `<` off a word.
const SPECIAL_TOKENS: [&str; 4] = ["<unknown>", "<start>", "<line>", "<end>"];

/// How a text corpus writes an out-of-vocabulary word.
pub const UNKNOWN_WORD: &str = "<unk>";

/// Maps words to ids and back.
#[derive(Clone)]
pub struct Vocabulary {
    /// The words, indexed by id.
    pub words: Vec<String>,
    ids: FxHashMap<String, u32>,
}

impl Vocabulary {
    /// The name of the vocabulary's file in a model's folder.
    pub const FILE: &str = "vocabulary.json";
    /// The id of every out-of-vocabulary word.
    pub const UNKNOWN: u32 = 0;
    /// The token that a decoder is fed first.
    pub const START: u32 = 1;
    /// The token that separates the sentences of a summary or a paragraph.
    pub const LINE: u32 = 2;
    pub(crate) const END: u32 = 3;

    /// Keeps the `max_size` most frequent words among those with a count of at least 2.
    pub fn from_counts(counts: impl IntoIterator<Item = (String, u64)>, max_size: usize) -> Self {
        let mut counts: Vec<_> = counts.into_iter().filter(|(_, count)| *count >= 2).collect();
        counts.sort_unstable_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
        Self::new(
            SPECIAL_TOKENS
                .map(str::to_owned)
                .into_iter()
                .chain(counts.into_iter().take(max_size).map(|(word, _)| word))
                .collect(),
        )
    }

    fn new(words: Vec<String>) -> Self {
        Self { ids: words.iter().cloned().zip(0..).skip(SPECIAL_TOKENS.len()).collect(), words }
    }

    pub(crate) fn load(folder: &Path) -> Result<Self> {
        let words: Vec<String> = read_json(folder, Self::FILE)?;
        if !words.iter().take(SPECIAL_TOKENS.len()).eq(SPECIAL_TOKENS) {
            return Err(damaged(Self::FILE, "it does not start with the special words"));
        }
        Ok(Self::new(words))
    }

    /// Whether the vocabulary has only the special tokens.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Returns the id of a word's key, or [`Self::UNKNOWN`].
    pub fn id(&self, key: &str) -> u32 {
        self.ids.get(key).copied().unwrap_or(Self::UNKNOWN)
    }

    /// Looks a token up as it is written, then in lower case, and then fully normalized.
    pub fn id_of_token(&self, token: &str) -> u32 {
        let known = self.ids.get(token).or_else(|| self.ids.get(&token.to_lowercase()));
        known.copied().unwrap_or_else(|| self.id(&fold(token)))
    }

    /// Encodes a line that has spaces between its tokens and tabs between its sentences.
    pub fn encode(&self, line: &str) -> Vec<u32> {
        let encode_sentence =
            |text: &str| Vec::from_iter(text.split_whitespace().map(|token| self.id_of_token(token)));
        Vec::from_iter(line.split('\t').map(encode_sentence).filter(|ids| !ids.is_empty())).join(&Self::LINE)
    }

    /// Turns ids back into a line in the format that [`Self::encode`] reads.
    pub fn decode(&self, ids: &[u32]) -> String {
        let word = |&id: &u32| if id == Self::UNKNOWN { UNKNOWN_WORD } else { &self.words[id as usize] };
        let sentences =
            ids.split(|&id| id == Self::LINE).map(|ids| Vec::from_iter(ids.iter().map(word)).join(" "));
        Vec::from_iter(sentences).join("\t")
    }
}
