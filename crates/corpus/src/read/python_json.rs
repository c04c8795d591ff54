//! Python's `json.dumps` writes some things that JSON does not allow.

/// Returns `text` with `null` for each `NaN` or infinity, and U+FFFD for each half of a surrogate pair that stands
/// alone, or `None` if it has neither.
pub(super) fn repair(text: &str) -> Option<String> {
    let (mut repaired, mut rest, mut in_string) = (String::with_capacity(text.len()), text, false);
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    while let Some(c) = rest.chars().next() {
        let constant =
            ["NaN", "Infinity", "-Infinity"].into_iter().find(|name| !in_string && rest.starts_with(name));
        let (length, replacement) = match (constant, unit(rest)) {
            (Some(name), _) => (name.len(), Some("null")),
            (_, Some(0xD800..0xDC00)) if matches!(unit(&rest[6..]), Some(0xDC00..0xE000)) => (12, None),
            (_, Some(0xD800..0xE000)) => (6, Some("\\ufffd")),
            _ if rest.starts_with("\\\\") || rest.starts_with("\\\"") => (2, None),
            _ => (c.len_utf8(), None),
        };
        in_string ^= c == '"';
        repaired.push_str(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    (repaired != text).then_some(repaired)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_json_forbids_is_replaced() {
        let row =
            r#"{"a": [NaN, -Infinity], "b": "NaN \" NaN \ud83d\ude00 \\ud83d é \ud83d", "c": "\ude00"}"#;
        let expected =
            r#"{"a": [null, null], "b": "NaN \" NaN \ud83d\ude00 \\ud83d é \ufffd", "c": "\ufffd"}"#;
        assert_eq!((super::repair(row).as_deref(), super::repair(expected)), (Some(expected), None));
    }
}
