use gistr_text::Kind;

use crate::support::{blocks, docx, error_message, fixture, read, texts_of, zip};

#[test]
fn a_report_reads_the_same_however_it_was_saved() {
    let source = read(fixture("source/report.html"));
    assert_eq!(texts_of(&source, Kind::ListItem).len(), 5);
    for name in ["report.docx", "report.odt", "report.pdf", "report-chromium.pdf"] {
        let saved = read(fixture(name));
        assert_eq!(blocks(&saved), blocks(&source), "{name}");
        assert_eq!((&saved.text, &saved.title), (&source.text, &source.title), "{name}");
    }
}

#[test]
fn a_book_from_libreoffice_has_the_same_words_and_headings() {
    // Its export keeps no trace of lists or code.
    let (source, book) = (read(fixture("source/report.html")), read(fixture("report.epub")));
    let words = |text: &str| -> Vec<String> {
        text.split_whitespace().filter(|word| !["-", "1.", "2."].contains(word)).map(String::from).collect()
    };
    assert_eq!(words(&book.text), words(&source.text));
    assert_eq!(texts_of(&book, Kind::Heading), texts_of(&source, Kind::Heading));
}

#[test]
fn notes_captions_and_references_are_marked_and_comments_left_out() {
    let expected = [
        (Kind::Heading, "The lamp"),
        (Kind::Prose, "The lamp is lit at dusk. It gives 10⁶ candela and turns twice a minute."),
        (Kind::Footnote, "In fog it burns all day."),
        (Kind::Caption, "Figure 1: The lens, seen from the gallery."),
        (Kind::Prose, "The keeper writes up the log before breakfast."),
        (Kind::Heading, "References"),
        (Kind::Reference, "Moen, A. (1987). Lights of the outer coast. Skerry Press."),
    ];
    for name in ["notes.docx", "notes.odt"] {
        let document = read(fixture(name));
        assert_eq!(blocks(&document), expected, "{name}");
        assert_eq!(document.title.as_deref(), Some("Lighthouse notes"));
    }
}

#[test]
fn tracked_changes_are_accepted_and_field_codes_left_out() {
    let file = docx(
        "<w:p><w:r><w:t>It is </w:t></w:r><w:del><w:r><w:delText>not </w:delText></w:r></w:del>\
         <w:ins><w:r><w:t>safe &amp; </w:t></w:r></w:ins><w:r><w:instrText>PAGE</w:instrText></w:r>\
         <w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden </w:t></w:r><w:r><w:t>sound.</w:t></w:r></w:p>",
    );
    assert_eq!(read(file).text, "It is safe & sound.\n");
}

#[test]
fn a_text_box_is_read_once_after_its_paragraph() {
    let text_box = "<w:txbxContent><w:p><w:r><w:t>In the box.</w:t></w:r></w:p></w:txbxContent>";
    let file = docx(&format!(
        "<w:p><w:r><w:t>Around </w:t><mc:Choice>{text_box}</mc:Choice><mc:Fallback>{text_box}</mc:Fallback>\
         <w:t>it.</w:t></w:r></w:p>"
    ));
    assert_eq!(read(file).text, "Around it.\n\nIn the box.\n");
}

fn book(encrypted: &str) -> Vec<u8> {
    let index = "<package><manifest><item id='a' href='text/a%20b.xhtml'/><item id='z' href='../z.xhtml'/></manifest>\
                 <spine><itemref idref='z'/><itemref idref='a'/></spine></package>";
    zip(&[
        ("META-INF/container.xml", "<container><rootfile full-path='book/index.opf'/></container>"),
        (
            "META-INF/encryption.xml",
            &format!("<encryption><CipherReference URI='{encrypted}'/></encryption>"),
        ),
        ("book/index.opf", index),
        (
            "book/text/a b.xhtml",
            "<html><title/><p>Second.</p><aside epub:type='footnote'>A note.</aside></html>",
        ),
        ("z.xhtml", "<html><nav><p>Contents</p></nav><p>First.</p></html>"),
    ])
}

#[test]
fn chapters_follow_the_spine() {
    let expected = [(Kind::Prose, "First."), (Kind::Prose, "Second."), (Kind::Footnote, "A note.")];
    assert_eq!(blocks(&read(book("fonts/serif.otf"))), expected);
}

#[test]
fn locked_files_say_so() {
    let stream_name = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes);
    let word: Vec<u8> = b"\xd0\xcf\x11\xe0".iter().copied().chain(stream_name).collect();
    let writer =
        zip(&[("content.xml", "?"), ("META-INF/manifest.xml", "<m><manifest:encryption-data/></m>")]);
    for file in [word, writer, book("z.xhtml")] {
        assert!(error_message(file).contains("locked"));
    }
}

#[test]
fn a_truncated_file_is_refused() {
    let whole = fixture("notes.docx");
    assert!(error_message(&whole[..whole.len() / 2]).contains("not a readable zip"));
    assert!(error_message(zip(&[("word/document.xml", "<w:body><w:p>")])).contains("stops short"));
}

#[test]
fn short_lines_separated_by_breaks_stay_apart() {
    let word = docx("<w:p><w:r><w:t>Bring these:</w:t><w:br/><w:t>warm coat</w:t></w:r></w:p>");
    let content = "<o:body><o:text><t:p>Bring these:<t:line-break/>warm coat</t:p></o:text></o:body>";
    let writer = zip(&[("mimetype", "application/vnd.oasis.opendocument.text"), ("content.xml", content)]);
    for file in [word, writer] {
        assert_eq!(texts_of(&read(file), Kind::Prose), ["Bring these:", "warm coat"]);
    }
}

#[test]
fn a_deck_has_its_shown_slides_in_order_with_their_notes_and_numbers() {
    let shape = |role: &str, text: &str| {
        format!(
            "<p:sp><p:nvSpPr><p:nvPr><p:ph {role}/></p:nvPr></p:nvSpPr><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:sp>"
        )
    };
    let relation = |id: &str, kind: &str, target: &str| {
        format!("<Relationship Id='{id}' Type='x/{kind}' Target='{target}'/>")
    };
    let slide =
        [shape("idx='1'", "Fares rise."), shape("type='title'", "Fares"), shape("type='sldNum'", "2")]
            .concat();
    let document = read(zip(&[
        ("ppt/presentation.xml", "<p><p:sldId id='257' r:id='b'/><p:sldId id='256' r:id='a'/></p>"),
        (
            "ppt/_rels/presentation.xml.rels",
            &(relation("a", "slide", "slides/a.xml") + &relation("b", "slide", "/ppt/slides/b.xml")),
        ),
        ("ppt/slides/a.xml", &format!("<p:sld>{slide}</p:sld>")),
        ("ppt/slides/b.xml", &format!("<p:sld show='0'>{}</p:sld>", shape("", "Hidden."))),
        ("ppt/slides/_rels/a.xml.rels", &relation("n", "notesSlide", "../notes.xml")),
        ("ppt/notes.xml", &(shape("type='body'", "Say why.") + &shape("type='sldNum'", "2"))),
    ]));
    assert_eq!(
        blocks(&document),
        [(Kind::Heading, "Fares"), (Kind::ListItem, "- Fares rise."), (Kind::Prose, "Say why.")]
    );
    assert_eq!(crate::support::place_of(&document, "Say why."), gistr_text::Place::Page(2));
}
