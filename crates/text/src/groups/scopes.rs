//! Finds how far each negation and qualifier reaches, and links the groups there to it.
//!
//! Sentences are not parsed, so where punctuation leaves a doubt, the scope is the wider one.

use std::ops::Range;

use super::qualifiers::Class;
use super::{Word, WordGroup, WordGroups};
use crate::chars::is_closing_punctuation;
use crate::{Document, Language, Span};

/// A text without punctuation is taken this many groups at a time, or one condition would bind all of it.
const MAX_STATEMENT_GROUPS: usize = 80;

/// `groups` has the words of each group. If a negation `may_follow` what it negates, it governs its whole clause.
pub(super) fn link(document: &Document, groups: &[&[Word]], may_follow: bool) -> WordGroups {
    let describe = |words: &&[Word]| WordGroup {
        span: Span { start: words[0].span.start, end: words[words.len() - 1].span.end },
        is_qualifier: words
            .iter()
            .any(|word| word.negates || word.class.governs_next() && word.class != Class::Degree),
        is_negated: false,
    };
    let result = WordGroups { groups: groups.iter().map(describe).collect(), links: Vec::new() };
    let mut linker = Linker { document, groups, result };
    for clause in linker.split(0..groups.len(), Linker::ends_clause) {
        linker.link_negations(clause.clone(), may_follow);
        linker.link_modals(clause);
    }
    let ends_statement = |linker: &Linker<'_>, at: usize| {
        matches!(linker.last_mark(at), Some(';' | '；' | '。'))
            || (at + 1).is_multiple_of(MAX_STATEMENT_GROUPS)
    };
    for statement in linker.split(0..groups.len(), ends_statement) {
        linker.link_conditions(statement);
    }
    // A task without its box would read as done.
    let has_box = |at: &usize| {
        let opening =
            document.slice(Span { start: groups[0][0].span.start, end: linker.result.groups[*at].span.end });
        opening.contains('[') && ["[ ]", "[x]", "[X]"].iter().any(|mark| opening.contains(mark))
    };
    if let Some(last) = (0..groups.len().min(3)).find(has_box) {
        linker.require_all(0..groups.len(), &Vec::from_iter(0..=last));
    }
    linker.result
}

struct Linker<'a> {
    document: &'a Document,
    groups: &'a [&'a [Word<'a>]],
    result: WordGroups,
}

