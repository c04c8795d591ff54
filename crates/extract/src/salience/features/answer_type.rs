//! The kind of answer that a question in English asks for.

use gistr_text::fold;

use super::matches::Matches;
use crate::input::Input;
use crate::terms::Terms;

#[derive(Clone, Copy, Default)]
pub(super) struct AnswerType {
    date: bool,
    number: bool,
    name: bool,
}

impl AnswerType {
    pub(super) fn of_query(query: &str) -> Self {
        let query = format!(" {} ", fold(query).replace(|c: char| !c.is_alphanumeric(), " "));
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| query.contains(phrase));
        Self {
            date: query.starts_with(" when ")
                || has(&[
                    " when did ",
                    " when was ",
                    " year ",
                    " what date ",
                    " what century ",
                    " what decade ",
                ]),
            number: has(&[
                " how many ",
                " how much ",
                " how long ",
                " how old ",
                " how far ",
                " what percent",
            ]),
            name: query.starts_with(" who ") || query.starts_with(" where ") || has(&[" whom ", " name of "]),
        }
    }

    pub(super) fn is_any(self) -> bool {
        self.date || self.number || self.name
    }

    /// Returns 1 if the sentence has a word of the expected type that is not in the question, and otherwise 0.
    pub(super) fn found_in(self, input: &Input<'_>, terms: &Terms, index: usize, matches: &Matches) -> f32 {
        const NUMBERS: [&str; 14] = [
            "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "twelve", "half",
            "hundred", "thousand",
        ];
        let text = input.document_of(&input.sentences[index]).text();
        let mut new_words = terms
            .sentence_range(index)
            .enumerate()
            .filter(|&(_, token)| matches.bit(terms.tokens[token]) == 0);
        f32::from(new_words.any(|(position, token)| {
            let word = text[terms.starts[token] as usize..]
                .split(|c: char| !c.is_ascii_alphanumeric())
                .next()
                .unwrap_or_default();
            let digits = word.bytes().take_while(u8::is_ascii_digit).count();
            let is_year = digits == 4 && word < "21";
            self.date
                && (is_year || digits > 0 && word.ends_with("th") || word.len() > 3 && word.ends_with("day"))
                || self.number && (digits > 0 && !is_year || NUMBERS.contains(&word))
                || self.name && position > 0 && word.starts_with(char::is_uppercase)
        }))
    }
}
