//! Language detection.
//!
//! whatlang takes about as long as the rest of a summary, so ordinary English is recognized without it. It is
//! also unreliable on short texts, so stop words decide those.

use crate::{Language, fold};

const SAMPLE_BYTES: usize = 320;

/// Tried in this order when whatlang is unsure, the earlier winning a tie.
const COMMON_LANGUAGES: [&str; 16] =
    ["en", "es", "de", "fr", "pt", "it", "nl", "ru", "pl", "tr", "sv", "da", "no", "id", "ro", "ar"];

/// The language of `text`, and whether that is more than a guess.
pub(crate) fn detect(text: &str) -> (Language, bool) {
    let windows = sample(text);
    if is_clearly_english(&windows) {
        return (Language::ENGLISH, true);
    }
    let sample = windows.join(" ");
    let guess = gistr_sync::fork::delay(|| whatlang::detect(&sample));
    let guessed = guess.as_ref().and_then(|info| info.lang().code().parse().ok());
    match (guessed, guess) {
        (Some(language), Some(info)) if info.is_reliable() => (language, true),
        (Some(language), Some(info)) if info.script() != whatlang::Script::Latin => (
            by_stop_words(&sample, Some(language)).filter(|&l| l != Language::ENGLISH).unwrap_or(language),
            false,
        ),
        _ => (by_stop_words(&sample, guessed).unwrap_or(Language::ENGLISH), false),
    }
}

/// Takes samples from three places, since a text may open with a menu or a quotation in another language.
fn sample(text: &str) -> Vec<&str> {
    if text.len() <= 3 * SAMPLE_BYTES {
        return vec![text];
    }
    let last = text.len() - SAMPLE_BYTES;
    let window =
        |start| &text[text.floor_char_boundary(start)..text.floor_char_boundary(start + SAMPLE_BYTES)];
    vec![window(last / 8), window(last / 2), window(last - last / 4)]
}

fn is_clearly_english(windows: &[&str]) -> bool {
    let (mut words, mut english) = (0, 0);
    for word in windows.iter().flat_map(|window| window.split_ascii_whitespace()) {
        words += 1;
        english += usize::from(
            matches!(
                word,
                "the" | "The" | "and" | "that" | "with" | "this" | "from" | "have" | "were" | "are"
            ) || matches!(
                word,
                "you" | "it" | "It" | "his" | "she" | "they" | "which" | "would" | "not" | "been"
            ),
        );
    }
    let non_ascii_bytes: usize =
        windows.iter().map(|w| w.bytes().filter(|byte| !byte.is_ascii()).count()).sum();
    english >= 2 && english * 22 >= words && non_ascii_bytes <= words
}

fn by_stop_words(sample: &str, guessed: Option<Language>) -> Option<Language> {
    let folded = fold(sample);
    let words: Vec<&str> =
        folded.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let mut best = (0, None);
    for language in COMMON_LANGUAGES.into_iter().map(Language::from_code).chain(guessed) {
        // The library's lists for some languages hold single letters, which any text has.
        let hits = words.iter().filter(|word| word.len() > 1 && language.is_stop_word(word)).count();
        if hits > best.0 {
            best = (hits, Some(language));
        }
    }
    best.1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_or_two_is_enough() {
        for (code, text) in [
            ("en", "The ferry leaves at noon."),
            ("en", "Lighthouse"),
            ("en", "Red kite. Blue kite. Red boat."),
            ("de", "Die Fähre legt um zwölf Uhr ab, und wir sind nicht an Bord."),
            ("fr", "Le bateau part à midi et nous ne sommes pas encore sur le quai."),
            ("es", "El barco sale a las doce y todavía no estamos en el muelle."),
            ("ru", "Паром уходит в полдень, а мы ещё не на причале."),
            ("zh", "渡轮中午出发，我们还没有到码头。"),
            ("ja", "フェリーは正午に出発します。"),
            ("th", "เรือข้ามฟากออกตอนเที่ยง"),
        ] {
            assert_eq!(detect(text).0.code(), code, "{text}");
        }
    }
}