impl Linker<'_> {
    fn require(&mut self, group: usize, required: usize) {
        if group != required {
            self.result.links.push((group as u32, required as u32));
        }
    }

    fn has(&self, at: usize, class: Class) -> bool {
        self.groups[at].iter().any(|word| word.class == class)
    }

    fn first_word(&self, at: usize) -> &str {
        self.groups.get(at).map_or("", |words| &words[0].normalized)
    }

    fn last_mark(&self, at: usize) -> Option<char> {
        self.document
            .slice(self.result.groups[at].span)
            .trim_end_matches(is_closing_punctuation)
            .chars()
            .next_back()
    }

    fn ends_phrase(&self, at: usize) -> bool {
        matches!(self.last_mark(at), Some(',' | '，' | ':')) || self.first_word(at + 1) == "then"
    }

    fn split(&self, range: Range<usize>, ends: impl Fn(&Self, usize) -> bool) -> Vec<Range<usize>> {
        let mut start = range.start;
        let last = range.clone().filter(|&at| at + 1 == range.end || ends(self, at));
        last.map(|at| std::mem::replace(&mut start, at + 1)..at + 1).collect()
    }

    /// A comma alone does not end a clause: "do not bend, fold or cut".
    fn ends_clause(&self, at: usize) -> bool {
        let (mark, next) = (self.last_mark(at), self.first_word(at + 1));
        let turns = matches!(next, "but" | "because" | "although" | "whereas" | "sondern" | "aber" | "mais");
        let opens_clause = self.document.language() == Language::ENGLISH
            && matches!(
                next,
                "and" | "so" | "which" | "who" | "while" | "he" | "she" | "it" | "they" | "we" | "i"
            );
        // "It is not, I think, safe": a comma right after a negation only opens an aside.
        let opens_aside =
            at > 0 && mark == Some(',') && self.groups[at].last().is_some_and(|word| word.negates);
        !opens_aside
            && (turns || matches!(mark, Some(';' | '；' | '。' | '，')) || mark == Some(',') && opens_clause)
    }

    fn link_negations(&mut self, clause: Range<usize>, may_follow: bool) {
        let (mut negation, mut unlinked) = (None, clause.start);
        for at in clause {
            if let Some(negation) = negation {
                self.require(at, negation);
                self.result.groups[at].is_negated = true;
            }
            if self.groups[at].iter().any(|word| word.negates) {
                // "Smoking is forbidden" and "smoking is not allowed" govern their subject too.
                let is_verdict = |word: &Word| {
                    word.class == Class::Forbids
                        || matches!(&*word.normalized, "allowed" | "permitted" | "supported")
                };
                if may_follow || self.groups[at].iter().any(is_verdict) {
                    for earlier in std::mem::replace(&mut unlinked, at)..at {
                        self.require(earlier, at);
                        self.result.groups[earlier].is_negated = true;
                    }
                }
                negation = Some(at);
            }
        }
    }

    fn link_modals(&mut self, clause: Range<usize>) {
        let mut modal = None;
        for at in clause {
            if self.has(at, Class::Duty) || self.has(at, Class::Modal) {
                modal = Some(at);
            }
            modal.into_iter().for_each(|modal| self.require(at, modal));
        }
    }

    /// A condition is kept whole, and all of its statement needs it. In a rule, so are times and bounds.
    fn link_conditions(&mut self, statement: Range<usize>) {
        let (mut conditions, mut limits, mut bound_up_to) = (Vec::new(), Vec::new(), statement.start);
        let mut is_rule = None;
        let mut is_rule = |linker: &Self| *is_rule.get_or_insert_with(|| linker.is_rule(statement.clone()));
        for at in statement.clone() {
            let (is_condition, is_time) = (self.has(at, Class::Condition), self.has(at, Class::Time));
            if at < bound_up_to {
                continue;
            }
            if is_condition || is_time {
                let (phrase, binds) = (self.phrase(at, statement.clone()), is_condition || is_rule(self));
                for word in phrase.clone() {
                    self.require(word, at);
                    let is_article =
                        self.groups[word].len() == 1 && matches!(self.first_word(word), "a" | "an" | "the");
                    if binds && !is_article {
                        self.require(at, word);
                    }
                }
                if binds {
                    bound_up_to = phrase.end;
                    if is_condition || at == statement.start { &mut conditions } else { &mut limits }
                        .push(at);
                }
            } else if (self.has(at, Class::Bound) || self.has(at, Class::BoundAfter)) && is_rule(self) {
                limits.push(at);
                // "At most three gift cards" means nothing without what is counted.
                let is_counted = |next: &usize| {
                    !self.ends_phrase(next - 1)
                        && !self.document.language().is_stop_word(self.first_word(*next))
                };
                let counted = Vec::from_iter((at + 1..statement.end).take(2).take_while(is_counted));
                counted.into_iter().for_each(|next| self.require(at, next));
            }
        }
        self.require_all(statement.clone(), &conditions);
        if limits.is_empty() {
            return;
        }
        for clause in self.split(statement, Self::ends_clause) {
            self.require_all(
                clause.clone(),
                &Vec::from_iter(limits.iter().copied().filter(|at| clause.contains(at))),
            );
        }
    }

    /// The required groups form a cycle, so that one link from each of `scope` reaches them all.
    fn require_all(&mut self, scope: Range<usize>, required: &[usize]) {
        let Some(&first) = required.first() else { return };
        scope.for_each(|at| self.require(at, first));
        required.windows(2).for_each(|pair| self.require(pair[0], pair[1]));
    }

    /// The phrase that the group `at` opens. One that comes first or after a comma ends at a comma, and any other at the
    /// end of its clause.
    fn phrase(&self, at: usize, statement: Range<usize>) -> Range<usize> {
        const MAX_LIST_ITEM_GROUPS: usize = 4;
        let is_set_off =
            at == statement.start || self.ends_phrase(at - 1) || !self.groups[at - 1][0].has_letter();
        let end_from = |from: usize, ends: fn(&Self, usize) -> bool| {
            (from..statement.end).find(|&last| ends(self, last)).map_or(statement.end, |last| last + 1)
        };
        if !is_set_off {
            return at..end_from(at, Self::ends_clause);
        }
        // "If the pump, the fan or the valve fails, stop": a comma inside a list does not end it.
        let mut end = end_from(at, Self::ends_phrase);
        loop {
            let next = end_from(end, Self::ends_phrase);
            let goes_on = next - end <= MAX_LIST_ITEM_GROUPS
                || (end..next).any(|at| matches!(self.first_word(at), "and" | "or"));
            if next == statement.end || !goes_on {
                return at..end;
            }
            end = next;
        }
    }

    /// Whether a statement gives an order or a general truth, and does not report what happened.
    fn is_rule(&self, statement: Range<usize>) -> bool {
        let words = Vec::from_iter(self.groups[statement].iter().flat_map(|words| words.iter()));
        let word = |at: usize| words.get(at).map_or("", |word| &word.normalized);
        let is_past = |at: usize| {
            let is_participle =
                matches!(word(at.wrapping_sub(1)), "is" | "are" | "be" | "not" | "when" | "once" | "if")
                    || word(at + 1) == "by"
                    || !self.document.language().is_stop_word(word(at + 1))
                        && self.document.language().is_stop_word(word(at.wrapping_sub(1)))
                        && !matches!(
                            word(at.wrapping_sub(1)),
                            "he" | "she" | "it" | "they" | "we" | "i" | "has" | "have" | "been"
                        );
            !is_participle
                && (words[at].class == Class::Past
                    || word(at).len() > 3 && word(at).ends_with("ed") && !word(at).ends_with("eed"))
        };
        // "Deposits come back after the room has been checked" is no report.
        let mut is_subordinate = false;
        let is_in_main_clause = |&at: &usize| {
            let follows_comma = at > 0 && self.document.slice(words[at - 1].span).ends_with(',');
            is_subordinate =
                is_subordinate && !follows_comma || matches!(words[at].class, Class::Time | Class::Condition);
            !is_subordinate
        };
        let is_name = |word: &&Word| {
            let written = self.document.slice(word.span);
            written.starts_with(char::is_uppercase)
                && !self.document.language().is_stop_word(&word.normalized)
        };
        // A rule is about a kind of person or thing, and seldom opens with a name.
        let opens_with_name = self.document.language() == Language::ENGLISH
            && words.len() > 2
            && words[..2].iter().all(is_name)
            && !words.iter().any(|word| word.has_digit());
        // "May" and "can" also say what is possible, so a past tense outweighs them.
        let is_duty = |word: &&Word| word.class == Class::Duty && !matches!(&*word.normalized, "may" | "can");
        let permits = words.iter().any(|word| word.class == Class::Duty);
        words.iter().find(|word| word.has_letter()).is_some_and(|word| word.class == Class::Imperative)
            || words.iter().any(|word| is_duty(word) || word.normalized == "you")
            || !(0..words.len()).filter(is_in_main_clause).any(is_past) && (permits || !opens_with_name)
    }
}
