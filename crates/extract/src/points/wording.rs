//! Turns of phrase that mark an English sentence as a definition, a commitment, an aside or a stumble.
//!
//! A phrase is looked for only where one of its words occurs. A set of regular expressions would read every byte, and
//! would take longer to compile than a short text takes to summarize.

use gistr_text::{Language, scan_terms};

/// For each feature but the first, its phrases. A pair stands for each of its beginnings with each of its endings.
///
/// `^` is the start of the sentence, and `$` the end of a word. `>` marks the word to look for, if that is not the first.
const PHRASES: [&[(&str, &str)]; 13] = [
    &[("you >know|i >mean|, >like|sort of|kind of", "")],
    &[("i >", "think|guess|don")],
    &[("is |are ", "a |an |the ")],
    &[(
        "^this >|^the >",
        "document|paper|guide|policy|report|proposal|spec|specification|agreement|release|post|chapter|section",
    )],
    &[("we|i", "'ll|’ll| will| should| need| are going|'re going| propose"), ("let", "'s|’s")],
    &[("decided|agreed|resolved|consensus|action item|the >plan is|the >decision", "")],
    &[("not|no|never", "$")],
    &[("because|so that|therefore|in >order", "$")],
    &[("^but|^however", "$")],
    &[("^if|^when", "$")],
    &[("^it|^this|^these|^they|^he|^she|^that", "$")],
    &[("also|can|may", "$")],
    &[("was|were|had", "$")],
];
/// The first feature is a pause, which is `…`, `...` or `--`.
pub(super) const WORDING: usize = 1 + PHRASES.len();

pub(super) struct Phrase {
    feature: usize,
    /// The text before the word that is looked for, and the text from that word on.
    before: String,
    rest: String,
    opens_sentence: bool,
    ends_word: bool,
}

/// Every phrase, with the key of the word to look for.
pub(super) fn phrases() -> impl Iterator<Item = (u64, Phrase)> {
    let pairs = (1..).zip(PHRASES).flat_map(|(feature, pairs)| pairs.iter().map(move |pair| (feature, pair)));
    pairs.flat_map(|(feature, (beginnings, endings))| {
        let written = beginnings
            .split('|')
            .flat_map(|first| endings.split('|').map(move |last| [first, last].concat()));
        written.map(move |written| {
            let text = written.trim_matches(['^', '$']);
            let (before, rest) = text.split_once('>').unwrap_or(("", text));
            let mut key = None;
            scan_terms(rest, Language::ENGLISH, |term| _ = key.get_or_insert(term.key));
            let (opens_sentence, ends_word) = (written.starts_with('^'), written.ends_with('$'));
            (
                key.unwrap_or(0),
                Phrase { feature, before: before.into(), rest: rest.into(), opens_sentence, ends_word },
            )
        })
    })
}

impl Phrase {
    /// Returns its feature's bit if it is in `sentence` with its word at the byte `at`, and otherwise 0.
    #[inline]
    pub fn bit_at(&self, sentence: &[u8], at: usize) -> u32 {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let (start, end) = (at.wrapping_sub(self.before.len()), at + self.rest.len());
        let has = |from, to, text: &str| {
            sentence.get(from..to).is_some_and(|own: &[u8]| own.eq_ignore_ascii_case(text.as_bytes()))
        };
        let is_here = has(start, at, &self.before)
            && !(self.opens_sentence && sentence[..start].iter().rev().any(is_word))
            && has(at, end, &self.rest)
            && !(self.ends_word && sentence.get(end).is_some_and(is_word))
            && !(self.before.starts_with(char::is_alphabetic)
                && sentence[..start].last().is_some_and(is_word));
        u32::from(is_here) << self.feature
    }
}

/// Returns the first feature's bit if `sentence` has a pause.
pub(super) fn pause_bit(sentence: &str) -> u32 {
    let pairs = sentence.as_bytes().iter().zip(sentence.as_bytes().get(1..).unwrap_or_default());
    let may_have =
        pairs.fold(false, |found, (&a, &b)| found | (a == b) & ((a == b'.') | (a == b'-')) | (b == 0xA6));
    u32::from(may_have && ["…", "...", "--"].iter().any(|pause| sentence.contains(pause)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn features(sentence: &str) -> Vec<usize> {
        let (all, mut bits) = (Vec::from_iter(phrases()), pause_bit(sentence));
        scan_terms(sentence, Language::ENGLISH, |term| {
            let own = all.iter().filter(|(key, _)| *key == term.key);
            own.for_each(|(_, phrase)| bits |= phrase.bit_at(sentence.as_bytes(), term.range.start));
        });
        (0..WORDING).filter(|feature| bits >> feature & 1 == 1).collect()
    }

    #[test]
    fn phrases_are_whole_words_in_their_place() {
        assert_eq!(features("“But I think we’ll sail, you know…"), [0, 1, 2, 5, 9]);
        assert_eq!(features("This guide is a draft, so that it can change."), [3, 4, 8, 11, 12]);
        assert_eq!(features("Ferries notice taxi thinking, but the guide cans it."), [0; 0]);
    }
}
