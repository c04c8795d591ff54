//! Turns the chosen values of a JSON object or a table's row into a [`Row`].

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::fields::Columns;
use crate::error::Problem;
use crate::{Id, Row, RowDocument};

pub(super) enum Cell<'a> {
    Json(&'a RawValue),
    Text(Cow<'a, str>),
}

/// Builds a row from the chosen columns. The caller sets its id.
pub(super) fn build_row<'a>(
    columns: &Columns,
    names: &[impl AsRef<str>],
    mut cell: impl FnMut(usize) -> Option<Cell<'a>>,
) -> Result<Row, Problem> {
    let name = |index: usize| names[index].as_ref();
    let wrong_type = |index, expected| Problem::WrongType { name: name(index).to_owned(), expected };

    let expected = r#"valid Unicode text, {"text": ...}, or a JSON list of those"#;
    let text = cell(columns.text);
    if let Some(found) = text.as_ref().and_then(Cell::non_text_scalar) {
        return Err(Problem::NotText { name: name(columns.text).to_owned(), found });
    }
    let documents = text.and_then(|cell| cell.items(name(columns.text), document));
    let mut row =
        Row { documents: documents.ok_or_else(|| wrong_type(columns.text, expected))?, ..Row::default() };

    for (index, field) in
        [(columns.title, &mut row.title), (columns.query, &mut row.query), (columns.lang, &mut row.lang)]
    {
        if let Some((index, cell)) = index.and_then(|index| Some((index, cell(index)?))) {
            let text = cell.into_text().ok_or_else(|| wrong_type(index, "text"))?;
            *field = Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        }
    }
    for (index, field) in [(columns.summaries, &mut row.summaries), (columns.answers, &mut row.answers)] {
        if let Some((index, cell)) = index.and_then(|index| Some((index, cell(index)?))) {
            match cell.items(name(index), |item| item.into_text()) {
                Some(texts) => *field = texts.into_iter().filter(|text| !text.trim().is_empty()).collect(),
                None if columns.needs_references => {
                    return Err(wrong_type(index, "text, or a JSON list of texts"));
                }
                None => {}
            }
        }
    }
    if let [Some(sentences), Some(labels), _] = columns.labels {
        let texts = cell(sentences).and_then(|cell| cell.items(name(sentences), |item| item.into_text()));
        let flags = cell(labels).and_then(|cell| cell.items(name(labels), label));
        let texts = texts.ok_or_else(|| wrong_type(sentences, "a JSON list of texts"))?;
        let flags = flags.filter(|flags| flags.len() == texts.len());
        let flags = flags.ok_or_else(|| wrong_type(labels, "a JSON list with a 0 or 1 for each sentence"))?;
        row.labelled = texts.into_iter().zip(flags).collect();
    }
    row.word_summary =
        columns.labels[2].and_then(cell).and_then(Cell::into_text).filter(|text| !text.is_empty());
    Ok(row)
}

fn label(cell: Cell<'_>) -> Option<bool> {
    match &*cell.into_text()? {
        "1" | "1.0" | "true" => Some(true),
        "0" | "0.0" | "false" => Some(false),
        _ => None,
    }
}

impl Cell<'_> {
    pub fn id(&self) -> Option<Id> {
        match self {
            Self::Json(json) => (json.get() != "null").then(|| Id::from_json(json)),
            Self::Text(text) => Some(text.trim()).filter(|text| !text.is_empty()).map(Id::from),
        }
    }

    /// Names the type of a JSON null, boolean or number, for an error message.
    fn non_text_scalar(&self) -> Option<&'static str> {
        let Self::Json(json) = self else { return None };
        match json.get().bytes().next()? {
            b'n' => Some("null"),
            b't' | b'f' => Some("a boolean"),
            b'-' | b'0'..=b'9' => Some("a number"),
            _ => None,
        }
    }

    /// Converts a scalar to text, since a title or an answer may be a number. Null becomes the empty string.
    fn into_text(self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text.into_owned()),
            Self::Json(json) if json.get() == "null" => Some(String::new()),
            Self::Json(json) if json.get().starts_with(['"', '[', '{']) => {
                serde_json::from_str(json.get()).ok()
            }
            Self::Json(json) => Some(json.get().to_owned()),
        }
    }

    /// The items of a list, or the value as the only item.
    fn items<T>(self, name: &str, item: fn(Cell<'_>) -> Option<T>) -> Option<Vec<T>> {
        /// SQuAD keeps its answers in an object of parallel lists.
        #[derive(Deserialize)]
        struct Lists<'a> {
            #[serde(borrow)]
            text: Vec<&'a RawValue>,
        }

        let list: Option<Vec<&RawValue>> = match &self {
            Self::Json(json) if json.get().starts_with('[') => Some(serde_json::from_str(json.get()).ok()?),
            Self::Json(json) if json.get().starts_with('{') => {
                serde_json::from_str(json.get()).ok().map(|lists: Lists| lists.text)
            }
            // A table has no lists, so a column with a plural name may hold them as JSON. Python's spelling of a
            // list is refused, and not passed off as one text.
            Self::Text(text) if name.trim_end().ends_with(['s', 'S']) && text.starts_with('[') => {
                let list = serde_json::from_str(text).ok();
                if list.is_none() && text.starts_with("['") && text.ends_with(']') {
                    return None;
                }
                list
            }
            _ => None,
        };
        match list {
            Some(list) => list.into_iter().map(|json| item(Cell::Json(json))).collect(),
            None => Some(vec![item(self)?]),
        }
    }
}

fn document(cell: Cell<'_>) -> Option<RowDocument> {
    #[derive(Deserialize)]
    struct DocumentObject<'a> {
        text: String,
        #[serde(borrow)]
        id: Option<&'a RawValue>,
        #[serde(borrow)]
        title: Option<&'a RawValue>,
        #[serde(borrow)]
        corpus: Option<&'a RawValue>,
    }

    let text = match cell {
        Cell::Text(text) => text.into_owned(),
        Cell::Json(json) if json.get().starts_with('{') => {
            let DocumentObject { text, id, title, corpus } = serde_json::from_str(json.get()).ok()?;
            let title = title.map_or(Some(String::new()), |title| Cell::Json(title).into_text())?;
            let id = id.map(|id| Id::from_json(id).to_value());
            return Some(RowDocument::Text {
                text,
                id,
                title: Some(title).filter(|title| !title.is_empty()),
                corpus: corpus.and_then(|corpus| Cell::Json(corpus).into_text()),
            });
        }
        Cell::Json(json) => serde_json::from_str(json.get()).ok()?,
    };
    Some(RowDocument::Text { text, id: None, title: None, corpus: None })
}
