//! The work behind each POST route.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use gistr::{Document, Request, Summarizer, Summary};
use gistr_api::offsets::Offsets;
use gistr_api::options::{self, Keys, take};
use gistr_api::{ApiError, Kind, html, rouge};
use gistr_corpus::Id;
use gistr_rouge::Metric;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::request::{ParsedRequest, RawRequest};
use super::response::{self, HTML, HttpResult, TEXT};
use crate::ModelRegistry;

/// ROUGE's time grows with the product of the texts' lengths, and it cannot be stopped.
const MAX_ROUGE_BYTES: usize = 256 << 10;
const MAX_METRICS: usize = 12;
const MAX_NGRAM: usize = 9;

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Json,
    Text,
    Html,
}

/// A request whose documents are read.
struct Job {
    id: Option<Id>,
    summarizer: Summarizer,
    documents: Vec<Document>,
    request: Request,
    /// Why sources were left out, with `skip_unreadable`.
    skipped: Vec<String>,
}

impl Job {
    fn new(registry: &ModelRegistry, parsed: ParsedRequest) -> Result<Self, ApiError> {
        let (summarizer, mut size) = (registry.summarizer(registry.options(parsed.keys)?)?, 0);
        let (mut documents, mut skipped) = (Vec::new(), Vec::new());
        for source in parsed.sources {
            match registry.read(&summarizer, source, &mut size) {
                Err(error) if error.kind == Kind::Input && summarizer.options().skip_unreadable => {
                    skipped.push(format!("skipped {}", error.message.with_keys()));
                }
                read => documents.push(read?),
            }
        }
        let mut request = Request::default();
        request.references = parsed.references;
        Ok(Self { id: parsed.id, summarizer, documents, request, skipped })
    }

    fn summary(&self) -> Result<Summary, gistr::Error> {
        let mut summary = self.summarizer.summarize_documents(&self.documents, &self.request)?;
        summary.warnings.extend_from_slice(&self.skipped);
        Ok(summary)
    }

    /// Responds with `result` as JSON, and adds the request's id if it had one.
    fn respond(&self, result: impl Serialize) -> HttpResult {
        #[derive(Serialize)]
        struct Identified<'a, T> {
            #[serde(skip_serializing_if = "Option::is_none")]
            id: Option<&'a Id>,
            #[serde(flatten)]
            result: T,
        }
        response::json(&Identified { id: self.id.as_ref(), result })
    }
}

pub(super) fn summarize(registry: &ModelRegistry, raw: RawRequest) -> HttpResult {
    let mut parsed = raw.parse()?;
    let format = take(&mut parsed.keys, "format")?.unwrap_or_default();
    let offsets: Offsets = take(&mut parsed.keys, "offsets")?.unwrap_or_default();
    let job = Job::new(registry, parsed)?;
    let mut summary = job.summary()?;
    match format {
        Format::Json => {
            offsets.convert(
                &job.documents,
                summary.spans.iter_mut().map(|span| (span.source, [&mut span.start, &mut span.end])),
            );
            job.respond(summary)
        }
        Format::Text => {
            let kinds = Vec::from_iter(summary.typed_warnings().iter().map(|warning| warning.kind().name()));
            let header = (!kinds.is_empty()).then(|| [("gistr-warnings", kinds.join(", "))]);
            let text = if summary.text.is_empty() { summary.text } else { summary.text + "\n" };
            Ok(response::with_content_type(TEXT, (header, text)))
        }
        Format::Html => {
            let report = html::report(&job.summarizer, &job.documents, &job.request, &summary)?;
            Ok(response::with_content_type(HTML, report))
        }
    }
}

pub(super) fn split(registry: &ModelRegistry, raw: RawRequest) -> HttpResult {
    let mut parsed = raw.parse()?;
    let offsets: Offsets = take(&mut parsed.keys, "offsets")?.unwrap_or_default();
    reject_unused(&parsed.keys, &["unit"])?;
    let job = Job::new(registry, parsed)?;
    let mut spans = job.summarizer.split(&job.documents)?;
    offsets.convert(
        &job.documents,
        spans.iter_mut().map(|span| (span.source, [&mut span.start, &mut span.end])),
    );
    job.respond(BTreeMap::from([("spans", spans)]))
}

pub(super) fn fit_messages(registry: &ModelRegistry, raw: RawRequest) -> HttpResult {
    let mut keys = raw.into_keys()?;
    let Some(Value::Array(messages)) = keys.remove("messages") else {
        return Err(
            ApiError::usage(r#"there are no messages; send {"messages": […], "tokens": 1000}"#).into()
        );
    };
    let fitted = registry.summarizer(registry.options(keys)?)?.fit_messages(&messages)?;
    response::json(&BTreeMap::from([("messages", fitted)]))
}

pub(super) fn keywords(registry: &ModelRegistry, raw: RawRequest) -> HttpResult {
    let mut parsed = raw.parse()?;
    let count =
        take(&mut parsed.keys, "count")?.or(take(&mut parsed.keys, "n")?).map_or(10, NonZeroUsize::get);
    reject_unused(&parsed.keys, &["model", "count"])?;
    let job = Job::new(registry, parsed)?;
    job.respond(BTreeMap::from([("keywords", job.summarizer.keywords(&job.documents, count)?)]))
}

/// Rejects an option that would have no effect on this route, since it is probably a mistake.
fn reject_unused(keys: &Keys, route_options: &[&str]) -> Result<(), ApiError> {
    let used =
        [route_options, &["query", "title", "lang", "input_format", "encoding", "pages", "section"]].concat();
    match keys.keys().find(|key| options::name_of(key).is_none_or(|name| !used.contains(&name))) {
        Some(key) if options::name_of(key).is_some() => {
            Err(ApiError::usage(format_args!("{key} has no effect on this route; leave it out")))
        }
        Some(key) => Err(options::unknown(key, used.into_iter())),
        None => Ok(()),
    }
}

pub(super) fn score(_: &ModelRegistry, raw: RawRequest) -> HttpResult {
    let mut keys = raw.into_keys()?;
    let candidate: String = take(&mut keys, "candidate")?.ok_or_else(|| {
        ApiError::usage(r#"there is no candidate; send {"candidate": "…", "references": ["…"]}"#)
    })?;
    if let Some(value) = keys.get_mut("references").filter(|value| value.is_string()) {
        *value = json!([value]);
    }
    let mut references: Vec<String> = take(&mut keys, "references")?.unwrap_or_default();
    references.extend(take(&mut keys, "reference")?);
    let scorer = rouge::scorer(keys)?;
    if references.iter().map(|reference| candidate.len() + reference.len() + 1).sum::<usize>()
        > MAX_ROUGE_BYTES
    {
        let message =
            format!("the texts are over the limit of {MAX_ROUGE_BYTES} bytes for ROUGE; use `gistr rouge`");
        return Err(ApiError::new(Kind::TooLong, message).into());
    }
    let is_long = |metric: &Metric| matches!(*metric, Metric::N(n) if n > MAX_NGRAM);
    if scorer.metrics().len() > MAX_METRICS || scorer.metrics().iter().any(is_long) {
        let message = format!("metrics: give at most {MAX_METRICS}, and n-grams of up to {MAX_NGRAM}");
        return Err(ApiError::usage(message).into());
    }
    response::json(&rouge::scores(&scorer, &candidate, &references)?)
}
