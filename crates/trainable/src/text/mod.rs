//! Text as the papers' systems read and write it: whole words, in lower case, with names hidden if asked.

mod entities;
mod vocabulary;
mod words;

pub use entities::{Entities, names};
pub use vocabulary::{UNKNOWN_WORD, Vocabulary};
pub use words::{Word, join, words};

/// A document's sentences, as words.
pub struct Article<'a> {
    /// Each has at least one word.
    pub sentences: Vec<Vec<Word<'a>>>,
    /// The names that are hidden.
    pub entities: Entities,
}

impl<'a> Article<'a> {
    /// With `anonymize`, each name becomes one word, `entityN`.
    pub fn new(sentences: &'a [String], anonymize: bool) -> Self {
        let or_blank = |words: Vec<Word<'a>>| if words.is_empty() { vec![Word::new("")] } else { words };
        let sentences: Vec<_> = sentences.iter().map(|sentence| or_blank(words(sentence))).collect();
        let entities = if anonymize { Entities::find(&sentences) } else { Entities::default() };
        Self { sentences: sentences.into_iter().map(|words| entities.hide(words)).collect(), entities }
    }

    /// The words of each line of a summary, with this article's names hidden.
    pub fn summary<'s>(&self, text: &'s str) -> Vec<Vec<Word<'s>>> {
        text.lines().map(|line| self.entities.hide(words(line))).filter(|line| !line.is_empty()).collect()
    }
}
