//! Detects which text format a file is in. The content decides where it is clear, and otherwise the
//! extension.

use crate::{Format, subtitles};

const SAMPLE_BYTES: usize = 32 << 10;

/// The format of decoded `text`. `hint` is what its extension or content type suggests.
pub(crate) fn text_format(text: &str, hint: Option<Format>) -> Format {
    let text = text.trim_start_matches('\u{feff}').trim();
    let head = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let named_as_text = matches!(hint, Some(Format::Text | Format::Markdown));
    let structured = || match hint {
        Some(Format::Markdown) => None,
        // Output is often saved as `.txt`, and code is not.
        Some(Format::Text) => gistr_structure::by_content(text)
            .and_then(Format::of_family)
            .filter(|format| matches!(format, Format::Log | Format::Diff | Format::Json)),
        _ => gistr_structure::by_content(text).and_then(Format::of_family),
    };
    if hint == Some(Format::Ipynb) || (hint.is_none() && crate::notebook::is_notebook(text)) {
        Format::Ipynb
    } else if hint == Some(Format::Chat)
        || (matches!(hint, None | Some(Format::Text | Format::Json)) && crate::chat::is_likely(text, head))
    {
        Format::Chat
    } else if let Some(format) = hint.filter(|format| format.family().is_some()) {
        format
    } else if let Some(format) = subtitle_format(head) {
        format
    } else if is_html_page(text)
        || (hint == Some(Format::Html) && has_tag(text))
        || (!named_as_text && is_html_fragment(text, head))
    {
        Format::Html
    } else if is_email(head.as_bytes(), hint) {
        Format::Email
    } else if let Some(format @ (Format::Srt | Format::Vtt)) = hint.filter(|_| lines(head).any(is_timing)) {
        format
    } else if let Some(format) = structured() {
        format
    } else if hint == Some(Format::Markdown) || (!named_as_text && is_markdown(head)) {
        Format::Markdown
    } else {
        Format::Text
    }
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

fn is_timing(line: &str) -> bool {
    subtitles::timing(line).is_some()
}

fn subtitle_format(head: &str) -> Option<Format> {
    if head.starts_with("WEBVTT") && (head == "WEBVTT" || lines(head).any(is_timing)) {
        return Some(Format::Vtt);
    }
    let is_number = |line: &&str| line.trim().bytes().all(|byte| byte.is_ascii_digit());
    lines(head).find(|line| !is_number(line)).is_some_and(is_timing).then_some(Format::Srt)
}

fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes
        .iter()
        .any(|prefix| text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix)))
}

/// A whole page opens with its doctype or root, and goes on with another tag or ends with one.
fn is_html_page(mut text: &str) -> bool {
    while let Some(end) = [("<!--", "-->"), ("<?xml", "?>")].iter().find(|(start, _)| text.starts_with(start))
    {
        text = text.split_once(end.1).map_or("", |(_, rest)| rest.trim_start());
    }
    starts_with_any(text, &["<!doctype html", "<html>", "<html ", "<html\n", "<html\r", "<head>", "<body"])
        && text.split_once('>').is_some_and(|(_, rest)| {
            rest.trim_start().starts_with('<') || ["</html>", "</HTML>"].iter().any(|end| rest.ends_with(end))
        })
}

fn has_tag(text: &str) -> bool {
    text.split('<').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '!'))
}

/// A fragment is tags from end to end. A README that opens with a centred logo goes on in bare paragraphs.
fn is_html_fragment(text: &str, head: &str) -> bool {
    const OPENERS: &[&str] = &[
        "<p>",
        "<p ",
        "<div",
        "<h1",
        "<h2",
        "<h3",
        "<article",
        "<section",
        "<main",
        "<header",
        "<nav",
        "<ul",
        "<ol",
        "<table",
        "<meta",
        "<title",
        "<style",
        "<script",
        "<blockquote",
        "<!--",
    ];
    if !starts_with_any(text, OPENERS) || !text.ends_with('>') || !text.contains("</") || is_markdown(head) {
        return false;
    }
    let mut after_blank = lines(head).zip(lines(head).skip(1)).filter(|(before, _)| before.trim().is_empty());
    after_blank.all(|(_, line)| !line.starts_with(char::is_alphabetic))
}

/// Whether `head` has enough Markdown syntax that it is unlikely to be plain text, source code or a log.
fn is_markdown(head: &str) -> bool {
    let (mut score, mut fences) = (0, 0);
    let mut previous = "";
    let mut rest = lines(head).enumerate().peekable();
    while let Some((number, line)) = rest.next() {
        let title = line.trim_start_matches('#');
        let level = line.len() - title.len();
        if (1..=6).contains(&level) && title.starts_with(' ') && previous.trim().is_empty() {
            // A `#` comment sits right above its code; a heading mostly stands alone.
            let stands_alone = rest.peek().is_some_and(|(_, next)| next.trim().is_empty());
            score += usize::from(stands_alone || level > 1) + usize::from(number == 0 && stands_alone);
            score += usize::from(level > 1 && stands_alone);
        }
        fences += usize::from(line.starts_with("```"));
        let is_table_rule =
            line.contains('|') && line.contains("---") && line.bytes().all(|b| b"|-: ".contains(&b));
        score += 2 * usize::from(is_table_rule && previous.contains('|'));
        let has_link = line.split_once("](").is_some_and(|(label, target)| {
            label.contains('[')
                && target.split_once(')').is_some_and(|(url, _)| url.contains(['/', '.', '#']))
        });
        let has_bold = line.split("**").skip(1).count() >= 2
            && line.split("**").nth(1).is_some_and(|inner| inner.starts_with(char::is_alphabetic));
        score += usize::from(has_link) + usize::from(has_bold);
        if score >= 2 || fences >= 2 {
            return true;
        }
        previous = line;
    }
    false
}

/// Whether `bytes` open with the header block of a message. A memo also opens with "From:" and "Subject:",
/// so unless the file is named as an email there must be a header that only a mail program writes.
pub(crate) fn is_email(bytes: &[u8], hint: Option<Format>) -> bool {
    let head = bytes[..bytes.len().min(SAMPLE_BYTES)].trim_ascii_start();
    let head = head.strip_prefix(gistr_encoding::UTF8_BOM).unwrap_or(head);
    let (mut common_headers, mut mailer_headers, mut has_address, mut has_clock) = (0, 0, false, false);
    for line in head.split_inclusive(|&byte| byte == b'\n').skip(usize::from(head.starts_with(b"From "))) {
        if line.trim_ascii().is_empty() || !line.ends_with(b"\n") {
            break;
        }
        if line[0].is_ascii_whitespace() {
            continue;
        }
        let Some((name, value)) = memchr::memchr(b':', line).map(|colon| line.split_at(colon)) else {
            return false;
        };
        if !name.iter().all(u8::is_ascii_graphic) {
            return false;
        }
        match name.to_ascii_lowercase().as_slice() {
            b"from" => (common_headers, has_address) = (common_headers + 1, value.contains(&b'@')),
            b"date" => has_clock = value[1..].contains(&b':'),
            b"to" | b"subject" => common_headers += 1,
            b"message-id" | b"mime-version" | b"return-path" | b"delivered-to" | b"content-type" => {
                mailer_headers += 1
            }
            _ => {}
        }
    }
    match hint {
        Some(Format::Email | Format::Mbox) => common_headers + mailer_headers > 0,
        Some(format) if format.family().is_some() => false,
        Some(Format::Text | Format::Markdown) => common_headers > 0 && mailer_headers > 0,
        _ => (common_headers > 0 && mailer_headers > 0) || (common_headers > 1 && has_address && has_clock),
    }
}
