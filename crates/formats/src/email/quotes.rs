//! Finds the quotes and signatures that are marked as such, by `>` or in HTML.

use super::history::{is_attribution, is_forward_divider};
use crate::tree::Node;

/// A forwarded message is what the sender wants read, so it is not left out as a quote. A gateway may put a tag such as
/// `[EXTERNAL]` first.
pub(super) fn is_forward(subject: &str) -> bool {
    let tag = subject.split_once(':').and_then(|(tag, _)| tag.rsplit(']').next());
    tag.is_some_and(|tag| matches!(tag.trim().to_lowercase().as_str(), "fw" | "fwd" | "wg" | "tr"))
}

/// Returns the lines of a plain body before its signature, each with the number of `>` that it has lost. Quoted lines become
/// blank unless `keeps_quotes` is set. A message that answers no other quotes none, so there a `>` is the sender's own.
pub(super) fn sender_lines(body: &str, is_reply: bool, keeps_quotes: bool) -> Vec<(u8, &str)> {
    let has_quotes = is_reply || body.lines().any(is_attribution);
    let own = |line| match str::strip_prefix(line, '>') {
        // As in ">50 boats" or ">= 3 m".
        Some(amount) if amount.starts_with(|c: char| c.is_ascii_digit() || "=$€£".contains(c)) => {
            (0, line)
        }
        // Mailboxes escape a line that starts with "From".
        Some(escaped) if escaped.starts_with("From ") => (0, escaped),
        Some(_) if keeps_quotes => {
            let quoted = line.trim_start_matches(['>', ' ']);
            (line[..line.len() - quoted.len()].matches('>').count().min(255) as u8, quoted)
        }
        Some(_) if has_quotes => (0, ""),
        _ => (0, line),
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
        || has_class(node, &["moz-cite-prefix", "yahoo_quoted", "protonmail_quote"])
        || (has_class(node, &["gmail_attr"])
            && !node.children().find_map(Node::as_text).is_some_and(|first| is_forward_divider(first.trim())))
        // Gmail's outer `<div>` has this class too, and may hold answers between the quotes.
        || (node.name() == "blockquote" && (node.attribute("type") == Some("cite") || has_class(node, &["gmail_quote"])))
}
