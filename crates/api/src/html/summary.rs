//! The pane with the summary: the best answer, and then each line under its source and its headings.
//!
//! With a slider it has the lines of every step. An element's `data-from` is the first step that shows it.

use std::fmt::Write;
use std::ops::Range;

use gistr::{Span, WarningKind};

use super::{View, anchor, escape, indent_before, is_fixed_width};

/// How far from the best answer the lines that it depends on are looked for.
const MAX_CONTEXT_LINES: usize = 4;
/// Under this relevance, the best answer is marked as doubtful.
const DOUBTFUL: f32 = 0.1;

/// The marks of one sentence.
struct Line<'a> {
    source: usize,
    /// Each has its step.
    parts: Vec<(Range<usize>, usize)>,
    span: &'a Span,
    kind: &'a str,
}

impl Line<'_> {
    fn step(&self) -> usize {
        self.parts.iter().map(|&(_, step)| step).min().unwrap_or_default()
    }

    fn section(&self) -> &[String] {
        &self.span.section
    }
}

pub(super) fn render(view: &View<'_>) -> String {
    let lines = lines(view);
    let mut html = format!(
        "<section id=\"summary\" aria-label=\"Summary\" data-text=\"{}\">\n",
        escape(&view.summary.text)
    );
    write_answer(view, &lines, &mut html);
    for of_source in lines.chunk_by(|a, b| a.source == b.source) {
        let name = &view.summary.sources[of_source[0].source].name;
        if view.documents.len() > 1 {
            _ = writeln!(
                html,
                "<p class=\"name\" dir=\"auto\"{}>{}</p>",
                shown_from(view, first_step(of_source)),
                escape(name)
            );
        }
        // A heading that is kept is shown as a heading over its lines, if it has any.
        let is_repeated = |line: &Line<'_>, next: &Line<'_>| {
            let words = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
            line.kind == "heading"
                && next.step() <= view.marks.kept.max(line.step())
                && next.section().last().is_some_and(|title| words(title) == words(&line.span.text))
        };
        // Each line that is shown, and the kept heading that it follows.
        let mut shown = Vec::<(&Line<'_>, Option<&Line<'_>>)>::new();
        for line in of_source {
            let heading = shown.pop_if(|(last, _)| is_repeated(last, line));
            shown.push((line, heading.map(|(heading, _)| heading)));
        }
        for of_section in shown.chunk_by(|a, b| a.0.section() == b.0.section()) {
            let (first, heading) = of_section[0];
            if let section @ [_, ..] = first.section() {
                // The two nearest place a line, and the outermost is mostly the document's title.
                let titles = escape(&section[section.len().saturating_sub(2)..].join(" › "));
                let step = first_step(of_section.iter().map(|(line, _)| *line).chain(heading));
                // A heading that is kept is copied with the lines.
                let kept = heading.filter(|heading| heading.step() == step || !view.has_slider);
                let kept = kept.map(|heading| format!(" data-text=\"{}\"", escape(&heading.span.text)));
                _ = writeln!(
                    html,
                    "<h3 dir=\"auto\"{}{}>{titles}</h3>",
                    shown_from(view, step),
                    kept.unwrap_or_default()
                );
            }
            of_section.iter().for_each(|(line, _)| write_line(view, line, false, &mut html));
        }
    }
    html + "</section>\n"
}

fn lines<'a>(view: &'a View<'_>) -> Vec<Line<'a>> {
    let mut lines: Vec<Line<'_>> = Vec::new();
    for source in 0..view.documents.len() {
        let mut last_sentence = None;
        for (start, mark) in view.marks.of(source) {
            let (sentence, part) = (view.sentence_at(source, start), (start..mark.end, mark.step));
            let kind = view.sentences_of(source).get(sentence).map_or("prose", |sentence| &sentence.kind);
            match lines.last_mut() {
                Some(line) if last_sentence == Some(sentence) && !is_speaker(view, line) => {
                    line.parts.push(part)
                }
                _ => lines.push(Line { source, parts: vec![part], span: mark.span, kind }),
            }
            last_sentence = Some(sentence);
        }
    }
    lines
}

/// Whether it is only a speaker's name, which may be kept for a later sentence of the turn.
fn is_speaker(view: &View<'_>, line: &Line<'_>) -> bool {
    let text = view.documents[line.source].text();
    line.kind == "turn" && matches!(&line.parts[..], [(only, _)] if text[only.clone()].ends_with(':'))
}

fn first_step<'a>(lines: impl IntoIterator<Item = &'a Line<'a>>) -> usize {
    lines.into_iter().map(Line::step).min().unwrap_or_default()
}

fn shown_from(view: &View<'_>, step: usize) -> String {
    match (view.has_slider, step <= view.marks.kept) {
        (false, _) => String::new(),
        (true, true) => format!(" data-from=\"{step}\""),
        (true, false) => format!(" data-from=\"{step}\" hidden"),
    }
}

