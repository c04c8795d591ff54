//! From a row to what the library takes.

use gistr::{Document, Request, Source};
use gistr_corpus::{Row, RowDocument};

/// A row's documents, which it takes out of the row.
pub fn sources_of(row: &mut Row) -> Vec<Source> {
    let sources = std::mem::take(&mut row.documents).into_iter().map(|document| match document {
        RowDocument::File(path) => Source::file(path),
        RowDocument::Text { text, id, title, .. } => {
            let source = id.into_iter().fold(Source::text(text), Source::with_id);
            title.into_iter().fold(source, Source::with_title)
        }
    });
    sources.map(|source| row.lang.iter().fold(source, Source::with_lang)).collect()
}

/// Reads a row's documents, and takes out what it asks of them.
pub fn read_row(
    row: &mut Row,
    read: impl Fn(Source) -> Result<Document, gistr::Error>,
) -> Result<(Vec<Document>, Request), String> {
    let documents = sources_of(row).into_iter().map(read).collect::<Result<_, _>>();
    let documents = documents.map_err(|error| error.to_string())?;
    let mut request = Request::default();
    (request.query, request.title, request.references) =
        (row.query.take(), row.title.take(), std::mem::take(&mut row.summaries));
    Ok((documents, request))
}
