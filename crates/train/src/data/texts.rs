//! Reads any corpus as tokenized sentences: a file of rows, a file of lines, or a document in any format.

use std::io::{BufRead, BufReader};
use std::path::Path;

use gistr_corpus::{ReadOptions, Reader, Record};
use gistr_extract::unwrap_lines;
use gistr_formats::ParsedDocument;
use gistr_text::{Document, Kind, list_marker_length};
use rayon::prelude::*;

use super::rows::{self, Row};
use super::tokenizing::{normalizer, tokenize};
use crate::Error;

/// The number of lines that are sampled to detect how a file was tokenized.
const SAMPLE_LINES: usize = 2000;

/// One document's paragraphs of running text, each a list of sentences.
pub type Text = Vec<Vec<String>>;

/// A part of a file that is not tokenized yet.
pub struct Item(Part);

enum Part {
    Row(Record),
    Document(Box<ParsedDocument>),
    Line { number: usize, text: String, normalize: fn(&str) -> String },
}

/// The parts of a file, each with its size in bytes.
pub type Items = Box<dyn Iterator<Item = Result<(Item, usize), Error>>>;

impl Item {
    /// Returns the line's number, if the item is a line.
    pub(super) fn line_number(&self) -> Option<usize> {
        if let Part::Line { number, .. } = self.0 { Some(number) } else { None }
    }
}

/// Opens a file. One that does not hold rows is read as a document, or with `max_lines` as that many lines at most.
pub fn open(path: &Path, read_options: &ReadOptions, max_lines: Option<usize>) -> Result<Items, Error> {
    if gistr_corpus::has_rows_extension(path) {
        let records = Reader::open(path, &ReadOptions { needs_references: false, ..read_options.clone() })?;
        let item = |record| rows::with_size(record).map(|(record, size)| (Item(Part::Row(record)), size));
        return Ok(Box::new(records.map(item)));
    }
    if let Some(limit) = max_lines {
        return open_lines(path, limit);
    }
    let read = match path.as_os_str() == "-" {
        true => gistr_formats::read_stream(std::io::stdin().lock(), None, &Default::default()),
        false => gistr_formats::read_file(path, &Default::default()),
    };
    let document = read.map_err(|error| Error::file(path, error))?;
    Ok(Box::new(std::iter::once(Ok((Item(Part::Document(document.into())), 0)))))
}

fn open_lines(path: &Path, limit: usize) -> Result<Items, Error> {
    let (stream, path) =
        (gistr_corpus::open_text(path).map_err(|error| Error::file(path, error))?, path.to_owned());
    let lines = BufReader::new(stream).split(b'\n').flat_map(move |bytes| match bytes {
        Err(error) => vec![Err(Error::file(&path, error))],
        Ok(bytes) => {
            let text = gistr_encoding::decode_row(&bytes).unwrap_or_else(|| String::from_utf8_lossy(&bytes));
            let text = text.strip_suffix('\r').unwrap_or(&text).trim_start_matches('\u{FEFF}');
            text.split('\r').map(|line| Ok(line.to_owned())).collect()
        }
    });
    let mut lines = (1..)
        .zip(lines)
        .filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim().is_empty()))
        .take(limit);
    let sample = Vec::from_iter(lines.by_ref().take(SAMPLE_LINES));
    let normalize = normalizer(&Vec::from_iter(sample.iter().filter_map(|(_, line)| line.as_deref().ok())));
    Ok(Box::new(sample.into_iter().chain(lines).map(move |(number, line)| {
        line.map(|text| (text.len(), text))
            .map(|(size, text)| (Item(Part::Line { number, text, normalize }), size))
    })))
}

/// Returns the texts of each item of the file `path`, or why it has none. A line is one paragraph.
pub fn tokenize_all(items: Vec<Item>, path: &Path) -> Vec<Result<Vec<Text>, String>> {
    let texts = |Item(part)| match part {
        Part::Row(record) => {
            let row = record.parse().map_err(|error| error.to_string())?;
            let id = row.id.clone();
            let row = Row::new(row);
            let row = row.map_err(|cause| format!("{}, row {id}: {cause}", path.display()))?;
            Ok(row.documents.iter().map(paragraphs).collect())
        }
        Part::Document(read) => Document::new(read.text, &read.layout, None)
            .map(|document| vec![paragraphs(&document)])
            .map_err(|error| Error::file(path, error).to_string()),
        Part::Line { text, normalize, .. } => {
            Ok(vec![vec![text.split('\t').map(normalize).filter(|sentence| !sentence.is_empty()).collect()]])
        }
    };
    items.into_par_iter().map(texts).collect()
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
