//! Separates quoted messages and signatures from what the sender wrote.

use crate::blocks::ParsedBlock;
use crate::tree::Node;
use crate::word_lists::{QUOTED_HEADER_NAMES, REPLY_VERBS};

/// A forwarded message is what the sender wants read, so it is not left out as a quote.
pub(super) fn is_forward(subject: &str) -> bool {
    subject
        .split_once(':')
        .is_some_and(|(tag, _)| matches!(tag.trim().to_lowercase().as_str(), "fw" | "fwd" | "wg" | "tr"))
}

/// Returns the lines of a plain body before its signature. Quoted lines lose their `>` if `keeps_quotes` is
/// set, and otherwise become blank.
pub(super) fn sender_lines(body: &str, keeps_quotes: bool) -> Vec<&str> {
    let own = |line| match str::strip_prefix(line, '>') {
        Some(quoted) if keeps_quotes => quoted.trim_start_matches(['>', ' ']),
        // Mailboxes escape a line that starts with "From".
        Some(escaped) if escaped.starts_with("From ") => escaped,
        Some(_) => "",
        None => line,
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
        let header_lines = blocks[at..].iter().take(4).take_while(|block| is_header(&block.text));
        let headers: usize =
            header_lines.map(|block| block.text.split(' ').filter(|word| is_header(word)).count()).sum();
        is_divider(&blocks[at].text) || headers >= 3
    };
    let start = (0..blocks.len()).find(|&at| starts_history(at)).unwrap_or(blocks.len());
    let mut history = blocks.split_off(start);
    if keeps_quotes {
        history.retain(|block| !is_header(&block.text) && !is_divider(&block.text));
        blocks.append(&mut history);
    }
    blocks.retain(|block| !is_attribution(&block.text) && !is_boilerplate(&block.text));
}

fn is_header(line: &str) -> bool {
    line.split_once(':').is_some_and(|(name, _)| QUOTED_HEADER_NAMES.contains(name.trim()))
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
