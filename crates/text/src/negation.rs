//! The words that negate, by language.

use gistr_sync::LazyLock;
use rustc_hash::FxHashSet;

use crate::{fold, word_list};

const NEGATIONS: &str = include_str!("../data/negations.txt");

#[derive(Default)]
pub(crate) struct Negators {
    whole: FxHashSet<String>,
    prefixes: Vec<String>,
    suffixes: Vec<String>,
    infixes: Vec<String>,
    /// Whether a negation may follow what it negates.
    pub may_follow: bool,
    /// Whether the language has a list of its own.
    pub is_listed: bool,
}

impl Negators {
    /// Returns the negations of a language, plus those of English, which turns up in texts in every language.
    pub fn for_language(code: &str) -> Self {
        let borrowed = word_list::words(NEGATIONS, "en").filter(|word| word.len() > 2);
        let is_listed = word_list::words(NEGATIONS, code).next().is_some();
        Self { is_listed, ..Self::from_patterns(word_list::words(NEGATIONS, code).chain(borrowed)) }
    }

    /// Returns the negations of every language, for a text whose language is uncertain. Short Latin prefixes
    /// and suffixes are excluded because they would match too many words.
    pub fn for_any_language() -> &'static Self {
        static ANY: LazyLock<Negators> = LazyLock::new(|| {
            let is_distinctive = |word: &&str| {
                !word.is_ascii() || !word.contains('-') || word.len() > 4 || word.contains('\'')
            };
            Negators::from_patterns(
                word_list::entries(NEGATIONS).flat_map(|(_, words)| words).filter(is_distinctive),
            )
        });
        &ANY
    }

    fn from_patterns<'a>(patterns: impl Iterator<Item = &'a str>) -> Self {
        let mut negators = Self::default();
        for pattern in patterns {
            let letters = fold(pattern.trim_matches('-'));
            match (pattern.starts_with('-'), pattern.ends_with('-')) {
                _ if pattern == "<" => negators.may_follow = true,
                (false, false) => _ = negators.whole.insert(letters),
                (false, true) => negators.prefixes.push(letters),
                (true, false) => negators.suffixes.push(letters),
                (true, true) => negators.infixes.push(letters),
            }
        }
        negators
    }

    /// Whether `word`, folded and without the punctuation around it, negates.
    pub fn matches(&self, word: &str) -> bool {
        self.whole.contains(word)
            || self.prefixes.iter().any(|prefix| word.starts_with(prefix))
            || self.suffixes.iter().any(|suffix| word.ends_with(suffix))
            || self.infixes.iter().any(|infix| word.contains(infix))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_with_stop_words_has_negations() {
        for code in stop_words::available_languages().iter().filter(|code| code.len() == 2) {
            assert!(word_list::words(NEGATIONS, code).count() > 2, "{code}");
        }
    }
}
