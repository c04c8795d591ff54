//! One summary's sources and request, as Python hands them over.

use std::path::PathBuf;

use gistr::{Document, Request, Source};
use gistr_api::{Fault, stop};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::call::QUICK_BYTES;

/// `gistr._sources.Job`
#[derive(FromPyObject)]
pub struct Job {
    sources: Vec<Given>,
    query: Option<String>,
    title: Option<String>,
    lang: Option<String>,
    references: Vec<String>,
}

/// `gistr._sources.Given`
#[derive(FromPyObject)]
struct Given {
    /// A string as UTF-8, or a file's bytes.
    content: PyBackedBytes,
    is_text: bool,
    path: Option<PathBuf>,
    /// As JSON.
    id: Option<String>,
    title: Option<String>,
}

/// The result as JSON, the text that its offsets index for each source, and the warnings from reading them.
pub type Done = (String, Vec<String>, Vec<String>);

impl Job {
    pub fn is_quick(&self) -> bool {
        self.sources.iter().all(|given| given.is_text)
            && self.sources.iter().map(|given| given.content.len()).sum::<usize>() < QUICK_BYTES
    }

    pub fn run(
        self,
        read: impl Fn(Source) -> Result<Document, gistr::Error>,
        work: impl FnOnce(&[Document], &Request) -> Result<String, Fault>,
    ) -> Result<Done, Fault> {
        let (mut documents, mut warnings) = (Vec::new(), Vec::new());
        for given in self.sources {
            let (folder, before) = (given.path.clone().filter(|path| path.is_dir()), documents.len());
            for source in given.into_sources()? {
                stop::check()?;
                match read(self.lang.iter().fold(source, Source::with_lang)) {
                    Ok(document) => documents.push(document),
                    Err(error) if folder.is_some() => warnings.push(format!("skipped {error}")),
                    Err(error) => return Err(error.into()),
                }
            }
            if let Some(folder) = folder.filter(|_| documents.len() == before) {
                warnings.push(format!("{} has no file that can be read", folder.display()));
            }
        }
        warnings.extend(documents.iter().flat_map(Document::warnings).cloned());
        let mut request = Request::default();
        (request.query, request.title, request.references) = (self.query, self.title, self.references);
        Ok((
            work(&documents, &request)?,
            documents.iter().map(|document| document.text().to_owned()).collect(),
            warnings,
        ))
    }
}

impl Given {
    fn into_sources(self) -> Result<Vec<Source>, Fault> {
        let sources = match self.path {
            Some(folder) if folder.is_dir() => {
                let files = gistr_corpus::files_under(folder).map(|file| file.map(Source::file));
                files.collect::<Result<_, _>>().map_err(Fault::input)?
            }
            Some(file) => vec![Source::file(file)],
            None if self.is_text => {
                vec![Source::text(std::str::from_utf8(&self.content).map_err(Fault::input)?)]
            }
            None => vec![Source::bytes(&*self.content)],
        };
        let id = self
            .id
            .map(|id| serde_json::from_str::<serde_json::Value>(&id))
            .transpose()
            .map_err(Fault::input)?;
        let described = |source| {
            let source = id.iter().cloned().fold(source, Source::with_id);
            self.title.iter().fold(source, Source::with_title)
        };
        Ok(sources.into_iter().map(described).collect())
    }
}
