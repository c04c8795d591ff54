//! Assigns roles to lines by their shape: code, headings, horizontal rules, tables, logs, lists and speaker
//! turns.

use super::lines::{Line, Role, mark_as_block};
use super::speakers;
use crate::chars::ends_sentence;
use crate::{Kind, inline, markup};

/// Assigns a role to each unmarked line that has one. In Markdown, the parser has already marked the rest.
pub(super) fn assign(text: &str, lines: &mut [Line], is_markdown: bool) {
    fenced_code(text, lines);
    json_values(text, lines);
    let is_dialogue = speakers::is_dialogue(lines.iter().map(|line| line.slice(text)));
    for line_group in lines.chunk_by_mut(|_, next| !next.follows_blank) {
        let log_lines = line_group.iter().filter(|line| is_log_entry(line.slice(text))).count();
        let is_log = log_lines * 3 > line_group.len() && (log_lines > 1 || line_group.len() == 1);
        let is_dialogue = is_dialogue
            || line_group.len() > 1 && speakers::is_dialogue(line_group.iter().map(|line| line.slice(text)));
        for index in 0..line_group.len() {
            let line = line_group[index].slice(text);
            if line_group[index].role == Role::Starts(Kind::ListItem) && is_contents_entry(line) {
                line_group[index].role = Role::Starts(Kind::Markup);
            }
            if line_group[index].role != Role::Unmarked {
                continue;
            }
            let kind = if is_rule(line) {
                if let Some(title) = underlined(text, line_group, index) {
                    mark_as_block(&mut line_group[title..=index], Kind::Heading);
                    continue;
                }
                Kind::Markup
            } else if markup::is_only_markup(line) || markup::is_figure(line) {
                Kind::Markup
            } else if is_dialogue && speakers::name_length(line).is_some() {
                Kind::Turn
            } else if is_log {
                Kind::Log
            } else if !is_markdown && is_marked_heading(line)
                || is_markdown && line_group.len() == 1 && is_bold(line)
            {
                Kind::Heading
            } else if is_table_row(text, line_group, index) {
                Kind::TableRow
            } else if is_list_item(text, line_group, index) {
                Kind::ListItem
            } else {
                continue;
            };
            line_group[index].role = Role::Starts(kind);
        }
    }
}

/// Marks code between backtick fences, and formulas between `$$` lines.
fn fenced_code(text: &str, lines: &mut [Line]) {
    let mut open: Option<(usize, &str)> = None;
    for index in 0..lines.len() {
        let line = lines[index].slice(text);
        let fence = &line[..line.len() - line.trim_start_matches(['`', '$']).len()];
        match open {
            Some((first, opener)) if fence == line && fence.len() >= opener.len() => {
                mark_as_block(&mut lines[first..=index], Kind::Code);
                open = None;
            }
            None if lines[index].role != Role::Unmarked => {}
            None if line == "$$" || fence.starts_with("```") && !line[fence.len()..].contains('`') => {
                open = Some((index, fence))
            }
            _ => {}
        }
    }
    // A truncated text can end inside a code block.
    if let Some((first, _)) = open.filter(|(_, opener)| opener.starts_with('`')) {
        mark_as_block(&mut lines[first..], Kind::Code);
    }
}

fn json_values(text: &str, lines: &mut [Line]) {
    let mut read_up_to = 0;
    for index in 0..lines.len() {
        // A value that opens at the end of a line takes that line with it.
        let line = lines[index].slice(text);
        let opens_late = !line.starts_with(['{', '[']) && line.ends_with(['{', '[']);
        let start = lines[index].span.start as usize
            + if opens_late { line.trim_end_matches(['{', '[']).len() } else { 0 };
        if start < read_up_to || lines[index].role != Role::Unmarked || !text[start..].starts_with(['{', '['])
        {
            continue;
        }
        let parsed = inline::json_length(&text[start..]);
        read_up_to = start + parsed.unwrap_or_else(|read| read);
        let count = lines[index..].partition_point(|line| (line.span.start as usize) < read_up_to);
        // A lone "[3]" is a footnote marker.
        if parsed.is_ok_and(|length| length > 5)
            && (count > 1 || lines[index].span.end as usize == read_up_to)
        {
            mark_as_block(&mut lines[index..index + count], Kind::Code);
        }
    }
}

