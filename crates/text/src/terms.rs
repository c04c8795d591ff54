//! Terms: the folded, stemmed words that methods count.
//!
//! A term is named by a hash of its stem, so nothing is allocated for a word. Trained models index
//! their tables by that hash, so it must never change.

use std::cell::RefCell;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use crate::Language;
use crate::chars::{is_extender, is_unspaced};
use crate::language::Lexicon;
use crate::words::each_dictionary_word;

/// One occurrence of a term.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    /// Its bytes in the scanned text.
    pub range: Range<usize>,
    /// The [`stable_hash`] of its stem, with the lowest bit cleared.
    pub key: u64,
    /// Whether it is a stop word.
    pub is_stop_word: bool,
}

/// Normalizes `text` (NFKC, then lower case), so that different spellings of one word compare equal.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let kept = text.nfkc().filter(|c| !matches!(c, '\u{AD}' | '\u{200B}' | '\u{FEFF}'));
    kept.map(|c| {
        if c == 'İ' {
            'i'
        } else if c == '’' {
            '\''
        } else {
            c
        }
    })
    .collect::<String>()
    .to_lowercase()
}

const FNV_OFFSET: u64 = 0xCBF2_9CE4_8422_2325;

fn fnv_step(hash: u64, byte: u8) -> u64 {
    (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01B3)
}

fn mix(hash: u64) -> u64 {
    let hash = (hash ^ (hash >> 32)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    hash ^ (hash >> 29)
}

/// A hash that is the same in every release and on every machine: FNV-1a, mixed once more.
pub fn stable_hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    mix(bytes.into_iter().fold(FNV_OFFSET, fnv_step))
}

/// The lower case of each ASCII letter and digit, and 0 for every other byte.
const LOWER: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0u8;
    while byte < 128 {
        if byte.is_ascii_alphanumeric() {
            table[byte as usize] = byte.to_ascii_lowercase();
        }
        byte += 1;
    }
    table
};

const CACHE_SLOTS: usize = 1 << 17;

thread_local! {
    /// Stemming costs more than all the rest, and a corpus repeats its words. Each slot has the hash
    /// of a word and its language, and the word's key with the stop-word flag in the lowest bit.
    static STEMS: RefCell<Vec<[u64; 2]>> = RefCell::new(vec![[0; 2]; CACHE_SLOTS]);
}

/// Calls `found` with each term of `text`: each run of letters and digits, or each dictionary word in a
/// script without spaces. `found` must not call `scan_terms`, because the stem cache is borrowed while it
/// runs.
pub fn scan_terms(text: &str, language: Language, mut found: impl FnMut(Term)) {
    const BATCH: usize = 64;
    let lexicon = language.lexicon();
    // Words are looked up in batches, so that their CPU cache misses overlap.
    let mut flush = |words: &[(u32, u32, u64)]| {
        STEMS.with_borrow_mut(|cache| {
            let mut slots = [[0; 2]; BATCH];
            slots.iter_mut().zip(words).for_each(|(slot, word)| *slot = cache[word.2 as usize % CACHE_SLOTS]);
            for (mut slot, &(start, end, hash)) in slots.into_iter().zip(words) {
                let range = start as usize..end as usize;
                if slot[0] != hash {
                    slot = [hash, key_and_flag(&text[range.clone()], lexicon)];
                    cache[hash as usize % CACHE_SLOTS] = slot;
                }
                found(Term { range, key: slot[1] & !1, is_stop_word: slot[1] & 1 == 1 });
            }
        });
    };
    let (mut words, mut count) = ([(0, 0, 0); BATCH], 0);
    each_word(text, language.seed(), |range, hash| {
        words[count] = (range.start as u32, range.end as u32, mix(hash));
        count += 1;
        if count == BATCH {
            flush(&words[..std::mem::take(&mut count)]);
        }
    });
    flush(&words[..count]);
}

