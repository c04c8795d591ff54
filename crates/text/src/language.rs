//! Languages, and the words and stemmer that each has.

use std::fmt;
use std::str::FromStr;

use frostem::Stemmer;
use gistr_sync::{LazyLock, OnceLock};
use rustc_hash::FxHashSet;

use crate::groups::Qualifiers;
use crate::negation::Negators;
use crate::{fold, word_list};

const CODES: &str = include_str!("../data/languages.txt");
const ABBREVIATIONS: &str = include_str!("../data/abbreviations.txt");

/// A language, by its ISO 639 code. One that gistr has no word lists for still works, without them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Language([u8; 3]);

/// A language name that is not a code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown language {0:?}; give an ISO 639 code such as en, de or zh")]
pub struct UnknownLanguage(String);

impl Language {
    /// English.
    pub const ENGLISH: Self = Self(*b"en\0");

    /// The two-letter code where there is one.
    pub fn code(&self) -> &str {
        std::str::from_utf8(&self.0).unwrap_or_default().trim_end_matches('\0')
    }

    /// Whether `word`, in lower case, is one of the language's stop words.
    pub fn is_stop_word(self, word: &str) -> bool {
        self.lexicon().stop_words.contains(word)
    }

    /// A hash seed for this language, so that the stem cache keeps languages apart.
    pub(crate) fn seed(self) -> u64 {
        crate::stable_hash(self.0)
    }

    pub(crate) fn lexicon(self) -> &'static Lexicon {
        static SLOTS: LazyLock<Vec<(Language, OnceLock<Lexicon>)>> = LazyLock::new(|| {
            word_list::entries(CODES).map(|(code, _)| (Language::from_code(code), OnceLock::new())).collect()
        });
        static OTHER: OnceLock<Lexicon> = OnceLock::new();
        static ENGLISH: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::new("en"));
        if self == Self::ENGLISH {
            return &ENGLISH;
        }
        match SLOTS.iter().find(|(language, _)| *language == self) {
            Some((_, slot)) => slot.get_or_init(|| Lexicon::new(self.code())),
            None => OTHER.get_or_init(|| Lexicon::new("und")),
        }
    }

    /// `code` is two or three lower-case ASCII letters.
    pub(crate) fn from_code(code: &str) -> Self {
        let mut bytes = [0; 3];
        bytes.iter_mut().zip(code.bytes()).for_each(|(slot, byte)| *slot = byte);
        Self(bytes)
    }
}

impl FromStr for Language {
    type Err = UnknownLanguage;

    /// Parses a code or an English name, such as `de`, `deu`, `de-AT` or `German`.
    fn from_str(name: &str) -> Result<Self, UnknownLanguage> {
        let lower = name.trim().to_lowercase();
        let primary = lower.split(['-', '_']).next().unwrap_or_default();
        let named = whatlang::Lang::all().iter().find(|lang| lang.eng_name().eq_ignore_ascii_case(primary));
        let code = match (named, primary) {
            (Some(lang), _) => lang.code(),
            (None, "chinese") => "zh",
            (None, "norwegian") => "no",
            (None, code) => code,
        };
        if !(2..=3).contains(&code.len()) || !code.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return Err(UnknownLanguage(name.to_owned()));
        }
        let short =
            word_list::entries(CODES).find_map(|(short, mut long)| long.any(|c| c == code).then_some(short));
        Ok(Self::from_code(short.unwrap_or(code)))
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.code())
    }
}

/// The word lists and the stemmer of one language.
pub(crate) struct Lexicon {
    code: String,
    pub stop_words: FxHashSet<String>,
    pub stemmer: Option<Stemmer>,
    /// Abbreviations that lead into the next word, as "Dr." does.
    pub titles: FxHashSet<&'static str>,
    /// Abbreviations that may also end a sentence, as "etc." does.
    pub abbreviations: FxHashSet<&'static str>,
    /// Words that are abbreviations only in front of a number, as "No." is.
    pub before_numbers: FxHashSet<&'static str>,
    negators: OnceLock<Negators>,
    qualifiers: OnceLock<Qualifiers>,
}

impl Lexicon {
    fn new(code: &str) -> Self {
        let listed = |class: &str| {
            let keys = [format!("any.{class}"), format!("{code}.{class}")];
            keys.iter().flat_map(|key| word_list::words(ABBREVIATIONS, key)).collect()
        };
        Self {
            code: code.to_owned(),
            stop_words: stop_words::lookup(code)
                .unwrap_or_default()
                .iter()
                .map(|word| fold(word.trim()))
                .collect(),
            stemmer: Stemmer::try_from_name(code).ok(),
            titles: listed("title"),
            abbreviations: listed("other"),
            before_numbers: listed("number"),
            negators: OnceLock::new(),
            qualifiers: OnceLock::new(),
        }
    }

    pub fn qualifiers(&self) -> &Qualifiers {
        self.qualifiers.get_or_init(|| Qualifiers::for_language(&self.code))
    }

    pub fn negators(&self) -> &Negators {
        self.negators.get_or_init(|| Negators::for_language(&self.code))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_regions_and_names_mean_the_same_language() {
        for name in ["de", "DE", "deu", "de-AT", "de_CH", "German"] {
            assert_eq!(name.parse::<Language>().unwrap().code(), "de", "{name}");
        }
        assert_eq!("haw".parse::<Language>().unwrap().code(), "haw");
        assert!("Klingonese".parse::<Language>().is_err());
        assert!("".parse::<Language>().is_err());
    }

    #[test]
    fn every_language_with_stop_words_is_listed() {
        for code in stop_words::available_languages().iter().filter(|code| code.len() == 2) {
            assert!(!code.parse::<Language>().unwrap().lexicon().stop_words.is_empty(), "{code}");
        }
    }
}
