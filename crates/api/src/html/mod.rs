//! Renders the sources with the kept parts highlighted, as a self-contained report or as part of the server's page.

use std::collections::BTreeMap;
use std::fmt::Write;

use gistr::{Document, Options, Request, Span, Summarizer, Summary, Unit};

use crate::escape_controls;

/// The style sheet that the report and the server's page share.
pub const STYLE: &str = include_str!("report.css");
const SCRIPT: &str = include_str!("report.js");
/// The number of shades for what is not kept.
const SHADES: usize = 6;
/// The methods whose scores are a trained extractor's weights, and are shown to scale.
const WEIGHTED_METHODS: [&str; 3] = ["nn-se", "lreg", "encoder"];

struct Mark {
    end: usize,
    /// The first slider position at which it is highlighted, counted from 1.
    step: usize,
    shade: usize,
    score: f32,
}

type Marks = BTreeMap<(usize, usize), Mark>;

/// Renders the report of `summary`, which `summarizer` made. It also ranks the text that was left out, for the slider.
pub fn report(
    summarizer: &Summarizer,
    documents: &[Document],
    request: &Request,
    summary: &Summary,
) -> Result<String, gistr::Error> {
    let options = summarizer.options().clone();
    let query = options.query.clone();
    let ranker = Summarizer::sharing(without_budget(options), std::slice::from_ref(summarizer))?;
    Ok(render_report(documents, summary, &ranker.summarize_documents(documents, request)?, query.as_deref()))
}

/// Renders only the sources, with what was kept highlighted.
pub fn highlighted_sources(documents: &[Document], summary: &Summary) -> String {
    let (marks, kept, _) = marks(summary, summary);
    render_sources(documents, summary, &marks, kept, None)
}

/// Removes the budget from `options`, so that every unit is ranked.
fn without_budget(mut options: Options) -> Options {
    options.unit = options.unit.or(options.paragraphs.map(|_| Unit::Paragraph));
    (options.sentences, options.paragraphs, options.words, options.chars, options.tokens) =
        (None, None, None, None, None);
    (options.ratio, options.tokenizer, options.min_relevance) = (Some(1.0), None, None);
    options
}

/// `ranking` is a summary without a budget, which gives the order of what `summary` left out.
fn render_report(
    documents: &[Document],
    summary: &Summary,
    ranking: &Summary,
    query: Option<&str>,
) -> String {
    let (marks, kept, steps) = marks(summary, ranking);
    let title = match &summary.sources[..] {
        [only] => escape(&only.name),
        many => format!("{} sources", many.len()),
    };
    let query = query
        .map(|query| format!("<p class=\"query\" dir=\"auto\">{}</p>", escape(query)))
        .unwrap_or_default();
    let unmatched =
        summary.typed_warnings().iter().any(|warning| warning.kind() == gistr::WarningKind::NoMatch);
    let warning =
        if unmatched { "<p><strong>Nothing in the text seems to match the query.</strong></p>" } else { "" };
    let (words, total, method) = (summary.output.words, summary.input.words, &summary.method);
    let first = kept.min(1);
    let max_score = marks.values().map(|mark| mark.score).fold(f32::MIN_POSITIVE, f32::max);
    let is_weighted = WEIGHTED_METHODS.contains(&method.as_str());
    let (class, legend) = match is_weighted {
        true => (" class=\"weighted\"", "What is kept is underlined. Stronger shading is a higher weight."),
        false => ("", "Stronger shading is nearer to being kept."),
    };
    let body = render_sources(documents, summary, &marks, kept, is_weighted.then_some(max_score));
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{title} – gistr</title>
<style>{STYLE}</style>
</head>
<body>
<header><h1 dir="auto">{title}</h1>{query}{warning}<p>gistr kept {words} of {total} words, by {method}. {legend}</p></header>
<form id="controls" hidden>
<label for="amount">Keep</label>
<input id="amount" type="range" min="{first}" max="{steps}" value="{kept}" autocomplete="off">
<output id="status" for="amount"></output>
<label class="toggle"><input id="only" type="checkbox" autocomplete="off"> Hide the rest</label>
<button type="reset">Reset</button>
</form>
<main{class}>
{body}</main>
<script>{SCRIPT}</script>
</body>
</html>
"#
    )
}

/// Highlights the steps up to `kept`. With `max_score`, each mark shows its score as a share of that.
fn render_sources(
    documents: &[Document],
    summary: &Summary,
    marks: &Marks,
    kept: usize,
    max_score: Option<f32>,
) -> String {
    let mut html = String::new();
    for (index, (document, source)) in documents.iter().zip(&summary.sources).enumerate() {
        if documents.len() > 1 {
            _ = writeln!(html, "<h2 dir=\"auto\">{}</h2>", escape(&source.name));
        }
        _ = write!(html, "<article lang=\"{}\" dir=\"auto\">", escape(&source.language));
        let (text, mut done) = (document.text(), 0);
        for (&(_, start), Mark { end, step, shade, score }) in marks.range((index, 0)..(index + 1, 0)) {
            let kept_class = if *step <= kept { " kept" } else { "" };
            let (before, inside) = (escape(&text[done..start]), escape(&text[start..*end]));
            _ = write!(html, "{before}<span class=\"s{shade}{kept_class}\" data-step=\"{step}\"");
            if let Some(max_score) = max_score {
                _ = write!(html, " style=\"--weight:{:.2}\" title=\"weight {score:.3}\"", score / max_score);
            }
            _ = write!(html, ">{inside}</span>");
            done = *end;
        }
        _ = writeln!(html, "{}</article>", escape(text[done..].trim_end()));
    }
    html
}

/// Returns the marks by source and start, the number of steps in `summary`, and the total number of steps.
fn marks(summary: &Summary, ranking: &Summary) -> (Marks, usize, usize) {
    let mut scores: Vec<f32> = ranking.spans.iter().map(|span| span.score).collect();
    scores.sort_by(f32::total_cmp);
    // Methods' scales differ, so a score is shaded by how many are lower.
    let shade =
        |span: &Span| scores.partition_point(|&score| score < span.score) * SHADES / scores.len().max(1);
    let mut marks = Marks::new();
    let mut totals = [0; 2];
    let mut step = 0;
    for (total, spans) in totals.iter_mut().zip([&summary.spans, &ranking.spans]) {
        let mut spans: Vec<&Span> = spans.iter().collect();
        spans.sort_by_key(|span| span.rank);
        for span in spans {
            // A cut unit or a speaker's name may have marked part of this span already.
            let taken = marks
                .range((span.source, span.start)..(span.source, span.end))
                .map(|(&(_, start), mark)| (start, mark.end));
            let covered = marks
                .range((span.source, 0)..(span.source, span.start))
                .next_back()
                .map_or(0, |(_, mark)| mark.end);
            let (mut free, mut from) = (Vec::new(), span.start.max(covered));
            for (start, end) in taken.chain([(span.end, span.end)]) {
                free.extend((from < start).then_some((from, start)));
                from = from.max(end);
            }
            step += usize::from(!free.is_empty());
            let shade = shade(span).min(SHADES - 1);
            marks
                .extend(free.into_iter().map(|(start, end)| {
                    ((span.source, start), Mark { end, step, shade, score: span.score })
                }));
        }
        *total = step;
    }
    (marks, totals[0], totals[1])
}

fn escape(text: &str) -> String {
    escape_controls(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
