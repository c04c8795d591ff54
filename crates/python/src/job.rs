//! One summary's sources and request, as Python hands them over.

use std::path::PathBuf;

use gistr::{Document, Request, Source, Warning, WarningKind};
use gistr_api::{ApiError, stop};
use gistr_message::Message;
use pyo3::prelude::*;

use crate::call::{OwnedBytes, QUICK_BYTES};

/// The sources and request of one summary, read from a `gistr._sources.Job`.
pub struct Job {
    sources: Vec<JobSource>,
    query: Option<String>,
    title: Option<String>,
    lang: Option<String>,
    references: Vec<String>,
    /// Whether any unreadable source becomes a warning.
    pub skips_unreadable: bool,
}

/// One source, read from a `gistr._sources.Given`.
struct JobSource {
    /// A string as UTF-8, or a file's bytes.
    content: Vec<u8>,
    is_text: bool,
    path: Option<PathBuf>,
    /// The source's id, as JSON.
    id: Option<String>,
    title: Option<String>,
}

// A derived `FromPyObject` interns each name on first use and releases the GIL meanwhile. A child that is forked just
// then would wait for that name for ever.
impl FromPyObject<'_, '_> for Job {
    type Error = PyErr;

    fn extract(job: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self {
            sources: job.getattr("sources")?.extract()?,
            query: job.getattr("query")?.extract()?,
            title: job.getattr("title")?.extract()?,
            lang: job.getattr("lang")?.extract()?,
            references: job.getattr("references")?.extract()?,
            skips_unreadable: false,
        })
    }
}

impl FromPyObject<'_, '_> for JobSource {
    type Error = PyErr;

    fn extract(source: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self {
            content: source.getattr("content")?.extract::<OwnedBytes>()?.0,
            is_text: source.getattr("is_text")?.extract()?,
            path: source.getattr("path")?.extract()?,
            id: source.getattr("id")?.extract()?,
            title: source.getattr("title")?.extract()?,
        })
    }
}

/// A warning's kind, its message with options as keywords, and those options.
type TypedWarning = (&'static str, String, Vec<&'static str>);

fn typed_warning(kind: WarningKind, message: &Message) -> TypedWarning {
    (kind.name(), message.with_keys(), message.options().collect())
}

/// The result as JSON, the text that its offsets index for each source, and all warnings.
pub type JobOutput = (String, Vec<String>, Vec<TypedWarning>);

impl Job {
    /// Whether the job is a small amount of plain text, which needs no worker thread.
    pub fn is_quick(&self) -> bool {
        self.sources.iter().all(|input| input.is_text)
            && self.sources.iter().map(|input| input.content.len()).sum::<usize>() < QUICK_BYTES
    }

    /// Reads the sources with `read`, and passes the documents to `work`. An unreadable file in a folder becomes a
    /// warning.
    pub fn run(
        self,
        read: impl Fn(Source) -> Result<Document, gistr::Error>,
        work: impl FnOnce(&[Document], &Request) -> Result<(String, Vec<Warning>), ApiError>,
    ) -> Result<JobOutput, ApiError> {
        let (mut documents, mut warnings, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
        for input in self.sources {
            let (folder, before) = (input.path.clone().filter(|path| path.is_dir()), documents.len());
            for source in input.into_sources()? {
                stop::check()?;
                match read(self.lang.iter().fold(source, Source::with_lang)) {
                    Ok(document) => documents.push(document),
                    Err(error) if folder.is_some() || self.skips_unreadable => skipped.push(error),
                    Err(error) => return Err(error.into()),
                }
            }
            if let Some(folder) = folder.filter(|_| documents.len() == before) {
                let cause = format!("{} has no file that can be read", folder.display());
                warnings.push(typed_warning(WarningKind::Reading, &cause.into()));
            }
        }
        let mut request = Request::default();
        (request.query, request.title, request.references) = (self.query, self.title, self.references);
        let (json, result_warnings) = work(&documents, &request)?;
        let of_documents = documents.iter().flat_map(Document::typed_warnings);
        let all = Warning::for_skipped(skipped).into_iter().chain(of_documents).chain(result_warnings);
        warnings.extend(all.map(|warning| typed_warning(warning.kind(), &warning.into_message())));
        Ok((json, documents.iter().map(|document| document.text().to_owned()).collect(), warnings))
    }
}

impl JobSource {
    fn into_sources(self) -> Result<Vec<Source>, ApiError> {
        let sources = match self.path {
            Some(folder) if folder.is_dir() => {
                let files = gistr_corpus::files_under(folder).map(|file| file.map(Source::file));
                files
                    .collect::<Result<_, _>>()
                    .map_err(|error| ApiError::input(Message::from_error(error)))?
            }
            Some(file) => vec![Source::file(file)],
            None if self.is_text => {
                vec![Source::text(
                    String::from_utf8(self.content)
                        .map_err(|error| ApiError::input(Message::from_error(error)))?,
                )]
            }
            None => vec![Source::bytes(self.content)],
        };
        let id = self
            .id
            .map(|id| serde_json::from_str::<serde_json::Value>(&id))
            .transpose()
            .map_err(|error| ApiError::input(Message::from_error(error)))?;
        let described = |source| {
            let source = id.iter().cloned().fold(source, Source::with_id);
            self.title.iter().fold(source, Source::with_title)
        };
        Ok(sources.into_iter().map(described).collect())
    }
}
