//! Sentence boundaries inside one block.
//!
//! One pass, with a bounded look to either side of each full stop, so time is linear in the text.
//! A boundary needs white space after it, except in scripts that have none: that keeps URLs, paths
//! and numbers whole.

use crate::blocks::list_marker_length;
use crate::chars::{has_wide, is_closer, is_extender, is_terminator, is_wide_terminator};
use crate::language::Lexicon;
use crate::{Block, Kind, Language, Span, count_words, fold, inline};

/// No abbreviation is longer, in bytes.
const LONGEST_WORD: usize = 24;
/// Brackets further apart than this are taken for unrelated.
const LONGEST_ASIDE: usize = 160;
/// Thai marks a sentence's end by a space, but a clause's too, so only a space after this many bytes counts.
const SHORTEST_THAI_SENTENCE: usize = 240;

/// Calls `found` with each sentence of `block`.
pub(crate) fn split(text: &str, block: &Block, language: Language, mut found: impl FnMut(Span)) {
    if block.kind.is_atomic() || matches!(block.kind, Kind::Heading | Kind::Log) {
        return found(block.span);
    }
    let offset = block.span.start as usize;
    let body = &text[block.span.range()];
    let mut protected = inline::protected(body).into_iter().peekable();
    let mut splitter =
        Splitter { text: body, language, lexicon: language.lexicon(), start: 0, quote_open: false };
    let mut at = match block.speaker {
        Some(speaker) => speaker.range().len(),
        None => list_marker_length(body).unwrap_or(0),
    };
    let mut emit = |from: usize, to: usize| {
        let mut start = from;
        for end in clause_ends(&body[from..to]).into_iter().map(|end| from + end).chain([to]) {
            let span = Span::trimmed(text, offset + start..offset + end);
            if !span.is_empty() {
                found(span);
            }
            start = end;
        }
    };
    // Other full stops are rare in Latin text, and looking for three bytes is much quicker than decoding.
    let is_plain = !has_wide(body, |c| is_terminator(c) || c == '—' || is_thai(c)) && language.code() != "el";
    while let Some(stop) = splitter.next_candidate(at, is_plain) {
        let marks_end = skip(body, stop, is_terminator).max(body.ceil_char_boundary(stop + 1));
        at = marks_end;
        let Some(end) = splitter.boundary(stop, marks_end) else { continue };
        while protected.next_if(|range| range.end <= end).is_some() {}
        if protected.peek().is_none_or(|range| range.start >= end) {
            emit(splitter.start, end);
            (splitter.start, at) = (end, end);
        }
    }
    emit(splitter.start, body.len());
}

/// Where a sentence too long for a small budget can be parted: at semicolons between clauses of some length.
fn clause_ends(sentence: &str) -> Vec<usize> {
    const LONGEST_WHOLE_WORDS: usize = 45;
    const SHORTEST_CLAUSE: usize = 50;
    let mut ends = Vec::new();
    if sentence.len() < 4 * LONGEST_WHOLE_WORDS
        || !sentence.contains(';')
        || count_words(sentence) <= LONGEST_WHOLE_WORDS
    {
        return ends;
    }
    let (mut protected, mut depth) = (inline::protected(sentence).into_iter().peekable(), 0usize);
    for at in memchr::memchr3_iter(b';', b'(', b')', sentence.as_bytes()) {
        while protected.next_if(|range| range.end <= at).is_some() {}
        let is_free = depth == 0
            && protected.peek().is_none_or(|range| range.start > at)
            && sentence[at + 1..].starts_with(char::is_whitespace);
        match sentence.as_bytes()[at] {
            b'(' => depth += 1,
            b')' => depth = depth.saturating_sub(1),
            _ if is_free && (at - ends.last().unwrap_or(&0)).min(sentence.len() - at) >= SHORTEST_CLAUSE => {
                ends.push(at + 1)
            }
            _ => {}
        }
    }
    ends
}

fn is_thai(c: char) -> bool {
    ('\u{E01}'..='\u{E5B}').contains(&c)
}

/// The offset of the first character at or after `from` that is not of a class.
fn skip(text: &str, from: usize, class: impl Fn(char) -> bool) -> usize {
    text.len() - text[from..].trim_start_matches(class).len()
}

