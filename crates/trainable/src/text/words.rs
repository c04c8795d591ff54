//! Cuts text into words and punctuation, and joins them again. A stored vocabulary depends on these rules.

use std::borrow::Cow;

use gistr_text::{each_word, fold, is_unspaced};

/// English endings that count as words, so that "Voss's" meets "Voss", and plain text meets tokenized text.
const ENDINGS: [&str; 7] = ["n't", "'s", "'re", "'ve", "'ll", "'d", "'m"];

/// A word or a mark of punctuation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word<'a> {
    /// As it is written.
    pub text: Cow<'a, str>,
    /// As a model knows it.
    pub key: Cow<'a, str>,
}

impl<'a> Word<'a> {
    /// With its lower case as the key.
    pub fn new(text: &'a str) -> Self {
        let is_folded = text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
        Self { text: text.into(), key: if is_folded { text.into() } else { fold(text).into() } }
    }
}

fn is_mark(c: char) -> bool {
    c.is_ascii_punctuation()
        || matches!(c, '\u{A1}'..='\u{A5}' | '«' | '»' | '¿' | '€' | '।' | '،' | '؟' | '\u{2010}'..='\u{2027}' | '\u{3001}'..='\u{3011}' | '！' | '（' | '）' | '，' | '：' | '；' | '？')
}

/// The length of the ending that `word` has.
fn ending(word: &str) -> Option<usize> {
    let apostrophe = word.rfind(['\'', '’'])?;
    [apostrophe, word.floor_char_boundary(apostrophe.saturating_sub(1))]
        .into_iter()
        .find(|&start| ENDINGS.contains(&&*Word::new(&word[start..]).key))
        .map(|start| word.len() - start)
}

/// Each mark at the start or end of a word is a word of its own.
pub fn words<'a>(text: &'a str) -> Vec<Word<'a>> {
    let mut words = Vec::new();
    each_word(text, |range| {
        let chunk = &text[range];
        let (body, after) = chunk.split_at(chunk.trim_end_matches(is_mark).len());
        let (body, ending) = body.split_at(body.len() - ending(body).unwrap_or(0));
        let (before, core) = body.split_at(body.len() - body.trim_start_matches(is_mark).len());
        let marks = |marks: &'a str| marks.split_inclusive(|_| true);
        let parts = marks(before).chain([core, ending]).chain(marks(after));
        words.extend(parts.filter(|part| !part.is_empty()).map(Word::new));
    });
    words
}

/// One sentence, spaced as ordinary text.
pub fn join<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let (mut text, mut is_open, mut is_quoting) = (String::new(), true, false);
    for word in words {
        is_quoting ^= word == "\"";
        let closes = [".", ",", ";", ":", "!", "?", ")", "]", "%", "”", "’"].contains(&word)
            || word == "\"" && !is_quoting
            || ending(word) == Some(word.len());
        let is_wide = |c: char| is_unspaced(c) || is_mark(c) && c > '\u{3000}';
        if !is_open && !closes && !text.ends_with(is_wide) && !word.starts_with(is_wide) {
            text.push(' ');
        }
        text.push_str(word);
        is_open = ["(", "[", "$", "£", "“", "‘"].contains(&word) || word == "\"" && is_quoting;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_and_tokenized_text_have_the_same_keys_and_join_as_plain() {
        let keys =
            |text| words(text).into_iter().map(|word| word.key.into_owned()).collect::<Vec<_>>().join(" ");
        let (plain, tokenized) = (
            "Voss’s \"café\" (it isn't far) cost $21.5m.",
            "voss 's \" café \" ( it is n't far ) cost $ 21.5m .",
        );
        assert_eq!([keys(plain), keys(tokenized)], [tokenized; 2]);
        for text in [plain, "今天天气很好。"] {
            assert_eq!(join(words(text).iter().map(|word| &*word.text)), text);
        }
    }
}
