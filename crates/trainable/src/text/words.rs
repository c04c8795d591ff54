//! Splits text into words and punctuation, and joins them again. Stored vocabularies depend on these rules.

use std::borrow::Cow;

use gistr_text::{each_word, fold, is_unspaced};

/// English clitics are separate words, so that "Voss's" matches "Voss" and plain text matches tokenized text.
const CLITICS: [&str; 7] = ["n't", "'s", "'re", "'ve", "'ll", "'d", "'m"];

/// A word or a punctuation mark.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word<'a> {
    /// The surface form, as written.
    pub text: Cow<'a, str>,
    /// The normalized form, which a vocabulary looks up.
    pub key: Cow<'a, str>,
}

impl<'a> Word<'a> {
    /// Creates a word whose key is its case-folded text.
    pub fn new(text: &'a str) -> Self {
        let is_folded = text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
        Self { text: text.into(), key: if is_folded { text.into() } else { fold(text).into() } }
    }
}

fn is_punctuation(c: char) -> bool {
    c.is_ascii_punctuation()
        || matches!(c, '\u{A1}'..='\u{A5}' | '«' | '»' | '¿' | '€' | '।' | '،' | '؟' | '\u{2010}'..='\u{2027}' | '\u{3001}'..='\u{3011}' | '！' | '（' | '）' | '，' | '：' | '；' | '？')
}

/// Returns the length in bytes of the clitic that `word` ends with, if any.
fn clitic_length(word: &str) -> Option<usize> {
    let apostrophe = word.rfind(['\'', '’'])?;
    [apostrophe, word.floor_char_boundary(apostrophe.saturating_sub(1))]
        .into_iter()
        .find(|&start| CLITICS.contains(&&*Word::new(&word[start..]).key))
        .map(|start| word.len() - start)
}

/// Splits `text` into words. Each punctuation mark at the start or end of a word becomes a separate word.
pub fn words<'a>(text: &'a str) -> Vec<Word<'a>> {
    let mut words = Vec::new();
    each_word(text, |range| {
        let chunk = &text[range];
        let (body, after) = chunk.split_at(chunk.trim_end_matches(is_punctuation).len());
        let (body, clitic) = body.split_at(body.len() - clitic_length(body).unwrap_or(0));
        let (before, core) = body.split_at(body.len() - body.trim_start_matches(is_punctuation).len());
        let punctuation = |punctuation: &'a str| punctuation.split_inclusive(|_| true);
        let parts = punctuation(before).chain([core, clitic]).chain(punctuation(after));
        words.extend(parts.filter(|part| !part.is_empty()).map(Word::new));
    });
    words
}

/// Detokenizes one sentence, with the spacing of ordinary text.
pub fn join<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let (mut text, mut attaches_to_next, mut in_quotes) = (String::new(), true, false);
    for word in words {
        in_quotes ^= word == "\"";
        let attaches_to_previous = [".", ",", ";", ":", "!", "?", ")", "]", "%", "”", "’"].contains(&word)
            || word == "\"" && !in_quotes
            || clitic_length(word) == Some(word.len());
        let is_wide = |c: char| is_unspaced(c) || is_punctuation(c) && c > '\u{3000}';
        if !attaches_to_next
            && !attaches_to_previous
            && !text.ends_with(is_wide)
            && !word.starts_with(is_wide)
        {
            text.push(' ');
        }
        text.push_str(word);
        attaches_to_next = ["(", "[", "$", "£", "“", "‘"].contains(&word) || word == "\"" && in_quotes;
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
