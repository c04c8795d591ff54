//! Builds a tree from XML. Names lose their prefixes, and no entity but the predefined ones is expanded.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion, escape};

use crate::tree::Tree;
use crate::{Error, Format};

pub(super) fn parse(xml: &str, format: Format) -> Result<Tree, Error> {
    let mut tree = Tree::new();
    let mut reader = Reader::from_str(xml);
    loop {
        match reader.read_event().map_err(|cause| Error::damaged(format, cause))? {
            Event::Start(tag) => open(&mut tree, &tag)?,
            Event::Empty(tag) => {
                open(&mut tree, &tag)?;
                tree.close(1);
            }
            Event::End(_) => tree.close(1),
            Event::Text(text) => tree.add_text(&text)?,
            Event::CData(text) => tree.add_text(&text)?,
            Event::GeneralRef(name) => {
                tree.add_text(&escape::unescape(&format!("&{};", &*name)).unwrap_or_default())?;
            }
            Event::Eof if tree.open_names().next().is_some() => {
                return Err(Error::damaged(format, "its XML stops short"));
            }
            Event::Eof => return Ok(tree),
            _ => {}
        }
    }
}

fn open(tree: &mut Tree, tag: &BytesStart) -> Result<(), Error> {
    tree.open(tag.local_name().as_ref())?;
    for attribute in tag.attributes().with_checks(false).map_while(Result::ok) {
        if let Ok(value) = attribute.normalized_value(XmlVersion::Implicit1_0) {
            tree.add_attribute(attribute.key.local_name().as_ref(), &value);
        }
    }
    Ok(())
}
