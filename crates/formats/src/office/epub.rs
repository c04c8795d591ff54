//! Reads an EPUB's chapters in spine order.

use gistr_text::Kind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Package;
use crate::blocks::DocumentBuilder;
use crate::tree::Node;
use crate::{Error, Format, html};

pub(super) fn read(package: &mut Package) -> Result<DocumentBuilder, Error> {
    let container = package.xml("META-INF/container.xml")?;
    let index_path = container.root().find("rootfile").and_then(|file| file.attribute("full-path"));
    let index_path = index_path.ok_or_else(|| Error::damaged(Format::Epub, "it names no package file"))?;
    let index = package.xml(index_path)?;
    // Books without DRM list their obfuscated fonts here too, so only an encrypted chapter means DRM.
    let encryption = package.optional_xml("META-INF/encryption.xml")?;
    let encrypted: FxHashSet<_> = encryption
        .root()
        .descendants()
        .filter_map(|node| Some(resolve("", node.attribute("URI")?)))
        .collect();

    let mut builder = DocumentBuilder::default();
    builder.set_title(&index.root().find("title").map(Node::text).unwrap_or_default());
    for href in chapters(index.root()) {
        let path = resolve(index_path, href);
        if encrypted.contains(&path) {
            return Err(Error::Locked);
        }
        match package.text(&path)? {
            Some(chapter) => read_chapter(html::parse(&chapter)?.root(), &mut builder),
            None => builder.warnings.push(format!("the book lacks its chapter {path:?}").into()),
        }
    }
    Ok(builder)
}

fn read_chapter(root: Node, builder: &mut DocumentBuilder) {
    let before = builder.blocks.len();
    html::read_visible(root, &|node| node.name() == "nav", builder);
    // A page of a picture book is one drawing, with its words in it.
    if builder.blocks.len() == before {
        let texts = root
            .find_all("text")
            .flat_map(Node::children)
            .map(|run| run.as_text().map_or_else(|| run.text(), str::to_owned));
        builder.push(Kind::Prose, &Vec::from_iter(texts).join(" "));
    }
}

/// The spine without its cover, contents and copyright page.
fn chapters(index: Node<'_>) -> Vec<&str> {
    let is_front_matter =
        |guide: &Node| matches!(guide.attribute("type"), Some("cover" | "toc" | "copyright-page"));
    let front_matter: FxHashSet<_> = index
        .find_all("reference")
        .filter(is_front_matter)
        .filter_map(|guide| guide.attribute("href"))
        .collect();
    let is_text = |item: &Node| item.attribute("media-type").is_none_or(|kind| kind.contains("ml"));
    let mut unread: FxHashMap<_, _> = index
        .find_all("item")
        .filter(is_text)
        .filter_map(|item| Some((item.attribute("id")?, item.attribute("href")?)))
        .collect();
    let spine = index.find_all("itemref").filter_map(|entry| unread.remove(entry.attribute("idref")?));
    spine.filter(|href| !front_matter.contains(href)).collect()
}

/// Resolves `href`, which appears in the file `base`, to a path in the archive.
pub(super) fn resolve(base: &str, href: &str) -> String {
    let href =
        percent_encoding::percent_decode_str(href.split('#').next().unwrap_or(href)).decode_utf8_lossy();
    let mut path: Vec<_> = base.split('/').collect();
    path.pop();
    for step in href.split('/') {
        match step {
            "" | "." => {}
            ".." => drop(path.pop()),
            name => path.push(name),
        }
    }
    path.join("/")
}
