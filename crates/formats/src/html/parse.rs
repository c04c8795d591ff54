//! Builds a tree from HTML tokens.
//!
//! Only the standard's rules for leaving out end tags are followed. Its full algorithm also repairs
//! misnested formatting, which changes no text and takes quadratic time on deep nesting.

use html5gum::{StartTag, State, Token, Tokenizer};

use super::classify::{is_block, is_heading};
use crate::Error;
use crate::tree::Tree;

const KEPT_ATTRIBUTES: &[&str] = &[
    "alt",
    "aria-hidden",
    "aria-label",
    "checked",
    "class",
    "close",
    "colspan",
    "content",
    "epub:type",
    "hidden",
    "href",
    "id",
    "itemprop",
    "itemtype",
    "linethickness",
    "open",
    "popover",
    "property",
    "rel",
    "role",
    "rowspan",
    "start",
    "style",
    "type",
    "value",
];

pub(crate) fn parse(html: &str) -> Result<Tree, Error> {
    let mut tree = Tree::new();
    let mut tokens = Tokenizer::new(html.trim_start_matches('\u{feff}'));
    while let Some(Ok(token)) = tokens.next() {
        match token {
            Token::StartTag(tag) => {
                let name = String::from_utf8_lossy(&tag.name);
                start_element(&mut tree, &name, &tag)?;
                if let Some(state) = raw_text_state(&name).filter(|_| !tag.self_closing) {
                    tokens.set_state(state);
                }
            }
            Token::EndTag(tag) => end_element(&mut tree, &String::from_utf8_lossy(&tag.name))?,
            Token::String(text) => tree.add_text(&String::from_utf8_lossy(&text))?,
            _ => {}
        }
    }
    Ok(tree)
}

fn raw_text_state(name: &str) -> Option<State> {
    match name {
        "script" => Some(State::ScriptData),
        "title" | "textarea" => Some(State::RcData),
        "style" | "iframe" | "xmp" | "noembed" | "noframes" => Some(State::RawText),
        _ => None,
    }
}

fn is_void(name: &str) -> bool {
    matches!(
        name,
        "area"
            | "base"
            | "br"
            | "col"
            | "embed"
            | "frame"
            | "hr"
            | "img"
            | "input"
            | "link"
            | "meta"
            | "param"
            | "source"
            | "track"
            | "wbr"
    )
}

/// Tags that say nothing about the text. Old pages open thousands of `<font>`s and close none.
fn is_ignored(name: &str) -> bool {
    matches!(name, "html" | "head" | "font" | "b" | "u" | "big" | "tt" | "nobr")
}

fn start_element(tree: &mut Tree, name: &str, tag: &StartTag<()>) -> Result<(), Error> {
    if is_ignored(name) {
        return Ok(());
    }
    if is_block(name) {
        close_nearest(tree, |open| open == "p" || (is_heading(open) && is_heading(name)), is_block);
    }
    match name {
        "li" => {
            close_nearest(tree, |open| open == "li", |open| matches!(open, "ul" | "ol" | "menu" | "table"))
        }
        "dt" | "dd" => {
            close_nearest(tree, |open| matches!(open, "dt" | "dd"), |open| matches!(open, "dl" | "table"))
        }
        "td" | "th" => close_nearest(tree, |open| matches!(open, "td" | "th"), |open| open == "table"),
        "tr" => close_nearest(tree, |open| matches!(open, "tr" | "caption"), |open| open == "table"),
        "a" | "option" => close_nearest(tree, |open| open == name, is_block),
        _ => false,
    };
    tree.open(name)?;
    for (key, value) in &tag.attributes {
        if let Some(key) = KEPT_ATTRIBUTES.iter().find(|kept| kept.as_bytes() == key.as_slice()) {
            tree.add_attribute(key, &String::from_utf8_lossy(value));
        }
    }
    // Only XHTML honours `<a id="x"/>`, but whoever writes it in HTML means the same.
    if is_void(name) || tag.self_closing {
        tree.close(1);
    }
    Ok(())
}

fn end_element(tree: &mut Tree, name: &str) -> Result<(), Error> {
    if is_ignored(name) {
        return Ok(());
    }
    let is_boundary = |open: &str| match name {
        "table" | "body" => false,
        "p" | "span" | "i" | "em" | "strong" | "small" | "sup" | "code" => is_block(open),
        _ => open == "table",
    };
    let closed =
        close_nearest(tree, |open| open == name || (is_heading(open) && is_heading(name)), is_boundary);
    if !closed && matches!(name, "p" | "br") {
        tree.open(name)?;
        tree.close(1);
    }
    Ok(())
}

/// Closes the innermost open element that is a target, unless a boundary comes first.
fn close_nearest(
    tree: &mut Tree,
    is_target: impl Fn(&str) -> bool,
    is_boundary: impl Fn(&str) -> bool,
) -> bool {
    let nearest = tree.open_names().enumerate().find(|(_, open)| is_target(open) || is_boundary(open));
    let count = nearest.filter(|(_, open)| is_target(open)).map_or(0, |(depth, _)| depth + 1);
    tree.close(count);
    count > 0
}
