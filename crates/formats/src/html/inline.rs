//! Writes superscripts and inline code so that plain text keeps their meaning.

use crate::clean::{LINE_BREAK, superscript};

/// A longer superscript is small print, not a power.
const LONGEST_POWER_BYTES: usize = 60;
/// The raised ends of ordinals and abbreviations, and signs that are raised by custom.
const ENDINGS: &[&str] =
    &["st", "nd", "rd", "th", "er", "re", "ère", "ème", "me", "lle", "º", "ª", "tm", "sm"];

/// Respells `raised`, which follows `before`: `10²`, `2^k`, `x^(n+1)`, `1st`.
pub(super) fn spell_superscript(before: &str, raised: &str) -> String {
    let has_base = before.ends_with(|c: char| !c.is_whitespace());
    // Such as `1,2`, which points to two sources.
    let is_figures = raised.chars().all(|c| superscript(c).is_some() || c == ',' || c.is_whitespace());
    let is_mark = raised.starts_with('[') || !raised.contains(char::is_alphanumeric);
    // The 2e of French and the 1.o of Spanish.
    let is_ordinal = (matches!(raised, "e" | "o") && before.ends_with(|c: char| c.is_ascii_digit()))
        || (matches!(raised, "a" | "o") && before.ends_with('.'));
    if raised.len() > LONGEST_POWER_BYTES {
        raised.into()
    } else if is_figures || is_mark || !has_base {
        raised.chars().map(|c| superscript(c).unwrap_or(c)).collect()
    } else if is_ordinal || ENDINGS.contains(&raised.to_lowercase().as_str()) {
        raised.into()
    } else if raised.chars().count() == 1 || is_bracketed(raised) {
        format!("^{raised}")
    } else {
        format!("^({raised})")
    }
}

fn is_bracketed(text: &str) -> bool {
    text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).is_some_and(|inner| !inner.contains(')'))
}

/// Puts code of several words in backticks, inside which the segmenter ends no sentence.
pub(super) fn spell_code(_before: &str, code: &str) -> String {
    if !code.contains(char::is_whitespace) || code.contains(LINE_BREAK) {
        return code.into();
    }
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let pad = if code.starts_with('`') || code.ends_with('`') { " " } else { "" };
    format!("{fence}{pad}{code}{pad}{fence}")
}
