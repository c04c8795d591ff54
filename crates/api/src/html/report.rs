//! The stand-alone report, whose slider moves through the ranking without a server.

use gistr::{Document, Options, Request, Summarizer, Summary, Unit};
use gistr_text::count_words;

use super::{MODULES, STYLE, View, escape, sources, summary};

/// The methods whose scores are a trained extractor's weights, and are shown to scale.
const WEIGHTED_METHODS: [&str; 3] = ["nn-se", "lreg", "encoder"];

/// Renders the report of `summary`, which `summarizer` made. It also ranks the text that was left out, for the slider.
pub fn report(
    summarizer: &Summarizer,
    documents: &[Document],
    request: &Request,
    summary: &Summary,
) -> Result<String, gistr::Error> {
    let ranker =
        Summarizer::sharing(without_budget(summarizer.options().clone()), std::slice::from_ref(summarizer))?;
    let ranking = ranker.summarize_documents(documents, request)?;
    Ok(render(
        &View::new(documents, summary, Some(&ranking))?,
        &ranking,
        summarizer.options().query.as_deref(),
    ))
}

/// Removes the budget from `options`, so that every unit is ranked.
fn without_budget(mut options: Options) -> Options {
    options.unit = options.unit.or(options.paragraphs.map(|_| Unit::Paragraph));
    (options.sentences, options.paragraphs, options.words, options.chars, options.tokens) =
        (None, None, None, None, None);
    (options.ratio, options.tokenizer, options.min_relevance) = (Some(1.0), None, None);
    options
}

/// The number of words that are kept at each position of the slider, from 0.
fn words_by_step(view: &View<'_>) -> Vec<usize> {
    let mut words = vec![0; view.marks.steps + 1];
    for (source, document) in view.documents.iter().enumerate() {
        view.marks
            .of(source)
            .for_each(|(start, mark)| words[mark.step] += count_words(&document.text()[start..mark.end]));
    }
    (1..words.len()).for_each(|step| words[step] += words[step - 1]);
    words
}

/// The shared modules and the report's own, as one.
fn script() -> String {
    let modules = MODULES.iter().map(|(_, code)| *code).chain([include_str!("web/report.js")]);
    modules.flat_map(|code| code.split_inclusive('\n')).filter(|line| !line.starts_with("import ")).collect()
}

fn render(view: &View<'_>, ranking: &Summary, query: Option<&str>) -> String {
    let title = match &view.summary.sources[..] {
        [only] => escape(&only.name),
        many => format!("{} sources", many.len()),
    };
    let query = query
        .map(|query| format!("<p class=\"query\" dir=\"auto\">{}</p>", escape(query)))
        .unwrap_or_default();
    let (kept, steps, first) = (view.marks.kept, view.marks.steps, view.marks.kept.min(1));
    let (words, total, method) = (words_by_step(view), view.summary.input.words, &view.summary.method);
    let (count, words) = (words[kept], Vec::from_iter(words.iter().map(usize::to_string)).join(" "));
    let scores = view.summary.spans.iter().chain(&ranking.spans).map(|span| span.score);
    let max_score =
        WEIGHTED_METHODS.contains(&method.as_str()).then(|| scores.fold(f32::MIN_POSITIVE, f32::max));
    let (class, legend) = match max_score {
        Some(_) => {
            (" class=\"weighted\"", "What is kept is underlined. Stronger shading is a higher weight.")
        }
        None => ("", "Stronger shading is nearer to being kept."),
    };
    let (summary, sources, script) = (summary::render(view), sources::render(view, max_score), script());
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
<header><h1 dir="auto">{title}</h1>{query}<p id="count">gistr kept {count} of {total} words, by {method}. {legend}</p></header>
<form id="controls" hidden>
<label for="amount">Keep</label>
<input id="amount" type="range" min="{first}" max="{steps}" value="{kept}" autocomplete="off" data-words="{words}" data-total="{total}">
<output id="status" for="amount"></output>
<label><input id="only" type="checkbox" autocomplete="off"> Hide the rest</label>
<button type="reset">Reset</button>
<label><input id="cite" type="checkbox" autocomplete="off"> Copy with citations</label>
<button id="copy" type="button">Copy</button>
</form>
<main id="view"{class}>
{summary}{sources}</main>
<script type="module">{script}</script>
</body>
</html>
"#
    )
}
