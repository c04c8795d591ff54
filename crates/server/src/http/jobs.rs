//! The work behind each POST route.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use gistr::{Document, Options, Request, Summarizer, Summary};
use gistr_api::options::{self, Keys, take};
use gistr_api::{Fault, Kind, html, rouge};
use gistr_corpus::Id;
use gistr_rouge::Metric;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::answer::{self, Answer, HTML, TEXT};
use super::ask::{Ask, Received};
use crate::Stock;

/// ROUGE's time grows with the product of the texts' lengths, and it cannot be stopped.
const MOST_ROUGE_BYTES: usize = 256 << 10;
const MOST_METRICS: usize = 12;
const LONGEST_NGRAM: usize = 9;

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
    options: Options,
    summarizer: Summarizer,
    documents: Vec<Document>,
    request: Request,
}

impl Job {
    fn new(stock: &Stock, ask: Ask) -> Result<Self, Fault> {
        let options = stock.options(ask.keys)?;
        let (summarizer, mut size) = (stock.summarizer(options.clone())?, 0);
        let documents = ask.sources.into_iter().map(|source| stock.read(&summarizer, source, &mut size));
        let documents = documents.collect::<Result<_, _>>()?;
        let mut request = Request::default();
        request.references = ask.references;
        Ok(Self { id: ask.id, options, summarizer, documents, request })
    }

    fn summary(&self) -> Result<Summary, gistr::Error> {
        self.summarizer.summarize_documents(&self.documents, &self.request)
    }

    /// `result`, with the request's id if it had one.
    fn answer(&self, result: impl Serialize) -> Answer {
        #[derive(Serialize)]
        struct Identified<'a, T> {
            #[serde(skip_serializing_if = "Option::is_none")]
            id: Option<&'a Id>,
            #[serde(flatten)]
            result: T,
        }
        answer::json(&Identified { id: self.id.as_ref(), result })
    }
}

pub(super) fn summarize(stock: &Stock, received: Received) -> Answer {
    let mut ask = received.into_ask()?;
    let format = take(&mut ask.keys, "format")?.unwrap_or_default();
    let job = Job::new(stock, ask)?;
    let summary = job.summary()?;
    match format {
        Format::Json => job.answer(summary),
        Format::Text if summary.text.is_empty() => Ok(answer::typed(TEXT, "")),
        Format::Text => Ok(answer::typed(TEXT, summary.text + "\n")),
        Format::Html => {
            let report = html::report(&job.summarizer, job.options, &job.documents, &job.request, &summary)?;
            Ok(answer::typed(HTML, report))
        }
    }
}

/// For the page: the summary, and the sources as the report shows them.
pub(super) fn view(stock: &Stock, received: Received) -> Answer {
    let job = Job::new(stock, received.into_ask()?)?;
    let summary = job.summary()?;
    let html = html::articles(&job.documents, &summary);
    let Summary { text, input, output, warnings, .. } = summary;
    let warnings = Vec::from_iter(warnings.iter().map(|warning| options::flags_as_keys(warning)));
    answer::json(&json!({"html": html, "text": text, "input": input, "output": output, "warnings": warnings}))
}

pub(super) fn split(stock: &Stock, received: Received) -> Answer {
    let ask = received.into_ask()?;
    refuse_unused(&ask.keys, &["unit"])?;
    let job = Job::new(stock, ask)?;
    job.answer(BTreeMap::from([("spans", job.summarizer.split(&job.documents)?)]))
}

pub(super) fn keywords(stock: &Stock, received: Received) -> Answer {
    let mut ask = received.into_ask()?;
    let count = take(&mut ask.keys, "count")?.or(take(&mut ask.keys, "n")?).map_or(10, NonZeroUsize::get);
    refuse_unused(&ask.keys, &["model", "count"])?;
    let job = Job::new(stock, ask)?;
    job.answer(BTreeMap::from([("keywords", job.summarizer.keywords(&job.documents, count)?)]))
}

/// An option that would change nothing is a mistake.
fn refuse_unused(keys: &Keys, own: &[&str]) -> Result<(), Fault> {
    let used = [own, &["query", "title", "lang", "input_format", "encoding", "pages"]].concat();
    match keys.keys().find(|key| options::name_of(key).is_none_or(|name| !used.contains(&name))) {
        Some(key) if options::name_of(key).is_some() => {
            Err(Fault::usage(format_args!("{key} has no effect on this route; leave it out")))
        }
        Some(key) => Err(options::unknown(key, used.into_iter())),
        None => Ok(()),
    }
}

pub(super) fn score(_: &Stock, received: Received) -> Answer {
    let mut keys = received.into_keys()?;
    let candidate: String = take(&mut keys, "candidate")?.ok_or_else(|| {
        Fault::usage(r#"there is no candidate; send {"candidate": "…", "references": ["…"]}"#)
    })?;
    if let Some(one) = keys.get_mut("references").filter(|one| one.is_string()) {
        *one = json!([one]);
    }
    let mut references: Vec<String> = take(&mut keys, "references")?.unwrap_or_default();
    references.extend(take(&mut keys, "reference")?);
    let scorer = rouge::scorer(keys)?;
    if references.iter().map(|reference| candidate.len() + reference.len() + 1).sum::<usize>()
        > MOST_ROUGE_BYTES
    {
        let message =
            format!("the texts are over the limit of {MOST_ROUGE_BYTES} bytes for ROUGE; use `gistr rouge`");
        return Err(Fault::new(Kind::TooLong, message).into());
    }
    let is_long = |metric: &Metric| matches!(*metric, Metric::N(n) if n > LONGEST_NGRAM);
    if scorer.metrics().len() > MOST_METRICS || scorer.metrics().iter().any(is_long) {
        let message = format!("metrics: give at most {MOST_METRICS}, and n-grams of up to {LONGEST_NGRAM}");
        return Err(Fault::usage(message).into());
    }
    answer::json(&rouge::scores(&scorer, &candidate, &references)?)
}
