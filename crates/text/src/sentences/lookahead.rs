//! Describes the text that follows a possible sentence boundary.

use super::{MAX_ABBREVIATION_BYTES, skip};
use crate::chars::{is_closing_punctuation, is_extender};

pub(super) struct Lookahead<'a> {
    pub word: &'a str,
    pub is_capital: bool,
    pub is_lower: bool,
    pub is_digit: bool,
    pub is_initial: bool,
    pub is_more_dots: bool,
    /// Whether a verb of speech follows, as in "… she asked" after a quotation.
    pub is_attribution: bool,
}

impl<'a> Lookahead<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = &text[..text.floor_char_boundary(2 * MAX_ABBREVIATION_BYTES)];
        let from = skip(text, 0, |c| !c.is_alphanumeric());
        let to = skip(text, from, |c| c.is_alphanumeric() || is_extender(c));
        let word = &text[from..to];
        let is_speech_verb = |word: &str| {
            matches!(
                word.trim_end_matches(['.', ',']),
                "said"
                    | "says"
                    | "say"
                    | "asked"
                    | "asks"
                    | "ask"
                    | "cried"
                    | "called"
                    | "shouted"
                    | "replied"
                    | "exclaimed"
                    | "demanded"
                    | "whispered"
            )
        };
        let mut ahead = text.split_whitespace().take(3).peekable();
        let opens_quotation = text.starts_with(is_closing_punctuation);
        Self {
            word,
            is_capital: word.starts_with(char::is_uppercase),
            is_lower: word.starts_with(char::is_lowercase),
            is_digit: word.starts_with(char::is_numeric),
            is_initial: word.chars().count() == 1 && text[to..].starts_with('.'),
            is_more_dots: ahead.peek() == Some(&"."),
            is_attribution: !opens_quotation && ahead.take(2).any(is_speech_verb),
        }
    }
}
