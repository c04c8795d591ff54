//! Cuts a sentence into the lower-case tokens that language models read.

use gistr_trainable::text::{UNKNOWN_WORD, words};

/// Chooses how to normalize a file, from a sample of its lines. Text that is already tokenized keeps its tokens, so
/// that token counts match the published ones.
pub(super) fn normalizer(lines: &[&str]) -> fn(&str) -> String {
    let has_attached_marks = |line: &&&str| {
        let last =
            line.split_whitespace().next_back().filter(|&last| last != UNKNOWN_WORD).unwrap_or_default();
        let ends_with_mark =
            |token: &str| token.contains(char::is_alphanumeric) && token.ends_with([',', ';', ':', '!', '?']);
        last.contains(char::is_alphanumeric) && words(last).len() > 1
            || line.split_whitespace().any(ends_with_mark)
    };
    let has_separate_marks =
        |line: &&&str| line.split_whitespace().any(|token| [",", ".", "。"].contains(&token));
    let count = |token: &str| lines.iter().filter(|line| line.contains(token)).count();
    if lines.iter().filter(has_attached_marks).count() > lines.iter().filter(has_separate_marks).count() {
        tokenize
    } else if count(" ' s ") > 10 * count(" 's ") {
        rejoin
    } else {
        |sentence| Vec::from_iter(sentence.split_whitespace()).join(" ").to_lowercase()
    }
}

/// Lowercases and tokenizes a sentence. Each punctuation mark and each clitic such as `n't` becomes a token.
pub fn tokenize(sentence: &str) -> String {
    let keys = |part| Vec::from_iter(words(part).into_iter().map(|word| word.key)).join(" ");
    let tokens = Vec::from_iter(sentence.split(UNKNOWN_WORD).map(keys)).join(&format!(" {UNKNOWN_WORD} "));
    Vec::from_iter(tokens.split_whitespace()).join(" ")
}

/// Rejoins text that was split at every punctuation mark, as in `didn ' t`, `U . S .` and `1 , 600`.
fn rejoin(sentence: &str) -> String {
    let lower = sentence.to_lowercase();
    let (tokens, mut rejoined) = (Vec::from_iter(lower.split_whitespace()), Vec::<String>::new());
    let is_letter = |token: &str| token.len() == 1 && token.starts_with(char::is_alphabetic);
    let is_digit = |c: char| c.is_ascii_digit();
    let mut rest = &tokens[..];
    while let Some(first) = rest.first() {
        let follows_number = rejoined.last().is_some_and(|last| last.ends_with(is_digit));
        let (used, joined) = match *rest {
            [word, "'", "t", ..] | [word, "'", "s" | "re" | "ve" | "ll" | "d" | "m", ..]
                if word.ends_with(char::is_alphanumeric) =>
            {
                (3, tokenize(&rest[..3].concat()))
            }
            [a, ".", b, ".", ..] if is_letter(a) && is_letter(b) => (4, rest[..4].concat()),
            [mark @ ("," | "."), digits, ..]
                if follows_number && digits.starts_with(is_digit) && (mark == "." || digits.len() == 3) =>
            {
                (2, rejoined.pop().unwrap_or_default() + mark + digits)
            }
            _ => (1, tokenize(first)),
        };
        rejoined.extend((!joined.is_empty()).then_some(joined));
        rest = &rest[used..];
    }
    rejoined.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn raw_and_oversplit_text_is_retokenized_and_tokenized_text_is_not() {
        let normalized = |line| normalizer(&[line])(line);
        let expected = "voss 's <unk> did n't sail , \" she said .";
        assert_eq!(normalized("Voss’s <unk> didn't sail,\" she said."), expected);
        assert_eq!(normalized("Voss ' s <unk> didn ' t sail ,\" she said ."), expected);
        assert_eq!(normalized("U . S . fleet ' s 1 , 600 , 2 . 5 ."), "u.s. fleet 's 1,600 , 2.5 .");
        assert_eq!(normalized("Road shut, ferry late"), "road shut , ferry late");
        assert_eq!(normalized("The  u.s. fleet -- or <unk>"), "the u.s. fleet -- or <unk>");
    }
}
