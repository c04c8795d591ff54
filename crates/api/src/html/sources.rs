//! The pane with the sources, in which what is kept is highlighted.

use std::fmt::Write;
use std::ops::Range;

use super::marks::Mark;
use super::{View, anchor, escape, indent_before, is_fixed_width};

/// A browser's time to lay out a block grows faster than its length, so a longer one is cut between two sentences.
const MAX_BLOCK_BYTES: usize = 3000;

/// With `max_score`, each mark shows its score as a share of that.
pub(super) fn render(view: &View<'_>, max_score: Option<f32>) -> String {
    let mut html = String::from("<section id=\"sources\" aria-label=\"Sources\">\n");
    for (index, source) in view.summary.sources.iter().enumerate() {
        if view.documents.len() > 1 {
            _ = writeln!(html, "<h2 dir=\"auto\">{}</h2>", escape(&source.name));
        }
        let class = if view.is_structured(index) { " class=\"structured\"" } else { "" };
        _ = write!(html, "<article lang=\"{}\" dir=\"auto\"{class}>", escape(&source.language));
        write_source(view, index, max_score, &mut html);
        html += "</article>\n";
    }
    html + "</section>\n"
}

/// The marks of a source. Without a slider, the words of one sentence that follow each other are one mark.
fn runs<'a>(view: &'a View<'_>, source: usize) -> Vec<(Range<usize>, &'a Mark<'a>)> {
    let (text, mut runs) = (view.documents[source].text(), Vec::<(Range<usize>, _)>::new());
    for (start, mark) in view.marks.of(source) {
        let continues = |last: &Range<usize>| {
            !view.has_slider
                && text[last.end..start].trim().is_empty()
                && view.sentence_at(source, last.start) == view.sentence_at(source, start)
        };
        match runs.last_mut() {
            Some((last, _)) if continues(last) => last.end = mark.end,
            _ => runs.push((start..mark.end, mark)),
        }
    }
    runs
}

/// Where each block starts, and its class. A block starts at a line, or in a very long line at a sentence.
fn blocks(view: &View<'_>, source: usize) -> Vec<(usize, &'static str)> {
    let (text, mut blocks, mut last_end) = (view.documents[source].text(), vec![(0, "prose")], 0);
    for sentence in view.sentences_of(source) {
        let class = match &*sentence.kind {
            // A clause's title may have its text on the same line.
            "heading" if text[sentence.end..].trim_start_matches([' ', '\t', '\r']).starts_with('\n') => {
                "heading"
            }
            kind if is_fixed_width(kind) => "code",
            _ => "prose",
        };
        let between = text.get(last_end..sentence.start).unwrap_or_default();
        let line_start = between.rfind('\n').map(|at| last_end + at + 1);
        let (start, current) = blocks[blocks.len() - 1];
        let length = sentence.start - start;
        if last_end == 0 {
            blocks[0].1 = class;
        } else if let Some(at) = line_start.filter(|_| class != current || length > MAX_BLOCK_BYTES / 2) {
            blocks.push((at, class));
        } else if length > MAX_BLOCK_BYTES {
            blocks.push((sentence.start, class));
        }
        last_end = sentence.end;
    }
    blocks
}

fn write_source(view: &View<'_>, source: usize, max_score: Option<f32>, html: &mut String) {
    let text = view.documents[source].text();
    let (mut runs, blocks, mut done) = (runs(view, source).into_iter().peekable(), blocks(view, source), 0);
    let ends = blocks.iter().skip(1).map(|&(start, _)| start).chain([text.trim_end().len()]);
    for (&(_, class), end) in blocks.iter().zip(ends) {
        // A mark may run on past its block, as a whole paragraph does.
        if end <= done {
            continue;
        }
        _ = write!(html, "<div class=\"{class}\">");
        while let Some((range, Mark { step, shade, span, .. })) = runs.next_if(|(range, _)| range.start < end)
        {
            write_rest(view, source, done..range.start, html);
            let kept = if *step <= view.marks.kept { " kept" } else { "" };
            _ = write!(
                html,
                "<span id=\"{}\" class=\"s{shade}{kept}\" data-step=\"{step}\"",
                anchor(source, range.start)
            );
            // A node of JSON starts after its indentation.
            let indent = indent_before(text, range.start);
            if view.is_structured(source)
                && !indent.is_empty()
                && text[..range.start - indent.len()].ends_with('\n')
            {
                _ = write!(html, " data-indent=\"{indent}\"");
            }
            if let Some(max_score) = max_score {
                _ = write!(
                    html,
                    " style=\"--weight:{:.2}\" title=\"weight {:.3}\"",
                    span.score / max_score,
                    span.score
                );
            }
            done = range.end;
            _ = write!(html, ">{}</span>", unwrapped(view, source, range));
        }
        write_rest(view, source, done..end.max(done), html);
        done = done.max(end);
        *html += "</div>";
    }
}

/// Writes text that is never kept. The white space around it stays when it is hidden, and so keeps the marks apart.
fn write_rest(view: &View<'_>, source: usize, range: Range<usize>, html: &mut String) {
    let text = view.documents[source].text();
    let start = range.end - text[range.clone()].trim_start().len();
    let end = start + text[start..range.end].trim_end().len();
    *html += &escape(&text[range.start..start]);
    if start < end {
        let (words, after) = (unwrapped(view, source, start..end), escape(&text[end..range.end]));
        let class = if words == "," { "rest comma" } else { "rest" };
        _ = write!(html, "<span class=\"{class}\">{words}</span>{after}");
    }
}

/// Escapes a range. A line break inside a sentence is marked to show as a space, since the pane has its own width.
fn unwrapped(view: &View<'_>, source: usize, range: Range<usize>) -> String {
    let (mut html, mut end) = (String::new(), range.start);
    for line in view.documents[source].text()[range].split_inclusive('\n') {
        end += line.len();
        let sentence = view.sentences_of(source).get(view.sentence_at(source, end - 1));
        let is_wrap =
            sentence.is_some_and(|one| (one.start + 1..one.end).contains(&end) && !is_fixed_width(&one.kind));
        let (words, space) =
            line.split_at(if is_wrap && line.ends_with('\n') { line.trim_end().len() } else { line.len() });
        html += &escape(words);
        if !space.is_empty() {
            _ = write!(html, "<span class=\"wrap\">{}</span>", escape(space));
        }
    }
    html
}
