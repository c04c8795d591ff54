//! What the two tools do.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use gistr::{Document, Options, Request, Source, Summarizer, Unit};
use gistr_api::options::{self, Keys, take};
use gistr_api::{Fault, Kind};
use serde::Deserialize;
use serde_json::Value;

use super::given::Given;
use super::roots::{Entry, Roots};
use super::{expand, passages};
use crate::Stock;

pub(super) const SUMMARY_TOKENS: usize = 2000;
pub(super) const EXPAND_TOKENS: usize = 500;
const MOST_FILES: usize = 20_000;

/// Their paths and documents, and the names of a folder's that were skipped.
type Files = (Vec<PathBuf>, Vec<Document>, Vec<String>);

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
    given: Given,
}

impl Tools {
    pub fn new(stock: Stock, roots: Roots) -> Self {
        Self { stock, roots, given: Given::default() }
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
        let note = skipped.first().map(|first| {
            let others =
                if skipped.len() > 1 { format!(" and {} more", skipped.len() - 1) } else { String::new() };
            format!("skipped as not text or too large: {first}{others}")
        });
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
            let (source, edges) = (spans[0].source, spans.iter().flat_map(|span| [span.start, span.end]));
            self.given.record(&paths[source], &options, documents[source].text(), edges);
        }
        Ok(reply)
    }

    fn read_all(&self, summarizer: &Summarizer, names: &[String]) -> Result<Files, Fault> {
        let named = names.iter().map(|name| self.roots.find_all(name)).collect::<Result<Vec<_>, _>>()?;
        let (mut paths, mut documents, mut skipped, mut size) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for entry in named.iter().flatten() {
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
            for file in files.into_iter().flatten() {
                match self.read(summarizer, &file, &mut size) {
                    Ok(document) => {
                        paths.push(file.path);
                        documents.push(document);
                    }
                    // A file that is alone too large is most often not text, and is not counted in `size`.
                    Err(fault) if fault.kind == Kind::Stopped || size > self.stock.max_size() => {
                        return Err(fault);
                    }
                    Err(_) => skipped.push(file.name.replace(char::is_control, " ")),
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
        let (options, hash) = self.given.reading_of(&file.path, &(start..end)).unzip();
        let mut options: Options = options.map_or_else(|| self.stock.options(Keys::new()), Ok)?;
        let splitters = [Unit::Sentence, Unit::Word].map(|unit| {
            options.unit = Some(unit);
            self.stock.summarizer(options.clone())
        });
        let [by_sentence, by_word] = splitters;
        let (by_sentence, by_word) = (by_sentence?, by_word?);
        let document = self.read(&by_sentence, &file, &mut 0)?;
        if hash.is_some_and(|hash| hash != self.given.hash(document.text())) {
            return Err(Fault::input(format_args!(
                "{name} has changed since its passages were given; summarize it again"
            )));
        }
        let (stretch, printed) = expand::around(&by_sentence, &by_word, &document, start..end, tokens)?;
        self.given.record(&file.path, &options, document.text(), [stretch.start, stretch.end]);
        Ok(Reply::Text(printed))
    }
}
