//! Any bytes as the XML inside a DOCX, an ODT, an EPUB, a PPTX and an XLSX.
//!
//! The same bytes stand for every part, so that one input can define a style or a note and also use it.

#![no_main]

mod formats_check;

use std::io::{Cursor, Write};

use gistr_formats::Format;
use zip::write::SimpleFileOptions;

const CONTAINER: &[u8] = b"<container><rootfile full-path='index.opf'/></container>";

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let formats: [(_, &[_]); 5] = [
        (Format::Docx, &["word/document.xml", "word/styles.xml", "word/numbering.xml", "word/footnotes.xml"]),
        (Format::Odt, &["content.xml"]),
        (Format::Epub, &["index.opf", "chapter.xhtml"]),
        (Format::Pptx, &["ppt/presentation.xml", "ppt/_rels/presentation.xml.rels", "ppt/slide.xml"]),
        (Format::Xlsx, &["_rels/.rels", "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/sheet.xml"]),
    ];
    for (format, names) in formats {
        let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        for (name, content) in
            names.iter().map(|&name| (name, data)).chain([("META-INF/container.xml", CONTAINER)])
        {
            writer.start_file(name, stored).unwrap();
            writer.write_all(content).unwrap();
        }
        formats_check::check(writer.finish().unwrap().into_inner(), format);
    }
});