fn is_rule(line: &str) -> bool {
    line.len() >= 3 && line.bytes().all(|byte| b"-=_*~^+|: ".contains(&byte))
}

/// Returns the index of the heading that the rule at `index` underlines, if any.
fn underlined(text: &str, line_group: &[Line], index: usize) -> Option<usize> {
    let is_underline = |at: usize| line_group[at].slice(text).bytes().all(|byte| b"-=~^".contains(&byte));
    let title = line_group.get(index.checked_sub(1)?).filter(|line| line.role == Role::Unmarked)?.slice(text);
    let is_first = index == 1 || index == 2 && is_underline(0);
    (is_first && is_underline(index) && title.len() <= 120 && !title.ends_with('.')).then_some(0)
}

/// Matches a list item that is only a link to a heading of the same text.
fn is_contents_entry(line: &str) -> bool {
    line.ends_with(')')
        && line.split_once('[').is_some_and(|(before, link)| {
            !before.contains(char::is_alphabetic)
                && link.split_once("](#").is_some_and(|(_, anchor)| !anchor.contains(' '))
        })
}

/// Matches `## Title`, and a wiki's `== Title`.
fn is_marked_heading(line: &str) -> bool {
    let title = line.trim_start_matches('#');
    let (title, min_marks) =
        if title.len() < line.len() { (title, 1) } else { (line.trim_start_matches('='), 2) };
    (min_marks..=6).contains(&(line.len() - title.len())) && title.starts_with(' ') && title.len() <= 160
}

fn is_bold(line: &str) -> bool {
    let inside = line.strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
    inside.is_some_and(|title| title.len() <= 80 && !title.contains("**") && !ends_sentence(title))
}

fn is_table_row(text: &str, line_group: &[Line], index: usize) -> bool {
    let line = line_group[index].slice(text);
    if line.len() > 2 && line.starts_with('|') && line.ends_with('|') {
        return true;
    }
    let neighbours = || [index.wrapping_sub(1), index + 1].into_iter().filter_map(|at| line_group.get(at));
    let has_shape = |shape: fn(&str) -> usize| {
        let own = shape(line);
        own > 0 && neighbours().any(|other| shape(other.slice(text)) == own)
    };
    line_group.len() > 1
        && list_marker_length(line).is_none()
        && (has_shape(|line| memchr::memchr2_iter(b'|', b'\t', line.as_bytes()).count())
            || has_shape(column_gap_count)
            || has_shape(csv_separator_count))
}

/// Counts the runs of spaces that separate columns, ignoring the two spaces after a full stop.
fn column_gap_count(line: &str) -> usize {
    let is_gap = |&(at, _): &(usize, &str)| !line[..at].ends_with([' ', '.', '!', '?', ':', '"', ')']);
    let is_wide = line.contains("   ");
    let gaps = line.match_indices("  ").filter(is_gap).count();
    if is_wide && gaps * 3 >= line.split_ascii_whitespace().count().saturating_sub(3) { gaps } else { 0 }
}

/// Counts the separators if `line` looks like CSV, and otherwise returns 0.
fn csv_separator_count(line: &str) -> usize {
    let bytes = line.as_bytes();
    let commas = || memchr::memchr2_iter(b',', b';', bytes);
    let packed = commas().filter(|&at| bytes.get(at + 1) != Some(&b' ')).count();
    if packed >= 2 && packed * 8 > line.split_ascii_whitespace().count() && packed == commas().count() {
        packed
    } else {
        0
    }
}

