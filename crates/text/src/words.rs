//! Words, as budgets count them: what white space separates, and dictionary words in scripts without it.

use std::ops::Range;

use gistr_sync::LazyLock;
use icu_segmenter::options::WordBreakInvariantOptions;
use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed};

use crate::chars::{has_non_ascii, is_extender, is_unspaced};

/// The segmenter's time grows faster than a run's length, so a longer run is handed over in pieces.
const MAX_RUN_BYTES: usize = 1536;

/// Counts the words in `text`. The result is never below what `wc -w` gives.
pub fn count_words(text: &str) -> usize {
    let bytes = text.as_bytes();
    if !has_non_ascii(text, |c| c.is_whitespace() || is_unspaced(c)) {
        let is_space = |byte: u8| byte == b' ' || byte.wrapping_sub(9) < 5;
        // Word starts are summed as `u8`, which vectorizes well, in chunks too short to overflow.
        let starts = |(before, after): (&[u8], &[u8])| {
            before.iter().zip(after).fold(0u8, |sum, (&a, &b)| sum + u8::from(is_space(a) & !is_space(b)))
        };
        let chunks = bytes.chunks(224).zip(bytes[bytes.len().min(1)..].chunks(224));
        return chunks.map(starts).map(usize::from).sum::<usize>()
            + usize::from(bytes.first().is_some_and(|&byte| !is_space(byte)));
    }
    let mut count = 0;
    each_word(text, |_| count += 1);
    count
}

/// Calls `found` with each word. Together they cover all but white space: punctuation stays with a word.
pub fn each_word(text: &str, mut found: impl FnMut(Range<usize>)) {
    for chunk in text.split_whitespace() {
        let offset = chunk.as_ptr() as usize - text.as_ptr() as usize;
        let mut start = 0;
        // No script without spaces lies below U+0800.
        if chunk.bytes().any(|byte| byte >= 0xE0) && chunk.contains(is_unspaced) {
            let mut has_word = false;
            each_piece(chunk, |piece| {
                if has_word && chunk[piece.clone()].starts_with(char::is_alphanumeric) {
                    let cut = chunk[..piece.start]
                        .trim_end_matches(['“', '‘', '「', '『', '（', '《', '【', '('])
                        .len();
                    found(offset + start..offset + cut);
                    start = cut;
                }
                has_word |= chunk[piece].starts_with(char::is_alphanumeric);
            });
        }
        found(offset + start..offset + chunk.len());
    }
}

/// Cuts a chunk without white space into dictionary words and the runs of other characters between them.
fn each_piece(chunk: &str, mut found: impl FnMut(Range<usize>)) {
    let is_word_part = |c: char| is_unspaced(c) && c != '・' || is_extender(c);
    let mut at = 0;
    while let Some(first) = chunk[at..].chars().next() {
        let rest = &chunk[at..];
        let after_first = &rest[first.len_utf8()..];
        let length = if is_unspaced(first) && first != '・' {
            let length = rest.len() - rest.trim_start_matches(is_word_part).len();
            each_dictionary_word(&rest[..length], |word| found(at + word.start..at + word.end));
            at += length;
            continue;
        } else if first.is_ascii_alphanumeric() || first.is_alphanumeric() && !is_extender(first) {
            // A number, URL or foreign word runs up to the next wide character.
            rest.len()
                - after_first
                    .trim_start_matches(|c: char| {
                        c < '\u{2E80}' && !is_unspaced(c)
                            || c.is_numeric() && !is_unspaced(c)
                            || is_wide_letter(c)
                            || is_extender(c)
                    })
                    .len()
        } else {
            rest.len() - after_first.trim_start_matches(is_extender).len()
        };
        found(at..at + length);
        at += length;
    }
}

fn is_wide_letter(c: char) -> bool {
    c == '．' || c.is_alphabetic() && !is_unspaced(c)
}

/// Calls `found` with each word of a run of characters from scripts without spaces.
pub(crate) fn each_dictionary_word(run: &str, mut found: impl FnMut(Range<usize>)) {
    static SEGMENTER: LazyLock<WordSegmenterBorrowed<'static>> =
        LazyLock::new(|| WordSegmenter::new_dictionary(WordBreakInvariantOptions::default()));
    let (mut start, mut offset) = (0, 0);
    while offset < run.len() {
        gistr_sync::checkpoint();

        let piece = &run[offset..run.floor_char_boundary(offset + MAX_RUN_BYTES)];
        for end in SEGMENTER.segment_str(piece).map(|end| offset + end) {
            if end > start && !run[end..].starts_with(is_extender) && !run[..end].ends_with('\u{200D}') {
                found(start..end);
                start = end;
            }
        }
        offset += piece.len();
    }
    if start < run.len() {
        found(start..run.len());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<&str> {
        let mut words = Vec::new();
        each_word(text, |range| words.push(&text[range]));
        words
    }

    #[test]
    fn white_space_of_any_kind_separates() {
        assert_eq!(count_words(" a\tb\x0Bc\r\n- d "), 5);
        assert_eq!(count_words("a\u{A0}b\u{3000}c"), 3);
        assert_eq!(count_words(""), 0);
    }

    #[test]
    fn scripts_without_spaces_are_segmented() {
        assert_eq!(words("今天“天气”是21.5度。"), ["今天", "“天气”", "是", "21.5", "度。"]);
        assert_eq!(words("请看https://example.org/a?b=1地图"), ["请看", "https://example.org/a?b=1", "地图"]);
        assert_eq!(words("แมวกินปลา"), ["แมว", "กิน", "ปลา"]);
    }
}
