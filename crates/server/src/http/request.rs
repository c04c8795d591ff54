//! Parses a request whose body is a JSON row, a form with files, or a file.

use std::collections::BTreeMap;
use std::convert::Infallible;

use axum::body::Bytes;
use gistr::{Options, Source};
use gistr_api::ApiError;
use gistr_api::options::{self, Keys};
use gistr_corpus::{Id, RowDocument};
use http_body_util::{BodyExt, Full};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::registry::MAX_LABEL_BYTES;

/// The keys that are both a row's fields and options.
const ROW_OPTIONS: [&str; 3] = ["query", "title", "lang"];
const DOCUMENT_KEYS: [&str; 3] = ["document", "documents", "text"];
const URL_ENCODED: &str = "application/x-www-form-urlencoded";

/// A request as it arrived.
pub(super) struct RawRequest {
    /// The keys from the query string and from a form's fields.
    keys: Keys,
    content: Content,
}

enum Content {
    Json(Bytes),
    /// Each source, with its name if it is a file.
    Documents(Vec<(Source, String)>),
}

/// A request, split into its sources and its remaining keys.
pub(super) struct ParsedRequest {
    pub id: Option<Id>,
    pub sources: Vec<Source>,
    /// The name of each source that came as a file or in a form. A field's is empty.
    pub names: Vec<String>,
    pub references: Vec<String>,
    pub keys: Keys,
}

impl RawRequest {
    pub async fn new(content_type: &str, query: &str, body: Bytes) -> Result<Self, ApiError> {
        let mut keys = Keys::new();
        form_urlencoded::parse(query.as_bytes())
            .for_each(|(key, text)| add_text_value(&mut keys, &key, &text));
        let media_type = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        let may_be_row =
            !keys.contains_key("name") && without_bom(&body).trim_ascii_start().starts_with(b"{");
        let content = match &*media_type {
            json if json == "application/json" || json.ends_with("+json") => Content::Json(body),
            "multipart/form-data" => {
                let documents = read_form(content_type, body, &mut keys).await;
                Content::Documents(
                    documents
                        .map_err(|error| ApiError::usage(format_args!("the form cannot be read: {error}")))?,
                )
            }
            // `curl -d` labels any body as a form, and a browser's `fetch` labels any string as plain text.
            "" | URL_ENCODED if may_be_row => Content::Json(body),
            "text/plain" if may_be_row && has_document(&body) => Content::Json(body),
            URL_ENCODED if is_form(&body) => {
                let mut documents = Vec::new();
                for (key, text) in form_urlencoded::parse(&body) {
                    add_field(&mut documents, &mut keys, &key, text.into_owned());
                }
                Content::Documents(documents)
            }
            _ => {
                let hint = match &*media_type {
                    "text/html" => "upload.html",
                    "text/markdown" => "upload.md",
                    "message/rfc822" => "upload.eml",
                    _ => "upload",
                };
                let parameters = content_type.split(';').filter_map(|parameter| parameter.split_once('='));
                for (_, charset) in parameters.filter(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))
                {
                    keys.entry("encoding").or_insert(charset.trim_matches([' ', '"']).into());
                }
                let name = keys.remove("name");
                Content::Documents(vec![named_file(
                    body,
                    name.as_ref().and_then(Value::as_str).unwrap_or(hint),
                )])
            }
        };
        Ok(Self { keys, content })
    }

    /// Returns the keys of a JSON body and of the query string, for a route that takes no documents.
    pub fn into_keys(mut self) -> Result<Keys, ApiError> {
        let Content::Json(body) = self.content else {
            return Err(ApiError::usage("send a JSON object, with Content-Type: application/json"));
        };
        self.keys.extend(serde_json::from_slice::<Keys>(without_bom(&body)).map_err(not_an_object)?);
        Ok(self.keys)
    }

    pub fn parse(self) -> Result<ParsedRequest, ApiError> {
        let mut parsed = ParsedRequest {
            id: None,
            sources: Vec::new(),
            names: Vec::new(),
            references: Vec::new(),
            keys: self.keys,
        };
        let longest_name = match self.content {
            Content::Json(body) => parsed.take_row(without_bom(&body))?,
            Content::Documents(documents) if documents.is_empty() => {
                return Err(ApiError::usage("the form has no text; add a file, or a field named document"));
            }
            Content::Documents(documents) => {
                (parsed.sources, parsed.names) = documents.into_iter().unzip();
                parsed.id = parsed.keys.remove("id").map(Id::from);
                parsed.names.iter().map(String::len).max().unwrap_or(0)
            }
        };
        if longest_name > MAX_LABEL_BYTES && parsed.keys.get("cite") == Some(&Value::Bool(true)) {
            return Err(ApiError::usage(format_args!(
                "a source's name is over {MAX_LABEL_BYTES} bytes, too long to cite"
            )));
        }
        Ok(parsed)
    }
}

