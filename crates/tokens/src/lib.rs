//! Counts tokens in OpenAI's `o200k_base` and `cl100k_base` encodings.
//!
//! The `tiktoken` and `bpe-openai` crates each took 90 ms or more to load `o200k_base`, many times longer
//! than the rest of a run. So the build script precomputes the tables from `tiktoken`, and the tests compare
//! counts with it. Special tokens such as `<|endoftext|>` are counted as ordinary text.

mod cache;
mod class;
mod hash_table;
mod pieces;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use gistr_sync::parallel::{self, BYTES_PER_THREAD};

use crate::hash_table::OFFSET_SHIFT;

/// A byte-pair encoding (BPE): its vocabulary, and the rule that pre-tokenizes text into pieces.
pub struct Encoding {
    /// The encoding's name, such as `o200k_base`.
    pub name: &'static str,
    /// Its index in [`ENCODINGS`].
    index: u8,
    /// The bytes of all tokens, concatenated in rank order.
    pool: &'static [u8],
    /// A hash table of the tokens in `pool`, laid out as [`hash_table`] describes.
    table: &'static [u8],
    /// Returns the length of the first piece of a text that is not empty.
    first_piece: fn(&str) -> usize,
}

macro_rules! encoding {
    ($index:literal, $name:literal, $first_piece:expr) => {
        Encoding {
            name: $name,
            index: $index,
            pool: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".pool")),
            table: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".table")),
            first_piece: $first_piece,
        }
    };
}

/// The supported encodings.
pub static ENCODINGS: [Encoding; 2] =
    [encoding!(0, "o200k_base", pieces::o200k), encoding!(1, "cl100k_base", pieces::cl100k)];

impl Encoding {
    /// Returns the number of tokens in `text`.
    pub fn count(&self, text: &str) -> usize {
        let threads = parallel::threads_for(text.len() / BYTES_PER_THREAD);
        if threads == 1 {
            return self.count_pieces(text);
        }
        // No piece has a space after a letter, so the text can be cut between those two.
        let is_cut = |pair: &[u8]| pair[0].is_ascii_alphabetic() && pair[1] == b' ';
        let (mut parts, mut rest) = (Vec::new(), text);
        while let Some(step) =
            rest.as_bytes().get(BYTES_PER_THREAD..).and_then(|after| after.windows(2).position(is_cut))
        {
            let (part, after) = rest.split_at(BYTES_PER_THREAD + step + 1);
            parts.push(part);
            rest = after;
        }
        parts.push(rest);
        parallel::map(threads, parts, |part| self.count_pieces(part)).into_iter().sum()
    }

    fn count_pieces(&self, mut text: &str) -> usize {
        cache::with(|cache| {
            let mut count = 0;
            while !text.is_empty() {
                let length = (self.first_piece)(text);
                count += cache.count(self.index, text.as_bytes(), length, |piece| self.count_piece(piece));
                text = &text[length..];
            }
            count
        })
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
        let (low_bits, slots) = hash_table::probe(token, table.len());
        let mut entries = slots.map(|slot| u32::from_le_bytes(table[slot])).take_while(|&slot| slot != 0);
        entries.find(|&slot| {
            slot % (1 << OFFSET_SHIFT) == low_bits
                && self.pool[(slot >> OFFSET_SHIFT) as usize..].iter().take(token.len()).eq(token)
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

    #[test]
    fn a_long_text_has_the_same_count_on_any_number_of_threads() {
        let text = "The ferry's  late,\n 港口 sails at 10:45. ".repeat(9001) + &"1,".repeat(300_000);
        for encoding in &ENCODINGS {
            assert_eq!(
                gistr_sync::parallel::with_threads(None, || encoding.count(&text)),
                encoding.count(&text)
            );
        }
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
