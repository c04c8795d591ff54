//! Word-level tokenization: whole words in lower case, with optional anonymization of named entities.

mod entities;
mod vocabulary;
mod words;

pub use entities::{Entities, named_entities};
pub use vocabulary::{UNKNOWN_WORD, Vocabulary};
pub use words::{Word, join, words};

/// A document split into sentences of words.
pub struct TokenizedDocument<'a> {
    /// The sentences. Each has at least one word.
    pub sentences: Vec<Vec<Word<'a>>>,
    /// The named entities that were anonymized.
    pub entities: Entities,
}

impl<'a> TokenizedDocument<'a> {
    /// Tokenizes `sentences`. With `anonymize`, each named entity becomes a single word, `entityN`.
    pub fn new(sentences: &'a [String], anonymize: bool) -> Self {
        let or_empty_word = |words: Vec<Word<'a>>| if words.is_empty() { vec![Word::new("")] } else { words };
        let sentences: Vec<_> = sentences.iter().map(|sentence| or_empty_word(words(sentence))).collect();
        let entities = if anonymize { Entities::find(&sentences) } else { Entities::default() };
        Self { sentences: sentences.into_iter().map(|words| entities.anonymize(words)).collect(), entities }
    }

    /// Tokenizes each line of a summary, and anonymizes this document's entities in it.
    pub fn tokenize_summary<'s>(&self, text: &'s str) -> Vec<Vec<Word<'s>>> {
        text.lines()
            .map(|line| self.entities.anonymize(words(line)))
            .filter(|line| !line.is_empty())
            .collect()
    }
}
