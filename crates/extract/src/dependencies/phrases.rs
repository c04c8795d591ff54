//! The word lists of `data/dependencies.txt`.

use gistr_sync::LazyLock;
use gistr_text::{Language, fold, list_marker_length, word_list};
use rustc_hash::FxHashMap;

const LISTS: &str = include_str!("../../data/dependencies.txt");

/// A phrase's language, which is empty for English, its class, and its words after the first.
type Phrase = (&'static str, &'static str, Vec<&'static str>);

static PHRASES: LazyLock<FxHashMap<&'static str, Vec<Phrase>>> = LazyLock::new(|| {
    let mut phrases: FxHashMap<_, Vec<Phrase>> = FxHashMap::default();
    for (key, listed) in word_list::entries(LISTS) {
        let (language, class) = key.split_once('.').unwrap_or(("", key));
        for mut words in listed.map(|phrase| phrase.split('_')) {
            phrases.entry(words.next().unwrap_or_default()).or_default().push((
                language,
                class,
                words.collect(),
            ));
        }
    }
    phrases
});

/// The first words of a text, in lower case.
pub(super) struct Opening {
    folded: String,
    language: Language,
    /// The phrases that start with the first word. Most rules ask only about these, and most words have none.
    first_phrases: &'static [Phrase],
}

impl Opening {
    pub fn new(text: &str, max_bytes: usize, language: Language) -> Self {
        let text = &text[list_marker_length(text).unwrap_or(0)..];
        let mut this =
            Self { folded: fold(&text[..text.floor_char_boundary(max_bytes)]), language, first_phrases: &[] };
        let first_phrases = this.words().next().and_then(|first| PHRASES.get(first));
        this.first_phrases = first_phrases.map_or(&[], Vec::as_slice);
        this
    }

    pub fn words(&self) -> impl Iterator<Item = &str> + Clone {
        self.folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
    }

    /// Whether a phrase of `class` starts at the word `index`.
    pub fn has_at(&self, index: usize, class: &str) -> bool {
        (index > 0 || self.first_phrases.iter().any(|phrase| phrase.1 == class))
            && self.starts_with(self.words().skip(index), class)
    }

    pub fn has(&self, class: &str) -> bool {
        let mut words = self.words();
        let suffixes = std::iter::from_fn(|| Some(words.clone()).filter(|_| words.next().is_some()));
        suffixes.into_iter().any(|words| self.starts_with(words, class))
    }

    /// The English lists always apply, since a short English text can be mistaken for another language.
    fn starts_with<'w>(&self, mut words: impl Iterator<Item = &'w str> + Clone, wanted: &str) -> bool {
        let phrases = words.next().and_then(|first| PHRASES.get(first));
        phrases.into_iter().flatten().any(|(language, class, rest)| {
            *class == wanted
                && (language.is_empty() || *language == self.language.code())
                && words.clone().take(rest.len()).eq(rest.iter().copied())
        })
    }
}
