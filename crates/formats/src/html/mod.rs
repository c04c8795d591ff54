//! Web pages, and the HTML inside books and emails.

mod article;
mod inline;
mod own_parts;
mod parse;
mod render;
mod roles;

use gistr_text::Kind;

use crate::Error;
use crate::blocks::Blocks;
use crate::tree::Node;

pub(crate) use parse::parse;

/// Reads the article of a web page.
pub(crate) fn read(html: &str) -> Result<Blocks, Error> {
    let tree = parse(html)?;
    let root = tree.root();
    let article = article::find(root);
    let mut blocks = Blocks::default();
    if let Some(headline) = article.headline {
        render::render(headline, &|node| roles::is_unseen(node), &mut blocks);
    }
    render::render(article.root, &|node| article.left_out[node.index], &mut blocks);
    if !blocks.list.iter().any(|block| block.kind.is_body()) {
        // A page of nothing but links, say. What it shows is better than nothing.
        let mut whole = Blocks::default();
        read_whole(root, &|_| false, &mut whole);
        blocks = whole;
    }
    if blocks.list.is_empty() && root.find("script").is_some() {
        blocks.warnings.push("the page has no text until its scripts run; save it from a browser".into());
    }
    set_title(root, &mut blocks);
    Ok(blocks)
}

/// Adds all that is shown of `root`, but for the elements that `left_out` picks.
pub(crate) fn read_whole(root: Node, left_out: &dyn Fn(Node) -> bool, blocks: &mut Blocks) {
    render::render(root, &|node| roles::is_unseen(node) || left_out(node), blocks);
}

/// `<title>` mostly adds the site's name to the headline, so the headline wins where it is part of it.
fn set_title(root: Node, blocks: &mut Blocks) {
    let social = root.find_all("meta").find(|meta| meta.attribute("property") == Some("og:title"));
    let in_head =
        root.descendants().take_while(|node| node.name() != "svg").find(|node| node.name() == "title");
    let stated =
        social.and_then(|meta| meta.attribute("content")).map(String::from).or(in_head.map(Node::text));
    blocks.set_title(&stated.unwrap_or_default());
    if let Some(first) = blocks.list.first().filter(|block| block.kind == Kind::Heading)
        && blocks.title.as_ref().is_none_or(|title| title.starts_with(&first.text))
    {
        blocks.title = Some(first.text.clone());
    }
}
