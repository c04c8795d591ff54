//! Writes superscripts, subscripts, check boxes and inline code so that plain text keeps their meaning.

use crate::clean::{LINE_BREAK, superscript};

/// A longer superscript is small print, not an exponent.
const MAX_EXPONENT_BYTES: usize = 60;
/// Suffixes of ordinals and abbreviations, and trademark signs. They are not exponents, so they get no caret.
const PLAIN_SUFFIXES: &[&str] = &[
    "st", "nd", "rd", "th", "er", "ers", "re", "de", "nde", "ième", "ère", "ème", "me", "lle", "º", "ª",
    "tm", "sm",
];

/// Words that are often printed with their ends raised.
const ABBREVIATIONS: &[&str] =
    &["Dr", "Pr", "Mr", "Mrs", "Mgr", "St", "Ste", "Jr", "Sr", "Mc", "No", "Nos", "no", "nos"];

/// Rewrites an element's text, given the text before it and its own.
pub(crate) type Formatter = fn(&str, &str) -> String;

/// Rewrites `text` from byte `start` on, apart from the white space at either end.
pub(crate) fn format_from(text: &mut String, start: usize, format: Formatter) {
    if let Some((before, inner)) = text.split_at_checked(start) {
        let from = start + inner.len() - inner.trim_start().len();
        let (end, formatted) = (from + inner.trim().len(), format(before, inner.trim()));
        text.replace_range(from..end, &formatted);
    }
}

/// Control characters, which XML cannot hold, that open and close a run of raised or lowered text.
const SUPERSCRIPT: [char; 2] = ['\u{1}', '\u{2}'];
const SUBSCRIPT: [char; 2] = ['\u{3}', '\u{4}'];

/// Marks `text` from byte `start` on for [`format_scripts`]. A word processor may cut one superscript into several runs.
pub(crate) fn mark_script(text: &mut String, start: usize, is_raised: bool) {
    let [open, close] = if is_raised { SUPERSCRIPT } else { SUBSCRIPT };
    if text[..start].ends_with(close) {
        text.remove(start - 1);
    } else {
        text.insert(start, open);
    }
    text.push(close);
}

/// Writes out what [`mark_script`] has marked.
pub(crate) fn format_scripts(marked: &str) -> String {
    let (mut text, mut start) = (String::with_capacity(marked.len()), 0);
    for c in marked.chars() {
        match c {
            _ if c == SUPERSCRIPT[0] || c == SUBSCRIPT[0] => start = text.len(),
            _ if c == SUPERSCRIPT[1] => {
                format_from(&mut text, std::mem::replace(&mut start, usize::MAX), format_superscript)
            }
            _ if c == SUBSCRIPT[1] => {
                format_from(&mut text, std::mem::replace(&mut start, usize::MAX), format_subscript)
            }
            _ => text.push(c),
        }
    }
    text
}

/// Keeps a subscript from becoming part of the number before it, as in `1011_2`. `H2O` stays as people type it.
pub(crate) fn format_subscript(before: &str, text: &str) -> String {
    let follows_number = before.ends_with(|c: char| c.is_ascii_digit()) && !text.is_empty();
    if follows_number { format!("_{text}") } else { text.into() }
}

/// Formats the superscript `text`, which follows `before`, as in `10²`, `2^k`, `x^(n+1)` or `1st`.
pub(crate) fn format_superscript(before: &str, text: &str) -> String {
    let has_base = before.ends_with(|c: char| !c.is_whitespace());
    // Such as `1,2`, which points to two sources.
    let is_digits = text.chars().all(|c| superscript(c).is_some() || c == ',' || c.is_whitespace());
    let is_mark = text.starts_with('[') || !text.contains(char::is_alphanumeric);
    // The 2e of French and the 1.o of Spanish.
    let is_ordinal = (matches!(text, "e" | "o") && before.ends_with(|c: char| c.is_ascii_digit()))
        || (matches!(text, "a" | "o") && before.ends_with('.'));
    // Such as Dr, No and the XIXe of French.
    let base = before[before.ceil_char_boundary(before.len().saturating_sub(8))..]
        .rsplit(|c: char| !c.is_alphabetic())
        .next()
        .unwrap_or_default();
    let is_abbreviation = ABBREVIATIONS.iter().any(|word| word.strip_prefix(base) == Some(text))
        || (text == "e" && base.len() > 1 && base.chars().all(|c| "IVX".contains(c)));
    if text.len() > MAX_EXPONENT_BYTES {
        text.into()
    } else if is_digits || is_mark || !has_base {
        text.chars().map(|c| superscript(c).unwrap_or(c)).collect()
    } else if is_ordinal || is_abbreviation || PLAIN_SUFFIXES.contains(&text.to_lowercase().as_str()) {
        text.into()
    } else if text.chars().count() == 1 || is_bracketed(text) {
        format!("^{text}")
    } else {
        format!("^({text})")
    }
}

fn is_bracketed(text: &str) -> bool {
    text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).is_some_and(|inner| !inner.contains(')'))
}

/// Puts code of several words in backticks, inside which the segmenter ends no sentence.
pub(crate) fn format_code(_before: &str, code: &str) -> String {
    if !code.contains(char::is_whitespace) || code.contains(LINE_BREAK) {
        return code.into();
    }
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let pad = if code.starts_with('`') || code.ends_with('`') { " " } else { "" };
    format!("{fence}{pad}{code}{pad}{fence}")
}

pub(crate) fn check_box(is_checked: bool) -> char {
    if is_checked { '☒' } else { '☐' }
}
