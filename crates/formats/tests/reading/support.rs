use std::io::{Cursor, Write};
use std::path::Path;

use gistr_formats::{Error, ParsedDocument, ReadOptions, read_bytes};
use gistr_text::{Kind, Layout, Place};

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

/// Reads with no name to go by.
pub fn read(bytes: impl AsRef<[u8]>) -> ParsedDocument {
    read_with(bytes, &ReadOptions::default()).unwrap()
}

pub fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<ParsedDocument, Error> {
    read_bytes(bytes.as_ref().to_vec(), None, options)
}

pub fn error_message(bytes: impl AsRef<[u8]>) -> String {
    read_with(bytes, &ReadOptions::default()).unwrap_err().to_string()
}

pub fn blocks(document: &ParsedDocument) -> Vec<(Kind, &str)> {
    let Layout::Regions(regions) = &document.layout else { panic!("{} has no regions", document.format) };
    regions.iter().map(|region| (region.kind, &document.text[region.range.clone()])).collect()
}

pub fn texts_of(document: &ParsedDocument, kind: Kind) -> Vec<&str> {
    blocks(document).into_iter().filter(|block| block.0 == kind).map(|block| block.1).collect()
}

pub fn place_of(document: &ParsedDocument, words: &str) -> Place {
    let offset = document.text.find(words).unwrap();
    document.anchors.iter().rfind(|anchor| anchor.offset <= offset).unwrap().place
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

pub fn docx(body: &str) -> Vec<u8> {
    zip(&[("word/document.xml", &format!("<w:document><w:body>{body}</w:body></w:document>"))])
}
