//! The tree of a document's headings.

use crate::{Block, Kind, Sentence, list_marker_length};

/// The level of a line in bold, which is under every real heading.
const BOLD_LEVEL: u8 = 9;

/// Gives each sentence the heading that it stands under. A heading that opens a paragraph covers only that paragraph.
pub(crate) fn assign(text: &str, blocks: &[Block], sentences: &mut [Sentence]) {
    let mut open: Vec<(u32, u8)> = Vec::new();
    let mut run_in: Option<(u32, u32)> = None;
    for (index, sentence) in (0..).zip(sentences) {
        let block = &blocks[sentence.block as usize];
        let is_own_block = sentence.kind == Kind::Heading && block.kind == Kind::Heading;
        let level = is_own_block.then(|| level_of(&text[block.span.range()], block.depth));
        while open.pop_if(|(_, above)| level.is_some_and(|level| *above >= level)).is_some() {}
        let label = run_in.filter(|&(_, block)| block == sentence.block).map(|(label, _)| label);
        sentence.heading = label.or(open.last().map(|&(heading, _)| heading)).unwrap_or(u32::MAX);
        match level {
            Some(level) => open.push((index, level)),
            None if sentence.kind == Kind::Heading => run_in = Some((index, sentence.block)),
            None => {}
        }
    }
}

/// A heading's level, from 1: what its format gave, or else what its marks or its number show.
fn level_of(heading: &str, given: u8) -> u8 {
    let marks = heading.bytes().take(8).take_while(|&byte| byte == b'#' || byte == b'=').count() as u8;
    let underline =
        heading.rsplit_once(['\n', '\r']).and_then(|(_, rule)| "=-~^".find(rule.trim().chars().next()?));
    let number = heading.split(' ').next().unwrap_or_default().trim_end_matches('.');
    if given > 0 {
        given
    } else if let Some(level) = underline {
        // With a rule above it too, it is the title.
        if heading.starts_with(['=', '-', '~']) { 1 } else { level as u8 + 1 }
    } else if marks > 0 {
        marks
    } else if heading.starts_with("**") {
        BOLD_LEVEL
    } else if number.len() <= 12 && number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        number.split('.').count() as u8
    } else {
        1
    }
}

/// A heading's words on one line, without the marks that make it a heading.
pub(crate) fn title_of(heading: &str) -> String {
    const MAX_BYTES: usize = 200;
    let mut title = heading.split_whitespace().collect::<Vec<_>>().join(" ");
    if title.starts_with('\\')
        && let Some((_, inner)) = title.split_once('{')
    {
        title = inner.split_once('}').map_or(inner, |(words, _)| words).to_owned();
    }
    // A link's address is no part of the title.
    while let Some((start, end)) = title
        .find("](")
        .and_then(|at| Some((at, at + title[at..].find(')')?)))
        .filter(|&(at, _)| at < MAX_BYTES)
    {
        title.replace_range(start..=end, "");
        title[..start].rfind('[').into_iter().for_each(|open| _ = title.remove(open));
    }
    let bullet =
        list_marker_length(&title).filter(|&length| !title[..length].contains(char::is_alphanumeric));
    let title = title[bullet.unwrap_or(0)..].replace("**", "").replace("__", "");
    let title =
        title.trim_start_matches(['#', '=', '*', '_', ' ']).trim_end_matches(['=', '*', '_', '.', ':', ' ']);
    let title = title
        .rsplit_once(" #")
        .filter(|(_, rest)| rest.bytes().all(|byte| byte == b'#'))
        .map_or(title, |(words, _)| words);
    title[..title.floor_char_boundary(MAX_BYTES)].to_owned()
}
