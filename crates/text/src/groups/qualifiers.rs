//! The words that state a condition, an exception, a bound, an order in time or a modality.

use rustc_hash::FxHashMap;

use super::Word;
use crate::{Document, word_list};

const QUALIFIERS: &str = include_str!("../../data/qualifiers.txt");

/// `data/qualifiers.txt` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Condition,
    Time,
    Bound,
    NumericBound,
    BoundAfter,
    Degree,
    Arithmetic,
    Duty,
    Modal,
    Forbids,
    Past,
    Imperative,
    /// A later word of a listed phrase.
    Continuation,
    Other,
}

impl Class {
    const NAMED: [(&str, Self); 12] = [
        ("condition", Self::Condition),
        ("time", Self::Time),
        ("bound", Self::Bound),
        ("numeric", Self::NumericBound),
        ("after", Self::BoundAfter),
        ("degree", Self::Degree),
        ("arithmetic", Self::Arithmetic),
        ("duty", Self::Duty),
        ("modal", Self::Modal),
        ("forbids", Self::Forbids),
        ("past", Self::Past),
        ("imperative", Self::Imperative),
    ];

    pub fn governs_next(self) -> bool {
        matches!(self, Self::Condition | Self::Time | Self::Bound | Self::Degree | Self::Duty | Self::Modal)
    }
}

/// For each first word, the further words and the class of each phrase that starts with it, the longest first.
pub(crate) struct Qualifiers(FxHashMap<&'static str, Vec<(Vec<&'static str>, Class)>>);

impl Qualifiers {
    /// Returns a language's own phrases, and those of English, since a short English text can be mistaken for another
    /// language.
    pub fn for_language(code: &str) -> Self {
        let mut phrases: FxHashMap<_, Vec<(Vec<_>, _)>> = FxHashMap::default();
        for (name, class) in Class::NAMED {
            let keys = [format!("{code}.{name}"), format!("en.{name}")];
            let listed = keys
                .iter()
                .take(if code == "en" { 1 } else { 2 })
                .flat_map(|key| word_list::words(QUALIFIERS, key));
            for mut words in listed.map(|phrase| phrase.split('_')) {
                phrases.entry(words.next().unwrap_or_default()).or_default().push((words.collect(), class));
            }
        }
        phrases.values_mut().for_each(|own| own.sort_by_key(|(rest, _)| std::cmp::Reverse(rest.len())));
        Self(phrases)
    }

    pub(super) fn classify(&self, document: &Document, words: &mut [Word]) {
        let mut index = 0;
        while index < words.len() {
            let is_here = |(rest, _): &&(Vec<&str>, Class)| {
                words[index + 1..]
                    .iter()
                    .map(|word| &*word.normalized)
                    .take(rest.len())
                    .eq(rest.iter().copied())
            };
            let found =
                self.0.get(&*words[index].normalized).and_then(|phrases| phrases.iter().find(is_here));
            let (length, class) = found.map_or((1, Class::Other), |(rest, class)| (1 + rest.len(), *class));
            let is_number = |word: &Word| word.has_digit() || is_number_word(&word.normalized);
            let is_name =
                index > 0 && matches!(document.slice(words[index].span).get(..3), Some("May" | "Wil"));
            words[index].class = match class {
                Class::NumericBound if words.get(index + length).is_some_and(is_number) => Class::Bound,
                Class::NumericBound => Class::Other,
                Class::Duty | Class::Modal if is_name => Class::Other,
                _ => class,
            };
            words[index].negates |= class == Class::Forbids;
            // "No more than" bounds its quantity, and does not negate the rest of the clause.
            words[index].negates &= class != Class::Bound;
            words[index + 1..index + length].iter_mut().for_each(|word| word.class = Class::Continuation);
            index += length;
        }
    }
}

fn is_number_word(word: &str) -> bool {
    const NUMBERS: [&str; 19] = [
        "$", "€", "£", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
        "twelve", "fifteen", "twenty", "thirty", "sixty", "ninety",
    ];
    NUMBERS.contains(&word)
}
