//! Counts tokens in OpenAI's `o200k_base` and `cl100k_base` encodings.
//!
//! The `tiktoken` and `bpe-openai` crates each took 90 ms or more to load `o200k_base`, many times longer
//! than the rest of a run. So the build script precomputes the tables from `tiktoken`, and the tests compare
//! counts with it. Special tokens such as `<|endoftext|>` are counted as ordinary text.

mod class;
mod hash_table;
mod pieces;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A byte-pair encoding (BPE): its vocabulary, and the rule that pre-tokenizes text into pieces.
pub struct Encoding {
    /// The encoding's name, such as `o200k_base`.
    pub name: &'static str,
    /// The bytes of all tokens, concatenated in rank order.
    pool: &'static [u8],
    /// A hash table of the tokens in `pool`, laid out as [`hash_table`] describes.
    table: &'static [u8],
    /// Returns the length of the first piece of a text that is not empty.
    first_piece: fn(&str) -> usize,
}

macro_rules! encoding {
    ($name:literal, $first_piece:expr) => {
        Encoding {
            name: $name,
            pool: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".pool")),
            table: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".table")),
            first_piece: $first_piece,
        }
    };
}

/// The supported encodings.
pub static ENCODINGS: [Encoding; 2] =
    [encoding!("o200k_base", pieces::o200k), encoding!("cl100k_base", pieces::cl100k)];

impl Encoding {
    /// Returns the number of tokens in `text`.
    pub fn count(&self, mut text: &str) -> usize {
        let mut count = 0;
        while !text.is_empty() {
            let piece;
            (piece, text) = text.split_at((self.first_piece)(text));
            count += self.count_piece(piece.as_bytes());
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
        gistr_sync::checkpoint();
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

    const TEXT: &str = "( ?[a-zA-Z]{1,12}| the| Ferry's|I'LL|[0-9]{1,5}|[ \t\r\n\u{A0}]{1,4}|[.,/!'\"(-]{1,3}|[一-龥а-яก-ฮ]{1,5}|[ǅʰ\u{301}\u{93E}ÉéA字'ſS½٣ /\u{85}\u{3000}]{1,6}|\\PC|a{30}){0,30}";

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
