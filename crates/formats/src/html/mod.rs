//! Reads web pages, and the HTML inside books and emails.

mod classify;
mod content_sections;
mod edges;
mod main_content;
mod parse;
mod preformatted;
mod render;
mod spans;
mod stats;
mod teasers;
mod wording;

use gistr_text::Kind;

use crate::Error;
use crate::blocks::DocumentBuilder;
use crate::tree::Node;

pub(crate) use parse::parse;

const IN_FRAMES: &str = "the page's text is in frames; open the frame's own address, and read that";
/// Why a page has no text, by an element that it has.
const NO_TEXT_CAUSES: [(&str, &str); 4] = [
    ("frame", IN_FRAMES),
    ("script", "the page has no text until its scripts run; save it from a browser"),
    ("iframe", IN_FRAMES),
    ("img", crate::blocks::ONLY_PICTURES),
];

/// Reads the article of a web page.
pub(crate) fn read(html: &str) -> Result<DocumentBuilder, Error> {
    let tree = parse(html)?;
    let root = tree.root();
    let article = main_content::find(root);
    let mut builder = DocumentBuilder::default();
    if let Some(headline) = article.headline {
        render::render(headline, &|node| classify::is_non_content(node), &mut builder);
    }
    render::render(article.root, &|node| article.excluded[node.index], &mut builder);
    wording::trim(&mut builder.blocks);
    if !builder.blocks.iter().any(|block| block.kind.is_body()) {
        // No main content was found, as on a page of nothing but links, so all visible text is read.
        let mut whole = DocumentBuilder::default();
        read_visible(root, &|_| false, &mut whole);
        builder = whole;
    }
    if builder.blocks.is_empty() {
        let mut causes = NO_TEXT_CAUSES.iter().filter(|(element, _)| root.find(element).is_some());
        builder.warnings.extend(causes.next().map(|(_, cause)| (*cause).into()));
    }
    set_title(root, &mut builder);
    Ok(builder)
}

/// Adds all visible text under `root`, except in the elements that `excluded` selects.
pub(crate) fn read_visible(root: Node, excluded: &dyn Fn(Node) -> bool, builder: &mut DocumentBuilder) {
    render::render(root, &|node| classify::is_non_content(node) || excluded(node), builder);
}

/// Returns the visible text of a fragment, with a line for each block.
pub(crate) fn plain_text(html: &str, excluded: &dyn Fn(Node) -> bool) -> Result<String, Error> {
    let mut builder = DocumentBuilder::default();
    read_visible(parse(html)?.root(), excluded, &mut builder);
    Ok(Vec::from_iter(builder.blocks.into_iter().map(|block| block.text)).join("\n"))
}

/// `<title>` mostly adds the site's name to the headline, so the headline wins where it is part of it.
fn set_title(root: Node, builder: &mut DocumentBuilder) {
    let open_graph = root.find_all("meta").find(|meta| meta.attribute("property") == Some("og:title"));
    let in_head =
        root.descendants().take_while(|node| node.name() != "svg").find(|node| node.name() == "title");
    let declared =
        open_graph.and_then(|meta| meta.attribute("content")).map(String::from).or(in_head.map(Node::text));
    builder.set_title(&declared.unwrap_or_default());
    if let Some(first) = builder.blocks.first().filter(|block| block.kind == Kind::Heading)
        && builder.title.as_ref().is_none_or(|title| title.starts_with(&first.text))
    {
        builder.title = Some(first.text.clone());
    }
}
