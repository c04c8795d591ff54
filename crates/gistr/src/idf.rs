//! Reads the corpus that `--idf` names.

use std::path::Path;

use gistr_corpus::{Reader, RowDocument};
use gistr_extract::Idf;
use gistr_formats::ReadOptions;
use gistr_text::Language;

use crate::{Error, Source};

pub(crate) fn load(path: &Path, language: Option<Language>) -> Result<Idf, Error> {
    let read =
        |source: Source| source.read(&ReadOptions::default(), language).map(|document| document.segmented);
    let failed = |cause: &dyn std::fmt::Display| Error::input("--idf", cause);
    let mut idf = Idf::default();
    if is_rows(path) {
        for record in
            Reader::open(path, &gistr_corpus::ReadOptions::default()).map_err(|error| failed(&error))?
        {
            for document in
                record.map_err(|error| failed(&error))?.parse().map_err(|error| failed(&error))?.documents
            {
                let document = read(match document {
                    RowDocument::Text { text, .. } => Source::text(text),
                    RowDocument::File(path) => Source::file(path),
                })?;
                idf.add(document.text(), document.language());
            }
        }
    } else {
        let document = read(Source::file(path))?;
        document
            .text()
            .lines()
            .filter(|line| !line.trim().is_empty())
            .for_each(|line| idf.add(line, document.language()));
    }
    match idf.documents() {
        0 => Err(failed(&format_args!(
            "{} has no text; give a corpus, or leave the option out",
            path.display()
        ))),
        _ => Ok(idf),
    }
}

fn is_rows(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    let extension = name.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default();
    path.is_dir() || ["jsonl", "ndjson", "json", "csv", "tsv", "parquet"].contains(&extension)
}
