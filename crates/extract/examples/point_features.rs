//! Gives `scripts/points` the features to train on: `point_features < rows.jsonl`.
//!
//! A row has `documents` and perhaps `title` and `format`. For each it prints a line of JSON, and then the sentences'
//! features as little-endian floats.

use std::io::{self, BufRead, Write};

use gistr_extract::{Context, Granularity, Input, points};
use gistr_text::{Document, Layout};

#[derive(serde::Deserialize)]
struct Row {
    documents: Vec<String>,
    title: Option<String>,
    format: Option<String>,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    for line in io::stdin().lock().lines() {
        let row: Row = serde_json::from_str(&line?)?;
        let layout = if row.format.as_deref() == Some("markdown") { Layout::Markdown } else { Layout::Plain };
        let documents = row.documents.into_iter().map(|text| Document::new(text, &layout, None));
        let documents = documents.collect::<Result<Vec<_>, _>>()?;
        let (documents, context) =
            (Vec::from_iter(&documents), Context { title: row.title.as_deref(), ..Context::default() });
        let examples = points::examples(&Input::new(&documents, Granularity::Sentence, context)?);
        let spans = Vec::from_iter(examples.iter().map(|(source, span, _)| (source, span.start, span.end)));
        let width = examples.first().map_or(0, |(.., features)| features.len());
        writeln!(out, "{}", serde_json::json!({"spans": spans, "width": width}))?;
        examples
            .iter()
            .flat_map(|(.., features)| features)
            .try_for_each(|value| out.write_all(&value.to_le_bytes()))?;
    }
    Ok(out.flush()?)
}
