//! Finds the main content of a page. It removes boilerplate, recognized by name or by shape, and then narrows
//! down to the element that holds the prose.

use rustc_hash::FxHashMap;

use super::classify::{Boilerplate, boilerplate, is_heading, is_main, is_non_content};
use super::stats::{MIN_PROSE_BYTES, TextStats, collect_stats, is_kept_whole};
use super::{content_sections, edges, teasers};
use crate::tree::Node;

/// An element that holds most of the prose is kept, whatever its name, if removing it would leave less than
/// this.
const MIN_ARTICLE_BYTES: usize = 120;

/// The part of a page that is read.
pub(super) struct MainContent<'a> {
    pub root: Node<'a>,
    /// The page's `<h1>`, where it stands before the root.
    pub headline: Option<Node<'a>>,
    /// Whether each node is excluded, by node index.
    pub excluded: Vec<bool>,
}

pub(super) fn find(page: Node<'_>) -> MainContent<'_> {
    let mut excluded = vec![false; page.span().end];
    exclude(page, &mut excluded, is_non_content, |_| true);
    let is_content = content_sections::find(page);
    // Certain boilerplate is removed first, so that a long comment thread does not make the article look
    // small.
    for min_certainty in [Boilerplate::Certain, Boilerplate::Maybe] {
        let stats = collect_stats(page, &excluded);
        // An article may be cut into many parts with one unlucky class, each of which is small.
        let mut by_class: FxHashMap<&str, usize> = FxHashMap::default();
        for node in page.descendants().filter(|node| stats[node.index].prose > 0) {
            node.attribute("class")
                .into_iter()
                .for_each(|class| *by_class.entry(class).or_default() += stats[node.index].prose);
        }
        let is_unwanted = |node: Node| {
            let together =
                node.attribute("class").and_then(|class| by_class.get(class)).copied().unwrap_or(0);
            let is_all_there_is = min_certainty == Boilerplate::Maybe
                && stats[node.index].prose > 0
                && together * 10 > stats[0].prose * 8
                && !node.attribute("class").is_some_and(|class| class.contains("omment"));
            !is_all_there_is
                && is_boilerplate(
                    node,
                    is_content[node.index],
                    min_certainty,
                    stats[node.index],
                    stats[0].prose,
                )
        };
        exclude(page, &mut excluded, is_unwanted, |node| !is_kept_whole(node));
    }
    teasers::exclude(page, &collect_stats(page, &excluded), &mut excluded);
    let stats = collect_stats(page, &excluded);
    let siblings = sibling_articles(page, &stats);
    let (landmark, parts) = (find_landmark(page, &stats, &siblings), like_main_text(page, &stats));
    let is_text = |node: Node| siblings[node.index] || is_content[node.index] || parts[node.index];
    let root = narrow_to_content(landmark, &stats, &is_text);
    edges::exclude(root, &stats, &is_text, &mut excluded);
    let mut before = page.descendants().take(root.index).filter(|node| !excluded[node.index]);
    let headline = before.find(|node| node.name() == "h1" && stats[node.index].linked == 0);
    MainContent { root, headline: headline.filter(|_| !stats[root.index].has_headline), excluded }
}

fn exclude(
    node: Node,
    excluded: &mut [bool],
    is_unwanted: impl Fn(Node) -> bool + Copy,
    should_descend: fn(Node) -> bool,
) {
    for child in node.children().filter(|child| child.as_text().is_none()) {
        if excluded[child.index] || is_unwanted(child) {
            excluded[child.span()].fill(true);
        } else if should_descend(child) {
            exclude(child, excluded, is_unwanted, should_descend);
        }
    }
}

fn is_boilerplate(
    node: Node,
    is_content_section: bool,
    min_certainty: Boilerplate,
    node_stats: TextStats,
    page_prose: usize,
) -> bool {
    if node_stats.has_main || (node_stats.has_headline && node_stats.prose * 5 > page_prose) {
        return false;
    }
    let is_minor = node_stats.prose * 2 <= page_prose;
    let is_header =
        node.name() == "header" || (node.name() == "div" && node.attribute("class") == Some("header"));
    match boilerplate(node, is_content_section) {
        Boilerplate::Certain => is_minor || page_prose.saturating_sub(node_stats.prose) >= MIN_ARTICLE_BYTES,
        _ if min_certainty == Boilerplate::Certain => false,
        Boilerplate::Maybe => is_minor,
        Boilerplate::No if is_header => is_minor && !node_stats.has_heading,
        Boilerplate::No => is_link_list(node, node_stats),
    }
}

/// Whether it is a menu or a teaser: mostly links, and no sentence. A heading may link to itself.
fn is_link_list(node: Node, node_stats: TextStats) -> bool {
    matches!(node.name(), "ul" | "ol" | "dl" | "div" | "p" | "table" | "center")
        && node_stats.linked * 4 > node_stats.text * 3
        && node_stats.prose == 0
        && !(node_stats.ends_sentence || node_stats.has_notes_or_code || node_stats.has_heading)
}

/// Flags, by node index, each `<article>` that has a sibling of similar length. None of those is the main
/// content by itself.
fn sibling_articles(page: Node, stats: &[TextStats]) -> Vec<bool> {
    let mut siblings = vec![false; stats.len()];
    let size = |node: &Node| stats[node.index].text - stats[node.index].linked;
    for parent in page.descendants().chain([page]) {
        let articles = || parent.children().filter(|child| child.name() == "article" && size(child) > 0);
        let Some(largest) = articles().map(|article| size(&article)).max() else { continue };
        let alike = || articles().filter(|article| size(article) * 2 >= largest);
        if alike().count() > 1 {
            alike().for_each(|article| siblings[article.index] = true);
        }
    }
    siblings
}

/// Flags, by node index, what holds an element of the same class as the one with the most paragraphs. Those are the other
/// posts of a thread, or the other parts of an article.
fn like_main_text(page: Node, stats: &[TextStats]) -> Vec<bool> {
    let paragraphs = |node: Node| -> usize {
        node.children().filter(|child| child.name() == "p").map(|child| stats[child.index].prose).sum()
    };
    let with_class = || page.descendants().filter(|node| node.attribute("class").is_some());
    let class = with_class().max_by_key(|node| paragraphs(*node)).and_then(|node| node.attribute("class"));
    let mut flags = vec![false; stats.len()];
    for node in page.descendants().rev().filter(|node| stats[node.index].prose > 0) {
        flags[node.index] = node.children().any(|child| flags[child.index])
            || (class.is_some() && node.attribute("class") == class && paragraphs(node) > 0);
    }
    flags
}

/// Finds the innermost element that the page marks as its main content or article and that holds enough
/// prose.
fn find_landmark<'a>(page: Node<'a>, stats: &[TextStats], siblings: &[bool]) -> Node<'a> {
    let mut found = page;
    // An article that is cut by advertisements marks each of its parts.
    let is_body = |node: &Node| node.attribute("itemprop") == Some("articleBody");
    let bodies =
        Vec::from_iter(page.descendants().filter(|node| is_body(node) && stats[node.index].prose > 0));
    let is_part = |node: Node, within: Node| {
        is_body(&node)
            && bodies.iter().take(50).any(|other| {
                within.span().contains(&other.index)
                    && !node.span().contains(&other.index)
                    && !other.span().contains(&node.index)
            })
    };
    for node in page.descendants().filter(|node| stats[node.index].prose > 0) {
        let (inner, around) = (stats[node.index], stats[found.index].prose);
        let is_article = node.name() == "article"
            && !siblings[node.index]
            && inner.prose * if inner.has_headline { 6 } else { 3 } > around * 2;
        let is_enough =
            inner.prose * 4 > around || (inner.has_headline && inner.prose >= 2 * MIN_ARTICLE_BYTES);
        if found.span().contains(&node.index)
            && (is_article || (is_main(node) && is_enough && !is_part(node, found)))
        {
            found = node;
        }
    }
    found
}

