//! The sources in a terminal, with the kept parts lit.

use gistr::{Document, Summary};
use gistr_api::harmless;

// No colours, so it reads on any background.
const LIT: &str = "\x1b[7m";
const DIM: &str = "\x1b[2m";
const BOLD: &str = "\x1b[1m";
const RESET: &str = "\x1b[0m";

pub fn highlight(documents: &[Document], summary: &Summary) -> String {
    let mut spans: Vec<_> = summary.spans.iter().collect();
    spans.sort_by_key(|span| (span.source, span.start));
    let mut spans = spans.into_iter().peekable();
    let mut out = String::new();
    for (index, (document, source)) in documents.iter().zip(&summary.sources).enumerate() {
        if documents.len() > 1 {
            out.extend((index > 0).then_some('\n'));
            paint(BOLD, &format!("==> {} <==\n", source.name), &mut out);
        }
        let (text, mut done) = (document.text(), 0);
        while let Some(span) = spans.next_if(|span| span.source == index) {
            paint(DIM, &text[done..span.start], &mut out);
            paint(LIT, &span.text, &mut out);
            done = span.end;
        }
        paint(DIM, &text[done..], &mut out);
        out.extend((!text.is_empty() && !out.ends_with('\n')).then_some('\n'));
    }
    out
}

/// Styles each line by itself, because a pager forgets styles at a line's end.
fn paint(style: &str, text: &str, out: &mut String) {
    for (index, line) in harmless(text).split('\n').enumerate() {
        out.extend((index > 0).then_some('\n'));
        if line.trim().is_empty() { out.push_str(line) } else { out.extend([style, line, RESET]) }
    }
}
