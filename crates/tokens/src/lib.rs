//! Counts the tokens of OpenAI's `o200k_base` and `cl100k_base`.
//!
//! The `tiktoken` and `bpe-openai` crates each took 90 ms or more to unpack `o200k_base`, many times the
//! rest of a run. Here the build script makes the tables from the former, and the tests compare with it.
//! Special tokens such as `<|endoftext|>` count as the ordinary text that they are.

mod slots;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input};

/// A byte-pair vocabulary, and the rules that cut text into pieces for it.
pub struct Encoding {
    /// Its name.
    pub name: &'static str,
    pool: &'static [u8],
    table: &'static [u8],
    rules: &'static [&'static str],
    splitter: OnceLock<Regex>,
}

macro_rules! encoding {
    ($name:literal, $rules:expr) => {
        Encoding {
            name: $name,
            pool: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".pool")),
            table: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".table")),
            rules: $rules,
            splitter: OnceLock::new(),
        }
    };
}

/// The encodings. Their rules are part of their published definitions.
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
    /// The number of tokens in `text`.
    pub fn count(&self, text: &str) -> usize {
        let splitter = self
            .splitter
            .get_or_init(|| Regex::new_many(self.rules).expect("the tests compile these same rules"));
        let (mut count, mut start) = (0, 0);
        while let Some(found) = splitter.search_half(&Input::new(text).range(start..).anchored(Anchored::Yes))
        {
            let mut end = found.offset();
            // The definition looks ahead here, which this engine cannot: a run of spaces leaves its last to the next word.
            if found.pattern().as_usize() + 1 == self.rules.len() && end < text.len() {
                end =
                    Some(text.floor_char_boundary(end - 1)).filter(|&shorter| shorter > start).unwrap_or(end);
            }
            count += self.count_piece(&text.as_bytes()[start..end]);
            start = end;
        }
        count
    }

    /// Whether `word` is more often in lower case in mid-sentence than as it is given. Ranks go by frequency.
    pub fn prefers_lower_case(&self, word: &str) -> bool {
        let rarity = |word: &str| {
            let spaced = format!(" {word}");
            (self.count_piece(spaced.as_bytes()), self.rank(spaced.as_bytes()))
        };
        rarity(&word.to_lowercase()) < rarity(word)
    }

    /// A number that sorts as the rank of `token` does, if it is one.
    fn rank(&self, token: &[u8]) -> Option<u32> {
        let table = self.table.as_chunks().0;
        let mut slots =
            slots::probes(token).map(|slot| u32::from_le_bytes(table[slot])).take_while(|&slot| slot != 0);
        slots.find(|&slot| {
            (slot & 0xFF) as usize == token.len() && self.pool[(slot >> 8) as usize..].starts_with(token)
        })
    }

    /// Merges the neighbours that make the lowest rank, leftmost first, until none make a token.
    fn count_piece(&self, piece: &[u8]) -> usize {
        if piece.len() == 1 || self.rank(piece).is_some() {
            return 1;
        }
        // For a part that starts at an offset: where it ends, or 0 once merged away, and where the one before starts.
        let mut parts: Vec<(usize, usize)> =
            (0..piece.len()).map(|at| (at + 1, at.wrapping_sub(1))).collect();
        let merge =
            |start: usize, end: usize| self.rank(&piece[start..end]).map(|rank| Reverse((rank, start, end)));
        let mut merges: BinaryHeap<_> = (1..piece.len()).filter_map(|at| merge(at - 1, at + 1)).collect();
        let mut count = piece.len();
        while let Some(Reverse((_, start, end))) = merges.pop() {
            let (middle, before) = parts[start];
            if middle == 0 || parts.get(middle).is_none_or(|second| second.0 != end) {
                continue;
            }
            (parts[start].0, parts[middle].0, count) = (end, 0, count - 1);
            merges.extend((start > 0).then(|| merge(before, end)).flatten());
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
    fn names_prefer_their_capitals() {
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
        fn counts_equal_the_tiktoken_crates(text in TEXT) {
            for encoding in &ENCODINGS {
                prop_assert_eq!(encoding.count(&text), tiktoken::get_encoding(encoding.name).unwrap().count(&text), "{}", encoding.name);
            }
        }
    }
}
