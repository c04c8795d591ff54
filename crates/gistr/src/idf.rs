//! Computes document frequencies from the corpus that `--idf` names.

use std::path::Path;

use gistr_corpus::{Reader, RowDocument};
use gistr_extract::Idf;
use gistr_formats::ReadOptions;
use gistr_message::{Message, message};
use gistr_text::Language;

use crate::{Error, ErrorKind, Source};

pub(crate) fn load(path: &Path, language: Option<Language>) -> Result<Idf, Error> {
    let read = |source: Source| {
        source.read(&ReadOptions::default(), language, None).map(|document| document.segmented)
    };
    let input_error = |cause: Message| Error::new(ErrorKind::Input, message!([idf] ": " (cause)));
    let mut idf = Idf::default();
    if path.is_dir() || gistr_corpus::has_rows_extension(path) {
        for record in Reader::open(path, &gistr_corpus::ReadOptions::default())
            .map_err(|error| input_error(error.into()))?
        {
            for document in record
                .map_err(|error| input_error(error.into()))?
                .parse()
                .map_err(|error| input_error(error.into()))?
                .documents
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
        0 => Err(input_error(
            format!("{} has no text; give a corpus, or leave the option out", path.display()).into(),
        )),
        _ => Ok(idf),
    }
}
