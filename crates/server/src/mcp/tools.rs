//! What the two tools do.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use gistr::{Document, Options, Request, Source, Summarizer, Unit};
use gistr_front::options::{self, Keys, take};
use gistr_front::{Fault, Kind};
use serde::Deserialize;
use serde_json::Value;

use super::roots::{Entry, Roots};
use super::{expand, passages};
use crate::Stock;

pub(super) const SUMMARY_TOKENS: usize = 2000;
pub(super) const EXPAND_TOKENS: usize = 500;
const MOST_FILES: usize = 20_000;

pub(super) enum Reply {
    Text(String),
    Json(Value),
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Text,
    Json,
}

pub(super) struct Tools {
    pub stock: Stock,
    pub roots: Roots,
    /// For each file that passages were given from: the options that read it, and a hash of the text that they index.
    given: Mutex<HashMap<PathBuf, (Options, u64)>>,
    hasher: RandomState,
}

impl Tools {
    pub fn new(stock: Stock, roots: Roots) -> Self {
        Self { stock, roots, given: Mutex::default(), hasher: RandomState::new() }
    }

    pub fn summarize(&self, mut keys: Keys) -> Result<Reply, Fault> {
        let mut names = Vec::from_iter(take::<String>(&mut keys, "path")?);
        names.extend(take::<Vec<String>>(&mut keys, "paths")?.unwrap_or_default());
        if names.is_empty() {
            return Err(Fault::usage(format_args!("give a path under {}", self.roots)));
        }
        let format = take(&mut keys, "format")?.unwrap_or_default();
        let mut options = self.stock.options(keys)?;
        let budgets = [options.sentences, options.paragraphs, options.words, options.chars, options.tokens];
        if budgets == [None; 5] && options.ratio.is_none() {
            options.tokens = Some(SUMMARY_TOKENS);
        }
        let summarizer = self.stock.summarizer(options.clone())?;
        let (paths, documents, skipped) = self.read_all(&summarizer, &names)?;
        let note = (skipped > 0)
            .then(|| format!("files skipped, as not text, too large or not under a root: {skipped}"));
        let summarize = |options| {
            let mut summary =
                self.stock.summarizer(options)?.summarize_documents(&documents, &Request::default())?;
            summary.warnings.extend(note.clone());
            Ok::<_, Fault>(summary)
        };
        let (summary, reply) = match format {
            Format::Text => {
                let (summary, text) = passages::within_budget(&options, &summarizer, &documents, summarize)?;
                (summary, Reply::Text(text))
            }
            Format::Json => {
                let summary = summarize(options.clone())?;
                // Through text, so that a score keeps the digits that the command prints.
                let value = serde_json::to_string(&summary).and_then(|json| serde_json::from_str(&json));
                (summary, Reply::Json(value.map_err(|error| Fault::new(Kind::Internal, error))?))
            }
        };
        for spans in summary.spans.chunk_by(|a, b| a.source == b.source) {
            let (source, reading) = (spans[0].source, reading_only(&options));
            self.given()
                .insert(paths[source].clone(), (reading, self.hasher.hash_one(documents[source].text())));
        }
        Ok(reply)
    }

    /// The files' paths and documents, and how many of a folder's were skipped.
    fn read_all(
        &self,
        summarizer: &Summarizer,
        names: &[String],
    ) -> Result<(Vec<PathBuf>, Vec<Document>, usize), Fault> {
        let named = names.iter().map(|name| self.roots.find(name)).collect::<Result<Vec<_>, _>>()?;
        let (mut paths, mut documents, mut skipped, mut size) = (Vec::new(), Vec::new(), 0, 0);
        for entry in &named {
            if !entry.path.is_dir() {
                documents.push(self.read(summarizer, entry, &mut size)?);
                paths.push(entry.path.clone());
                continue;
            }
            let files = Vec::from_iter(self.roots.files_under(entry).take(MOST_FILES + 1));
            if files.len() > MOST_FILES {
                let message =
                    format!("{} has over {MOST_FILES} files; ask for a folder inside it", entry.name);
                return Err(Fault::new(Kind::TooLong, message));
            }
            for file in files {
                match file
                    .map(|file| self.read(summarizer, &file, &mut size).map(|document| (file.path, document)))
                {
                    Some(Ok((path, document))) => {
                        paths.push(path);
                        documents.push(document);
                    }
                    // A file that is alone too large is most often not text, and is not counted in `size`.
                    Some(Err(fault)) if fault.kind == Kind::Stopped || size > self.stock.max_size() => {
                        return Err(fault);
                    }
                    _ => skipped += 1,
                }
            }
        }
        Ok((paths, documents, skipped))
    }

    fn read(&self, summarizer: &Summarizer, file: &Entry<'_>, size: &mut usize) -> Result<Document, Fault> {
        let bytes = file.read(self.stock.max_size().saturating_add(1))?;
        self.stock.read(summarizer, Source::bytes(bytes).with_name(&file.name), size)
    }

    pub fn expand(&self, mut keys: Keys) -> Result<Reply, Fault> {
        let place = (take::<String>(&mut keys, "path")?, take(&mut keys, "start")?, take(&mut keys, "end")?);
        let tokens = take(&mut keys, "tokens")?.map_or(EXPAND_TOKENS, NonZeroUsize::get);
        if let Some(key) = keys.keys().next() {
            return Err(options::unknown(key, ["path", "start", "end", "tokens"].into_iter()));
        }
        let (Some(name), Some(start), Some(end)) = place else {
            return Err(Fault::usage("give path, start and end, as summarize gave them"));
        };
        let file = self.roots.find(&name)?;
        let (options, hash) = self.given().get(&file.path).cloned().unzip();
        let summarizer =
            self.stock.summarizer(options.map_or_else(|| self.stock.options(Keys::new()), Ok)?)?;
        let document = self.read(&summarizer, &file, &mut 0)?;
        if hash.is_some_and(|hash| hash != self.hasher.hash_one(document.text())) {
            return Err(Fault::input(format_args!(
                "{name} has changed since its passages were given; summarize it again"
            )));
        }
        expand::around(&summarizer, document, start..end, tokens).map(Reply::Text)
    }

    fn given(&self) -> MutexGuard<'_, HashMap<PathBuf, (Options, u64)>> {
        self.given.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Those of `options` that decide a file's text and how its tokens are counted.
fn reading_only(options: &Options) -> Options {
    let mut reading = Options::default();
    (reading.lang, reading.input_format) = (options.lang.clone(), options.input_format.clone());
    (reading.encoding, reading.pages) = (options.encoding.clone(), options.pages.clone());
    (reading.tokenizer, reading.max_size, reading.unit) =
        (options.tokenizer.clone(), options.max_size, Some(Unit::Sentence));
    reading
}
