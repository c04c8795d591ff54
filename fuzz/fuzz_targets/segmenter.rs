//! Any text is cut into sentences and word groups that are in order and lose nothing.

#![no_main]

use gistr_text::{Document, Layout, Span, WordGroups, scan_terms, word_groups};
use libfuzzer_sys::fuzz_target;

fn without_space(text: &str) -> String {
    text.split_whitespace().collect()
}

fn joined(document: &Document, spans: impl Iterator<Item = Span>) -> String {
    let mut done = 0;
    let texts = spans.map(|span| {
        assert!(done <= span.start && span.start < span.end);
        done = span.end;
        without_space(document.slice(span))
    });
    texts.collect()
}

fuzz_target!(|text: &str| {
    let language =
        [None, Some("de"), Some("el"), Some("ja")][text.len() % 4].map(|code| code.parse().unwrap());
    for layout in [Layout::Plain, Layout::Markdown] {
        let document = Document::new(text.to_owned(), &layout, language).unwrap();
        let sentences = || document.sentences().iter().map(|sentence| sentence.span);
        assert_eq!(joined(&document, sentences()), without_space(text.trim_start_matches('\u{FEFF}')));
        for sentence in sentences() {
            let WordGroups { groups, links } = word_groups(&document, sentence);
            assert_eq!(
                joined(&document, groups.iter().map(|group| group.span)),
                without_space(document.slice(sentence))
            );
            assert!(links.iter().all(|&(from, to)| (from.max(to) as usize) < groups.len()));
            scan_terms(document.slice(sentence), document.language(), |term| {
                assert!(!document.slice(sentence)[term.range].is_empty())
            });
        }
    }
});
