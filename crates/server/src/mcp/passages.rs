//! Renders a summary for an agent: passages under their files' names, each after its offsets.

use std::fmt::Write;

use gistr::{Document, Options, Span, Summarizer, Summary, Unit};
use gistr_api::{ApiError, Kind};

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
    let attempt = |tokens| {
        let mut options = options.clone();
        options.tokens = tokens;
        let is_by_word = options.unit == Some(Unit::Word);
        let summary = summarize(options)?;
        let text = render(&summary, documents, is_by_word);
        Ok::<_, ApiError>((counter.count_tokens(&text)?, summary, text))
    };
    let Some(limit) = options.tokens else { return attempt(None).map(|(_, summary, text)| (summary, text)) };
    // The cost of the labels depends on the selection, so the budget for the text is found by trial.
    let mut text_budget = limit;
    while text_budget > 0 {
        let (size, summary, text) = match attempt(Some(text_budget)) {
            Err(error) if error.kind == Kind::Budget && text_budget < limit => break,
            attempted => attempted?,
        };
        if size <= limit {
            return Ok((summary, text));
        }
        let used = summary.output.tokens.unwrap_or(text_budget).min(text_budget);
        text_budget = (used as f64 * limit as f64 / size as f64 * 0.99) as usize;
    }
    Err(ApiError::new(
        Kind::Budget,
        format_args!(
            "{limit} tokens cannot hold a passage, or all that is to be kept, with the files' names; give more"
        ),
    ))
}

fn render(summary: &Summary, documents: &[Document], is_by_word: bool) -> String {
    let between =
        |a: &Span, b: &Span| documents[a.source].text().get(a.end..b.start).filter(|_| a.source == b.source);
    // Single words would cost less than their labels, so those of one line are a passage.
    let is_one_passage = |a: &Span, b: &Span| {
        between(a, b).is_some_and(|gap| gap.trim().is_empty() || is_by_word && !gap.contains('\n'))
    };
    let (mut text, mut source) = (String::new(), None);
    for spans in summary.spans.chunk_by(is_one_passage) {
        let (first, last) = (&spans[0], &spans[spans.len() - 1]);
        if source.replace(first.source) != Some(first.source) {
            let name = summary.sources[first.source].name.replace(char::is_control, " ");
            _ = writeln!(text, "{}# {name}", if text.is_empty() { "" } else { "\n" });
        }
        let page = first.page.map(|page| format!(" p. {page}")).unwrap_or_default();
        _ = write!(text, "[{}-{}{page}] {}", first.start, last.end, first.text);
        for pair in spans.windows(2) {
            let gap = between(&pair[0], &pair[1]).filter(|gap| gap.trim().is_empty());
            text.extend([gap.unwrap_or(" "), &pair[1].text]);
        }
        text.push('\n');
    }
    if summary.input.words == 0 {
        text.push_str("(there is no text)\n");
    }
    // A folder can have a warning for each file.
    for warning in summary.typed_warnings().into_iter().rev().take(3).rev() {
        _ = writeln!(text, "({})", warning.into_message().with_keys());
    }
    text.trim_end().to_owned()
}
