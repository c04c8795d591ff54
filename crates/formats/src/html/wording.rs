//! Removes by their wording the lines that a site puts around every article: the byline above it, and appeals below it.

use gistr_text::Kind;

use crate::blocks::ParsedBlock;
use crate::clean::ends_sentence;
use crate::word_lists::{APPEAL_OPENINGS, BYLINE_OPENINGS, WordList};

const MAX_BYLINE_BYTES: usize = 120;
const MAX_APPEAL_BYTES: usize = 300;
/// Only this many blocks at either end are looked at, since "Sign up" in mid-text may be an instruction.
const EDGE_BLOCKS: usize = 6;

pub(super) fn trim(blocks: &mut Vec<ParsedBlock>) {
    let is_paragraph = |block: &ParsedBlock| block.kind == Kind::Prose && block.text.len() > MAX_BYLINE_BYTES;
    let Some(first) = blocks.iter().position(is_paragraph).filter(|_| blocks.len() > EDGE_BLOCKS) else {
        return;
    };
    let (count, mut indices) = (blocks.len(), 0..);
    blocks.retain(|ParsedBlock { kind, text, .. }| {
        let index = indices.next().unwrap_or_default();
        let is_byline = index < first.min(EDGE_BLOCKS)
            && !ends_sentence(text)
            && !text.ends_with(':')
            && opens_with(text, &BYLINE_OPENINGS)
            && !is_clause(text);
        let is_appeal = index > first
            && index + EDGE_BLOCKS >= count
            && text.len() <= MAX_APPEAL_BYTES
            && (text.starts_with('©') || opens_with(text, &APPEAL_OPENINGS));
        *kind != Kind::Prose || !(is_byline || is_appeal)
    });
}

fn opens_with(text: &str, openings: &WordList) -> bool {
    let text = text.trim_start_matches(|c: char| !c.is_alphabetic());
    text.match_indices([' ', ':', ',', '?']).take(5).any(|(end, _)| openings.contains(&text[..end]))
}

/// "By 1 March" and "By the door" name nobody.
fn is_clause(text: &str) -> bool {
    text.strip_prefix("By ").is_some_and(|rest| !rest.starts_with(char::is_uppercase))
}