/// Descends into a child for as long as it holds nearly all the prose and no sibling looks like more of the
/// text.
fn narrow_to_content<'a>(
    mut root: Node<'a>,
    stats: &[TextStats],
    is_text: &dyn Fn(Node) -> bool,
) -> Node<'a> {
    let mut best = root;
    while let Some(inner) = root.children().max_by_key(|child| stats[child.index].prose) {
        let continues_text = |other: Node| {
            let node_stats = stats[other.index];
            let is_same_wrapper = other.name() == inner.name()
                && other.attribute("class") == inner.attribute("class")
                && other.attribute("id").is_some() == inner.attribute("id").is_some();
            let is_text = is_text(other)
                || is_heading(other.name())
                || matches!(other.name(), "p" | "ul" | "ol" | "dl" | "blockquote" | "section" | "figure");
            (node_stats.text > 0 && is_text)
                || node_stats.has_notes_or_code
                || node_stats.is_headed_list()
                || (other.name() == "table" && other.descendants().take(20).any(|cell| cell.name() == "th"))
                || (node_stats.prose > 0 && (is_same_wrapper || node_stats.has_headline))
                || node_stats.unassigned >= MIN_PROSE_BYTES
        };
        if stats[inner.index].prose * 100 <= stats[root.index].prose * 85
            || is_kept_whole(inner)
            || root.children().any(|other| other.index != inner.index && continues_text(other))
        {
            break;
        }
        root = inner;
        match root.name() {
            "p" | "ul" | "ol" | "dl" => break,
            // One long cell does not make the rest of its table boilerplate.
            "table" if root.find("th").is_some() || root.find("p").is_none() => break,
            "div" | "td" | "article" | "section" | "main" | "body" => best = root,
            _ => {}
        }
    }
    best
}