fn is_list_item(text: &str, line_group: &[Line], index: usize) -> bool {
    let has_marker = |line: &Line| list_marker_length(line.slice(text)).is_some();
    // A wrap can put a dash or a sentence's last number at the start of a line.
    let is_mid_sentence = || {
        index.checked_sub(1).map(|before| &line_group[before]).is_some_and(|before| {
            before.role == Role::Unmarked
                && before.slice(text).len() > 40
                && before.slice(text).ends_with(char::is_alphanumeric)
        })
    };
    let nearby = || line_group[index.saturating_sub(8)..line_group.len().min(index + 8)].iter();
    has_marker(&line_group[index])
        && (!is_mid_sentence() || nearby().filter(|line| has_marker(line)).count() > 1)
}

/// The length of the bullet or number that `line` starts with.
pub fn list_marker_length(line: &str) -> Option<usize> {
    let length = line.char_indices().take(9).find(|(_, c)| c.is_whitespace())?.0;
    let marker = Some(&line[..length])
        .filter(|word| !word.ends_with(|c: char| c.is_ascii_alphanumeric() || c == ','))?;
    let is_number = |label: &str| {
        label
            .split('.')
            .all(|part| (1..=3).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let is_letter = |label: &str| {
        label.len() == 1 && label.bytes().all(|byte| byte.is_ascii_lowercase())
            || (2..=4).contains(&label.len()) && label.bytes().all(|byte| b"ivxIVX".contains(&byte))
    };
    let is_marker = matches!(marker, "-" | "*" | "+" | "•" | "◦" | "▪" | "‣" | "●" | "○" | "■" | "·" | "–")
        || marker
            .strip_suffix(".)")
            .or_else(|| marker.strip_suffix(['.', ')']))
            .map(|label| label.trim_start_matches('('))
            .is_some_and(|label| is_number(label) || is_letter(label));
    is_marker.then_some(length)
}

/// Whether `line` starts with a timestamp, an IP address, a log level or a source location.
fn is_log_entry(line: &str) -> bool {
    let head = line.trim_start_matches('[').as_bytes();
    let fits = |head: &[u8], pattern: &[u8]| {
        head.len() >= pattern.len()
            && pattern.iter().zip(head).all(|(&wanted, byte)| match wanted {
                b'9' => byte.is_ascii_digit(),
                b'?' => true,
                _ => wanted == *byte,
            })
    };
    let patterns: [&[u8]; 6] = [
        b"9999?99?99?99:99",
        b"99?99?9999?99:99",
        b"99:99:99",
        b"??? ?9 99:99:99",
        b"?9999 99:99:99",
        b"??? ??? ?9 99:99",
    ];
    let first_word =
        head.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'.').next().unwrap_or_default();
    let is_address = first_word.iter().filter(|&&byte| byte == b'.').count() == 3
        && first_word.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.')
        && first_word.last() != Some(&b'.');
    patterns.iter().any(|pattern| fits(head, pattern))
        || is_address
        || is_log_level(first_word)
        || is_tool_output(line)
}

/// Matches `src/a.c:10:5: …`, `tests/a.py::test_b …` and the kernel's `[    0.120000] …`.
fn is_tool_output(line: &str) -> bool {
    if let Some(rest) = line.strip_prefix('[') {
        let seconds = rest[..rest.floor_char_boundary(16)]
            .split_once(']')
            .map_or("", |(seconds, _)| seconds.trim_start());
        return seconds.len() >= 8
            && seconds.contains('.')
            && seconds.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    }
    let first = &line[..memchr::memchr(b' ', line.as_bytes()).unwrap_or(line.len())];
    first.split_once(':').is_some_and(|(file, rest)| {
        file.contains('.') && rest.starts_with(|c: char| c.is_ascii_digit() || c == ':')
    })
}

pub(super) fn is_log_level(word: &[u8]) -> bool {
    matches!(word, b"TRACE" | b"DEBUG" | b"INFO" | b"WARN" | b"WARNING" | b"ERROR" | b"FATAL" | b"CRITICAL")
}
