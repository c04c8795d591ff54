//! Decides whether a full stop or another terminator ends a sentence.

use super::lookahead::Lookahead;
use super::{MAX_ABBREVIATION_BYTES, is_thai, skip};
use crate::chars::{is_closing_punctuation, is_extender, is_terminator, is_wide_terminator};
use crate::language::Lexicon;
use crate::{Language, fold};

/// Brackets further than this from a full stop are assumed not to enclose it.
const MAX_PARENTHETICAL_BYTES: usize = 160;
/// Thai marks a sentence's end by a space, but a clause's too, so only a space after this many bytes counts.
const MIN_THAI_SENTENCE_BYTES: usize = 240;

pub(super) struct Splitter<'a> {
    text: &'a str,
    language: Language,
    lexicon: &'static Lexicon,
    /// The offset where the current sentence begins.
    pub(super) start: usize,
    /// In tokenized text, whether the sentences so far left a quotation open.
    quote_open: bool,
}

impl<'a> Splitter<'a> {
    pub(super) fn new(text: &'a str, language: Language) -> Self {
        Self { text, language, lexicon: language.lexicon(), start: 0, quote_open: false }
    }

    pub(super) fn next_candidate(&self, from: usize, ascii_terminators_only: bool) -> Option<usize> {
        let rest = &self.text[from..];
        if ascii_terminators_only {
            return memchr::memchr3(b'.', b'!', b'?', rest.as_bytes()).map(|at| from + at);
        }
        let is_greek = self.language.code() == "el";
        let found = rest.char_indices().find(|&(at, c)| match c {
            'a'..='z' => false,
            '—' => true,
            ';' => is_greek,
            ' ' => {
                from + at - self.start >= MIN_THAI_SENTENCE_BYTES
                    && rest[..at].ends_with(is_thai)
                    && rest[at + 1..].starts_with(is_thai)
            }
            _ => is_terminator(c),
        });
        found.map(|(at, _)| from + at)
    }

    /// Returns where the sentence ends, if the terminators at `stop..terminators_end` end one.
    pub(super) fn boundary(&mut self, stop: usize, terminators_end: usize) -> Option<usize> {
        let text = self.text;
        let terminators = &text[stop..terminators_end];
        if terminators == " " {
            return Some(stop);
        }
        if terminators == "—" {
            return self.is_interruption(stop, terminators_end).then_some(terminators_end);
        }
        if terminators.contains(is_wide_terminator)
            || (terminators != "." && self.is_between_unspaced(stop, terminators_end))
        {
            return self.wide_boundary(stop, terminators_end);
        }
        let mut end = self.skip_closing_punctuation(terminators_end);
        if !text[end..].starts_with(char::is_whitespace) {
            return (end == stop + 1 && self.lacks_only_a_space(stop)).then_some(end);
        }
        let is_tokenized = text[..stop].ends_with(' ');
        let mut quote_open = self.quote_open;
        end = self.skip_spaced_closing_punctuation(end, is_tokenized, &mut quote_open);
        let next = text[end..].trim_start();
        let has_words = text[self.start..stop].contains(char::is_alphanumeric);
        if !has_words
            || next.starts_with([',', ';', ':'])
            || next.starts_with(is_extender)
            || (end > terminators_end && is_page_citation(next))
            || self.is_in_parenthetical(stop, end)
        {
            return None;
        }
        let next = Lookahead::new(next);
        let is_quoted = end > terminators_end;
        let ends = match terminators {
            _ if next.is_more_dots => false,
            "." if is_tokenized => !text[..stop].ends_with(". ") || next.is_capital,
            "." => self.full_stop_ends(stop, &next, is_quoted),
            _ if terminators.ends_with("..") || terminators.ends_with('…') => {
                next.is_capital && next.word != "I"
            }
            _ if is_quoted => !next.is_attribution && (!next.is_lower || self.starts_lower()),
            _ => {
                !next.is_lower
                    || self.starts_lower()
                    || terminators.len() > 1
                    || !self.word_before(stop).starts_with(char::is_uppercase)
            }
        };
        ends.then(|| {
            self.quote_open = quote_open;
            self.skip_emoji(end)
        })
    }

