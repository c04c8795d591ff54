//! The web page: its files, and the route that renders what it shows.

use gistr::{Request, WarningKind};
use gistr_api::{ApiError, Kind, html};
use gistr_message::Message;
use serde_json::json;

use super::request::RawRequest;
use super::response::{self, HttpResult};
use crate::ModelRegistry;

pub(super) const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'";
pub(super) const INDEX: &str = include_str!("../page/index.html");

macro_rules! modules {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../page/", $name)))),*] };
}

/// Each file under `/page/`: its name, its content type and its text.
pub(super) fn files() -> impl Iterator<Item = (&'static str, &'static str, String)> {
    let own =
        modules!("budget.js", "drop.js", "files.js", "methods.js", "remember.js", "script.js", "server.js");
    let scripts = own.into_iter().chain(html::MODULES);
    let style = ("style.css", "text/css", [html::STYLE, include_str!("../page/style.css")].concat());
    scripts.map(|(name, code)| (name, "text/javascript; charset=utf-8", code.to_owned())).chain([style])
}

/// Returns the two panes, the counts, notes for the reader, and the indices of the files that could not be read.
pub(super) fn view(registry: &ModelRegistry, raw: RawRequest) -> HttpResult {
    let parsed = raw.parse()?;
    let in_plain_words = |error: ApiError| ApiError::new(error.kind, plain(&error.message));
    let mut options = registry.options(parsed.keys)?;
    // The pane needs relevance to name an answer. A method such as bm25 estimates it only when a minimum is set,
    // so one is set that leaves nothing out.
    let uses_query = gistr::methods()
        .iter()
        .any(|method| method.uses_query && options.method.as_deref() == Some(method.name));
    if uses_query && options.query.is_some() {
        options.min_relevance.get_or_insert(f32::MIN_POSITIVE);
    }
    let summarizer = registry.summarizer(options).map_err(in_plain_words)?;
    let (mut documents, mut notes, mut skipped, mut size) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for (index, (source, name)) in parsed.sources.into_iter().zip(&parsed.names).enumerate() {
        let before = size;
        match registry.read(&summarizer, source, &mut size) {
            Ok(document) if document.text().trim().is_empty() && document.warnings().is_empty() => {
                notes.push(format!("Skipped {name}: it is empty."));
                skipped.push(index);
            }
            Ok(document) => documents.push(document),
            Err(error) if matches!(error.kind, Kind::Input | Kind::TooLong) => {
                let cause = plain(&error.message);
                notes.push(format!(
                    "Skipped {name}: {}.",
                    cause.strip_prefix(&format!("{name}: ")).unwrap_or(&cause)
                ));
                skipped.push(index);
                size = before;
            }
            Err(error) => return Err(error.into()),
        }
    }
    let summary = summarizer.summarize_documents(&documents, &Request::default());
    let summary = summary.map_err(|error| in_plain_words(error.into()))?;
    for warning in summary.typed_warnings() {
        notes.extend(match warning.kind() {
            // The summary's pane says these.
            WarningKind::NoMatch | WarningKind::AnswerLeftOut => None,
            WarningKind::NothingFits => Some("Nothing fits this budget whole. Raise it.".to_owned()),
            _ => Some(plain(&warning.into_message()) + "."),
        });
    }
    let html = if documents.is_empty() { String::new() } else { html::panes(&documents, &summary)? };
    response::json(
        &json!({"html": html, "input": summary.input, "output": summary.output, "notes": notes, "skipped": skipped}),
    )
}

/// Words a message for the page. A remedy that needs a command, or an option that the page lacks, is left out.
fn plain(message: &Message) -> String {
    const ABSENT: &str = "\0";
    let text = message.spelled(|key| {
        match key {
            "query" => "the question",
            "unit" => "the unit",
            "method" => "the method",
            "words" | "sentences" | "tokens" => "the budget",
            _ => ABSENT,
        }
        .to_owned()
    });
    let mut clauses = text.split("; ");
    let cause = clauses.next().unwrap_or_default().replace(ABSENT, "an option");
    clauses
        .filter(|clause| !clause.contains(ABSENT) && !clause.contains("`gistr "))
        .fold(cause, |all, clause| all + "; " + clause)
}
