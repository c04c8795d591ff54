use gistr_formats::{Format, ReadOptions, read_bytes, read_string};

use crate::support::{error_message, fixture, gzip, read_with, zip};

fn format_of(bytes: impl AsRef<[u8]>, name: Option<&str>) -> Format {
    read_bytes(bytes.as_ref().to_vec(), name, &ReadOptions::default()).unwrap().format
}

#[test]
fn content_overrules_the_extension_gzipped_or_not() {
    let cases = [
        (fixture("notes.pdf"), Format::Pdf),
        (fixture("notes.docx"), Format::Docx),
        (fixture("notes.odt"), Format::Odt),
        (fixture("report.epub"), Format::Epub),
        (fixture("source/report.html"), Format::Html),
        (b"1\n00:00:01,000 --> 00:00:02,000\nHello.\n".into(), Format::Srt),
        (b"WEBVTT\n\n00:01.000 --> 00:02.000\nHello.\n".into(), Format::Vtt),
        (b"From: a@example.org\nMessage-ID: <1@example.org>\n\nHello.\n".into(), Format::Email),
    ];
    for (bytes, format) in cases {
        assert_eq!(format_of(&bytes, Some("misnamed.txt")), format);
        assert_eq!(format_of(gzip(&bytes), None), format);
    }
    assert_eq!(format_of("Only words.", Some("misnamed.pdf")), Format::Text);
}

#[test]
fn prose_that_looks_a_little_like_another_format_stays_text() {
    for text in [
        "<html> is the root element of a page, and <body> holds its text.",
        "<p> starts a paragraph.\n\nIt is closed by </p>",
        "From: The harbour master\nTo: All crew\nDate: 3 May\nSubject: Fog\n\nSail slowly.",
        "Subject: the ferry\n\nIt is late.",
        "%PDF-1.7 is how such a file starts.",
        "WEBVTT is a format for subtitles.",
        "# set the depth\ndepth = 2 ** 8\n\n# and the width\nwidth = a[0](1)\n",
        "",
    ] {
        assert_eq!(format_of(text, None), Format::Text, "{text}");
    }
}

#[test]
fn markdown_is_detected_by_extension_or_by_clear_syntax() {
    assert_eq!(format_of("Only words.", Some("notes.md.gz")), Format::Markdown);
    for text in [
        "# Title\n\nWords.",
        "Run it:\n\n```\nmake\n```\n",
        "| a | b |\n|---|---|\n| 1 | 2 |\n",
        "<div align=\"center\"><img src=\"logo.png\"></div>\n\n## Use\n\nWords.\n\n<p>End</p>",
    ] {
        assert_eq!(format_of(text, None), Format::Markdown, "{text}");
        assert_eq!(format_of(text, Some("notes.txt")), Format::Text);
    }
}

#[test]
fn a_fragment_of_html_is_html_unless_it_is_named_as_text() {
    assert_eq!(format_of("<h1>Title</h1>\n<p>Words.</p>\n", None), Format::Html);
    assert_eq!(format_of("<h1>Title</h1>\n<p>Words.</p>\n", Some("notes.md")), Format::Markdown);
}

#[test]
fn a_named_format_overrules_the_content() {
    let from = |format| ReadOptions { format: Some(format), ..ReadOptions::default() };
    let page = "<html><p>Words.</p></html>";
    assert_eq!(read_with(page, &from(Format::Text)).unwrap().text, page);
    assert_eq!(read_string("A <b>word</b>.".into(), None, &from(Format::Html)).unwrap().text, "A word.\n");
    for format in [Format::Pdf, Format::Docx, Format::Srt] {
        let message = read_with(page, &from(format)).unwrap_err().to_string();
        assert!(message.starts_with(&format!("not a readable {format} file")), "{message}");
    }
}

#[test]
fn a_known_file_that_is_not_read_is_named_with_a_remedy() {
    assert!(
        error_message(b"{\\rtf1 Words}").contains("RTF document, which gistr does not read; save it as DOCX")
    );
    assert!(error_message(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1").contains(".doc"));
    assert!(error_message(zip(&[("notes.txt", "Words.")])).contains("zip archive"));
}
