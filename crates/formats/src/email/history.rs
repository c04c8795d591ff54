//! Finds the earlier messages under what the sender wrote, which only a divider or a block of headers marks.

use gistr_text::Kind;

use super::as_turn;
use crate::blocks::ParsedBlock;
use crate::clean::{clean_name, ends_sentence};
use crate::word_lists::{FROM_HEADER_NAMES, QUOTED_HEADER_NAMES, REPLY_VERBS, SUBJECT_HEADER_NAMES};

/// Stands for the name of an author who is not known.
const QUOTED: &str = "Quoted";

/// What becomes of the earlier messages.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum History {
    /// They are left out, unless they are marked as forwarded.
    Dropped,
    /// Each is kept as turns of its author.
    Kept,
    /// They are kept with no author, since the sender has written answers into them.
    Answered,
}

/// Whether the sender says that their answers are in the quoted message.
pub(super) fn points_to_answers(blocks: &[ParsedBlock]) -> bool {
    /// A longer text is the answer itself.
    const MAX_BYTES: usize = 250;
    let points = |sentence: &str| {
        let names = |noun: &&str| {
            sentence.trim_start().starts_with(noun)
                || ["my", "our", "see"]
                    .iter()
                    .any(|word| format!(" {sentence}").contains(&format!(" {word} {noun}")))
        };
        ["answers", "comments", "responses", "replies"].iter().any(names)
            && ["below", "inline", "in line", " in red"].iter().any(|word| sentence.contains(word))
    };
    blocks.iter().map(|block| block.text.len()).sum::<usize>() <= MAX_BYTES
        && blocks.iter().any(|block| block.text.to_lowercase().split('.').any(points))
}

/// Applies `history` to the blocks, and removes the lines that introduce a quote. Returns whether any message was left out.
pub(super) fn apply(blocks: &mut Vec<ParsedBlock>, history: History, is_reply: bool) -> bool {
    let start = (0..blocks.len()).find(|&at| starts_message(&blocks[at..])).unwrap_or(blocks.len());
    // A message that answers no other may show some headers as its own content.
    let is_shown = !is_reply
        && blocks[..start]
            .last()
            .is_some_and(|last| last.text.ends_with(':') && !is_forward_divider(&last.text))
        && blocks.get(start).is_some_and(|first| is_header(&first.text));
    let is_forwarded = blocks.get(start).is_some_and(|first| is_forward_divider(&first.text));
    let earlier = blocks.split_off(if is_shown { blocks.len() } else { start });
    let is_dropped = history == History::Dropped && !is_forwarded && !earlier.is_empty();
    if !is_dropped {
        blocks.extend(with_authors(earlier, history != History::Answered));
    }
    drop_introductions(blocks);
    is_dropped
}

fn starts_message(blocks: &[ParsedBlock]) -> bool {
    let lines = || blocks.iter().take(5).map(|block| &*block.text).take_while(|line| is_header(line));
    let names = || {
        lines().flat_map(|line| std::iter::once(line).chain(line.split(' ').skip(1))).filter_map(header_name)
    };
    // An itinerary has "From", "To" and "Date" too, but neither an address nor a subject.
    let is_mail =
        || lines().any(|line| line.contains('@')) || names().any(|name| SUBJECT_HEADER_NAMES.contains(name));
    // "--- error message ---" is a divider too.
    let is_over_mail = || {
        let divider = blocks[0].text.to_lowercase();
        !["error", "warning", "log ", "commit", "debug", "status", "fehler", "erreur"]
            .iter()
            .any(|word| divider.contains(word))
    };
    is_forward_divider(&blocks[0].text)
        || is_divider(&blocks[0].text) && is_over_mail()
        || names().count() >= 3 && is_mail()
}

