//! Gives `scripts/ranker` the features to train on: `ranker_features WEIGHTS [encoder] < rows.jsonl`.
//!
//! A row has `documents`, `queries` and perhaps `title` and `format`. For each query it prints a line of JSON, and then
//! the candidates' features as little-endian floats.

use std::io::{self, BufRead, Write};

use gistr_extract::answers::{Depth, EmbeddingCache, Ranker};
use gistr_extract::{Context, Granularity, Input};
use gistr_text::{Document, Layout};

#[derive(serde::Deserialize)]
struct Row {
    documents: Vec<String>,
    queries: Vec<String>,
    title: Option<String>,
    format: Option<String>,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let ranker = Ranker::from_bytes(&std::fs::read(arguments.first().ok_or("name the weights")?)?);
    let depth = if arguments.len() > 1 { Depth::Encoder } else { Depth::WordVectors };
    let mut out = io::BufWriter::new(io::stdout().lock());
    for line in io::stdin().lock().lines() {
        let row: Row = serde_json::from_str(&line?)?;
        let layout = if row.format.as_deref() == Some("markdown") { Layout::Markdown } else { Layout::Plain };
        let documents = row.documents.into_iter().map(|text| Document::new(text, &layout, None));
        let documents = documents.collect::<Result<Vec<_>, _>>()?;
        let caches = Vec::from_iter(documents.iter().map(|_| EmbeddingCache::default()));
        let (documents, caches) = (Vec::from_iter(&documents), Vec::from_iter(&caches));
        for query in &row.queries {
            let context = Context { query: Some(query), title: row.title.as_deref(), ..Context::default() };
            let trace =
                ranker.trace(&Input::new(&documents, Granularity::Sentence, context)?, depth, &caches);
            let spans =
                Vec::from_iter(trace.spans.iter().map(|(source, span)| (source, span.start, span.end)));
            let width = trace.features.first().map_or(0, Vec::len);
            let (lexical, summary) = (trace.lexical_probs, trace.summary);
            let head =
                serde_json::json!({"spans": spans, "width": width, "lexical": lexical, "summary": summary});
            writeln!(out, "{head}")?;
            trace.features.iter().flatten().try_for_each(|value| out.write_all(&value.to_le_bytes()))?;
        }
    }
    Ok(out.flush()?)
}
