//! Joins the summaries that [`Options::each`](crate::Options::each) asks for into one result.

use gistr_message::message;

use crate::{Counts, Summary, Warning, WarningKind};

/// `parts` has a summary of each source, and at least one.
pub(crate) fn join(parts: Vec<Summary>) -> Summary {
    let label = |part: &Summary| part.sources[0].name.replace(char::is_control, " ");
    let labelled = |part: &Summary| format!("==> {} <==\n{}", label(part), part.text).trim_end().to_owned();
    let total = |counts: fn(&Summary) -> Counts| parts.iter().map(counts).reduce(add).unwrap_or_default();
    let mut all = Summary {
        text: Vec::from_iter(parts.iter().map(labelled)).join("\n\n"),
        spans: Vec::new(),
        sources: Vec::new(),
        input: total(|part| part.input),
        output: total(|part| part.output),
        method: parts[0].method.clone(),
        relevance: parts.iter().filter_map(|part| part.relevance).reduce(f32::max),
        warnings: Vec::new(),
        typed_warnings: Default::default(),
    };
    let is_shared = |warning: &Warning| parts.iter().all(|part| part.warnings.contains(&warning.to_string()));
    let shared = Vec::from_iter(parts[0].typed_warnings().into_iter().filter(is_shared));
    shared.iter().for_each(|warning| all.warn(warning.clone()));
    for part in parts {
        for warning in part.typed_warnings().into_iter().filter(|warning| !shared.contains(warning)) {
            match warning.kind() {
                // A pattern need not match in every source.
                WarningKind::UnmatchedKeep => {}
                // These name their source already.
                WarningKind::Reading => all.warn(warning),
                kind => all.warn(Warning::new(kind, message!((label(&part)) ": " (warning.into_message())))),
            }
        }
        let before = all.spans.len();
        all.spans.extend(part.spans.into_iter().map(|span| crate::Span { rank: before + span.rank, ..span }));
        all.sources.extend(part.sources);
    }
    all
}

fn add(a: Counts, b: Counts) -> Counts {
    Counts {
        sentences: a.sentences + b.sentences,
        words: a.words + b.words,
        chars: a.chars + b.chars,
        tokens: a.tokens.zip(b.tokens).map(|(a, b)| a.saturating_add(b)),
    }
}