/// Replaces each block of headers by its author's name, at the start of the paragraphs under it.
fn with_authors(mut blocks: Vec<ParsedBlock>, has_names: bool) -> Vec<ParsedBlock> {
    drop_wrapped_starts(&mut blocks);
    let starts = Vec::from_iter((0..blocks.len()).map(|at| starts_message(&blocks[at..])));
    // The author at each depth of quotation. The sender has no name here.
    let (mut kept, mut authors) = (Vec::new(), vec![None::<String>]);
    // Whether a message has been introduced, and whether its headers are being read.
    let (mut is_introduced, mut in_head) = (false, false);
    for (block, is_start) in blocks.into_iter().zip(starts) {
        let (depth, is_header) = (usize::from(block.quote_depth), is_header(&block.text));
        if is_start && !is_header || is_attribution(&block.text) {
            (is_introduced, in_head) = (true, false);
            continue;
        } else if is_boilerplate(&block.text) {
            continue;
        }
        authors.resize(depth + 1, Some(QUOTED.to_owned()));
        if std::mem::take(&mut is_introduced) || is_start && !in_head {
            (authors[depth], in_head) = (Some(QUOTED.to_owned()), true);
        }
        in_head &= is_header;
        if !in_head {
            kept.push(match &authors[depth] {
                Some(author) if block.kind == Kind::Prose => as_turn(block, author),
                _ => block,
            });
        } else if has_names && header_name(&block.text).is_some_and(|name| FROM_HEADER_NAMES.contains(name)) {
            authors[depth] = Some(author_of(&block.text).unwrap_or_else(|| QUOTED.to_owned()));
        }
    }
    kept
}

/// The name in a header such as `From: Ann Lee <ann@example.org>`, or else the address.
fn author_of(header: &str) -> Option<String> {
    // A long header may have been joined to the next.
    let value = header.split([':', '：']).nth(1)?.trim_start_matches(['*', ' ']);
    let mut parts = value.split(['<', '>', '[']).map(|part| part.trim_matches(['"', ' ']));
    parts.find(|part| !part.is_empty()).map(clean_name)
}

fn drop_introductions(blocks: &mut Vec<ParsedBlock>) {
    drop_wrapped_starts(blocks);
    blocks.retain(|block| {
        block.kind == Kind::Turn || !is_attribution(&block.text) && !is_boilerplate(&block.text)
    });
}

/// Removes the first line of an attribution that was wrapped before its address.
fn drop_wrapped_starts(blocks: &mut Vec<ParsedBlock>) {
    let is_wrapped_start = |first: &str, rest: &str| {
        let has_date = |line: &str| {
            line.split(' ').any(|word| !word.contains('@') && word.contains(|c: char| c.is_ascii_digit()))
        };
        first.len() < 120
            && has_date(first)
            && !ends_sentence(first)
            && rest.starts_with('<')
            && is_attribution(rest)
    };
    let dropped =
        Vec::from_iter(blocks.windows(2).map(|pair| is_wrapped_start(&pair[0].text, &pair[1].text)));
    let mut dropped = dropped.into_iter();
    blocks.retain(|_| dropped.next() != Some(true));
}

/// Returns the name of a header such as `From:`, which may be in bold as `*From:*`.
fn header_name(line: &str) -> Option<&str> {
    let name = line.split_once([':', '：'])?.0.trim_matches(['*', ' ', '\u{a0}']);
    [&FROM_HEADER_NAMES, &SUBJECT_HEADER_NAMES, &QUOTED_HEADER_NAMES]
        .iter()
        .any(|list| list.contains(name))
        .then_some(name)
}

fn is_header(line: &str) -> bool {
    header_name(line).is_some()
}

/// Matches "-----Original Message-----" and its translations.
fn is_divider(line: &str) -> bool {
    let line = line[..line.floor_char_boundary(60)].to_lowercase();
    line.starts_with("---")
        && ["messag", "nachricht", "mensa", "bericht"].iter().any(|word| line.contains(word))
}

/// Matches "---------- Forwarded message ---------" and its translations, and Apple Mail's line.
pub(super) fn is_forward_divider(line: &str) -> bool {
    let has = |word: &&str| line.to_lowercase().contains(word);
    line == "Begin forwarded message:"
        || is_divider(line)
            && ["forwarded", "weitergeleitet", "transféré", "reenviado", "doorgestuurd"].iter().any(has)
}

/// Matches lines like "On 3 May, Ann wrote:". A date or address is required, to exclude "Here is what I
/// wrote:".
pub(super) fn is_attribution(line: &str) -> bool {
    line.ends_with([':', '：'])
        && line.len() < 250
        && line.contains(|c: char| c.is_ascii_digit() || c == '@')
        && line.split(|c: char| !c.is_alphabetic()).any(|word| REPLY_VERBS.contains(word))
}

fn is_boilerplate(line: &str) -> bool {
    line.chars().all(|c| "_-= ".contains(c)) || (line.starts_with("Sent from my ") && line.len() < 50)
}