impl ParsedRequest {
    /// Reads the row as `gistr batch` does. Returns the length of its longest source name.
    fn take_row(&mut self, body: &[u8]) -> Result<usize, ApiError> {
        let fields: BTreeMap<String, &RawValue> = serde_json::from_slice(body).map_err(not_an_object)?;
        let mut others = Keys::new();
        for (key, value) in fields.into_iter().filter(|(key, _)| !gistr_corpus::is_known_field(key)) {
            others.insert(key, serde_json::from_str(value.get()).map_err(not_an_object)?);
        }
        let text = std::str::from_utf8(body).map_err(not_an_object)?;
        let (id, mut row) =
            gistr_corpus::parse_row(text).map_err(|error| ApiError::usage(error.to_string()))?;
        self.keys.extend(others);
        for (key, value) in ROW_OPTIONS.into_iter().zip([row.query.take(), row.title.take(), row.lang.take()])
        {
            self.keys.extend(value.map(|value| (key.to_owned(), value.into())));
        }
        let name_length = |document: &RowDocument| match document {
            RowDocument::Text { id: Some(id), .. } => id.to_string().len(),
            RowDocument::Text { title: Some(title), .. } => title.len(),
            _ => 0,
        };
        let longest = row.documents.iter().map(name_length).max().unwrap_or(0);
        (self.id, self.sources, self.references) = (id, gistr_api::rows::sources_of(&mut row), row.summaries);
        Ok(longest)
    }
}

async fn read_form(
    content_type: &str,
    body: Bytes,
    keys: &mut Keys,
) -> Result<Vec<(Source, String)>, multer::Error> {
    let stream = Full::new(body).map_err(|never: Infallible| never).into_data_stream();
    let mut form = multer::Multipart::new(stream, multer::parse_boundary(content_type)?);
    let mut documents = Vec::new();
    while let Some(field) = form.next_field().await? {
        let key = field.name().unwrap_or_default().to_owned();
        match field.file_name().map(str::to_owned) {
            Some(name) => documents.push(named_file(field.bytes().await?, &name)),
            None => add_field(&mut documents, keys, &key, field.text().await?),
        }
    }
    Ok(documents)
}

fn add_field(documents: &mut Vec<(Source, String)>, keys: &mut Keys, key: &str, text: String) {
    match DOCUMENT_KEYS.contains(&key) {
        true => documents.push((Source::text(text), String::new())),
        false => add_text_value(keys, key, &text),
    }
}

fn has_document(body: &[u8]) -> bool {
    let fields = serde_json::from_slice::<BTreeMap<String, &RawValue>>(without_bom(body));
    fields.is_ok_and(|fields| DOCUMENT_KEYS.iter().any(|key| fields.contains_key(*key)))
}

/// A file has line breaks, which a form would have escaped.
fn is_form(body: &[u8]) -> bool {
    !body.contains(&b'\n') && form_urlencoded::parse(body).any(|(key, _)| DOCUMENT_KEYS.contains(&&*key))
}

/// Returns an uploaded file and its name. The name is only a label and a hint at the format.
fn named_file(bytes: Bytes, name: &str) -> (Source, String) {
    (Source::bytes(bytes).with_name(name), name.to_owned())
}

/// Adds a value from a form or a query string. These have only text, so it is parsed as a number or a boolean where the
/// option needs one.
fn add_text_value(keys: &mut Keys, key: &str, text: &str) {
    if matches!(key, "keep" | "prefer") {
        if let Value::Array(patterns) = keys.entry(key).or_insert(Value::Array(Vec::new())) {
            patterns.push(text.into());
        }
        return;
    }
    let key = if key == "question" { "query" } else { key };
    let as_text = options::name_of(key).map(|name| Keys::from_iter([(name.to_owned(), text.into())]));
    let is_text =
        matches!(key, "id" | "name") || as_text.is_some_and(|keys| options::parse::<Options>(keys).is_ok());
    let value = match (key, &*text.to_ascii_lowercase()) {
        _ if is_text => None,
        ("cite" | "headings" | "each" | "skip_unreadable", "" | "1" | "on" | "true") => Some(true.into()),
        ("cite" | "headings" | "each" | "skip_unreadable", "0" | "off" | "false") => Some(false.into()),
        _ => serde_json::from_str(text).ok(),
    };
    keys.insert(key.to_owned(), value.unwrap_or_else(|| text.into()));
}

fn without_bom(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(body)
}

fn not_an_object(cause: impl std::fmt::Display) -> ApiError {
    let cause = cause.to_string();
    ApiError::usage(format_args!(
        "the body is not a JSON object: {}",
        &cause[..cause.floor_char_boundary(200)]
    ))
}
