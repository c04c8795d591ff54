//! The functions behind the npm package in `js`. Options come in as JSON, and results go out as the command's JSON with
//! offsets in UTF-16. An error goes out as JSON too, under the key `error`.

use gistr::{Document, Request, Source, Summarizer, Warning};
use gistr_api::offsets::Offsets;
use gistr_api::options::{self, Keys};
use gistr_api::{ApiError, Kind};
use gistr_message::Message;
use serde::Deserialize;
use serde_json::{Value, json};
#[cfg(target_family = "wasm")]
use wasm_bindgen::prelude::wasm_bindgen;

/// What a caller may say about a source, beside its content.
#[derive(Deserialize)]
struct Label {
    name: Option<String>,
    id: Option<Value>,
    title: Option<String>,
}

/// The sources of one call. Each of the methods that return JSON consumes them.
#[cfg_attr(target_family = "wasm", wasm_bindgen)]
#[derive(Default)]
pub struct Call {
    /// Each has its label as JSON, and whether the caller already has its text.
    sources: Vec<(Source, String, bool)>,
}

#[cfg_attr(target_family = "wasm", wasm_bindgen)]
impl Call {
    /// Starts a call with no sources.
    #[cfg_attr(target_family = "wasm", wasm_bindgen(constructor))]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a string.
    pub fn add_text(&mut self, text: String, label: String) {
        self.sources.push((Source::text(text), label, true));
    }

    /// Adds a file's bytes.
    pub fn add_bytes(&mut self, bytes: Vec<u8>, label: String) {
        self.sources.push((Source::bytes(bytes), label, false));
    }

    /// Returns the summary. `texts` is as in `Read`.
    pub fn summarize(self, options: &str) -> String {
        self.run(options, |summarizer, Read { documents, texts, skipped }| {
            let mut summary = summarizer.summarize_documents(&documents, &Request::default())?;
            let ends = summary.spans.iter_mut().map(|span| (span.source, [&mut span.start, &mut span.end]));
            Offsets::Utf16.convert(&documents, ends);
            let warnings = summary.typed_warnings().into_iter().chain(skipped).map(|warning| {
                json!({"kind": warning.kind().name(), "message": in_camel_case(&warning.into_message())})
            });
            let warnings = Vec::from_iter(warnings);
            // By way of a string, since `Value` would widen each f32 to more digits than the command prints.
            Ok(format!(
                r#"{{"summary":{},"texts":{},"warnings":{}}}"#,
                to_json(&summary)?,
                json!(texts),
                json!(warnings)
            ))
        })
    }

    /// Returns the units of the sources.
    pub fn split(self, options: &str) -> String {
        self.run(options, |summarizer, Read { documents, texts, .. }| {
            let mut units = summarizer.split(&documents)?;
            Offsets::Utf16.convert(
                &documents,
                units.iter_mut().map(|unit| (unit.source, [&mut unit.start, &mut unit.end])),
            );
            // The caller has no list of the sources that were read, so a unit has its index among those given.
            let indices = Vec::from_iter((0..texts.len()).filter(|&index| texts[index] != false));
            units.iter_mut().for_each(|unit| unit.source = indices[unit.source]);
            to_json(&units)
        })
    }

    /// Returns up to `count` key phrases.
    pub fn keywords(self, count: usize, options: &str) -> String {
        self.run(options, |summarizer, read| to_json(&summarizer.keywords(&read.documents, count)?))
    }

    /// Returns the chat history `messages`, cut to the budget.
    pub fn fit_messages(self, messages: &str, options: &str) -> String {
        self.run(options, |summarizer, _| {
            let messages: Vec<Value> = serde_json::from_str(messages)
                .map_err(|cause| ApiError::input(format!("messages: {cause}")))?;
            to_json(&summarizer.fit_messages(&messages)?)
        })
    }
}

/// The sources that could be read.
#[derive(Default)]
struct Read {
    documents: Vec<Document>,
    /// For each source that was given: its text, true if the caller has that, or false if it was skipped.
    texts: Vec<Value>,
    skipped: Vec<Warning>,
}

impl Call {
    fn run(self, options: &str, work: impl FnOnce(&Summarizer, Read) -> Result<String, ApiError>) -> String {
        let outcome = summarizer(options).and_then(|summarizer| work(&summarizer, self.read(&summarizer)?));
        outcome.unwrap_or_else(|ApiError { kind, message }| {
            let options = Vec::from_iter(message.options().map(camel_case));
            json!({"error": {"kind": kind.name(), "message": in_camel_case(&message), "options": options}})
                .to_string()
        })
    }

    fn read(self, summarizer: &Summarizer) -> Result<Read, ApiError> {
        let (mut read, mut errors) = (Read::default(), Vec::new());
        for (source, label, is_text) in self.sources {
            let Label { name, id, title } = serde_json::from_str(&label)
                .map_err(|cause| ApiError::usage(format!("a source's name or title: {cause}")))?;
            let source = name.into_iter().fold(source, Source::with_name);
            match summarizer.read(
                title.into_iter().fold(id.into_iter().fold(source, Source::with_id), Source::with_title),
            ) {
                Ok(document) => {
                    let is_unchanged = is_text && summarizer.options().input_format.is_none();
                    read.texts.push(if is_unchanged { true.into() } else { document.text().into() });
                    read.documents.push(document);
                }
                Err(error) if summarizer.options().skip_unreadable => {
                    read.texts.push(false.into());
                    errors.push(error);
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Read { skipped: Warning::for_skipped(errors), ..read })
    }
}

fn summarizer(options: &str) -> Result<Summarizer, ApiError> {
    let keys: Keys =
        serde_json::from_str(options).map_err(|cause| ApiError::usage(format!("the options: {cause}")))?;
    let options = options::from_keys(keys).map_err(|error| {
        // An invalid value's error starts with its key, as plain text.
        let text = error.to_string();
        let named = text.split_once(": ").and_then(|(key, cause)| Some((options::name_of(key)?, cause)));
        named.map_or(error, |(key, cause)| {
            ApiError::usage(Message::option(key).then(format!(": {cause}").into()))
        })
    })?;
    let with_files = [("model", options.model.is_some()), ("idf", options.idf.is_some())];
    if let Some((name, _)) = with_files.into_iter().find(|(_, is_given)| *is_given) {
        return Err(ApiError::usage(
            Message::option(name).then(" needs files, which this package cannot read".into()),
        ));
    }
    Ok(Summarizer::new(options)?)
}

fn to_json(value: &impl serde::Serialize) -> Result<String, ApiError> {
    serde_json::to_string(value).map_err(|error| ApiError::new(Kind::Internal, error.to_string()))
}

fn in_camel_case(message: &Message) -> String {
    message.spelled(|key| format!("`{}`", camel_case(key)))
}

fn camel_case(key: &str) -> String {
    let mut words = key.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..])
}
