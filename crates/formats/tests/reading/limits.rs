use std::io::Write;

use gistr_formats::{Error, ReadOptions, read_file, read_stream};

use crate::support::{docx, error_message, fixture, gzip, read, read_with};

fn at_most(max_bytes: usize) -> ReadOptions {
    ReadOptions { max_bytes, ..ReadOptions::default() }
}

#[test]
fn a_huge_file_is_refused_unread_with_the_limit_named() {
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len((256 << 20) + 1).unwrap();
    let message = read_file(sparse.path(), &ReadOptions::default()).unwrap_err().to_string();
    assert_eq!(message, "larger than the limit of 256 MiB for a document; raise it with --max-size");
}

#[test]
fn an_endless_stream_is_refused() {
    assert!(matches!(
        read_stream(std::io::repeat(b'a'), None, &at_most(1000)),
        Err(Error::TooLarge { limit: 1000 })
    ));
}

#[test]
fn the_limit_holds_after_unpacking_and_decoding() {
    let words = "word ".repeat(20_000);
    let mut stream =
        flate2::write::ZlibEncoder::new(b"%PDF-1.4\n1 0 obj <<>> stream\n".to_vec(), Default::default());
    stream.write_all(words.as_bytes()).unwrap();
    for file in [gzip(words.as_bytes()), docx(&words), stream.finish().unwrap(), b"caf\xe9 ".repeat(2000)] {
        assert!(file.len() <= 10_000);
        assert!(matches!(read_with(file, &at_most(10_000)), Err(Error::TooLarge { limit: 10_000 })));
    }
    assert_eq!(read_with(gzip(words.as_bytes()), &at_most(words.len())).unwrap().text, words);
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    let page = |tags: &str, depth| format!("<html>{}Deep.", tags.repeat(depth));
    assert_eq!(read(page("<div>", 1000)).text, "Deep.\n");
    assert_eq!(read(page("<table><tr><td>", 333)).text, "Deep.\n");
    assert_eq!(read(page("<p><font>", 5000)).text, "Deep.\n");
    for file in [page("<div>", 100_000).into_bytes(), docx(&"<w:p>".repeat(2000))] {
        assert!(error_message(file).contains("limit of 1000 levels of nesting"));
    }
    let wrapped = format!("From: a@example.org\n{}Deep.", "Content-Type: message/rfc822\n\n".repeat(1000));
    assert!(error_message(wrapped).contains("limit of 8 messages inside messages"));
}

#[test]
fn entities_that_a_file_defines_are_not_expanded() {
    let file = docx("<!DOCTYPE d [<!ENTITY e SYSTEM 'notes.txt'>]><w:p><w:r><w:t>Safe&e;.</w:t></w:r></w:p>");
    assert_eq!(read(file).text, "Safe.\n");
}

#[test]
fn a_damaged_file_gives_text_or_an_error_of_its_own() {
    for name in ["notes.pdf", "notes.docx", "notes.odt", "report.epub"] {
        let whole = fixture(name);
        for at in (100..whole.len()).step_by(whole.len() / 20) {
            let mut damaged = whole.clone();
            damaged[at] ^= 0x55;
            if let Err(error) = read_with(damaged, &ReadOptions::default()) {
                assert!(!error.to_string().contains("the parser failed"), "{name} at {at}");
            }
        }
    }
}
