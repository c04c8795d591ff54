//! Labels blocks as headings, captions or references, by their wording and their neighbours.

use crate::chars::{ends_sentence, first_alphanumeric};
use crate::{Block, Kind, count_words, fold, word_list};

const SECTIONS: &str = include_str!("../../data/sections.txt");
const MAX_HEADING_WORDS: usize = 12;

/// In plain text, a short line without a full stop that leads into prose is a heading.
pub(super) fn mark_plain_headings(text: &str, blocks: &mut [Block]) {
    let is_bare = |block: &Block| {
        let line = &text[block.span.range()];
        block.kind == Kind::Prose
            && line.len() <= 160
            && !ends_sentence(line)
            && !line.ends_with([',', ';', ':', '：', '-', '—', '"', '”'])
            && !line.contains(['\n', '\r'])
            && first_alphanumeric(line).is_some_and(|c| !c.is_lowercase())
            && count_words(line) <= MAX_HEADING_WORDS
    };
    let is_separated = |above: &Block, below: &Block| {
        let gap = &text[above.span.end as usize..below.span.start as usize];
        gap.matches('\n').count().max(gap.matches('\r').count()) > 1
    };
    // Backwards, so that a title above a heading is seen too.
    let mut headings_below = 0;
    for index in (0..blocks.len().saturating_sub(1)).rev() {
        let (block, next) = (blocks[index], blocks[index + 1]);
        let stands_alone = index == 0 || is_separated(&blocks[index - 1], &block);
        let is_spaced = stands_alone && is_separated(&block, &next);
        let below = &text[next.span.range()];
        let is_section = is_spaced
            && next.kind == Kind::Prose
            && block.kind == Kind::ListItem
            && is_numbered_title(&text[block.span.range()]);
        let is_heading = is_section
            || is_bare(&block)
                && match next.kind {
                    Kind::Heading => is_spaced && headings_below < 2,
                    Kind::Prose if !ends_sentence(below) && !below.ends_with(':') && below.len() <= 160 => {
                        false
                    }
                    Kind::Prose if !stands_alone => {
                        !is_separated(&block, &next) && !is_bare(&blocks[index - 1])
                    }
                    Kind::Log => is_spaced,
                    _ => stands_alone,
                };
        headings_below = if is_heading { headings_below + 1 } else { 0 };
        if is_heading {
            blocks[index] = Block { kind: Kind::Heading, continues: false, depth: 0, ..block };
            blocks[index + 1].continues = false;
        }
    }
}

/// Matches a numbered title such as `4. Costs and Benefits`.
fn is_numbered_title(line: &str) -> bool {
    let words = || line.split(' ').skip(1);
    line.starts_with(|c: char| c.is_ascii_digit())
        && words().count() <= MAX_HEADING_WORDS
        && words().all(|word| word.len() <= 3 && !word.ends_with('.') || word.starts_with(char::is_uppercase))
}

/// Marks captions, and the citations under a heading such as "References".
pub(super) fn mark_captions_and_references(text: &str, blocks: &mut [Block]) {
    let mut is_in_references = false;
    for block in blocks {
        let content = &text[block.span.range()];
        if block.kind == Kind::Heading {
            let title = fold(content.trim_matches(|c: char| !c.is_alphabetic()));
            is_in_references =
                word_list::words(SECTIONS, "references").any(|word| word == title.replace(' ', "_"));
        } else if matches!(block.kind, Kind::Prose | Kind::ListItem) {
            if is_in_references && is_citation(content) {
                block.kind = Kind::Reference;
            } else if is_caption(content) {
                block.kind = Kind::Caption;
            }
        }
    }
}

fn is_citation(content: &str) -> bool {
    let has_year = content.as_bytes().windows(4).any(|four| {
        (four.starts_with(b"19") || four.starts_with(b"20")) && four.iter().all(u8::is_ascii_digit)
    });
    content.len() <= 600 && (has_year || content.starts_with('[') || content.contains("://"))
}

/// Matches `Figure 2: …` and `Table 1. …`, but not `Figure 2 shows …`.
fn is_caption(content: &str) -> bool {
    let mut words = content[..content.floor_char_boundary(32)].split_whitespace();
    let (Some(name), Some(number)) = (words.next(), words.next()) else { return false };
    content.len() <= 600
        && number.strip_suffix([':', '.']).is_some_and(|n| n.starts_with(|c: char| c.is_ascii_digit()))
        && word_list::words(SECTIONS, "caption").any(|word| word == fold(name))
}
