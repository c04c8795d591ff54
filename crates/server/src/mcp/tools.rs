//! The `summarize` and `expand` tools.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use gistr::{Document, Options, Request, Source, Summarizer, Unit};
use gistr_api::options::{self, Keys, take};
use gistr_api::{ApiError, Kind};
use serde::Deserialize;
use serde_json::Value;

use super::history::ReadHistory;
use super::roots::{Entry, Roots};
use super::{expand, passages};
use crate::ModelRegistry;

pub(super) const SUMMARY_TOKENS: usize = 2000;
pub(super) const EXPAND_TOKENS: usize = 500;
const MAX_FILES: usize = 20_000;

/// The paths and documents of the files that were read, and the names of those in a folder that were skipped.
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
    pub registry: ModelRegistry,
    pub roots: Roots,
    history: ReadHistory,
}

impl Tools {
    pub fn new(registry: ModelRegistry, roots: Roots) -> Self {
        Self { registry, roots, history: ReadHistory::default() }
    }

    pub fn summarize(&self, mut keys: Keys) -> Result<Reply, ApiError> {
        let mut names = Vec::from_iter(take::<String>(&mut keys, "path")?);
        names.extend(take::<Vec<String>>(&mut keys, "paths")?.unwrap_or_default());
        if names.is_empty() {
            return Err(ApiError::usage(format_args!("give a path under {}", self.roots)));
        }
        let format = take(&mut keys, "format")?.unwrap_or_default();
        let mut options = self.registry.options(keys)?;
        let budgets = [options.sentences, options.paragraphs, options.words, options.chars, options.tokens];
        if budgets == [None; 5] && options.ratio.is_none() {
            options = gistr::OptionsBuilder::from(options).tokens(SUMMARY_TOKENS).budget_is_default().build();
        }
        let summarizer = self.registry.summarizer(options.clone())?;
        let (paths, documents, skipped) = self.read_all(&summarizer, &names)?;
        let note = skipped.first().map(|first| {
            let others =
                if skipped.len() > 1 { format!(" and {} more", skipped.len() - 1) } else { String::new() };
            format!("skipped as not text or too large: {first}{others}")
        });
        let summarize = |options| {
            let mut summary =
                self.registry.summarizer(options)?.summarize_documents(&documents, &Request::default())?;
            summary.warnings.extend(note.clone());
            Ok::<_, ApiError>(summary)
        };
        let (summary, reply) = match format {
            Format::Text => {
                let (summary, text) = passages::within_budget(&options, &summarizer, &documents, summarize)?;
                (summary, Reply::Text(text))
            }
            Format::Json => {
                let summary = summarize(options.clone())?;
                // Serialize through a string, so that a score keeps the digits that the command prints.
                let value = serde_json::to_string(&summary).and_then(|json| serde_json::from_str(&json));
                (
                    summary,
                    Reply::Json(value.map_err(|error| ApiError::new(Kind::Internal, error.to_string()))?),
                )
            }
        };
        for spans in summary.spans.chunk_by(|a, b| a.source == b.source) {
            let (source, boundaries) =
                (spans[0].source, spans.iter().flat_map(|span| [span.start, span.end]));
            self.history.record(&paths[source], &options, documents[source].text(), boundaries);
        }
        Ok(reply)
    }

    fn read_all(&self, summarizer: &Summarizer, names: &[String]) -> Result<Files, ApiError> {
        let named = names.iter().map(|name| self.roots.find_all(name)).collect::<Result<Vec<_>, _>>()?;
        let (mut paths, mut documents, mut skipped, mut size) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for entry in named.iter().flatten() {
            if !entry.path.is_dir() {
                match self.read(summarizer, entry, &mut size) {
                    Err(error) if error.kind == Kind::Input && summarizer.options().skip_unreadable => {
                        skipped.push(entry.name.replace(char::is_control, " "));
                    }
                    read => {
                        documents.push(read?);
                        paths.push(entry.path.clone());
                    }
                }
                continue;
            }
            let files = Vec::from_iter(self.roots.files_under(entry).take(MAX_FILES + 1));
            if files.len() > MAX_FILES {
                let message =
                    format!("{} has over {MAX_FILES} files; ask for a folder inside it", entry.name);
                return Err(ApiError::new(Kind::TooLong, message));
            }
            for file in files.into_iter().flatten() {
                match self.read(summarizer, &file, &mut size) {
                    Ok(document) => {
                        paths.push(file.path);
                        documents.push(document);
                    }
                    // A file that is alone too large is most often not text, and is not counted in `size`.
                    Err(error) if error.kind == Kind::Stopped || size > self.registry.max_size() => {
                        return Err(error);
                    }
                    Err(_) => skipped.push(file.name.replace(char::is_control, " ")),
                }
            }
        }
        Ok((paths, documents, skipped))
    }

    fn read(
        &self,
        summarizer: &Summarizer,
        file: &Entry<'_>,
        size: &mut usize,
    ) -> Result<Document, ApiError> {
        let bytes = file.read(self.registry.max_size().saturating_add(1))?;
        self.registry.read(summarizer, Source::bytes(bytes).with_name(&file.name), size)
    }

    pub fn expand(&self, mut keys: Keys) -> Result<Reply, ApiError> {
        let (name, start, end) =
            (take::<String>(&mut keys, "path")?, take(&mut keys, "start")?, take(&mut keys, "end")?);
        let (line, end_line): (Option<NonZeroUsize>, _) =
            (take(&mut keys, "line")?, take(&mut keys, "end_line")?);
        let tokens = take(&mut keys, "tokens")?.map_or(EXPAND_TOKENS, NonZeroUsize::get);
        if let Some(key) = keys.keys().next() {
            return Err(options::unknown(
                key,
                ["path", "start", "end", "line", "end_line", "tokens"].into_iter(),
            ));
        }
        let offsets = start.zip(end).map(|(start, end)| start..end);
        let Some(name) = name.filter(|_| offsets.is_some() != line.is_some()) else {
            return Err(ApiError::usage(
                "give path, start and end, as summarize gave them, or path and line",
            ));
        };
        let file = self.roots.find(&name)?;
        let (options, hash) = self.history.find(&file.path, &offsets.clone().unwrap_or_default()).unzip();
        let mut options: Options = options.map_or_else(|| self.registry.options(Keys::new()), Ok)?;
        let splitters = [Unit::Sentence, Unit::Word].map(|unit| {
            options.unit = Some(unit);
            self.registry.summarizer(options.clone())
        });
        let [by_sentence, by_word] = splitters;
        let (by_sentence, by_word) = (by_sentence?, by_word?);
        let document = self.read(&by_sentence, &file, &mut 0)?;
        if line.is_none() && hash.is_some_and(|hash| hash != self.history.hash(document.text())) {
            return Err(ApiError::input(format_args!(
                "{name} has changed since its passages were given; summarize it again"
            )));
        }
        let lines =
            line.map(|line| expand::lines(document.text(), line, end_line.unwrap_or(line))).transpose()?;
        let (range, text) =
            expand::around(&by_sentence, &by_word, &document, lines.or(offsets).unwrap_or_default(), tokens)?;
        self.history.record(&file.path, &options, document.text(), [range.start, range.end]);
        Ok(Reply::Text(text))
    }
}