    /// Whether two sentences meet at `stop`, as in "It is late.The office is shut". In code or an address, the word after a
    /// dot is seldom a capitalized function word that another word follows.
    fn lacks_only_a_space(&self, stop: usize) -> bool {
        let after = &self.text[stop + 1..];
        if !after.starts_with(char::is_uppercase) {
            return false;
        }
        let (word, next) = (self.word_before(stop), Lookahead::new(after).word);
        let is_plain = |word: &str| !word.is_empty() && word.chars().all(char::is_lowercase);
        word.len() > 2
            && is_plain(word)
            && self.text[self.start..stop].strip_suffix(word).is_some_and(|before| before.ends_with(' '))
            && !self.lexicon.abbreviations.contains(word)
            && is_plain(next.trim_start_matches(char::is_uppercase))
            && after[next.len()..].strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_alphabetic))
            && (self.language.is_stop_word(&fold(next)) || next.ends_with("body") || next.ends_with("thing"))
    }

    /// Whether the dash marks speech that breaks off and restarts, as in "We took the — It was late."
    fn is_interruption(&self, dash: usize, dash_end: usize) -> bool {
        let (Some(before), Some(after)) =
            (self.text[..dash].strip_suffix(' '), self.text[dash_end..].strip_prefix(' '))
        else {
            return false;
        };
        let next = Lookahead::new(after);
        let is_mid_phrase = || before.len() > self.start && before.ends_with(char::is_alphabetic);
        next.is_capital
            && next.word != "I"
            && is_mid_phrase()
            && self.language == Language::ENGLISH
            && self.language.is_stop_word(&fold(next.word))
    }

    fn is_between_unspaced(&self, stop: usize, terminators_end: usize) -> bool {
        self.text[stop..terminators_end].ends_with(['!', '?', '．'])
            && self.text[..stop].ends_with(crate::is_unspaced)
            && self.text[terminators_end..].starts_with(crate::is_unspaced)
    }

    fn wide_boundary(&self, stop: usize, terminators_end: usize) -> Option<usize> {
        let end = skip(self.text, terminators_end, |c| {
            is_closing_punctuation(c) && !matches!(c, '“' | '‘' | '«' | '"' | '*' | '_')
        });
        let quotes_so_far =
            || self.text[self.start..stop].bytes().rev().take(1024).filter(|&b| b == b'"').count();
        let end = end + usize::from(self.text[end..].starts_with('"') && quotes_so_far() % 2 == 1);
        let next = &self.text[end..];
        // A quotation that the sentence goes on from: 「行く。」と言った。
        let goes_on = end > terminators_end && next.starts_with(['と', 'っ', 'の', 'を', 'が', 'は', '的']);
        let is_continued = goes_on || next.starts_with(['，', '、', '。']) || next.starts_with(is_extender);
        (!is_continued && !self.is_in_parenthetical(stop, end)).then_some(end)
    }

    /// Returns the offset after any closing quotation marks, brackets and footnote markers such as `[12]`.
    fn skip_closing_punctuation(&self, from: usize) -> usize {
        let mut at = skip(self.text, from, is_closing_punctuation);
        loop {
            // Wikipedia cites a page as ":121".
            if let Some(pages) = self.text[at..]
                .strip_prefix(':')
                .filter(|pages| pages.starts_with(|c: char| c.is_ascii_digit()))
            {
                at = self.text.len()
                    - pages.trim_start_matches(|c: char| c.is_ascii_digit() || ",-–".contains(c)).len();
            }
            let open = at + usize::from(self.text[at..].starts_with(" ["));
            let Some(note) = self.text[open..].strip_prefix('[') else { return at };
            match note.bytes().take(20).position(|byte| byte == b']') {
                Some(length)
                    if open == at && !note[length..].starts_with("](")
                        || note.starts_with(|c: char| c.is_ascii_digit()) =>
                {
                    at = open + length + 2
                }
                _ => return at,
            }
        }
    }

    /// Returns the offset after any closing punctuation that has spaces around it, as in French or tokenized
    /// text.
    fn skip_spaced_closing_punctuation(
        &self,
        mut end: usize,
        is_tokenized: bool,
        quote_open: &mut bool,
    ) -> usize {
        let is_straight = |word: &str| matches!(word, "\"" | "'");
        let mut is_counted = !is_tokenized;
        loop {
            let from = skip(self.text, end, char::is_whitespace);
            let word = &self.text[from..skip(self.text, from, |c| is_closing_punctuation(c) && c != '*')];
            let stands_alone = self.text[from + word.len()..].chars().next().is_none_or(char::is_whitespace);
            if !is_counted {
                // A lone apostrophe after an s is a possessive.
                let sentence = &self.text.as_bytes()[self.start.max(end.saturating_sub(1024))..end];
                let quotes = memchr::memchr2_iter(b'"', b'\'', sentence).filter(|&at| {
                    sentence.get(at + 1) == Some(&b' ')
                        && (at == 0 || sentence[at - 1] == b' ')
                        && !(sentence[at] == b'\'' && sentence[..at].ends_with(b"s "))
                });
                *quote_open ^= quotes.count() % 2 == 1;
                is_counted = true;
            }
            let closes =
                matches!(word, ")" | "]" | "»" | "”" | "’" | "''") || (is_straight(word) && *quote_open);
            if !stands_alone || !closes {
                return end;
            }
            *quote_open &= !is_straight(word);
            end = from + word.len();
        }
    }

    fn skip_emoji(&self, end: usize) -> usize {
        let from = skip(self.text, end, |c| c == ' ');
        let is_pictograph =
            |c: char| matches!(c as u32, 0x2600..=0x27BF | 0x1F300..=0x1FAFF) || is_extender(c);
        let to = skip(self.text, from, is_pictograph);
        if to > from && self.text[to..].chars().next().is_none_or(char::is_whitespace) { to } else { end }
    }

    /// Whether `stop` is inside short brackets or a Japanese quotation that closes only after `end`.
    fn is_in_parenthetical(&self, stop: usize, end: usize) -> bool {
        let before = &self.text
            [self.text.ceil_char_boundary(self.start.max(stop.saturating_sub(MAX_PARENTHETICAL_BYTES)))..end];
        let after = &self.text[end..self.text.floor_char_boundary(end + MAX_PARENTHETICAL_BYTES)];
        let is_inside = |open: char, close: char| {
            before
                .rfind(open)
                .is_some_and(|at| !before[at..].contains(close) && !before[..at].trim().is_empty())
                && after.find(close).is_some_and(|at| !after[..at].contains(open))
        };
        is_inside('(', ')')
            || (!before.is_ascii()
                && (is_inside('（', '）') || is_inside('「', '」') || is_inside('《', '》')))
    }

    fn starts_lower(&self) -> bool {
        crate::chars::first_alphanumeric(&self.text[self.start..]).is_some_and(char::is_lowercase)
    }

    /// The letters, digits and inner full stops in front of `stop`.
    fn word_before(&self, stop: usize) -> &str {
        let window =
            &self.text[self.text.ceil_char_boundary(stop.saturating_sub(MAX_ABBREVIATION_BYTES))..stop];
        let rest = window.trim_end_matches(|c: char| {
            c.is_alphanumeric() || matches!(c, '.' | '\'' | '’') || is_extender(c)
        });
        window[rest.len()..].trim_start_matches(['.', '\'', '’'])
    }

    fn full_stop_ends(&self, stop: usize, next: &Lookahead<'_>, is_quoted: bool) -> bool {
        let written = self.word_before(stop);
        let word = fold(written);
        let word = word.as_str();
        let opens_sentence =
            || next.is_capital && !next.is_initial && self.language.is_stop_word(&fold(next.word));
        let is_short_letters =
            |part: &str| part.chars().count() <= 2 && !part.contains(|c: char| c.is_numeric());
        let is_initial = word.chars().count() == 1
            && word.starts_with(char::is_alphabetic)
            && !word.starts_with(crate::is_unspaced);
        let is_dotted = word.contains('.') && word.split('.').all(is_short_letters);
        let is_number = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());

        if is_number && self.text[self.start..stop].trim_start().len() == written.len() {
            // The number of a list item, as in "1." or "1.)".
            false
        } else if is_quoted && !next.is_lower {
            !self.lexicon.abbreviations.contains(word) && !is_dotted || opens_sentence()
        } else if self.lexicon.titles.contains(word) {
            // "40 ms." and "a sales rep." are not titles.
            written.starts_with(char::is_lowercase)
                && matches!(word, "ms" | "rep" | "gen" | "me" | "mm")
                && opens_sentence()
        } else if next.is_digit && self.lexicon.before_numbers.contains(word) {
            false
        } else if is_initial || is_dotted || self.lexicon.abbreviations.contains(word) {
            opens_sentence() || (word == "etc" && next.is_capital) || self.ends_after_russian_year(word, next)
        } else if is_number && word.len() <= 3 && self.has_dotted_ordinals() {
            opens_sentence()
        } else if next.is_lower {
            // A lower-case word follows, so either the writer does not capitalize or this is an unlisted
            // abbreviation. Abbreviations are short.
            let is_uncapitalized =
                self.starts_lower() || (self.language == Language::ENGLISH && word.len() > 3);
            let is_name = next.word.contains(char::is_uppercase);
            !is_quoted && (is_uncapitalized || is_name) && !(is_number && self.has_dotted_ordinals())
        } else {
            true
        }
    }

    /// Whether `word` is a Russian abbreviation that usually ends its sentence when a capitalized word
    /// follows.
    fn ends_after_russian_year(&self, word: &str, next: &Lookahead<'_>) -> bool {
        next.is_capital && !next.is_initial && matches!(word, "гг" | "э" | "н.э" | "др" | "руб")
    }

    fn has_dotted_ordinals(&self) -> bool {
        ["de", "da", "no", "fi", "cs", "sk", "sl", "hr", "sr", "hu", "pl", "tr", "et", "lv"]
            .contains(&self.language.code())
    }
}

/// Whether `text` starts with a source such as "(Marsh 12)." that ends the sentence of the quotation before it.
fn is_page_citation(text: &str) -> bool {
    let inner = text[..text.floor_char_boundary(48)].strip_prefix('(').and_then(|rest| rest.split_once(")."));
    inner.is_some_and(|(source, _)| source.ends_with(|c: char| c.is_ascii_digit()))
}