fn write_answer(view: &View<'_>, lines: &[Line<'_>], html: &mut String) {
    let warnings = view.summary.typed_warnings();
    let has = |kind| warnings.iter().any(|warning| warning.kind() == kind);
    let kept = lines.iter().filter(|line| line.step() <= view.marks.kept);
    // Of equals, `max_by` gives the last.
    let scored = kept.rev().filter_map(|line| Some((line, line.span.relevance?)));
    let best = scored.max_by(|a, b| a.1.total_cmp(&b.1).then(a.0.span.score.total_cmp(&b.0.span.score)));
    if view.summary.relevance.is_some() && has(WarningKind::NoMatch) {
        let rest = if view.marks.kept > 0 { ", but these come closest" } else { "" };
        _ = writeln!(
            html,
            "<p id=\"answer\" class=\"none\"><strong>Nothing matches.</strong> No line seems to match the question{rest}.</p>"
        );
    } else if let Some((best, relevance)) = best {
        let label = match has(WarningKind::AnswerLeftOut) {
            true => "Best answer that fits. A larger budget may have a better one.",
            false if relevance < DOUBTFUL => "Best answer, though no line clearly answers the question",
            false => "Best answer",
        };
        _ = writeln!(html, "<div id=\"answer\"><p class=\"label\">{label}</p>");
        // What a line depends on was picked with it, and has its score.
        let (at, is_with) = (
            lines.iter().position(|line| std::ptr::eq(line, best)).unwrap_or_default(),
            |line: &&Line<'_>| {
                line.step() <= view.marks.kept
                    && line.source == best.source
                    && line.span.score == best.span.score
            },
        );
        let around = lines[at.saturating_sub(MAX_CONTEXT_LINES)..].iter().take(2 * MAX_CONTEXT_LINES + 1);
        let is_csv = view.summary.sources[best.source].format == "csv";
        let header = lines.iter().find(|line| {
            is_csv && line.source == best.source && line.parts[0].0.start < best.parts[0].0.start
        });
        let around =
            around.filter(is_with).filter(|line| header.is_none_or(|header| !std::ptr::eq(header, *line)));
        header.into_iter().chain(around).for_each(|line| write_line(view, line, true, html));
        *html += "</div>\n";
    }
}

fn write_line(view: &View<'_>, line: &Line<'_>, is_answer: bool, html: &mut String) {
    let (text, start) = (view.documents[line.source].text(), line.parts[0].0.start);
    let (name, place) = (&view.summary.sources[line.source].name, place(view, line));
    let citation = escape(&Vec::from_iter([&**name].into_iter().chain(place.as_deref())).join(", "));
    let is_code = is_fixed_width(line.kind);
    let class = match is_code {
        true if view.is_structured(line.source) => "line code node",
        true => "line code",
        false if is_speaker(view, line) => "line speaker",
        false => "line",
    };
    let shown = if is_answer { String::new() } else { shown_from(view, line.step()) };
    _ = write!(
        html,
        "<a class=\"{class}\" href=\"#{}\" dir=\"auto\" data-cite=\"{citation}\"{shown}><span>",
        anchor(line.source, start)
    );
    *html += if is_code { indent_before(text, start) } else { "" };
    let mut done = start;
    for (range, step) in line.parts.iter().filter(|(_, step)| !is_answer || *step <= view.marks.kept) {
        // Chinese and Japanese have no space between words.
        let space = if text[done..range.start].contains(char::is_whitespace) { " " } else { "" };
        let words = escape(&text[range.clone()]);
        _ = match view.has_slider && !is_answer && line.parts.len() > 1 {
            true => write!(html, "{space}<span{}>{words}</span>", shown_from(view, *step)),
            false => write!(html, "{space}{words}"),
        };
        done = range.end;
    }
    // JSON's commas lie between its nodes.
    html.extend((view.is_structured(line.source) && text[done..].starts_with(',')).then_some(','));
    let label = if is_answer { Some(citation) } else { place }.filter(|_| !is_speaker(view, line));
    _ = writeln!(
        html,
        "</span>{}</a>",
        label.map(|label| format!(" <small>{label}</small>")).unwrap_or_default()
    );
    // The style sheet marks a node that has a hidden one after it. With a slider, those that are left out are hidden.
    let has_gap = || {
        view.marks
            .next_start(line.source, done)
            .is_none_or(|next| text[done..next].contains(char::is_alphanumeric))
    };
    if view.is_structured(line.source)
        && !view.has_slider
        && !is_answer
        && has_gap()
        && !text[done..].trim().is_empty()
    {
        *html += "<span hidden></span>\n";
    }
}

/// A line's page, time, or in a log, code or data its line.
fn place(view: &View<'_>, line: &Line<'_>) -> Option<String> {
    let time = line.span.time.map(|time| match time as u64 {
        seconds @ ..3600 => format!("{}:{:02}", seconds / 60, seconds % 60),
        seconds => format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
    });
    let number = line
        .span
        .line
        .filter(|_| {
            view.is_structured(line.source) && view.documents[line.source].text().lines().nth(1).is_some()
        })
        .map(|number| format!("line {number}"));
    line.span.page.map(|page| format!("p. {page}")).or(time).or(number)
}
