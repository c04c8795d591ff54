//! Terms: the folded, stemmed words that methods count.
//!
//! A term is named by a hash of its stem, so nothing is allocated for a word. Trained models index
//! their tables by that hash, so it must never change.

use std::cell::RefCell;
use std::ops::Range;

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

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
    fn lower_case(characters: impl Iterator<Item = char>) -> String {
        let kept = characters.filter(|c| !matches!(c, '\u{AD}' | '\u{200B}' | '\u{FEFF}'));
        let plain = kept.map(|c| match c {
            'İ' => 'i',
            '’' => '\'',
            other => other,
        });
        String::from_iter(plain).to_lowercase()
    }
    match is_nfkc_quick(text.chars()) {
        IsNormalized::Yes => lower_case(text.chars()),
        _ => lower_case(text.nfkc()),
    }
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

/// Stemming costs more than all the rest, and a corpus repeats its words. Each slot has the hash of a word and its
/// language, and the word's key with the stop-word flag in the lowest bit.
struct StemCache {
    /// It starts small, because touching all of its pages would take a short text longer than stemming.
    slots: Vec<[u64; 2]>,
    misses: usize,
}

impl StemCache {
    const FIRST_SLOTS: usize = 1 << 11;
    const MAX_SLOTS: usize = 1 << 17;

    fn get(&self, hash: u64) -> [u64; 2] {
        self.slots[hash as usize & (self.slots.len() - 1)]
    }

    #[cold]
    fn insert(&mut self, slot: [u64; 2]) {
        self.misses += 1;
        if self.misses == self.slots.len() && self.slots.len() < Self::MAX_SLOTS {
            // Whichever of its copies a hash now leads to has what it led to before.
            self.slots = self.slots.repeat(8);
        }
        let index = slot[0] as usize & (self.slots.len() - 1);
        self.slots[index] = slot;
    }
}

thread_local! {
    static STEMS: RefCell<StemCache> = RefCell::new(StemCache { slots: vec![[0; 2]; StemCache::FIRST_SLOTS], misses: 0 });
}

/// Calls `found` with each term of `text`: each run of letters and digits, or each dictionary word in a
/// script without spaces. `found` must not call `scan_terms`, because the stem cache is borrowed while it
/// runs.
pub fn scan_terms(text: &str, language: Language, mut found: impl FnMut(Term)) {
    const BATCH: usize = 32;
    let lexicon = language.lexicon();
    // Words are looked up in batches, so that their CPU cache misses overlap.
    let mut flush = |words: &[(u32, u32, u64)]| {
        STEMS.with_borrow_mut(|cache| {
            let mut slots = [[0; 2]; BATCH];
            slots.iter_mut().zip(words).for_each(|(slot, word)| *slot = cache.get(word.2));
            for (mut slot, &(start, end, hash)) in slots.into_iter().zip(words) {
                let range = start as usize..end as usize;
                if slot[0] != hash {
                    slot = [hash, key_and_flag(&text[range.clone()], lexicon)];
                    cache.insert(slot);
                }
                found(Term { range, key: slot[1] & !1, is_stop_word: slot[1] & 1 == 1 });
            }
        });
    };
    let (mut words, mut count) = ([(0, 0, 0); BATCH], 0);
    each_word(text, language.seed(), |range, hash| {
        words[count] = (range.start as u32, range.end as u32, hash);
        count += 1;
        if count == BATCH {
            flush(&words[..std::mem::take(&mut count)]);
        }
    });
    flush(&words[..count]);
}

/// The next eight bytes from `at`, with zeros past the end.
#[inline(always)]
fn load(bytes: &[u8], at: usize) -> u64 {
    match bytes[at..].first_chunk() {
        Some(&eight) => u64::from_le_bytes(eight),
        None => bytes[at..].iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// Returns how many of eight bytes, from the first, are ASCII letters or digits, and those in lower case.
#[inline(always)]
fn leading_alphanumerics(eight: u64) -> (usize, u64) {
    const ONES: u64 = u64::MAX / 255;
    const HIGH: u64 = 0x80 * ONES;
    // Adding to seven bits carries into the eighth, and never into the next byte.
    let within = |low: u64, first: u8, last: u8| {
        (low + u64::from(0x80 - first) * ONES) & !(low + u64::from(0x7F - last) * ONES)
    };
    let lower = eight | (0x20 * ONES);
    let is_alphanumeric = (within(eight & !HIGH, b'0', b'9') | within(lower & !HIGH, b'a', b'z')) & !eight;
    let others = !is_alphanumeric & HIGH;
    ((others.trailing_zeros() / 8) as usize, lower & ((others & others.wrapping_neg()) >> 7).wrapping_sub(1))
}

/// Calls `found` with each word and a hash of it that ignores ASCII case. It reads eight bytes at a time, so the end of
/// most words costs no mispredicted branch.
#[inline]
fn each_word(text: &str, seed: u64, mut found: impl FnMut(Range<usize>, u64)) {
    let bytes = text.as_bytes();
    let mut at = 0;
    while at < bytes.len() {
        let (start, mut hash) = (at, seed);
        loop {
            let (length, lower) = leading_alphanumerics(load(bytes, at));
            (at, hash) = (at + length, mix(hash ^ lower));
            if length < 8 {
                break;
            }
        }
        if bytes.get(at).is_none_or(u8::is_ascii) {
            if at > start {
                found(start..at, hash);
            }
            at += 1;
        } else {
            at = non_ascii_words(text, start, &mut |range| {
                let folded = bytes[range.clone()].iter().map(u8::to_ascii_lowercase);
                found(range, mix(folded.fold(seed, fnv_step)));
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
    fn ascii_words_are_the_runs_of_letters_and_digits() {
        for byte in 0..128u8 {
            let text = format!("Ab{0}0123456{0}abcdefgh{0}ABCDEFGHIJKLMNOPQ{0}z", char::from(byte));
            let mut words = Vec::new();
            each_word(&text, 0, |range, _| words.push(&text[range]));
            assert_eq!(words, Vec::from_iter(text.split(|c: char| !c.is_ascii_alphanumeric())));
        }
    }

    #[test]
    fn stop_words_are_flagged() {
        let text = "The dam 水温 held";
        let mut terms = Vec::new();
        scan_terms(text, Language::ENGLISH, |term| terms.push((&text[term.range], term.is_stop_word)));
        assert_eq!(terms, [("The", true), ("dam", false), ("水温", false), ("held", false)]);
    }
}
