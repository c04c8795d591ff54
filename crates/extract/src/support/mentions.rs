//! The names and numbers in a sentence.

use std::ops::Range;

use gistr_sync::LazyLock;
use gistr_text::{Language, Term};
use regex::Regex;

/// Number words start at two, since "one" is as often a pronoun.
const SMALL: &str = "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen";
const TENS: &str = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety";

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let in_words = format!(r"(?i-u:\b(?:(?:{TENS})(?:-(?:one|{SMALL}))?|{SMALL})\b)");
    let magnitude = r"(?i-u:\s?(?:million|billion|trillion|bn)\b|m\b)";
    Regex::new(&format!(r"(\d+(?:[.,]\d+)*|{in_words})({magnitude})?")).expect("the pattern is fixed")
});

pub(super) struct Number {
    pub range: Range<usize>,
    /// A canonical form, equal for "1,200", "1.200" and "1200", and for "3", "03" and "three".
    pub value: String,
    /// The initial of a "million", "billion" or "trillion" after it.
    pub magnitude: Option<char>,
}

pub(super) fn numbers(text: &str) -> impl Iterator<Item = Number> {
    NUMBER.captures_iter(text).map(|found| Number {
        range: found.get_match().range(),
        value: value_of(&found[1].to_ascii_lowercase()),
        magnitude: found
            .get(2)
            .and_then(|word| word.as_str().trim().chars().next())
            .map(|c| c.to_ascii_lowercase()),
    })
}

fn value_of(number: &str) -> String {
    if number.starts_with(|c: char| c.is_ascii_alphabetic()) {
        let lookup =
            |list: &str, word: &str| list.split('|').position(|known| known == word).map(|index| index + 2);
        let value = |word| lookup(TENS, word).map(|tens| 10 * tens).or(lookup(SMALL, word)).unwrap_or(1);
        return number.split('-').map(value).sum::<usize>().to_string();
    }
    let mut parts = number.split(['.', ',']);
    let whole = parts.next().unwrap_or_default().trim_start_matches('0').to_owned();
    parts.fold(whole, |value, part| match part.trim_end_matches('0') {
        _ if part.len() == 3 && !value.is_empty() => value + part,
        "" => value,
        fraction => value + "." + fraction,
    })
}

/// The runs of capitalized words. A sentence's first word is always capitalized, so it is not a name if it
/// `is_common`.
pub(super) fn names<'t>(
    sentence: &str,
    terms: &'t [Term],
    language: Language,
    is_common: &dyn Fn(&str) -> bool,
) -> Vec<&'t [Term]> {
    let is_name = |term: &Term| {
        let word = &sentence[term.range.clone()];
        let is_acronym = word.chars().all(char::is_uppercase);
        word.starts_with(char::is_uppercase)
            && word.chars().nth(1).is_some()
            && (is_acronym || !(term.is_stop_word || terms.first() == Some(term) && is_common(word)))
    };
    let is_joined = |a: &Term, b: &Term| matches!(sentence.get(a.range.end..b.range.start), Some(" " | "-"));
    // In German every noun has a capital.
    let min_words = if language.code() == "de" { 2 } else { 1 };
    let runs = terms.chunk_by(|a, b| is_name(a) && is_name(b) && is_joined(a, b));
    runs.filter(|run| is_name(&run[0]) && run.len() >= min_words).collect()
}
