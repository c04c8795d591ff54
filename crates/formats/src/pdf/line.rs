//! Builds a line of text from its glyphs, handling spaces, accents, superscripts and right-to-left order.

use super::glyphs::Glyph;
use crate::clean::{as_list_item, clean_line, superscript};

/// A gap wider than this, in ems, is a space. Kerning stays below it, and the tightest spaces above.
const MIN_SPACE_EMS: f32 = 0.13;
/// A gap wider than this, in ems, may separate the cells of a table.
const MIN_CELL_GAP_EMS: f32 = 0.95;

pub(super) struct Line {
    pub text: String,
    /// The text between wide gaps, each with its left and right edge.
    pub cells: Vec<(String, f32, f32)>,
    /// Which of the page's columns it is in, in reading order.
    pub column: usize,
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    pub size: f32,
    /// The stroke width that most of its letters have or exceed.
    pub stroke_weight: f32,
    /// The width of each character, if they all have the same.
    pub pitch: Option<f32>,
    pub first_word_width: f32,
}

impl Line {
    pub fn from_glyphs(glyphs: &[Glyph], column: usize, dots: &[(f32, f32)]) -> Option<Self> {
        let visible: Vec<_> = glyphs.iter().filter(|glyph| !glyph.c.is_whitespace()).collect();
        let (first, last) = (*visible.first()?, *visible.last()?);
        let size = quantile(visible.iter().map(|glyph| glyph.size), 0.7);
        let baseline =
            quantile(visible.iter().filter(|glyph| glyph.size >= size).map(|glyph| glyph.baseline), 0.5);
        let mut cells = cells(&attach_accents(glyphs), size, baseline);
        cells.retain(|(text, ..)| !text.is_empty());
        let is_bullet_dot = |&(x, y): &(f32, f32)| {
            (0.4 * size..1.6 * size).contains(&(first.left - x))
                && (0.1 * size..0.6 * size).contains(&(baseline - y))
        };
        let dot = dots.iter().find(|dot| is_bullet_dot(dot));
        if let Some(&(x, _)) = dot {
            cells.insert(0, ("•".into(), x, x));
        }
        // The gap after a bullet, a section's number or "[1]" does not make a table.
        if let [(marker, left, marker_end), (words, start, right), more @ ..] = cells.as_slice() {
            let is_section_number = more.is_empty()
                && start - marker_end < 1.3 * size
                && marker.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
                && words.starts_with(char::is_uppercase);
            if is_section_number || marker.starts_with('[') || as_list_item(&format!("{marker} x")).is_some()
            {
                let joined = (format!("{marker} {words}"), *left, *right);
                cells.splice(..2, [joined]);
            }
        }
        let text = cells.iter().map(|(text, ..)| text.as_str()).collect::<Vec<_>>().join(" ");
        let letters = visible.iter().filter(|glyph| glyph.c.is_alphabetic());
        let first_word =
            visible.chunk_by(|a, b| b.left - a.right < MIN_SPACE_EMS * size && a.c.is_ascii()).next()?;
        Some(Self {
            left: cells.first()?.1,
            right: last.right,
            stroke_weight: quantile(letters.map(|glyph| glyph.stroke_weight), 0.25),
            pitch: pitch(&visible),
            first_word_width: first_word.last()?.right - first.left,
            text,
            cells,
            column,
            baseline,
            size,
        })
    }
}

