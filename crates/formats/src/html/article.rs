//! Finds the article in a page: drops what is named or shaped like clutter, then closes in on the prose.

use super::own_parts;
use super::roles::{Clutter, clutter, is_block, is_heading, is_main, is_unseen, kind_of};
use crate::clean::ends_sentence;
use crate::tree::Node;

/// A block with fewer bytes of its own than this is a label or a date, and no sign of an article.
const PROSE_BYTES: usize = 40;
/// Whatever an element is called, it stays if less prose than this would be left without it.
const SHORTEST_ARTICLE_BYTES: usize = 120;

pub(super) struct Article<'a> {
    pub root: Node<'a>,
    /// The page's `<h1>`, where it stands before the root.
    pub headline: Option<Node<'a>>,
    /// By node index.
    pub left_out: Vec<bool>,
}

/// What a subtree holds, with text in bytes.
#[derive(Clone, Copy, Default)]
struct Weight {
    text: usize,
    linked: usize,
    /// Text outside links that no block has claimed yet.
    loose: usize,
    /// Text outside links, in blocks long enough to be prose.
    prose: usize,
    has_main: bool,
    has_headline: bool,
    has_heading: bool,
    has_notes_or_code: bool,
    ends_sentence: bool,
}

pub(super) fn find(page: Node<'_>) -> Article<'_> {
    let mut left_out = vec![false; page.span().end];
    leave_out(page, &mut left_out, is_unseen, |_| true);
    let own = own_parts::find(page);
    // Sure cases go first, so that a long comment thread does not make the article look like a small part.
    for least in [Clutter::Surely, Clutter::Maybe] {
        let weights = weigh(page, &left_out);
        let is_unwanted = |node: Node| {
            is_around_article(node, own[node.index], least, weights[node.index], weights[0].prose)
        };
        leave_out(page, &mut left_out, is_unwanted, |node| !is_kept_whole(node));
    }
    let weights = weigh(page, &left_out);
    let peers = peer_articles(page, &weights);
    let root = close_in(landmark(page, &weights, &peers), &weights, &peers, &own);
    let mut before = page.descendants().take(root.index).filter(|node| !left_out[node.index]);
    let headline = before.find(|node| node.name() == "h1" && weights[node.index].linked == 0);
    Article { root, headline: headline.filter(|_| !weights[root.index].has_headline), left_out }
}

fn leave_out(
    node: Node,
    left_out: &mut [bool],
    is_unwanted: impl Fn(Node) -> bool + Copy,
    enters: fn(Node) -> bool,
) {
    for child in node.children().filter(|child| child.as_text().is_none()) {
        if left_out[child.index] || is_unwanted(child) {
            left_out[child.span()].fill(true);
        } else if enters(child) {
            leave_out(child, left_out, is_unwanted, enters);
        }
    }
}

fn weigh(page: Node, left_out: &[bool]) -> Vec<Weight> {
    let mut weights = vec![Weight::default(); left_out.len()];
    for node in page.descendants().rev().chain([page]).filter(|node| !left_out[node.index]) {
        let text = node.as_text().unwrap_or_default().trim();
        let mut sum = Weight {
            text: text.len(),
            loose: text.len(),
            has_main: is_main(node),
            has_headline: node.name() == "h1",
            has_heading: is_heading(node.name()),
            has_notes_or_code: is_kept_whole(node) && !is_heading(node.name()),
            ends_sentence: ends_sentence(text),
            ..Weight::default()
        };
        for part in node.children().map(|child| weights[child.index]) {
            sum.text += part.text;
            sum.linked += part.linked;
            sum.loose += part.loose;
            sum.prose += part.prose;
            sum.has_main |= part.has_main;
            sum.has_headline |= part.has_headline;
            sum.has_heading |= part.has_heading;
            sum.has_notes_or_code |= part.has_notes_or_code;
            sum.ends_sentence = if part.text > 0 { part.ends_sentence } else { sum.ends_sentence };
        }
        if node.name() == "a" && node.attribute("href").is_some() {
            (sum.linked, sum.loose, sum.prose) = (sum.text, 0, 0);
        } else if is_block(node.name()) || node.index == page.index {
            sum.prose += if sum.loose >= PROSE_BYTES { sum.loose } else { 0 };
            sum.loose = 0;
        }
        weights[node.index] = sum;
    }
    weights
}

fn is_kept_whole(node: Node) -> bool {
    is_block(node.name()) && kind_of(node).is_some()
}

fn is_around_article(
    node: Node,
    is_own_part: bool,
    least: Clutter,
    weight: Weight,
    page_prose: usize,
) -> bool {
    if weight.has_main || (weight.has_headline && weight.prose * 5 > page_prose) {
        return false;
    }
    let is_minor = weight.prose * 2 <= page_prose;
    let is_header =
        node.name() == "header" || (node.name() == "div" && node.attribute("class") == Some("header"));
    match clutter(node, is_own_part) {
        Clutter::Surely => is_minor || page_prose.saturating_sub(weight.prose) >= SHORTEST_ARTICLE_BYTES,
        _ if least == Clutter::Surely => false,
        Clutter::Maybe => is_minor,
        Clutter::No if is_header => is_minor && !weight.has_heading,
        Clutter::No => is_links(node, weight),
    }
}

/// Whether it is a menu or a teaser: mostly links, and no sentence. A heading may link to itself.
fn is_links(node: Node, weight: Weight) -> bool {
    matches!(node.name(), "ul" | "ol" | "dl" | "div" | "p" | "table" | "center")
        && weight.linked * 4 > weight.text * 3
        && weight.prose == 0
        && !(weight.ends_sentence || weight.has_notes_or_code || weight.has_heading)
}

/// By node index, the `<article>`s that have a sibling of like weight, so that none of them is the article.
fn peer_articles(page: Node, weights: &[Weight]) -> Vec<bool> {
    let mut peers = vec![false; weights.len()];
    let size = |node: &Node| weights[node.index].text - weights[node.index].linked;
    for parent in page.descendants().chain([page]) {
        let articles = || parent.children().filter(|child| child.name() == "article" && size(child) > 0);
        let Some(largest) = articles().map(|article| size(&article)).max() else { continue };
        let alike = || articles().filter(|article| size(article) * 2 >= largest);
        if alike().count() > 1 {
            alike().for_each(|article| peers[article.index] = true);
        }
    }
    peers
}

/// The innermost element that the page itself calls its main part or its article, if the prose agrees.
fn landmark<'a>(page: Node<'a>, weights: &[Weight], peers: &[bool]) -> Node<'a> {
    let mut found = page;
    for node in page.descendants().filter(|node| weights[node.index].prose > 0) {
        let (own, around) = (weights[node.index], weights[found.index].prose);
        let is_article = node.name() == "article"
            && !peers[node.index]
            && own.prose * if own.has_headline { 6 } else { 3 } > around * 2;
        if found.span().contains(&node.index) && (is_article || (is_main(node) && own.prose * 4 > around)) {
            found = node;
        }
    }
    found
}

