//! Normalizes extracted text, so that it does not depend on which program saved the file.

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// Stands for a line break that the author asked for, until a block is cleaned.
pub(crate) const LINE_BREAK: char = '\u{2028}';
const SUPERSCRIPTS: [char; 12] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹', '⁺', '⁻'];

/// Normalizes `raw` to one line with single spaces, composed accents, and no ligatures or invisible
/// characters.
pub(crate) fn clean_line(raw: &str) -> String {
    let mut line = String::with_capacity(raw.len());
    let mut gap = None;
    for c in raw.chars() {
        if c.is_whitespace() {
            gap = Some(match (gap, c) {
                (Some('\n'), _) | (_, '\n' | '\r' | LINE_BREAK) => '\n',
                // A lone no-break space holds a number such as 10 000 together.
                (None, '\u{a0}' | '\u{202f}') => c,
                _ => ' ',
            });
        } else if !is_invisible(c, &line) {
            match gap.take() {
                Some('\n') if needs_space(&line, c) => line.push(' '),
                Some(space) if space != '\n' && !line.is_empty() => line.push(space),
                _ => {}
            }
            match c {
                '\u{fb00}'..='\u{fdf9}' | '\u{fe70}'..='\u{fefc}' | '\u{2f00}'..='\u{2fd5}' => {
                    line.extend(c.nfkc())
                }
                _ => line.push(c),
            }
        }
    }
    composed(line)
}

/// Normalizes a speaker's name. It starts each of their paragraphs, so a long one would multiply a small file.
pub(crate) fn clean_name(raw: &str) -> String {
    const MAX_BYTES: usize = 60;
    clean_line(&raw[..raw.floor_char_boundary(MAX_BYTES)])
}

/// Normalizes code, keeping its lines and their indentation.
pub(crate) fn clean_code(raw: &str) -> String {
    let spaced = raw.replace("\r\n", "\n").replace(['\r', LINE_BREAK], "\n").replace('\u{a0}', " ");
    let visible = spaced.replace(|c: char| is_invisible(c, "") && !matches!(c, '\n' | '\t'), "");
    let lines: Vec<_> = visible.lines().map(str::trim_end).collect();
    composed(lines.join("\n").trim_matches('\n').into())
}

fn composed(text: String) -> String {
    if text.is_ascii() || is_nfc(&text) { text } else { text.nfc().collect() }
}

fn is_invisible(c: char, before: &str) -> bool {
    // A zero-width space is what separates the words of Thai or Khmer.
    let redundant_space = c == '\u{200b}' && !before.ends_with(is_unspaced);
    c.is_control() || redundant_space || matches!(c, '\u{ad}' | '\u{2060}' | '\u{feff}' | '\u{fffc}')
}

/// Whether `c` belongs to a script written without spaces.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{30ff}'
        | '\u{3400}'..='\u{9fff}' | '\u{ff00}'..='\u{ff9f}')
}

/// Whether the end of a line between `before` and `next` stands for a space.
pub(crate) fn needs_space(before: &str, next: char) -> bool {
    before.chars().next_back().is_some_and(|last| !(is_unspaced(last) && is_unspaced(next)))
}

pub(crate) fn ends_sentence(text: &str) -> bool {
    text.trim_end_matches(|c| "\"'”’»)]」』 ".contains(c) || is_superscript(c))
        .ends_with(['.', '!', '?', '…', '。', '！', '？', '؟', '।'])
}

pub(crate) fn is_superscript(c: char) -> bool {
    !c.is_ascii() && SUPERSCRIPTS.contains(&c)
}

/// Returns the Unicode superscript of a digit or sign. Without it, ten squared would read as 102.
pub(crate) fn superscript(c: char) -> Option<char> {
    match c {
        '+' => Some('⁺'),
        '-' | '−' | '–' => Some('⁻'),
        _ => c.to_digit(10).map(|digit| SUPERSCRIPTS[digit as usize]),
    }
}

/// If `line` starts with a bullet or a number, returns it with that marker normalized to "- " or "1. ".
pub(crate) fn as_list_item(line: &str) -> Option<String> {
    let (marker, rest) = line.split_once(char::is_whitespace)?;
    let number =
        marker.strip_suffix(['.', ')']).filter(|digits| digits.len() <= 2 && digits.parse::<u8>().is_ok());
    match number {
        Some(number) => Some(format!("{number}. {rest}")),
        None => is_bullet(marker).then(|| format!("- {rest}")),
    }
}

/// Symbol fonts put their bullets in the private use area.
fn is_bullet(marker: &str) -> bool {
    marker
        .parse::<char>()
        .is_ok_and(|c| "-*•◦▪▫■□●○‣⁃∙·►▶➢✓".contains(c) || ('\u{f000}'..='\u{f0ff}').contains(&c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ligatures_accents_and_soft_hyphens_are_normalized() {
        assert_eq!(clean_line(" \u{fb01}ne\n cafe\u{301} har\u{ad}bour\u{1b} "), "fine café harbour");
    }

    #[test]
    fn a_wrapped_line_of_chinese_gains_no_space() {
        assert_eq!(clean_line("渡轮中午\n  出发 now"), "渡轮中午出发 now");
    }
}
