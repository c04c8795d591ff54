//! Splits a sentence into the smallest pieces that can be dropped, and says which of them need which others.

mod joins;
mod qualifiers;
mod scopes;

use std::borrow::Cow;

use self::qualifiers::Class;
pub(crate) use self::qualifiers::Qualifiers;
use crate::chars::is_extender;
use crate::negation::Negators;
use crate::words::each_word;
use crate::{Document, Span, fold};

/// A word, or words that are kept or dropped together, such as a link, a number and its unit, or a negation
/// and its verb.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WordGroup {
    /// Its bytes in the document.
    pub span: Span,
    /// Whether it has a negation, a condition, a bound or a modal verb.
    pub is_qualifier: bool,
    /// Whether a negation in another group governs it.
    pub is_negated: bool,
}

/// A sentence's groups, which cover all but its white space.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WordGroups {
    /// The groups, in order.
    pub groups: Vec<WordGroup>,
    /// Pairs of indices into `groups`, of which the first is kept only with the second. They may form cycles.
    pub links: Vec<(u32, u32)>,
}

struct Word<'a> {
    span: Span,
    /// The word after [`fold`], without the punctuation around it unless it is all punctuation.
    normalized: Cow<'a, str>,
    joins_previous: bool,
    negates: bool,
    class: Class,
}

impl Word<'_> {
    fn has_digit(&self) -> bool {
        self.normalized.contains(char::is_numeric)
    }

    fn has_letter(&self) -> bool {
        self.normalized.contains(char::is_alphabetic)
    }
}

/// Cuts `span` of `document`, a sentence or part of one, into groups.
pub fn word_groups(document: &Document, span: Span) -> WordGroups {
    let (mut words, own) = (words_of(document, span), document.language().lexicon().negators());
    let may_follow = own.may_follow
        || words
            .iter()
            .any(|word| word.negates && word.class != Class::Forbids && !own.matches(&word.normalized));
    joins::join_protected(document, span, &mut words);
    joins::join_neighbours(document, &mut words);
    joins::join_operators(document, &mut words);
    joins::join_qualifiers(document, &mut words, may_follow);
    joins::join_numbers(document, &mut words);
    scopes::link(document, &Vec::from_iter(words.chunk_by(|_, next| next.joins_previous)), may_follow)
}

/// Whether `span`, as a heading or a lead-in, negates or limits what stands under it.
pub fn is_limiting(document: &Document, span: Span) -> bool {
    let words = words_of(document, span);
    let opens_with_time =
        words.iter().find(|word| word.has_letter()).is_some_and(|word| word.class == Class::Time);
    opens_with_time
        || words.last().is_some_and(|word| matches!(word.class, Class::Duty | Class::Modal | Class::Time))
        || words.iter().any(|word| {
            word.negates
                || word.class == Class::Condition
                || matches!(&*word.normalized, "only" | "nur" | "seulement")
        })
}

fn words_of(document: &Document, span: Span) -> Vec<Word<'_>> {
    let language = document.language();
    let own = language.lexicon().negators();
    let is_guess = !document.language_is_certain() || !own.is_listed;
    let mut words = Vec::with_capacity(span.range().len().min(1000) / 4);
    each_word(document.slice(span), |range| {
        let span = Span::new(span.start as usize + range.start..span.start as usize + range.end);
        let written = document.slice(span);
        let letters = written.trim_matches(|c: char| !c.is_alphanumeric() && !is_extender(c));
        let letters = if letters.is_empty() { written.trim_end_matches(['.', ',']) } else { letters };
        let is_folded = letters.bytes().all(|byte| byte.is_ascii() & !byte.is_ascii_uppercase());
        let normalized = if is_folded { Cow::Borrowed(letters) } else { Cow::Owned(fold(letters)) };
        let is_foreign = || {
            is_guess
                && !language.is_stop_word(&normalized)
                && Negators::for_any_language().matches(&normalized)
        };
        let negates = own.matches(&normalized) || is_foreign();
        words.push(Word { span, normalized, joins_previous: false, negates, class: Class::Other });
    });
    language.lexicon().qualifiers().classify(document, &mut words);
    words
}
