//! Recognizes images, badges and tags, which are not text to read.

use std::ops::Range;

const MAX_TAG_BYTES: usize = 2048;
const MAX_ALT_TEXT_BYTES: usize = 500;

/// An opening or closing tag, such as `<rules>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag<'a> {
    /// Its bytes in the text.
    pub range: Range<usize>,
    /// The element's name.
    pub name: &'a str,
    /// Whether it starts with `</`.
    pub is_closing: bool,
}

/// The tags of `text`, in order.
pub fn tags(text: &str) -> impl Iterator<Item = Tag<'_>> {
    memchr::memchr_iter(b'<', text.as_bytes()).filter_map(|start| tag_at(text, start, MAX_TAG_BYTES))
}

fn tag_at(text: &str, start: usize, max_bytes: usize) -> Option<Tag<'_>> {
    let inner = text[start..].strip_prefix('<')?;
    let named = inner.strip_prefix('/').unwrap_or(inner);
    let rest = named.trim_start_matches(|c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | ':' | '.'));
    (named.starts_with(char::is_alphabetic)
        && (rest.starts_with([' ', '>', '\n', '\t']) || rest.starts_with("/>")))
    .then_some(())?;
    let close = memchr::memchr2(b'>', b'<', &rest.as_bytes()[..rest.len().min(max_bytes)])?;
    rest[close..].starts_with('>').then(|| Tag {
        range: start..text.len() - rest.len() + close + 1,
        name: &named[..named.len() - rest.len()],
        is_closing: named.len() < inner.len(),
    })
}

/// The length of the image that `text` starts with, in Markdown or HTML, with any link around it.
pub(crate) fn image_length(text: &str) -> Option<usize> {
    // The address can be a whole picture in base64, so its length has no limit.
    let target_end = |from: usize| {
        let close =
            [('(', b')'), ('[', b']')].into_iter().find(|(open, _)| text[from..].starts_with(*open))?.1;
        let end = from + 1 + memchr::memchr3(close, b'[', b'\n', &text.as_bytes()[from + 1..])?;
        (text.as_bytes()[end] == close).then_some(end + 1)
    };
    if text.starts_with("<img") {
        return tag_at(text, 0, usize::MAX).map(|tag| tag.range.end);
    }
    let is_linked = text.starts_with("[![");
    (is_linked || text.starts_with("![")).then_some(())?;
    let end = target_end(1 + memchr::memchr(b']', &text.as_bytes()[..text.len().min(MAX_ALT_TEXT_BYTES)])?)?;
    if is_linked { text[end..].starts_with(']').then(|| target_end(end + 1))? } else { Some(end) }
}

/// Whether `line` has only images and tags.
pub(crate) fn is_only_markup(line: &str) -> bool {
    let mut rest = line;
    while let Some(length) = image_length(rest).or_else(|| Some(tag_at(rest, 0, usize::MAX)?.range.end)) {
        rest = rest[length..]
            .trim_start_matches([' ', '\t', '|', '·', '•'])
            .trim_start_matches("&nbsp;")
            .trim_start();
    }
    rest.is_empty()
}

/// Whether `line` is a figure in HTML: a centred image, with or without a caption after it.
pub(crate) fn is_figure(line: &str) -> bool {
    let has = |names: &[&str]| tags(line).any(|tag| names.contains(&tag.name));
    line.starts_with('<') && has(&["center", "figure"]) && has(&["img"])
}

/// The images in `sentence` that are no part of what it says: those at either end, and those that are spelled out.
pub(crate) fn loose_images(sentence: &str) -> Vec<Range<usize>> {
    const MAX_INLINE_BYTES: usize = 300;
    let mut found: Vec<Range<usize>> = Vec::new();
    for mark in memchr::memchr2_iter(b'!', b'<', sentence.as_bytes()) {
        let (start, done) =
            (mark - usize::from(sentence[..mark].ends_with('[')), found.last().map_or(0, |last| last.end));
        let Some(length) = (start >= done).then(|| image_length(&sentence[start..])).flatten() else {
            continue;
        };
        let (before, after) = (&sentence[done..start], &sentence[start + length..]);
        let is_spaced = (before.is_empty() || before.ends_with(char::is_whitespace))
            && (after.is_empty() || after.starts_with(char::is_whitespace));
        let is_at_end = before.trim().is_empty() || after.is_empty() || crate::ends_sentence(before);
        if length > MAX_INLINE_BYTES || is_spaced && is_at_end {
            found.push(start..start + length);
        }
    }
    found
}
