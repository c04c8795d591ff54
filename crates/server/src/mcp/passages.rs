//! Renders a summary for an agent: passages under their files' names, each after its offsets, line and headings.

use std::fmt::Write;

use gistr::{Document, Options, Span, Summarizer, Summary, Unit, WarningKind};
use gistr_api::{ApiError, Kind};

/// A passage is labelled with its two nearest headings, or under this budget with one, since they take much room.
const SMALL_BUDGET: usize = 300;
/// An answer that takes this share of its budget is full enough.
const FULL: f64 = 0.85;
const MAX_BISECTIONS: usize = 5;

/// Returns a summary and its rendered text, in which passages, names and offsets together fit the token budget.
pub(super) fn within_budget(
    options: &Options,
    counter: &Summarizer,
    documents: &[Document],
    summarize: impl Fn(Options) -> Result<Summary, ApiError>,
) -> Result<(Summary, String), ApiError> {
    if options.gap.is_some() || options.cite {
        return Err(ApiError::usage(
            "gap and cite are for the format json; in text each passage has its place",
        ));
    }
    let headings = if options.tokens.is_some_and(|limit| limit < SMALL_BUDGET) { 1 } else { 2 };
    let attempt = |tokens| {
        let mut options = options.clone();
        // A passage's label has its headings in any case.
        (options.tokens, options.headings) = (tokens, false);
        let (is_by_word, is_each) = (options.unit == Some(Unit::Word), options.each);
        let summary = summarize(options)?;
        let (files, notes) =
            (render_files(&summary, documents, is_by_word, headings), render_notes(&summary));
        let text = (files.join("\n") + &notes).trim_end().to_owned();
        let size = match is_each && !files.is_empty() {
            true => files
                .iter()
                .try_fold(0, |most, file| counter.count_tokens(file).map(|size| size.max(most)))?,
            false => counter.count_tokens(&text)?,
        };
        Ok::<_, ApiError>((size, summary, text))
    };
    let Some(limit) = options.tokens else { return attempt(None).map(|(_, summary, text)| (summary, text)) };
    // The cost of the labels depends on the selection, so the budget for the text is found by trial.
    let (mut text_budget, mut too_large) = (limit, limit);
    while text_budget > 0 {
        let (mut size, mut summary, mut text) = match attempt(Some(text_budget)) {
            Err(error) if error.kind == Kind::Budget && text_budget < limit => break,
            attempted => attempted?,
        };
        if size > limit {
            let used = summary.output.tokens.unwrap_or(text_budget).min(text_budget);
            too_large = text_budget;
            text_budget = (used as f64 * limit as f64 / size as f64 * 0.99) as usize;
            continue;
        }
        // That step can go too far and lose the best passage. Bisection takes it back.
        for _ in 0..MAX_BISECTIONS {
            let is_lacking =
                summary.typed_warnings().iter().any(|one| one.kind() == WarningKind::AnswerLeftOut);
            let middle = text_budget.midpoint(too_large);
            if middle == text_budget || !is_lacking && size as f64 >= FULL * limit as f64 {
                break;
            }
            match attempt(Some(middle))? {
                fitting if fitting.0 <= limit => ((size, summary, text), text_budget) = (fitting, middle),
                _ => too_large = middle,
            }
        }
        return Ok((summary, text));
    }
    Err(ApiError::new(
        Kind::Budget,
        format_args!(
            "{limit} tokens cannot hold a passage, or all that is to be kept, with the files' names; give more"
        ),
    ))
}

/// Returns the passages of each file that has any.
fn render_files(summary: &Summary, documents: &[Document], is_by_word: bool, headings: usize) -> Vec<String> {
    let between =
        |a: &Span, b: &Span| documents[a.source].text().get(a.end..b.start).filter(|_| a.source == b.source);
    // In JSON, commas lie between spans too.
    let is_blank = |gap: &str| matches!(gap.trim(), "" | ",");
    // Single words would cost less than their labels, so those of one line are a passage.
    let is_one_passage = |a: &Span, b: &Span| {
        between(a, b).is_some_and(|gap| is_blank(gap) || is_by_word && !gap.contains('\n'))
    };
    let render_file = |spans: &[Span]| {
        let name = summary.sources[spans[0].source].name.replace(char::is_control, " ");
        let (mut text, mut section) = (format!("# {name}\n"), &[][..]);
        for spans in spans.chunk_by(is_one_passage) {
            let (first, last) = (&spans[0], &spans[spans.len() - 1]);
            let own = &first.section[first.section.len().saturating_sub(headings)..];
            let is_new = std::mem::replace(&mut section, own) != own && !own.is_empty();
            let heading = if is_new {
                format!(" § {}", own.join(" > ").replace(['[', ']'], ""))
            } else {
                String::new()
            };
            let place = first
                .page
                .map(|page| format!(" p. {page}"))
                .or(first.line.map(|line| format!(" line {line}")));
            // A label on the same line would shift the indentation of code.
            let is_laid_out =
                matches!(&*summary.sources[first.source].format, "code" | "diff" | "json" | "csv");
            let (place, space) = (place.unwrap_or_default(), if is_laid_out { '\n' } else { ' ' });
            _ = write!(text, "[{}-{}{place}{heading}]{space}{}", first.start, last.end, first.text);
            for pair in spans.windows(2) {
                let gap = between(&pair[0], &pair[1]).filter(|gap| is_blank(gap));
                text.extend([gap.unwrap_or(" "), &pair[1].text]);
            }
            text.push('\n');
        }
        text
    };
    summary.spans.chunk_by(|a, b| a.source == b.source).map(render_file).collect()
}

fn render_notes(summary: &Summary) -> String {
    let mut text = String::new();
    if summary.input.words == 0 {
        text.push_str("(there is no text)\n");
    }
    // A folder can have a warning for each file.
    for warning in summary.typed_warnings().into_iter().rev().take(3).rev() {
        _ = writeln!(text, "({})", warning.into_message().with_keys());
    }
    text
}
