//! Shows the sources in a terminal, with the kept parts highlighted.

use gistr::{Document, Summary};
use gistr_api::escape_controls;

// No colours, so it reads on any background.
const HIGHLIGHTED: &str = "\x1b[7m";
const DIM: &str = "\x1b[2m";
const BOLD: &str = "\x1b[1m";
const RESET: &str = "\x1b[0m";

/// Returns the text of `documents` with ANSI styles that mark the spans of `summary`.
pub fn highlight(documents: &[Document], summary: &Summary) -> String {
    let mut spans: Vec<_> = summary.spans.iter().collect();
    spans.sort_by_key(|span| (span.source, span.start));
    let mut spans = spans.into_iter().peekable();
    let mut out = String::new();
    for (index, (document, source)) in documents.iter().zip(&summary.sources).enumerate() {
        if documents.len() > 1 {
            out.extend((index > 0).then_some('\n'));
            push_styled(BOLD, &format!("==> {} <==\n", source.name), &mut out);
        }
        let (text, mut done) = (document.text(), 0);
        while let Some(span) = spans.next_if(|span| span.source == index) {
            push_left_out(&text[done..span.start], &mut out);
            push_styled(HIGHLIGHTED, &span.text, &mut out);
            done = span.end;
        }
        push_left_out(&text[done..], &mut out);
        out.extend((!text.is_empty() && !out.ends_with('\n')).then_some('\n'));
    }
    out
}

/// Dims `text`. A long one is folded to its two ends, or the summary would be lost in pages of it.
fn push_left_out(text: &str, out: &mut String) {
    const MAX_BYTES: usize = 1200;
    const END_BYTES: usize = 200;
    if text.len() <= MAX_BYTES {
        return push_styled(DIM, text, out);
    }
    let (head, tail) = (
        &text[..text.floor_char_boundary(END_BYTES)],
        &text[text.ceil_char_boundary(text.len() - END_BYTES)..],
    );
    let head = head.rsplit_once(char::is_whitespace).map_or(head, |(words, _)| words);
    let tail = tail.split_once(char::is_whitespace).map_or(tail, |(_, words)| words);
    let count = text[head.len()..text.len() - tail.len()].chars().count();
    push_styled(
        DIM,
        &format!("{}\n[… {count} characters left out …]\n{}", head.trim_end(), tail.trim_start()),
        out,
    );
}

/// Styles each line by itself, because a pager forgets styles at a line's end.
fn push_styled(style: &str, text: &str, out: &mut String) {
    for (index, line) in escape_controls(text).split('\n').enumerate() {
        out.extend((index > 0).then_some('\n'));
        if line.trim().is_empty() { out.push_str(line) } else { out.extend([style, line, RESET]) }
    }
}