/// Steps into a wrapper while it holds nearly all the prose and nothing beside it looks like more of the
/// text.
fn close_in<'a>(mut root: Node<'a>, weights: &[Weight], peers: &[bool], own: &[bool]) -> Node<'a> {
    let mut best = root;
    while let Some(inner) = root.children().max_by_key(|child| weights[child.index].prose) {
        let continues_text = |other: Node| {
            let weight = weights[other.index];
            let is_twin = other.name() == inner.name()
                && other.attribute("class") == inner.attribute("class")
                && other.attribute("id").is_some() == inner.attribute("id").is_some();
            let is_text = peers[other.index]
                || own[other.index]
                || is_heading(other.name())
                || matches!(other.name(), "p" | "ul" | "ol" | "dl" | "blockquote" | "section" | "figure");
            (weight.text > 0 && is_text)
                || weight.has_notes_or_code
                || (weight.prose > 0 && (is_twin || weight.has_headline))
                || weight.loose >= PROSE_BYTES
        };
        if weights[inner.index].prose * 100 <= weights[root.index].prose * 85
            || is_kept_whole(inner)
            || root.children().any(|other| other.index != inner.index && continues_text(other))
        {
            break;
        }
        root = inner;
        match root.name() {
            "p" | "ul" | "ol" | "dl" => break,
            // One long cell does not make the rest of its table clutter.
            "table" if root.find("th").is_some() || root.find("p").is_none() => break,
            "div" | "td" | "article" | "section" | "main" | "body" => best = root,
            _ => {}
        }
    }
    best
}
