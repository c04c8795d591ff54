//! The unit of the offsets in a result.

use gistr::Document;
use serde::Deserialize;

/// What an offset counts.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Offsets {
    /// Bytes.
    #[default]
    #[serde(alias = "utf-8")]
    Utf8,
    /// What a JavaScript string is indexed by.
    #[serde(alias = "utf-16")]
    Utf16,
}

impl Offsets {
    /// Converts the byte offsets of `spans`, each with its source, in one pass over each document.
    pub fn convert<'a>(
        self,
        documents: &[Document],
        spans: impl Iterator<Item = (usize, [&'a mut usize; 2])>,
    ) {
        let offsets = spans
            .filter(|_| self == Self::Utf16)
            .flat_map(|(source, ends)| ends.map(|offset| (source, offset)));
        let mut offsets = Vec::from_iter(offsets);
        offsets.sort_unstable();
        for own in offsets.chunk_by_mut(|a, b| a.0 == b.0) {
            let (text, mut bytes, mut units) = (documents[own[0].0].text(), 0, 0);
            for (_, offset) in own {
                units += text[bytes..**offset].encode_utf16().count();
                bytes = std::mem::replace(*offset, units);
            }
        }
    }
}
