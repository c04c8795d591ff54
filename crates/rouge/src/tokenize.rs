//! Splits text into lower-case tokens. On ASCII text both modes agree with `rouge-score`.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::{Config, porter};

pub(crate) fn tokens(text: &str, config: &Config) -> Vec<String> {
    let mut tokens = if config.ascii || text.is_ascii() { ascii_tokens(text) } else { unicode_tokens(text) };
    if config.stem {
        tokens.iter_mut().filter(|token| token.len() > 3 && token.is_ascii()).for_each(porter::stem);
    }
    tokens
}

fn ascii_tokens(text: &str) -> Vec<String> {
    let lower = text.to_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn unicode_tokens(text: &str) -> Vec<String> {
    #[derive(PartialEq)]
    enum CurrentToken {
        Nothing,
        Word,
        Character,
    }

    let mut tokens: Vec<String> = Vec::new();
    let mut current = CurrentToken::Nothing;
    for c in fold(text).nfc() {
        let (continues, next) = if is_combining_mark(c) {
            if current == CurrentToken::Nothing {
                continue;
            }
            (true, current)
        } else if !c.is_alphanumeric() {
            current = CurrentToken::Nothing;
            continue;
        } else if is_written_without_spaces(c) {
            (false, CurrentToken::Character)
        } else {
            (current == CurrentToken::Word, CurrentToken::Word)
        };
        match tokens.last_mut() {
            Some(token) if continues => token.push(c),
            _ => tokens.push(c.into()),
        }
        current = next;
    }
    tokens
}

/// Removes the differences of case, width and ligature that do not make another word.
fn fold(text: &str) -> impl Iterator<Item = char> {
    // NFKC would spell these signs with letters, and glue them to the word before.
    let visible =
        text.chars().filter(|&c| !is_invisible(c)).map(|c| if matches!(c, '™' | '℠') { ' ' } else { c });
    let lower = visible.nfkc().map(|c| if c == 'İ' { 'i' } else { c }).flat_map(char::to_lowercase);
    lower.flat_map(|c| match c {
        'ς' => std::iter::repeat_n('σ', 1),
        'ß' => std::iter::repeat_n('s', 2),
        _ => std::iter::repeat_n(c, 1),
    })
}

/// Matches soft hyphens, joiners, direction marks, variation selectors and the Arabic tatweel.
fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{640}' | '\u{200c}'..='\u{200f}' | '\u{2060}' | '\u{feff}'
        | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

fn is_written_without_spaces(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}' // Thai, Lao
        | '\u{1000}'..='\u{109f}' | '\u{a9e0}'..='\u{a9ff}' | '\u{aa60}'..='\u{aa7f}' // Myanmar
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{1950}'..='\u{19df}' | '\u{1a20}'..='\u{1aaf}' | '\u{aa80}'..='\u{aadf}' // Tai scripts
        | '\u{1b00}'..='\u{1b7f}' | '\u{a980}'..='\u{a9df}' // Balinese, Javanese
        | '\u{3005}'..='\u{312f}' | '\u{31a0}'..='\u{31ff}' | '\u{1aff0}'..='\u{1b16f}' // kana, Bopomofo
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' // Han
        | '\u{a000}'..='\u{a48f}' // Yi
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> String {
        tokens(text, &Config::default()).join("|")
    }

    #[test]
    fn composed_and_decomposed_accents_give_the_same_word() {
        assert_eq!(split("Café Việt"), "café|việt");
        assert_eq!(split("Cafe\u{301} Vie\u{323}\u{302}t"), "café|việt");
    }

    #[test]
    fn combining_marks_stay_in_their_words() {
        assert_eq!(split("बिल्ली सोती है।"), "बिल्ली|सोती|है");
        assert_eq!(split("a \u{301} ❤\u{fe0f} b"), "a|b");
    }

    #[test]
    fn scripts_without_spaces_go_by_character_and_others_by_word() {
        assert_eq!(split("水温21度 GPUです。"), "水|温|21|度|gpu|で|す");
        assert_eq!(split("ที่นี่"), "ที่|นี่");
        assert_eq!(split("고양이가 잔다"), "고양이가|잔다");
    }

    #[test]
    fn case_width_and_ligatures_are_folded() {
        assert_eq!(split("ΔΡΌΜΟΣ STRASSE İzmir ＦＯＸ"), split("δρόμος Straße izmir fox"));
        assert_eq!(split("ﬁ\u{ad}nal Kite™"), "final|kite");
    }

    #[test]
    fn ascii_mode_drops_other_characters() {
        let config = Config { ascii: true, ..Config::default() };
        assert_eq!(tokens("Naïve γάτα 42", &config), ["na", "ve", "42"]);
    }

    #[test]
    fn only_ascii_words_are_stemmed() {
        let config = Config { stem: true, ..Config::default() };
        assert_eq!(tokens("boats cafés was", &config), ["boat", "cafés", "was"]);
    }
}