/// Returns the value that `fraction` of `values` lie below, or zero if there are none.
pub(super) fn quantile(values: impl Iterator<Item = f32>, fraction: f32) -> f32 {
    let mut values: Vec<_> = values.collect();
    if values.is_empty() {
        return 0.0;
    }
    let at = ((values.len() as f32 * fraction) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(at, f32::total_cmp).1
}

/// Returns the character width if the line is monospaced. Digits are equally wide in any font, so the line
/// must include a character that is narrow or wide in proportional fonts.
fn pitch(visible: &[&Glyph]) -> Option<f32> {
    let (width, size) = (visible[0].right - visible[0].left, visible[0].size);
    let is_even = visible.iter().all(|glyph| (glyph.right - glyph.left - width).abs() < 0.01 * size);
    let has_variable_width_char = visible.iter().any(|glyph| "fijlmrtwIMW.,:;()[]{}=".contains(glyph.c));
    (is_even && has_variable_width_char && (0.48 * size..0.63 * size).contains(&width)).then_some(width)
}

/// TeX's older fonts draw "ï" as a diaeresis and then a dotless i under it.
fn attach_accents(glyphs: &[Glyph]) -> Vec<Glyph> {
    const SPACING: &str = "`´ˆ˜¯˘˙¨˚˝ˇ¸˛";
    const COMBINING: &str =
        "\u{300}\u{301}\u{302}\u{303}\u{304}\u{306}\u{307}\u{308}\u{30a}\u{30b}\u{30c}\u{327}\u{328}";
    let mut glyphs = glyphs.to_vec();
    for at in 0..glyphs.len() {
        let accent = glyphs[at];
        if accent.c.is_ascii_alphanumeric() {
            continue;
        }
        let Some((_, mark)) =
            SPACING.chars().zip(COMBINING.chars()).find(|&(spacing, _)| spacing == accent.c)
        else {
            continue;
        };
        let middle = (accent.left + accent.right) / 2.0;
        let is_under = |&near: &usize| {
            glyphs.get(near).is_some_and(|g| g.c.is_alphabetic() && (g.left..g.right).contains(&middle))
        };
        if let Some(under) = [at + 1, at.wrapping_sub(1)].into_iter().find(is_under) {
            let letter = glyphs[under];
            glyphs[at.min(under)] = Glyph { c: if letter.c == 'ı' { 'i' } else { letter.c }, ..letter };
            glyphs[at.max(under)] = Glyph { c: mark, ..letter };
        }
    }
    glyphs
}

fn cells(glyphs: &[Glyph], size: f32, baseline: f32) -> Vec<(String, f32, f32)> {
    let mut cells: Vec<(Vec<char>, f32, f32)> = Vec::new();
    let mut after_space = false;
    for glyph in glyphs {
        let is_superscripted = glyph.size < 0.9 * size && baseline - glyph.baseline > 0.15 * size;
        // A soft hyphen that is drawn is one that shows.
        let c = if glyph.c == '\u{ad}' { '\u{2010}' } else { glyph.c };
        let c = superscript(c).filter(|_| is_superscripted).unwrap_or(c);
        match cells.last_mut() {
            _ if c.is_whitespace() => {}
            Some((_, _, right)) if is_superscripted && "∗†‡".contains(c) => *right = glyph.right,
            Some((chars, _, right)) if glyph.left - *right < MIN_CELL_GAP_EMS * size => {
                let is_wide_script = c >= '\u{2e80}' && chars.last().is_some_and(|&last| last >= '\u{2e80}');
                let gap = if is_wide_script { 2.0 * MIN_SPACE_EMS } else { MIN_SPACE_EMS };
                if after_space || glyph.left - *right > gap * size {
                    chars.push(' ');
                }
                chars.push(c);
                *right = glyph.right.max(*right);
            }
            _ => cells.push((vec![c], glyph.left, glyph.right)),
        }
        after_space = c.is_whitespace();
    }
    let rtl_count = glyphs.iter().filter(|glyph| is_right_to_left(glyph.c)).count();
    let is_rtl = rtl_count * 2 > glyphs.iter().filter(|glyph| glyph.c.is_alphabetic()).count();
    let mut cells: Vec<_> = cells
        .into_iter()
        .map(|(mut chars, left, right)| {
            if rtl_count > 0 {
                to_logical_order(&mut chars, is_rtl);
            }
            (clean_line(&String::from_iter(chars)), left, right)
        })
        .collect();
    if is_rtl && let (Some(&(_, left, _)), Some(&(_, _, right))) = (cells.first(), cells.last()) {
        let text = cells.iter().rev().map(|(text, ..)| text.as_str()).collect::<Vec<_>>().join(" ");
        cells = vec![(text, left, right)];
    }
    cells
}

pub(super) fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{65f}' | '\u{66e}'..='\u{6ef}' | '\u{6fa}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
}

/// Reorders characters from visual (left-to-right) order into reading order.
fn to_logical_order(chars: &mut [char], is_rtl: bool) {
    let is_ltr = |c: char| c.is_alphanumeric() && !is_right_to_left(c);
    let is_main = |c| if is_rtl { is_right_to_left(c) } else { is_ltr(c) };
    let is_other = |c| if is_rtl { is_ltr(c) } else { is_right_to_left(c) };
    if is_rtl {
        chars.reverse();
    }
    for stretch in chars.split_mut(|&c| is_main(c)) {
        if let (Some(start), Some(end)) =
            (stretch.iter().position(|&c| is_other(c)), stretch.iter().rposition(|&c| is_other(c)))
        {
            stretch[start..=end].reverse();
        }
    }
}

/// TeX's bitmap fonts name no characters, but their codes are ASCII with ligatures and quotes below it.
pub(super) fn tex_bitmap_letters(code: u32) -> Option<String> {
    let letters = match code {
        11 | 27 => "ff",
        12 | 28 => "fi",
        13 | 29 => "fl",
        14 | 30 => "ffi",
        15 | 31 => "ffl",
        16 => "“",
        17 => "”",
        21 => "–",
        22 => "—",
        136 => "•",
        32..=126 | 192..=254 => return char::from_u32(code).map(String::from),
        _ => return None,
    };
    Some(letters.into())
}
