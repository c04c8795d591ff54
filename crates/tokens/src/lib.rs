//! Counts tokens in OpenAI's `o200k_base` and `cl100k_base` encodings.
//!
//! The `tiktoken` and `bpe-openai` crates each took 90 ms or more to load `o200k_base`, many times longer
//! than the rest of a run. So the build script precomputes the tables from `tiktoken`, and the tests compare
//! counts with it. Special tokens such as `<|endoftext|>` are counted as ordinary text.

mod hash_table;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input};

/// A byte-pair encoding (BPE): its vocabulary, and the regex patterns that pre-tokenize text into pieces.
pub struct Encoding {
    /// The encoding's name, such as `o200k_base`.
    pub name: &'static str,
    /// The bytes of all tokens, concatenated in rank order.
    pool: &'static [u8],
    /// A hash table of the tokens in `pool`, laid out as [`hash_table`] describes.
    table: &'static [u8],
    patterns: &'static [&'static str],
    pre_tokenizer: OnceLock<Regex>,
}

macro_rules! encoding {
    ($name:literal, $patterns:expr) => {
        Encoding {
            name: $name,
            pool: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".pool")),
            table: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".table")),
            patterns: $patterns,
            pre_tokenizer: OnceLock::new(),
        }
    };
}

/// The supported encodings. Their patterns come from their published definitions.
pub static ENCODINGS: [Encoding; 2] = [
    encoding!(
        "o200k_base",
        &[
            r"[^\r\n\p{L}\p{N}]?(?:[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+)(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
            r"[^\r\n\p{L}\p{N}]?(?:[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*)(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
            r"\p{N}{1,3}",
            r" ?[^\s\p{L}\p{N}]+[\r\n/]*",
            r"\s*[\r\n]+",
            r"\s+",
        ]
    ),
    encoding!(
        "cl100k_base",
        &[
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)",
            r"[^\r\n\p{L}\p{N}]?\p{L}+",
            r"\p{N}{1,3}",
            r" ?[^\s\p{L}\p{N}]+[\r\n]*",
            r"\s*[\r\n]+",
            r"\s+",
        ]
    ),
];

impl Encoding {
    /// Returns the number of tokens in `text`.
    pub fn count(&self, text: &str) -> usize {
        let pre_tokenizer = self
            .pre_tokenizer
            .get_or_init(|| Regex::new_many(self.patterns).expect("the tests compile these same patterns"));
        let (mut count, mut start) = (0, 0);
        while let Some(found) =
            pre_tokenizer.search_half(&Input::new(text).range(start..).anchored(Anchored::Yes))
        {
            let mut end = found.offset();
            // The published pattern uses a lookahead, which this regex engine lacks. Emulate it: a run of
            // whitespace leaves its last character to the next piece.
            if found.pattern().as_usize() + 1 == self.patterns.len() && end < text.len() {
                end =
                    Some(text.floor_char_boundary(end - 1)).filter(|&shorter| shorter > start).unwrap_or(end);
            }
            count += self.count_piece(&text.as_bytes()[start..end]);
            start = end;
        }
        count
    }

    /// Returns whether `word` is more common in mid-sentence in lower case than as given. BPE ranks follow
    /// frequency, so they serve as the estimate.
    pub fn prefers_lower_case(&self, word: &str) -> bool {
        let rarity = |word: &str| {
            let spaced = format!(" {word}");
            (self.count_piece(spaced.as_bytes()), self.rank_key(spaced.as_bytes()))
        };
        rarity(&word.to_lowercase()) < rarity(word)
    }

    /// Returns a key that sorts like the rank of `token`, or `None` if it is not in the vocabulary.
    fn rank_key(&self, token: &[u8]) -> Option<u32> {
        let table = self.table.as_chunks().0;
        let mut entries = hash_table::probe_sequence(token)
            .map(|slot| u32::from_le_bytes(table[slot]))
            .take_while(|&slot| slot != 0);
        entries.find(|&slot| {
            (slot & 0xFF) as usize == token.len() && self.pool[(slot >> 8) as usize..].starts_with(token)
        })
    }

    /// Counts the tokens of one piece by BPE: it merges the adjacent pair with the lowest rank, leftmost
    /// first, until no pair forms a token.
    fn count_piece(&self, piece: &[u8]) -> usize {
        if piece.len() == 1 || self.rank_key(piece).is_some() {
            return 1;
        }
        // A linked list indexed by start offset. Each entry holds the part's end (0 once it has been merged
        // into the previous part) and the previous part's start.
        let mut parts: Vec<(usize, usize)> = (0..piece.len()).map(|i| (i + 1, i.wrapping_sub(1))).collect();
        let merge = |start: usize, end: usize| {
            self.rank_key(&piece[start..end]).map(|rank_key| Reverse((rank_key, start, end)))
        };
        let mut merges: BinaryHeap<_> = (1..piece.len()).filter_map(|i| merge(i - 1, i + 1)).collect();
        let mut count = piece.len();
        while let Some(Reverse((_, start, end))) = merges.pop() {
            let (middle, previous) = parts[start];
            if middle == 0 || parts.get(middle).is_none_or(|second| second.0 != end) {
                continue;
            }
            (parts[start].0, parts[middle].0, count) = (end, 0, count - 1);
            merges.extend((start > 0).then(|| merge(previous, end)).flatten());
            if let Some(next) = parts.get_mut(end) {
                next.1 = start;
                merges.extend(merge(start, next.0));
            }
        }
        count
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::ENCODINGS;

    const TEXT: &str = "( ?[a-zA-Z]{1,12}| the| Ferry's|I'LL|[0-9]{1,5}|[ \t\r\n\u{A0}]{1,4}|[.,/!'\"(-]{1,3}|[一-龥а-яก-ฮ]{1,5}|\\PC|a{30}){0,30}";

    #[test]
    fn proper_names_do_not_prefer_lower_case() {
        let is_common = |word| ENCODINGS[0].prefers_lower_case(word);
        assert!(
            ["Overall", "Despite", "Traffic", "Construction", "Officials", "Twenty"]
                .into_iter()
                .all(is_common)
        );
        assert!(!["James", "Paris", "Italy", "Boeing", "Ahmed", "Smith"].into_iter().any(is_common));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn counts_match_the_tiktoken_crate(text in TEXT) {
            for encoding in &ENCODINGS {
                prop_assert_eq!(encoding.count(&text), tiktoken::get_encoding(encoding.name).unwrap().count(&text), "{}", encoding.name);
            }
        }
    }
}
