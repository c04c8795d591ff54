//! Any bytes as the drawing instructions of a PDF's pages, parted by form feeds.
//!
//! The file around them is always sound, so the time goes to our layout analysis and not to the PDF library.

#![no_main]

mod formats_check;

use gistr_formats::Format;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let pages: Vec<_> = data.split(|&byte| byte == b'\x0c').take(8).collect();
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 10 + 2 * page)).collect();
    let fonts = [("F", "Helvetica"), ("B", "Helvetica-Bold"), ("C", "Courier")]
        .map(|(key, name)| format!("/{key}<</Type/Font/Subtype/Type1/BaseFont/{name}>>"))
        .concat();
    let mut file = format!(
        "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n\
         2 0 obj <</Type/Pages/Kids[{kids}]/MediaBox[0 0 600 800]/Resources<</Font<<{fonts}>>>>>> endobj\n"
    )
    .into_bytes();
    for (id, content) in (10..).step_by(2).zip(pages) {
        file.extend(
            format!("{id} 0 obj <</Type/Page/Parent 2 0 R/Contents {} 0 R>> endobj\n", id + 1).bytes(),
        );
        file.extend(format!("{} 0 obj <</Length {}>> stream\n", id + 1, content.len()).bytes());
        file.extend(content);
        file.extend(b"\nendstream endobj\n");
    }
    file.extend(b"trailer <</Root 1 0 R>>\n%%EOF");
    formats_check::check(file, Format::Pdf);
});
