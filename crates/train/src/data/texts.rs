//! Reads any corpus as tokenized sentences: a file of rows, or a document in any format.

use std::path::Path;

use gistr_corpus::{ReadOptions, Reader, Record};
use gistr_extract::unwrap_lines;
use gistr_text::{Document, Kind, list_marker_length};
use rayon::prelude::*;

use crate::data::lines::tokenize;
use crate::data::rows::Row;
use crate::{Error, Event, OnEvent};

/// Rows are segmented this many at a time.
const CHUNK_SIZE: usize = 256;

/// One document's paragraphs of running text, each a list of sentences.
pub type Text = Vec<Vec<String>>;

/// Calls `visit` with each text of a file in order, until it returns false.
pub fn read(
    path: &Path,
    read_options: &ReadOptions,
    on_event: OnEvent<'_>,
    visit: &mut dyn FnMut(Text) -> bool,
) -> Result<(), Error> {
    if !gistr_corpus::has_rows_extension(path) {
        on_event(Event::Status(&format!("reading {}", path.display())));
        let read = match path.as_os_str() == "-" {
            true => gistr_formats::read_stream(std::io::stdin().lock(), None, &Default::default()),
            false => gistr_formats::read_file(path, &Default::default()),
        };
        let read = read.map_err(|error| Error::file(path, error))?;
        visit(paragraphs(
            &Document::new(read.text, &read.layout, None).map_err(|error| Error::file(path, error))?,
        ));
        return Ok(());
    }
    let mut records = Reader::open(path, &ReadOptions { needs_references: false, ..read_options.clone() })?;
    let parse = |record: Record| {
        let row = record.parse().map_err(|error| error.to_string())?;
        let id = row.id.clone();
        let row = Row::new(row).map_err(|cause| format!("{}, row {id}: {cause}", path.display()))?;
        Ok::<_, String>(Vec::from_iter(row.documents.iter().map(paragraphs)))
    };
    for done in (0..).step_by(CHUNK_SIZE) {
        let chunk = records.by_ref().take(CHUNK_SIZE).collect::<Result<Vec<Record>, _>>()?;
        if chunk.is_empty() {
            break;
        }
        on_event(Event::Status(&format!("reading {}: {done} rows", path.display())));
        for texts in chunk.into_par_iter().map(parse).collect::<Vec<_>>() {
            if !texts
                .inspect_err(|cause| on_event(Event::BadRow(cause)))
                .into_iter()
                .flatten()
                .all(&mut *visit)
            {
                return Ok(());
            }
        }
    }
    Ok(())
}

fn paragraphs(document: &Document) -> Text {
    let mut paragraphs = Text::new();
    for sentences in document.sentences().chunk_by(|a, b| a.block == b.block) {
        let block = &document.blocks()[sentences[0].block as usize];
        if !matches!(block.kind, Kind::Prose | Kind::Turn | Kind::ListItem) {
            continue;
        }
        if !block.continues || paragraphs.is_empty() {
            paragraphs.push(Vec::new());
        }
        let tokenized = sentences.iter().map(|sentence| {
            let (text, mut unwrapped) = (document.slice(sentence.span), String::new());
            let marker = list_marker_length(text).filter(|_| block.kind == Kind::ListItem);
            unwrap_lines(&text[marker.unwrap_or(0)..], &mut unwrapped);
            tokenize(&unwrapped)
        });
        if let Some(paragraph) = paragraphs.last_mut() {
            paragraph.extend(tokenized.filter(|sentence| !sentence.is_empty()));
        }
    }
    paragraphs
}
