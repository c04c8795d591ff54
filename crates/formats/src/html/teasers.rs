//! Finds the teasers of other stories by their shape: a title that links to another page of the site, and a few lines.

use super::classify::{is_block, is_heading};
use super::stats::{TextStats, is_kept_whole};
use crate::tree::Node;
use crate::word_lists::TEASER_LABELS;

const MAX_TEASER_BYTES: usize = 600;
/// A page with less prose than this beside its teasers is an index, whose teasers are its content.
const MIN_OTHER_PROSE_BYTES: usize = 400;

pub(super) fn exclude(page: Node, stats: &[TextStats], excluded: &mut [bool]) {
    let (site, mut titles) = (own_host(page), vec![0usize; stats.len()]);
    let is_internal = |link: Node| {
        let href = link.attribute("href").filter(|href| link.name() == "a" && !href.contains('#'));
        // A post in a forum has its writer's name where a teaser has its title.
        let href =
            href.filter(|href| !["member", "user", "profile", "/u/"].iter().any(|word| href.contains(word)));
        href.is_some_and(|href| host_of(href).is_none_or(|host| Some(host) == site))
    };
    for node in page.descendants().rev().chain([page]).filter(|node| stats[node.index].text > 0) {
        let own = stats[node.index];
        let is_title = match node.name() {
            "a" => is_internal(node) && node.descendants().take(12).any(|inner| is_block(inner.name())),
            "h1" => false,
            name => {
                is_heading(name)
                    && own.linked * 5 > own.text * 4
                    && node.descendants().take(12).any(is_internal)
            }
        };
        titles[node.index] =
            if is_title { 1 } else { node.children().map(|child| titles[child.index]).sum() };
    }
    let (mut labelled, mut cards) = (Vec::new(), Vec::new());
    collect(page, stats, &titles, &mut labelled, &mut cards);
    let prose = |nodes: &[Node]| nodes.iter().map(|node| stats[node.index].prose).sum::<usize>();
    let other = stats[0].prose.saturating_sub(prose(&labelled) + prose(&cards));
    // Many cards beside little else are a list that the page is about.
    if prose(&cards) * 2 > other {
        cards.clear();
    }
    if other >= MIN_OTHER_PROSE_BYTES {
        labelled.iter().chain(&cards).for_each(|teaser| excluded[teaser.span()].fill(true));
    }
}

/// Finds the outermost elements with titles that start with a label such as "More stories", and those that have one
/// title and little text.
fn collect<'a>(
    node: Node<'a>,
    stats: &[TextStats],
    titles: &[usize],
    labelled: &mut Vec<Node<'a>>,
    cards: &mut Vec<Node<'a>>,
) {
    for child in node.children().filter(|child| titles[child.index] > 0 && !is_kept_whole(*child)) {
        let (own, count) = (stats[child.index], titles[child.index]);
        let is_small = own.text <= MAX_TEASER_BYTES * count && !(own.has_headline || own.has_main);
        let first_text = || {
            child
                .descendants()
                .take(30)
                .find(|inner| stats[inner.index].text > 0 && inner.as_text().is_some())
        };
        if is_small && first_text().and_then(Node::as_text).is_some_and(is_label) {
            labelled.push(child);
        } else if is_small
            && count == 1
            && !is_version(first_text().and_then(Node::as_text).unwrap_or_default())
        {
            cards.push(child);
        } else {
            collect(child, stats, titles, labelled, cards);
        }
    }
}

/// A changelog's entry has a teaser's shape, with a title such as "2.0" or "Version 2.0.1".
fn is_version(title: &str) -> bool {
    let is_numbers =
        |word: &str| word.contains('.') && word.trim_start_matches(['v', '[']).starts_with(char::is_numeric);
    title.split_whitespace().take(2).any(is_numbers)
}

/// Whether `text` only introduces an advertisement, a control or another story.
pub(super) fn is_label(text: &str) -> bool {
    TEASER_LABELS.contains(text.trim_matches(|c: char| !c.is_alphabetic()))
}

/// The host that the page gives as its own.
fn own_host(page: Node<'_>) -> Option<&str> {
    page.descendants().find_map(|node| match node.name() {
        "meta" if node.attribute("property") == Some("og:url") => host_of(node.attribute("content")?),
        "link" if node.attribute("rel") == Some("canonical") => host_of(node.attribute("href")?),
        _ => None,
    })
}

fn host_of(url: &str) -> Option<&str> {
    let (_, rest) = url.split_once("//").filter(|(scheme, _)| scheme.is_empty() || scheme.ends_with(':'))?;
    rest.trim_start_matches("www.").split('/').next()
}
