//! Control characters, which must not reach a terminal or a page.

use std::borrow::Cow;

/// Whether a terminal would act on `c`, or reorder the text around it, and not show it.
pub fn is_control(c: char) -> bool {
    c.is_control() && c != '\n' && c != '\t' || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Replaces each control character in `text` with a visible symbol, and each carriage return with a line feed.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let escape = |c: char| match c {
        '\r' => '\n',
        _ if !is_control(c) => c,
        '\0'..='\x1F' => char::from_u32(0x2400 + c as u32).unwrap_or('\u{FFFD}'),
        _ => '\u{FFFD}',
    };
    text.replace("\r\n", "\n").chars().map(escape).collect::<String>().into()
}
