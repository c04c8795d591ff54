//! Separates quoted messages and signatures from what the sender wrote.

use crate::blocks::ParsedBlock;
use crate::clean::ends_sentence;
use crate::tree::Node;
use crate::word_lists::{QUOTED_HEADER_NAMES, REPLY_VERBS, SUBJECT_HEADER_NAMES};

/// A forwarded message is what the sender wants read, so it is not left out as a quote.
pub(super) fn is_forward(subject: &str) -> bool {
    subject
        .split_once(':')
        .is_some_and(|(tag, _)| matches!(tag.trim().to_lowercase().as_str(), "fw" | "fwd" | "wg" | "tr"))
}

/// Returns the lines of a plain body before its signature. Quoted lines lose their `>` if `keeps_quotes` is
/// set, and otherwise become blank. A message that answers no other quotes none, so there a `>` is the sender's own.
pub(super) fn sender_lines(body: &str, is_reply: bool, keeps_quotes: bool) -> Vec<&str> {
    let has_quotes = is_reply || body.lines().any(is_attribution);
    let own = |line| match str::strip_prefix(line, '>') {
        // As in ">50 boats" or ">= 3 m".
        Some(amount) if amount.starts_with(|c: char| c.is_ascii_digit() || "=$€£".contains(c)) => line,
        Some(quoted) if keeps_quotes => quoted.trim_start_matches(['>', ' ']),
        // Mailboxes escape a line that starts with "From".
        Some(escaped) if escaped.starts_with("From ") => escaped,
        Some(_) if has_quotes => "",
        _ => line,
    };
    body.lines().take_while(|&line| line != "-- ").map(own).collect()
}

fn has_class(node: Node, names: &[&str]) -> bool {
    node.attribute("class").is_some_and(|classes| classes.split(' ').any(|class| names.contains(&class)))
}

pub(super) fn is_signature(node: Node) -> bool {
    has_class(node, &["gmail_signature", "gmail_signature_prefix", "moz-signature"])
        || node.attribute("id") == Some("Signature")
}

/// Returns the index of the node where Outlook's reply history starts. Outlook marks only that point, and
/// puts no element around the earlier messages.
pub(super) fn history_start(root: Node) -> usize {
    let is_mark = |node: &Node| matches!(node.attribute("id"), Some("divRplyFwdMsg" | "appendonsend"));
    root.descendants().find(is_mark).map_or(usize::MAX, |node| node.index)
}

pub(super) fn is_quote(node: Node, history_start: usize) -> bool {
    node.index >= history_start
        || has_class(node, &["gmail_attr", "moz-cite-prefix", "yahoo_quoted", "protonmail_quote"])
        // Gmail's outer `<div>` has this class too, and may hold answers between the quotes.
        || (node.name() == "blockquote" && (node.attribute("type") == Some("cite") || has_class(node, &["gmail_quote"])))
}

/// Removes the lines that introduce a quoted message. Unless `keeps_quotes` is set, this also removes
/// everything from the first divider or block of quoted headers on.
pub(super) fn drop_history(blocks: &mut Vec<ParsedBlock>, keeps_quotes: bool) {
    let starts_history = |at: usize| {
        let lines =
            || blocks[at..].iter().take(5).map(|block| &*block.text).take_while(|line| is_header(line));
        let names = || {
            lines()
                .flat_map(|line| std::iter::once(line).chain(line.split(' ').skip(1)))
                .filter_map(header_name)
        };
        // An itinerary has "From", "To" and "Date" too, but neither an address nor a subject.
        let is_mail = || {
            lines().any(|line| line.contains('@')) || names().any(|name| SUBJECT_HEADER_NAMES.contains(name))
        };
        is_divider(&blocks[at].text) || names().count() >= 3 && is_mail()
    };
    let start = (0..blocks.len()).find(|&at| starts_history(at)).unwrap_or(blocks.len());
    let mut history = blocks.split_off(start);
    if keeps_quotes {
        history.retain(|block| !is_header(&block.text) && !is_divider(&block.text));
        blocks.append(&mut history);
    }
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
    let next_texts = blocks.iter().skip(1).map(|next| &*next.text).chain([""]);
    let is_dropped = |(block, next): (&ParsedBlock, &str)| {
        is_attribution(&block.text) || is_boilerplate(&block.text) || is_wrapped_start(&block.text, next)
    };
    let mut dropped = Vec::from_iter(blocks.iter().zip(next_texts).map(is_dropped)).into_iter();
    blocks.retain(|_| dropped.next() != Some(true));
}

/// Returns the name of a header such as `From:`, which may be in bold as `*From:*`.
fn header_name(line: &str) -> Option<&str> {
    let name = line.split_once([':', '：'])?.0.trim_matches(['*', ' ', '\u{a0}']);
    (QUOTED_HEADER_NAMES.contains(name) || SUBJECT_HEADER_NAMES.contains(name)).then_some(name)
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

/// Matches lines like "On 3 May, Ann wrote:". A date or address is required, to exclude "Here is what I
/// wrote:".
fn is_attribution(line: &str) -> bool {
    line.ends_with([':', '：'])
        && line.len() < 250
        && line.contains(|c: char| c.is_ascii_digit() || c == '@')
        && line.split(|c: char| !c.is_alphabetic()).any(|word| REPLY_VERBS.contains(word))
}

fn is_boilerplate(line: &str) -> bool {
    line.chars().all(|c| "_-= ".contains(c)) || (line.starts_with("Sent from my ") && line.len() < 50)
}
