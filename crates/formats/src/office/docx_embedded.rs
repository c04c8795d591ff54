//! Reads the parts that a Word document embeds in another format, as programs that generate reports often do.

use rustc_hash::FxHashMap;

use super::Package;
use super::docx_styles::index;
use crate::blocks::{DocumentBuilder, may_be_wrap};
use crate::clean::LINE_BREAK;
use crate::tree::Node;
use crate::{Error, html};

/// Returns each part that `body` refers to, by the id of its relationship.
pub(super) fn read_all<'a>(
    package: &mut Package,
    body: Node<'a>,
) -> Result<FxHashMap<&'a str, DocumentBuilder>, Error> {
    let mut parts = FxHashMap::default();
    if body.find("altChunk").is_none() {
        return Ok(parts);
    }
    let relations = package.optional_xml("word/_rels/document.xml.rels")?;
    let mut relations = index(relations.root(), "Relationship", "Id");
    for id in body.find_all("altChunk").filter_map(|chunk| chunk.attribute("id")) {
        if let Some(target) = relations.remove(id).and_then(|relation| relation.attribute("Target")) {
            let path = target.strip_prefix('/').map_or_else(|| format!("word/{target}"), str::to_owned);
            parts.insert(id, read(package, &path)?);
        }
    }
    Ok(parts)
}

fn read(package: &mut Package, path: &str) -> Result<DocumentBuilder, Error> {
    let extension = path.rsplit('.').next().unwrap_or_default().to_lowercase();
    let is_text = matches!(&*extension, "htm" | "html" | "xhtml" | "mht" | "mhtml" | "txt");
    let mut builder = DocumentBuilder::default();
    match (if is_text { package.text(path)? } else { None }, &*extension) {
        (None, _) => builder.warnings.push(
            format!("the embedded part {path:?} was not read; open the document in Word and save it again")
                .into(),
        ),
        (Some(text), "txt") => builder.push_lines(&text.replace('\n', &LINE_BREAK.to_string()), may_be_wrap),
        (Some(text), "mht" | "mhtml") => return crate::email::read(text.as_bytes(), None),
        (Some(text), _) => html::read_visible(html::parse(&text)?.root(), &|_| false, &mut builder),
    }
    Ok(builder)
}
