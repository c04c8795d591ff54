//! Parses the cues of SubRip and WebVTT, which differ too little to need a parser each.

use crate::clean::{clean_line, is_unspaced};

/// How far a closing bracket is looked for, so that many opening ones do not take quadratic time.
const MAX_TAG_BYTES: usize = 200;

pub(super) struct Cue {
    pub start: f64,
    pub end: f64,
    pub lines: Vec<Line>,
}

#[derive(PartialEq)]
pub(super) struct Line {
    /// The name in a `<v Name>` tag.
    pub voice: Option<String>,
    pub text: String,
}

pub(super) fn parse(text: &str) -> Vec<Cue> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let mut cues: Vec<Cue> = Vec::new();
    let (mut after_blank, mut in_comment) = (true, false);
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let is_label = lines.peek().is_some_and(|next| timing(next).is_some())
            && (after_blank || line.trim().parse::<u32>().is_ok());
        if let Some((start, end)) = timing(line) {
            cues.push(Cue { start, end, lines: Vec::new() });
            in_comment = false;
        } else if after_blank && matches!(line.split(' ').next(), Some("NOTE" | "STYLE" | "REGION")) {
            in_comment = true;
        } else if let Some(cue) = cues.last_mut().filter(|_| !is_label && !in_comment) {
            cue.lines.extend(strip_markup(line));
        }
        after_blank = line.trim().is_empty();
    }
    cues
}

/// The start and end, in seconds, of a line such as `00:01:02,500 --> 00:01:04,000 align:start`.
pub(crate) fn timing(line: &str) -> Option<(f64, f64)> {
    let (start, rest) = line.split_once("-->")?;
    Some((seconds(start.trim())?, seconds(rest.split_whitespace().next()?)?))
}

fn seconds(time: &str) -> Option<f64> {
    let (clock, fraction) = time.split_once([',', '.']).unwrap_or((time, "0"));
    if !(1..=2).contains(&clock.matches(':').count()) || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let whole =
        clock.split(':').try_fold(0, |sum, part| Some(sum * 60 + u64::from(part.parse::<u32>().ok()?)))?;
    // Parsing the decimal, unlike adding its parts, gives the number that prints as it was written.
    format!("{whole}.{fraction}").parse().ok()
}

/// Takes out styling and descriptions of sound. Each voice tag starts a line of its own.
fn strip_markup(mut rest: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut line = Line { voice: None, text: String::new() };
    while let Some(open) = rest.find(['<', '{', '[']) {
        line.text.push_str(&rest[..open]);
        let (opener, after) = rest[open..].split_at(1);
        let closer = match opener {
            "<" if after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '/') => Some('>'),
            "{" if after.starts_with('\\') => Some('}'),
            "[" if !is_indexable(&line.text) => Some(']'),
            _ => None,
        };
        let near = &after[..after.floor_char_boundary(MAX_TAG_BYTES)];
        let Some((tag, _)) = closer.and_then(|closer| near.split_once(closer)) else {
            line.text.push_str(opener);
            rest = after;
            continue;
        };
        rest = &after[tag.len() + 1..];
        let voice = match opener {
            "<" if tag.starts_with("v ") || tag.starts_with("v.") => {
                tag.split_once(' ').map(|(_, name)| name)
            }
            "[" => rest.strip_prefix(':').map(|text| rest = text).map(|()| tag),
            _ => None,
        };
        if let Some(name) = voice {
            lines.push(std::mem::replace(
                &mut line,
                Line { voice: Some(unescape(name)), text: String::new() },
            ));
        }
    }
    line.text.push_str(rest);
    lines.push(line);
    lines.iter_mut().for_each(|line| line.text = unescape(&line.text.replace(['♪', '♫'], "")));
    lines.retain(|line| line.text.contains(char::is_alphanumeric) && !is_sound_description(&line.text));
    lines
}

/// Whether a bracket right after `text` is an index, as in `a[0]`, and so not a description of a sound.
fn is_indexable(text: &str) -> bool {
    text.ends_with(|c: char| (c.is_alphanumeric() && !is_unspaced(c)) || matches!(c, '_' | ']' | ')'))
}

/// Matches a short line such as "(door slams)". Spoken asides are longer, or have a sentence around them.
fn is_sound_description(text: &str) -> bool {
    text.starts_with('(') && text.find(')') == Some(text.len() - 1) && text.split(' ').count() <= 3
}

/// WebVTT has HTML's character references. Its tags are gone by now, so a `<` is text.
fn unescape(text: &str) -> String {
    let decoded = text.contains('&').then(|| crate::html::parse(&text.replace('<', "&lt;")).ok()).flatten();
    let text = decoded.map_or_else(|| text.to_owned(), |tree| tree.root().text().replace('\u{a0}', " "));
    clean_line(&text.replace(['\u{200e}', '\u{200f}'], ""))
}
