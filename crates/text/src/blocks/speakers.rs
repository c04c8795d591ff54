//! Detects speaker turns, such as `Mara: We leave at noon.`

use rustc_hash::FxHashMap;

use super::roles::{is_log_level, list_marker_length};
use crate::{Block, Kind, Span};

const MAX_NAME_BYTES: usize = 48;

/// The length of the speaker's name that `line` starts with, its colon and any time before it included.
pub(super) fn name_length(line: &str) -> Option<usize> {
    // Most lines exit here, having no colon or `>` near their start. 0x9A is the last byte of a full-width
    // colon.
    memchr::memchr3(b':', 0x9A, b'>', &line.as_bytes()[..line.len().min(2 * MAX_NAME_BYTES)])?;
    let time = time_length(line);
    let rest = &line[time..];
    let head = &rest[..rest.floor_char_boundary(MAX_NAME_BYTES)];
    if let Some((nick, _)) =
        head.strip_prefix('<').and_then(|head| head.split_once("> ")).filter(|_| time > 0)
    {
        return (!nick.contains(' ')).then_some(time + nick.len() + 2);
    }
    // The colon of a time after the name, as in "Mara (10:02):", does not count.
    let is_mark = |&(at, c): &(usize, char)| {
        c == '：' || c == ':' && !rest[at + 1..].starts_with(|c: char| c.is_ascii_digit())
    };
    let (colon, mark) = head.char_indices().find(is_mark)?;
    let end = rest.len() - rest[colon + mark.len_utf8()..].trim_start_matches('*').len();
    let name = without_time(rest[..colon].trim_end_matches('*')).trim_matches(['*', '#', '@', ' ']);
    let is_name_part =
        |c: char| c.is_alphanumeric() || " .'’-_()#".contains(c) || crate::chars::is_extender(c);
    let mut words = name.split(' ');
    let is_name = name.starts_with(char::is_alphabetic)
        && name.chars().all(is_name_part)
        && (!name.contains(' ')
            || words.clone().count() <= 4 && !words.next_back()?.starts_with(char::is_lowercase)
            || words.count() <= 2 && rest.starts_with("**") && name.starts_with(char::is_lowercase))
        && !is_log_level(name.split(' ').next()?.as_bytes());
    let speech = &rest[end..];
    let is_separated = mark == '：' && !speech.starts_with(crate::chars::is_extender)
        || speech.starts_with([' ', '\t', '\u{A0}']);
    (is_name && is_separated && !speech.trim_start().is_empty()).then_some(time + end)
}

fn is_time(text: &str) -> bool {
    let digits = text
        .trim_matches(['[', ']', '(', ')'])
        .trim_end_matches([' ', '\u{202F}', 'A', 'P', 'M', 'a', 'p', 'm']);
    digits.contains(':') && digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b':')
}

/// Returns the length of a leading timestamp such as `[10:02] `, `10:02 ` or `12/03/2031, 10:02 - `, or else
/// 0.
fn time_length(line: &str) -> usize {
    let head = &line[..line.floor_char_boundary(32)];
    let is_date = |date: &str| {
        date.len() >= 6 && date.bytes().all(|byte| byte.is_ascii_digit() || b"[/.-".contains(&byte))
    };
    let (rest, separators) = match head.split_once(", ") {
        Some((date, rest)) if is_date(date) => (rest, [" - ", "] "]),
        _ if head.starts_with('(') => (head, [") ", " "]),
        _ => (head, ["] ", " "]),
    };
    let mut splits = separators.into_iter().filter_map(|separator| rest.split_once(separator));
    splits.find(|(time, _)| is_time(time)).map_or(0, |(_, after)| head.len() - after.trim_start().len())
}

/// A name without the time in brackets after it.
fn without_time(name: &str) -> &str {
    name.rsplit_once(['(', '['])
        .filter(|(_, time)| is_time(time.trim_end_matches(':')))
        .map_or(name, |(name, _)| name)
}

/// Whether enough of `lines` start with a name for this to be a dialogue, and not just an occasional "Note:".
pub(super) fn is_dialogue<'a>(lines: impl Iterator<Item = &'a str>) -> bool {
    let mut turns: FxHashMap<&str, usize> = FxHashMap::default();
    let mut total = 0;
    for line in lines {
        total += 1;
        if let Some(length) = name_length(line) {
            *turns.entry(without_time(&line[time_length(line)..length])).or_default() += 1;
        }
    }
    let named: usize = turns.values().sum();
    let returning = turns.values().filter(|&&count| count > 1).count();
    turns.len() >= 2 && (named * 2 >= total || returning >= 2 && named * 12 >= total)
}

/// Finds the speaker of each turn, in blocks that came from a file's own paragraphs too.
pub(super) fn label(text: &str, blocks: &mut [Block]) {
    let is_dialogue = is_dialogue(blocks.iter().map(|block| &text[block.span.range()]));
    for block in
        blocks.iter_mut().filter(|block| block.kind == Kind::Turn || is_dialogue && block.kind == Kind::Prose)
    {
        // A format that marks its turns may have any name, such as a phone number.
        let (turn, is_marked) = (&text[block.span.range()], block.kind == Kind::Turn);
        let marked = || turn[..turn.floor_char_boundary(2 * MAX_NAME_BYTES)].find(": ").filter(|_| is_marked);
        if let Some(length) = name_length(turn).or_else(|| Some(marked()? + 1)) {
            let start = block.span.start as usize;
            (block.kind, block.speaker) = (Kind::Turn, Some(Span::new(start..start + length)));
        }
    }
    label_minutes(text, blocks);
}

/// Minutes give each turn a bullet, as in `- Mara: …` or `- [mara] …`. A glossary looks the same, but its names do not
/// come back.
fn label_minutes(text: &str, blocks: &mut [Block]) {
    let name_of = |block: &Block| {
        let item = Some(&text[block.span.range()]).filter(|_| block.kind == Kind::ListItem)?;
        let rest = item[list_marker_length(item)?..].trim_start();
        let handle =
            rest.strip_prefix('[').and_then(|rest| rest[..rest.floor_char_boundary(24)].split_once("] "));
        let handle = handle.filter(|(name, speech)| {
            name.len() > 1 && name.chars().all(char::is_alphabetic) && !speech.is_empty()
        });
        let length = handle.map(|(name, _)| name.len() + 2).or_else(|| name_length(rest))?;
        Some((&rest[..length], item.len() - rest.len() + length))
    };
    let mut turns: FxHashMap<&str, usize> = FxHashMap::default();
    blocks.iter().filter_map(name_of).for_each(|(name, _)| *turns.entry(name).or_default() += 1);
    turns.retain(|_, count| *count >= 3);
    if turns.len() < 2 || turns.values().sum::<usize>() * 4 < blocks.len() {
        return;
    }
    for block in blocks {
        if let Some((_, length)) = name_of(block) {
            let name = Span { end: block.span.start + length as u32, ..block.span };
            (block.kind, block.speaker) = (Kind::Turn, Some(name));
        }
    }
}