struct Splitter<'a> {
    text: &'a str,
    language: Language,
    lexicon: &'static Lexicon,
    /// Where the sentence in hand begins.
    start: usize,
    /// In tokenized text, whether the sentences so far left a quotation open.
    quote_open: bool,
}

impl Splitter<'_> {
    fn next_candidate(&self, from: usize, is_plain: bool) -> Option<usize> {
        let rest = &self.text[from..];
        if is_plain {
            return memchr::memchr3(b'.', b'!', b'?', rest.as_bytes()).map(|at| from + at);
        }
        let is_greek = self.language.code() == "el";
        let found = rest.char_indices().find(|&(at, c)| match c {
            'a'..='z' => false,
            '—' => true,
            ';' => is_greek,
            ' ' => {
                from + at - self.start >= SHORTEST_THAI_SENTENCE
                    && rest[..at].ends_with(is_thai)
                    && rest[at + 1..].starts_with(is_thai)
            }
            _ => is_terminator(c),
        });
        found.map(|(at, _)| from + at)
    }

    /// Where the sentence ends, if the marks at `stop..marks_end` end one.
    fn boundary(&mut self, stop: usize, marks_end: usize) -> Option<usize> {
        let text = self.text;
        let marks = &text[stop..marks_end];
        if marks == " " {
            return Some(stop);
        }
        if marks == "—" {
            return self.breaks_off(stop, marks_end).then_some(marks_end);
        }
        if marks.contains(is_wide_terminator) || (marks != "." && self.is_between_unspaced(stop, marks_end)) {
            return self.wide_boundary(stop, marks_end);
        }
        let mut end = self.skip_closers(marks_end);
        if !text[end..].starts_with(char::is_whitespace) {
            return None;
        }
        let is_tokenized = text[..stop].ends_with(' ');
        let mut quote_open = self.quote_open;
        end = self.skip_spaced_closers(end, is_tokenized, &mut quote_open);
        let next = text[end..].trim_start();
        let has_words = text[self.start..stop].contains(char::is_alphanumeric);
        if !has_words
            || next.starts_with([',', ';', ':'])
            || next.starts_with(is_extender)
            || self.is_in_aside(stop, end)
        {
            return None;
        }
        let next = Next::new(next);
        let is_quoted = end > marks_end;
        let ends = match marks {
            _ if next.is_more_dots => false,
            "." if is_tokenized => !text[..stop].ends_with(". ") || next.is_capital,
            "." => self.full_stop_ends(stop, &next, is_quoted),
            _ if marks.ends_with("..") || marks.ends_with('…') => next.is_capital && next.word != "I",
            _ if is_quoted => !next.is_attribution && (!next.is_lower || self.starts_lower()),
            _ => {
                !next.is_lower
                    || self.starts_lower()
                    || marks.len() > 1
                    || !self.word_before(stop).starts_with(char::is_uppercase)
            }
        };
        ends.then(|| {
            self.quote_open = quote_open;
            self.skip_smiley(end)
        })
    }

    /// Speech that stops short and starts afresh: "We took the — It was late."
    fn breaks_off(&self, dash: usize, dash_end: usize) -> bool {
        let (Some(before), Some(after)) =
            (self.text[..dash].strip_suffix(' '), self.text[dash_end..].strip_prefix(' '))
        else {
            return false;
        };
        let next = Next::new(after);
        let is_mid_phrase = || before.len() > self.start && before.ends_with(char::is_alphabetic);
        next.is_capital
            && next.word != "I"
            && is_mid_phrase()
            && self.language == Language::ENGLISH
            && self.language.is_stop_word(&fold(next.word))
    }

    fn is_between_unspaced(&self, stop: usize, marks_end: usize) -> bool {
        self.text[stop..marks_end].ends_with(['!', '?', '．'])
            && self.text[..stop].ends_with(crate::is_unspaced)
            && self.text[marks_end..].starts_with(crate::is_unspaced)
    }

    fn wide_boundary(&self, stop: usize, marks_end: usize) -> Option<usize> {
        let end =
            skip(self.text, marks_end, |c| is_closer(c) && !matches!(c, '“' | '‘' | '«' | '"' | '*' | '_'));
        let quotes_so_far =
            || self.text[self.start..stop].bytes().rev().take(1024).filter(|&b| b == b'"').count();
        let end = end + usize::from(self.text[end..].starts_with('"') && quotes_so_far() % 2 == 1);
        let next = &self.text[end..];
        // A quotation that the sentence goes on from: 「行く。」と言った。
        let goes_on = end > marks_end && next.starts_with(['と', 'っ', 'の', 'を', 'が', 'は', '的']);
        let is_held = goes_on || next.starts_with(['，', '、', '。']) || next.starts_with(is_extender);
        (!is_held && !self.is_in_aside(stop, end)).then_some(end)
    }

    /// Past closing quotation marks, brackets and note marks such as `[12]`.
    fn skip_closers(&self, from: usize) -> usize {
        let mut at = skip(self.text, from, is_closer);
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

    /// Past closing marks that stand alone, as French and tokenized text have them.
    fn skip_spaced_closers(&self, mut end: usize, is_tokenized: bool, quote_open: &mut bool) -> usize {
        let is_straight = |word: &str| matches!(word, "\"" | "'");
        let mut is_counted = !is_tokenized;
        loop {
            let from = skip(self.text, end, char::is_whitespace);
            let word = &self.text[from..skip(self.text, from, |c| is_closer(c) && c != '*')];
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

    fn skip_smiley(&self, end: usize) -> usize {
        let from = skip(self.text, end, |c| c == ' ');
        let is_pictograph =
            |c: char| matches!(c as u32, 0x2600..=0x27BF | 0x1F300..=0x1FAFF) || is_extender(c);
        let to = skip(self.text, from, is_pictograph);
        if to > from && self.text[to..].chars().next().is_none_or(char::is_whitespace) { to } else { end }
    }

    /// Whether `stop` is inside short brackets or a Japanese quotation that closes only after `end`.
    fn is_in_aside(&self, stop: usize, end: usize) -> bool {
        let before =
            &self.text[self.text.ceil_char_boundary(self.start.max(stop.saturating_sub(LONGEST_ASIDE)))..end];
        let after = &self.text[end..self.text.floor_char_boundary(end + LONGEST_ASIDE)];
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
        let window = &self.text[self.text.ceil_char_boundary(stop.saturating_sub(LONGEST_WORD))..stop];
        let rest = window.trim_end_matches(|c: char| {
            c.is_alphanumeric() || matches!(c, '.' | '\'' | '’') || is_extender(c)
        });
        window[rest.len()..].trim_start_matches(['.', '\'', '’'])
    }

    fn full_stop_ends(&self, stop: usize, next: &Next<'_>, is_quoted: bool) -> bool {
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

        if is_quoted && !next.is_lower {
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
        } else if is_number && self.text[self.start..stop].trim_start().len() == written.len() {
            false
        } else if is_number && word.len() <= 3 && self.has_dotted_ordinals() {
            opens_sentence()
        } else if next.is_lower {
            // Careless typing, or an abbreviation that is not listed: those are short.
            let is_careless = self.starts_lower() || (self.language == Language::ENGLISH && word.len() > 3);
            let is_name = next.word.contains(char::is_uppercase);
            !is_quoted && (is_careless || is_name) && !(is_number && self.has_dotted_ordinals())
        } else {
            true
        }
    }

    /// "В 1905 г. Москва" is rarer than a sentence that ends with a year.
    fn ends_after_russian_year(&self, word: &str, next: &Next<'_>) -> bool {
        next.is_capital && !next.is_initial && matches!(word, "гг" | "э" | "н.э" | "др" | "руб")
    }

    fn has_dotted_ordinals(&self) -> bool {
        ["de", "da", "no", "fi", "cs", "sk", "sl", "hr", "sr", "hu", "pl", "tr", "et", "lv"]
            .contains(&self.language.code())
    }
}

/// What follows a possible boundary.
struct Next<'a> {
    word: &'a str,
    is_capital: bool,
    is_lower: bool,
    is_digit: bool,
    is_initial: bool,
    is_more_dots: bool,
    /// "… she asked", after a quotation.
    is_attribution: bool,
}

impl<'a> Next<'a> {
    fn new(text: &'a str) -> Self {
        let text = &text[..text.floor_char_boundary(2 * LONGEST_WORD)];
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
        let opens_quotation = text.starts_with(is_closer);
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
