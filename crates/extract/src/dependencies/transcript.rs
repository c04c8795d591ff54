//! Tells a note-taker's paragraphs from those that go on with a speaker's turn.

use gistr_text::{Document, Span};
use rustc_hash::FxHashSet;

use super::phrases::Opening;

/// A document that is largely speakers' turns.
pub(crate) struct Transcript<'a> {
    document: &'a Document,
    /// The words of the speakers' names.
    names: FxHashSet<&'a str>,
}

impl<'a> Transcript<'a> {
    pub fn of(document: &'a Document) -> Option<Self> {
        let speakers = || document.blocks().iter().filter_map(|block| block.speaker);
        let words = speakers().flat_map(|name| document.slice(name).split(|c: char| !c.is_alphabetic()));
        (speakers().count() * 4 >= document.blocks().len())
            .then(|| Self { document, names: words.filter(|word| word.len() > 2).collect() })
    }

    /// Whether a paragraph with no speaker tells what happened, as "Mara suggested a vote" or "[Ben leaves]" does.
    pub fn is_narration(&self, paragraph: Span) -> bool {
        let text = self.document.slice(paragraph);
        let mut words = text.split(' ');
        let is_report = words.next().is_some_and(|first| self.names.contains(first))
            && words
                .next()
                .is_some_and(|verb| verb.len() > 3 && (verb.ends_with("ed") || verb.ends_with('s')));
        is_report
            || text.starts_with('[') && text.ends_with(']')
            || Opening::new(text, 40, self.document.language()).has_at(0, "narration")
    }
}
