//! Finds the parts of an article that only look like boilerplate, such as a section about cookies or a
//! warning in an aside.

use super::classify::{Boilerplate, boilerplate, is_admonition, is_heading, is_main};
use crate::tree::Node;

/// Whether each node, by index, is such a part.
pub(super) fn find(page: Node) -> Vec<bool> {
    let mut is_content = vec![false; page.span().end];
    // Comment threads and banners contain controls, dates or boilerplate classes, and plain prose does not.
    let mut is_mixed = is_content.clone();
    for node in page.descendants().rev() {
        let holds_more = node.children().any(|child| is_mixed[child.index]);
        is_content[node.index] =
            is_admonition(node) || (!holds_more && node.child("p").is_some() && is_named_after_heading(node));
        is_mixed[node.index] = holds_more
            || matches!(node.name(), "article" | "button" | "form" | "input" | "textarea" | "time")
            || boilerplate(node, is_content[node.index]) != Boilerplate::No;
    }
    let inside = inside_article(page);
    is_content.iter().zip(inside).map(|(is_content, inside)| *is_content && inside).collect()
}

fn inside_article(page: Node) -> Vec<bool> {
    let has_article = page.find("article").is_some();
    let holds_article = |node: Node| {
        if has_article {
            return node.name() == "article";
        }
        // Pandoc marks no article, but names every section after its heading.
        is_main(node) || node.children().filter(|child| is_named_after_heading(*child)).count() > 1
    };
    let mut inside = vec![false; page.span().end];
    for node in [page].into_iter().chain(page.descendants()) {
        if !inside[node.index] && holds_article(node) {
            inside[node.span()].fill(true);
        }
    }
    inside
}

/// Whether `node` is a section whose id is the slug of its heading, ignoring any section number.
fn is_named_after_heading(node: Node) -> bool {
    const MAX_HEADING_NODES: usize = 20;
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    let is_section = node.name() == "section"
        || node.attribute("class").is_some_and(|class| class.split(' ').any(|word| word == "section"));
    let Some(id) = node.attribute("id").filter(|_| is_section) else { return false };
    node.children().take(6).find(|child| is_heading(child.name())).is_some_and(|heading| {
        let text: String = heading.descendants().take(MAX_HEADING_NODES).filter_map(Node::as_text).collect();
        letters(&text) == letters(id)
    })
}
