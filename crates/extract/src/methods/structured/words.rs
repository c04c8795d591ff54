//! Matches the words of code and data with those of a query: by stem, as abbreviations, and by word vectors.

use gistr_embeddings::{Vector, dot, word_vector};
use gistr_text::{Language, fold, scan_terms};
use rustc_hash::FxHashMap;

pub(super) const MAX_WORDS: usize = 12;
/// Past this many distinct words, new ones are matched without vectors.
const MAX_VECTORS: usize = 40_000;
/// Unrelated words are about this near by chance.
const NOISE: f32 = 0.3;

/// How well something matches each word of the query, from 0 to 1.
pub(super) type Matches = [f32; MAX_WORDS];

/// Appends `text` with its names in their parts, so that `parseHTTPHeader` is "parse HTTP Header".
pub(super) fn split_names(text: &str, out: &mut String) {
    let (mut chars, mut previous) = (text.chars().peekable(), ' ');
    while let Some(c) = chars.next() {
        let starts_part = c.is_uppercase()
            && (previous.is_lowercase()
                || previous.is_uppercase() && chars.peek().is_some_and(|next| next.is_lowercase()));
        if c.is_alphanumeric() {
            out.extend((starts_part || !previous.is_alphanumeric()).then_some(' '));
            out.push(c);
        }
        previous = c;
    }
}

struct Word {
    key: u64,
    folded: String,
    vector: Option<Vector>,
}

pub(super) struct Matcher {
    words: Vec<Word>,
    /// The matches of each term that has been seen, unless it has none.
    known: FxHashMap<u64, Option<Box<Matches>>>,
    scratch: String,
}

impl Matcher {
    pub fn new(query: &str) -> Self {
        let (mut text, mut terms) = (String::new(), Vec::new());
        split_names(query, &mut text);
        scan_terms(&text, Language::ENGLISH, |term| terms.push(term));
        let has_content = terms.iter().any(|term| !term.is_stop_word);
        let mut words: Vec<Word> = Vec::new();
        for term in terms.into_iter().filter(|term| !has_content || !term.is_stop_word) {
            if words.len() < MAX_WORDS && words.iter().all(|word| word.key != term.key) {
                let folded = fold(&text[term.range]);
                words.push(Word { key: term.key, vector: vector_of(&folded), folded });
            }
        }
        Self { words, known: FxHashMap::default(), scratch: String::new() }
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Calls `found` with the matches of each word of `text` that has any, and returns the number of its words.
    pub fn scan(&mut self, text: &str, mut found: impl FnMut(&Matches)) -> u32 {
        let (Self { words, known, scratch }, mut count) = (self, 0);
        scratch.clear();
        split_names(text, scratch);
        scan_terms(scratch, Language::ENGLISH, |term| {
            let (written, uses_vectors) =
                (&scratch[term.range], known.len() < MAX_VECTORS && !term.is_stop_word);
            count += 1;
            // A log has millions of ids, which only their own spelling can match.
            if written.contains(|c: char| c.is_ascii_digit()) && words.iter().all(|word| word.key != term.key)
            {
                return;
            }
            let matches = known.entry(term.key).or_insert_with(|| {
                let folded = fold(written);
                let vector = vector_of(&folded).filter(|_| uses_vectors);
                let matches: Matches = std::array::from_fn(|at| {
                    words.get(at).map_or(0.0, |word| word.matches(term.key, &folded, vector.as_ref()))
                });
                matches.iter().any(|&strength| strength > 0.0).then(|| Box::new(matches))
            });
            matches.as_deref().into_iter().for_each(&mut found);
        });
        count
    }
}

fn vector_of(word: &str) -> Option<Vector> {
    (word.len() > 2 && word.chars().all(char::is_alphabetic)).then(|| word_vector(word))?
}

impl Word {
    fn matches(&self, key: u64, other: &str, vector: Option<&Vector>) -> f32 {
        let stem =
            &self.folded[..self.folded.floor_char_boundary(self.folded.len().saturating_sub(2).max(4))];
        let by_spelling = match () {
            () if key == self.key => return 1.0,
            // "addr" for "address", and "setlocale" for "locale".
            () if other.len() >= 3 && self.folded.starts_with(other) && vector.is_some() => 0.6,
            () if stem.len() >= 4 && other.contains(stem)
                || stem.len() == 3 && other.len() > 5 && other.starts_with(stem) =>
            {
                0.7
            }
            () => 0.0,
        };
        let cosine = self.vector.as_ref().zip(vector).map_or(0.0, |(own, other)| dot(own, other));
        (0.9 * (cosine - NOISE) / (1.0 - NOISE)).max(by_spelling)
    }
}
