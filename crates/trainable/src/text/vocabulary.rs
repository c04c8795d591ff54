//! The words that a model knows: `vocabulary.json`, a list with the commonest first.

use std::path::Path;

use gistr_text::fold;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::folder::{damaged, read_json};

/// The first entries. No word is written so, since `<` is cut off one.
const SPECIAL: [&str; 4] = ["<unknown>", "<start>", "<line>", "<end>"];

/// How a file of lines writes a word that is outside its vocabulary.
pub const UNKNOWN_WORD: &str = "<unk>";

/// The words that a model knows.
#[derive(Clone)]
pub struct Vocabulary {
    /// By id.
    pub words: Vec<String>,
    ids: FxHashMap<String, u32>,
}

impl Vocabulary {
    /// The name of its file.
    pub const FILE: &str = "vocabulary.json";
    /// Stands for any other word.
    pub const UNKNOWN: u32 = 0;
    pub(crate) const START: u32 = 1;
    /// Parts the sentences of a summary or a paragraph.
    pub const LINE: u32 = 2;
    pub(crate) const END: u32 = 3;

    /// The `most` commonest words, of those with a count of at least 2.
    pub fn of_counts(counts: impl IntoIterator<Item = (String, u64)>, most: usize) -> Self {
        let mut counts: Vec<_> = counts.into_iter().filter(|(_, count)| *count >= 2).collect();
        counts.sort_unstable_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
        Self::new(
            SPECIAL
                .map(str::to_owned)
                .into_iter()
                .chain(counts.into_iter().take(most).map(|(word, _)| word))
                .collect(),
        )
    }

    fn new(words: Vec<String>) -> Self {
        Self { ids: words.iter().cloned().zip(0..).skip(SPECIAL.len()).collect(), words }
    }

    pub(crate) fn load(folder: &Path) -> Result<Self> {
        let words: Vec<String> = read_json(folder, Self::FILE)?;
        if !words.iter().take(SPECIAL.len()).eq(SPECIAL) {
            return Err(damaged(Self::FILE, "it does not start with the special words"));
        }
        Ok(Self::new(words))
    }

    /// Whether it has only the special words.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// The id of a word's key.
    pub fn id(&self, key: &str) -> u32 {
        self.ids.get(key).copied().unwrap_or(Self::UNKNOWN)
    }

    /// The id of a token as it is written, or else in lower case, or else as a key.
    pub fn id_of_token(&self, token: &str) -> u32 {
        let known = self.ids.get(token).or_else(|| self.ids.get(&token.to_lowercase()));
        known.copied().unwrap_or_else(|| self.id(&fold(token)))
    }

    /// The ids of a line with spaces between its tokens, and tabs between its sentences.
    pub fn encode(&self, line: &str) -> Vec<u32> {
        let of_sentence =
            |text: &str| Vec::from_iter(text.split_whitespace().map(|token| self.id_of_token(token)));
        Vec::from_iter(line.split('\t').map(of_sentence).filter(|ids| !ids.is_empty())).join(&Self::LINE)
    }

    /// The reverse.
    pub fn spell(&self, ids: &[u32]) -> String {
        let word = |&id: &u32| if id == Self::UNKNOWN { UNKNOWN_WORD } else { &self.words[id as usize] };
        let sentences =
            ids.split(|&id| id == Self::LINE).map(|ids| Vec::from_iter(ids.iter().map(word)).join(" "));
        Vec::from_iter(sentences).join("\t")
    }
}
