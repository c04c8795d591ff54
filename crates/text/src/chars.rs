//! Classes of characters that more than one stage needs.

/// Whether `c` belongs to a script that is written without spaces between words.
#[inline]
pub fn is_unspaced(c: char) -> bool {
    matches!(c as u32,
        0x0E00..=0x0EFF // Thai, Lao
        | 0x1000..=0x109F // Myanmar
        | 0x1780..=0x17FF // Khmer
        | 0x3005..=0x3007 | 0x3040..=0x30FF | 0x31F0..=0x31FF | 0xFF66..=0xFF9F // kana
        | 0x3400..=0x4DBF | 0x4E00..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x323AF) // Han
}

/// Whether a terminal or `str.splitlines` would start a new line at `c`.
#[inline]
pub fn is_line_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\x0B' | '\x0C' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Whether `c` ends a sentence without needing a space after it.
pub(crate) fn is_wide_terminator(c: char) -> bool {
    matches!(c, '。' | '！' | '？' | '｡' | '។' | '။')
}

pub(crate) fn is_terminator(c: char) -> bool {
    matches!(
        c,
        '.' | '!'
            | '?'
            | '…'
            | '‼'
            | '⁇'
            | '⁈'
            | '⁉'
            | '．'
            | '؟'
            | '۔'
            | '।'
            | '॥'
            | '։'
            | '።'
            | '፧'
    ) || c == '\u{37E}'
        || is_wide_terminator(c)
}

/// Whether `c` may follow a full stop and still belong to its sentence. Every quotation mark counts, because
/// one language's opening mark is another's closing one.
pub(crate) fn is_closing_punctuation(c: char) -> bool {
    matches!(c, '"' | '\'' | ')' | ']' | '}' | '*' | '_' | '”' | '’' | '“' | '‘' | '»' | '«' | '›' | '‹')
        || matches!(c, '」' | '』' | '）' | '】' | '》' | '〉')
}

/// Whether `c` only modifies the character before it, as a combining accent does. No boundary may precede it.
pub(crate) fn is_extender(c: char) -> bool {
    !c.is_ascii()
        && (unicode_normalization::char::is_combining_mark(c)
            || matches!(c as u32, 0x200C | 0x200D | 0x0E33 | 0x0EB3 | 0xFF9E | 0xFF9F)
            || matches!(c as u32, 0x1F3FB..=0x1F3FF | 0xE0020..=0xE007F))
}

/// Whether `text` ends as a sentence does: with a full stop or the like, closing marks aside.
pub fn ends_sentence(text: &str) -> bool {
    let mut text = text.trim_end();
    while let Some(before) = strip_footnote_marker(text) {
        text = before;
    }
    text.chars().rev().find(|&c| !is_closing_punctuation(c) && !c.is_whitespace()).is_some_and(is_terminator)
}

/// `text` without a final `[12]` or `[^a]`.
fn strip_footnote_marker(text: &str) -> Option<&str> {
    let inner = text.strip_suffix(']')?;
    let open = inner.bytes().rev().take(20).position(|byte| byte == b'[')?;
    Some(&inner[..inner.len() - open - 1])
}

/// The first letter or digit of `text`, if one comes within its first few characters.
pub(crate) fn first_alphanumeric(text: &str) -> Option<char> {
    text.chars().take(6).find(|c| c.is_alphanumeric())
}

/// Whether `class` matches any non-ASCII character of `text`. This is fast when there are few of them.
pub(crate) fn has_non_ascii(text: &str, class: impl Fn(char) -> bool) -> bool {
    const CHUNK: usize = 32;
    let is_match = |at: usize| text.as_bytes()[at] >= 0xC0 && text[at..].starts_with(&class);
    text.as_bytes()
        .chunks(CHUNK)
        .enumerate()
        .any(|(index, chunk)| !chunk.is_ascii() && (0..chunk.len()).any(|at| is_match(index * CHUNK + at)))
}
