//! Finds the ranges inside a block that must not be split: inline code, links and JSON values.

use std::ops::Range;

use serde::de::IgnoredAny;

/// The longest inline code or link that is looked for. The cap keeps a text of unclosed marks linear.
const MAX_INLINE_BYTES: usize = 2048;

/// Returns the ranges of `text` that must not be split, in order and without overlap.
pub(crate) fn protected(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    let (mut at, mut no_json_before) = (0, 0);
    while let Some(skipped) = memchr::memchr3(b'`', b'[', b'{', &bytes[at..]) {
        let start = at + skipped;
        let ticks = bytes[start..].iter().take_while(|&&byte| byte == b'`').count();
        let length = if ticks > 0 {
            code_length(&bytes[start..], ticks)
        } else {
            link_length(&bytes[start..]).or_else(|| {
                (start >= no_json_before).then_some(())?;
                json_length(&text[start..]).map_err(|read| no_json_before = start + read).ok()
            })
        };
        at = start + length.unwrap_or(ticks.max(1));
        if length.is_some() {
            found.push(start..at);
        }
    }
    found
}

fn code_length(bytes: &[u8], ticks: usize) -> Option<usize> {
    let bytes = &bytes[..bytes.len().min(MAX_INLINE_BYTES)];
    let mut at = ticks;
    loop {
        let open = at + memchr::memchr(b'`', bytes.get(at..)?)?;
        at = open + bytes[open..].iter().take_while(|&&byte| byte == b'`').count();
        if at - open == ticks {
            // Old texts open a quotation with backticks and close it with apostrophes.
            let inside = &bytes[ticks..open];
            let is_quotation = memchr::memmem::find(inside, &b"'' "[2 - ticks.min(2)..]).is_some()
                && !inside.contains(&b'(')
                && inside.last().is_some_and(u8::is_ascii_whitespace);
            return (!is_quotation).then_some(at);
        }
    }
}

/// Returns the length of the `[text](target)`, `[text][label]` or `[[page]]` that `bytes` start with.
fn link_length(bytes: &[u8]) -> Option<usize> {
    let bytes = &bytes[..bytes.len().min(MAX_INLINE_BYTES)];
    let label = balanced_length(bytes, b'[', b']')?;
    let rest = &bytes[label..];
    let target = balanced_length(rest, b'(', b')').or_else(|| balanced_length(rest, b'[', b']'));
    target.map(|target| label + target).or(bytes.starts_with(b"[[").then_some(label))
}

fn balanced_length(bytes: &[u8], open: u8, close: u8) -> Option<usize> {
    const MAX_DEPTH: usize = 8;
    (bytes.first() == Some(&open)).then_some(())?;
    let mut depth = 0;
    for at in memchr::memchr2_iter(open, close, bytes) {
        depth = if bytes[at] == open { depth + 1 } else { depth - 1 };
        match depth {
            0 => return Some(at + 1),
            MAX_DEPTH => return None,
            _ => {}
        }
    }
    None
}

/// Returns the length of the JSON object or array that `text` starts with. The error is the number of bytes
/// that were read before parsing failed, which callers skip to avoid quadratic time.
pub(crate) fn json_length(text: &str) -> Result<usize, usize> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => Ok(values.byte_offset()),
        Some(Err(error)) => {
            let line_start =
                error.line().checked_sub(2).and_then(|n| memchr::memchr_iter(b'\n', text.as_bytes()).nth(n));
            Err(line_start.unwrap_or(0) + error.column().saturating_sub(1))
        }
        None => Err(0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_links_and_json_are_found_whole() {
        let text = r#"Run `ls -l` or ``a ` b``, see [the map. Now](a_(b).md), send {"a": [1, 2]} [not this] `nor this"#;
        let found: Vec<_> = protected(text).into_iter().map(|range| &text[range]).collect();
        assert_eq!(found, ["`ls -l`", "``a ` b``", "[the map. Now](a_(b).md)", r#"{"a": [1, 2]}"#]);
    }

    #[test]
    fn old_style_quotations_are_not_code() {
        assert_eq!(protected("`` Go . '' He went . `` Stay . '' So ` yes ' and ` no ' ."), []);
    }
}
