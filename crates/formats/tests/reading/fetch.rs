use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use gistr_formats::{Error, Format, ReadOptions, read_url};

use crate::support::{fixture, gzip};

/// Starts a server on loopback that gives these responses in turn, and returns its address.
fn serve(responses: &[(&str, &[u8])]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let whole = |(head, body): &(&str, &[u8])| {
        [format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n").as_bytes(), body].concat()
    };
    let responses: Vec<_> = responses.iter().map(whole).collect();
    std::thread::spawn(move || {
        for response in responses {
            let (mut client, _) = listener.accept().unwrap();
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            // The client hangs up early on a body that is too large.
            let _ = client.write_all(&response);
        }
    });
    address
}

#[test]
fn a_page_is_fetched_through_a_redirect_in_its_declared_type_and_charset() {
    let head = "200 OK\r\nContent-Type: text/html; charset=\"ISO-8859-15\"\r\nContent-Encoding: gzip";
    let url = serve(&[("302 Found\r\nLocation: /moved", b""), (head, &gzip(b"It costs <b>5 \xa4</b>."))]);
    assert_eq!(read_url(&url, &ReadOptions::default()).unwrap().text, "It costs 5 €.\n");
}

#[test]
fn content_and_extension_overrule_a_vague_content_type() {
    let plain = "200 OK\r\nContent-Type: text/plain";
    let url = serve(&[(plain, &fixture("notes.pdf")), (plain, b"Words.")]);
    let format_at = |path| read_url(&format!("{url}{path}"), &ReadOptions::default()).unwrap().format;
    assert_eq!((format_at("/download"), format_at("/notes.md?raw=1")), (Format::Pdf, Format::Markdown));
}

#[test]
fn an_error_page_or_a_truncated_body_is_not_summarized() {
    let url = serve(&[("404 Not Found", b"Nothing here."), ("200 OK\r\nContent-Length: 99", b"The start")]);
    assert!(read_url(&url, &ReadOptions::default()).unwrap_err().to_string().contains("404 Not Found"));
    assert!(matches!(read_url(&url, &ReadOptions::default()), Err(Error::Fetch { .. })));
}

#[test]
fn the_size_limit_holds_whether_or_not_a_length_is_declared() {
    let url = serve(&[("200 OK\r\nContent-Length: 5000", b""), ("200 OK", &[b'a'; 5000])]);
    let options = ReadOptions { max_bytes: 1000, ..ReadOptions::default() };
    for _ in 0..2 {
        assert!(matches!(read_url(&url, &options), Err(Error::TooLarge { limit: 1000 })));
    }
}