/// Calls `found` with each word and a hash of it that ignores ASCII case.
#[inline]
fn each_word(text: &str, seed: u64, mut found: impl FnMut(Range<usize>, u64)) {
    let bytes = text.as_bytes();
    let mut at = 0;
    while let Some(&first) = bytes.get(at) {
        if first.is_ascii() && LOWER[first as usize] == 0 {
            at += 1;
            continue;
        }
        let (start, mut hash) = (at, seed);
        while let Some(lower @ 1..) = bytes.get(at).map(|&byte| LOWER[byte as usize]) {
            hash = fnv_step(hash, lower);
            at += 1;
        }
        if bytes.get(at).is_none_or(u8::is_ascii) {
            found(start..at, hash);
            at += 1;
        } else {
            at = non_ascii_words(text, start, &mut |range| {
                found(
                    range.clone(),
                    bytes[range].iter().fold(seed, |hash, byte| fnv_step(hash, byte.to_ascii_lowercase())),
                );
            });
        }
    }
}

/// Finds the word, or in a script without spaces the words, that start at `start`. Returns where to go on from.
#[inline(never)]
fn non_ascii_words(text: &str, start: usize, found: &mut dyn FnMut(Range<usize>)) -> usize {
    let run_of = |class: fn(char) -> bool| text.len() - text[start..].trim_start_matches(class).len();
    match text[start..].chars().next() {
        Some(first) if is_unspaced(first) && first.is_alphanumeric() => {
            let end = run_of(|c| is_unspaced(c) && c.is_alphanumeric() || is_extender(c));
            each_dictionary_word(&text[start..end], |word| found(start + word.start..start + word.end));
            end
        }
        Some(first) if first.is_alphanumeric() => {
            let end = run_of(|c| {
                is_common_letter(c)
                    || c.is_alphanumeric() && !is_unspaced(c)
                    || is_extender(c)
                    || c == '\u{AD}'
            });
            found(start..end);
            end
        }
        _ => text.ceil_char_boundary(start + 1),
    }
}

/// Saves the slow search of Unicode's tables for most Latin and Cyrillic letters.
fn is_common_letter(c: char) -> bool {
    matches!(c, 'a'..='z' | 'à'..='ö' | 'ø'..='ɏ' | 'А'..='я' | 'Ḁ'..='ỿ')
}

#[cold]
fn key_and_flag(word: &str, lexicon: &Lexicon) -> u64 {
    const MAX_STEMMED_BYTES: usize = 64;
    let word = fold(word);
    let is_stop_word = lexicon.stop_words.contains(&word);
    // A stop word must not match the content words that share its stem, as "will" and "willing" do.
    let key = match &lexicon.stemmer {
        _ if is_stop_word => stable_hash(word.bytes().chain([0])),
        Some(stemmer) if word.len() <= MAX_STEMMED_BYTES => stable_hash(stemmer.stem(&word).bytes()),
        _ => stable_hash(word.bytes()),
    };
    key & !1 | u64::from(is_stop_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(text: &str, language: &str) -> Vec<u64> {
        let mut keys = Vec::new();
        scan_terms(text, language.parse().unwrap(), |term| keys.push(term.key));
        keys
    }

    #[test]
    fn case_endings_and_composition_do_not_matter() {
        assert_eq!(keys("Ferries “sailed”", "en"), keys("ferry, SAILING", "en"));
        assert_eq!(keys("Häuser", "de"), keys("Ha\u{308}usern", "de"));
        assert_eq!(keys("ﬁnal", "en"), keys("final", "en"));
        assert_ne!(keys("ferry", "en"), keys("fern", "en"));
    }

    #[test]
    fn a_word_is_stemmed_by_its_own_language_whatever_came_before() {
        assert_ne!(keys("sailing", "en"), keys("sailing", "vi"));
    }

    #[test]
    fn stop_words_are_flagged() {
        let text = "The dam 水温 held";
        let mut terms = Vec::new();
        scan_terms(text, Language::ENGLISH, |term| terms.push((&text[term.range], term.is_stop_word)));
        assert_eq!(terms, [("The", true), ("dam", false), ("水温", false), ("held", false)]);
    }
}
